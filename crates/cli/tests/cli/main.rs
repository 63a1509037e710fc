//! The command as users run it. One binary, because each would be linked again.

mod answers;
mod blend;
mod defaults;
mod findings;
mod memory;
mod outputs;
mod packing;
mod paths;
mod published;
mod reading;
mod serving;
mod support;
mod tasks;
mod text;
mod training;
mod usage;
mod vectors;
