//! Tests of the public interface. They form one binary because linking is the slow part.

mod classes;
mod common;
mod damaged;
mod delimited;
mod folders;
mod formats;
mod generating;
mod hold_out;
mod index;
mod inputs;
mod inspect;
mod labels;
mod negatives;
mod numbered;
mod packing;
mod records;
mod split;
mod split_folder;
mod twins;
mod writing;
