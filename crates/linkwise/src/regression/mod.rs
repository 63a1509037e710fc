//! Fitting a few weights to held-out answers: for a blend's members, and for probabilities.

mod logistic;
mod newton;
mod softmax;

pub(crate) use logistic::{Observation, Prior, fit_logistic, fit_partly_seen, sigmoid};
pub(crate) use softmax::{Contest, fit_softmax, softmax_loss};
