//! Tests of the public interface. They form one binary because linking is the slow part.

mod common;
mod hold_out;
mod inputs;
