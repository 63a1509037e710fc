//! The launches. Each `repr(C)` struct and each constant is the twin of the one of its name in `kernels/`.

mod aggregate;
mod needed;
mod norm;
mod product;
mod rows;

pub(crate) use aggregate::{Messages, Pooled, Shape, Vectors};
pub(crate) use needed::Needed;
pub(crate) use norm::Norm;
pub(crate) use product::{Ending, Linear, Rows};
pub(crate) use rows::{Picks, sort_scores};
