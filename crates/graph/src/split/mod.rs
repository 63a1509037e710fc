//! Holding triples out of a graph without leaving their answers in it.

mod hold_out;

pub use hold_out::{HeldOut, HoldOut, hold_out};
