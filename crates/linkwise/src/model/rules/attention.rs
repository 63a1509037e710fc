//! What a controller decides for one kind of query.

use std::array::from_fn;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};

use super::lstm::Tape;
use crate::parameters::{Gradient, Layout, Parameters};

/// A number for each of a model's `N` chains, which walk the graph together. Double precision keeps products of many
/// small attentions from vanishing.
#[derive(Clone, Copy)]
pub(super) struct Chains<const N: usize>(pub [f64; N]);

impl<const N: usize> Chains<N> {
    pub const ZERO: Self = Self([0.0; N]);
    pub const ONE: Self = Self([1.0; N]);

    pub fn total(self) -> f64 {
        self.0.iter().sum()
    }
}

macro_rules! chainwise {
    ($($name:ident $method:ident $operator:tt),*) => {$(
        impl<const N: usize> $name for Chains<N> {
            type Output = Self;

            #[inline]
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|chain| self.0[chain] $operator other.0[chain]))
            }
        }
    )*};
}

chainwise!(Add add +, Sub sub -, Mul mul *);

impl<const N: usize> Mul<f64> for Chains<N> {
    type Output = Self;

    #[inline]
    fn mul(self, factor: f64) -> Self {
        self * Self([factor; N])
    }
}

impl<const N: usize> AddAssign for Chains<N> {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl<const N: usize> Sum for Chains<N> {
    #[inline]
    fn sum<I: Iterator<Item = Self>>(items: I) -> Self {
        items.fold(Self::ZERO, Add::add)
    }
}

/// The attention of every step, or its gradient.
#[derive(Clone)]
pub(super) struct Attention<const N: usize> {
    /// Per step, over the kinds of edge, and then over standing still.
    pub moves: Vec<Vec<Chains<N>>>,
    /// Per step and then for the prediction, over the states so far. The first state is the source alone.
    pub memory: Vec<Vec<f64>>,
}

impl<const N: usize> Attention<N> {
    pub fn zeros(steps: usize, kinds: usize) -> Self {
        let memory = (1..=steps + 1).map(|states| vec![0.0; states]).collect();
        Self { moves: vec![vec![Chains::ZERO; kinds + 1]; steps], memory }
    }

    pub fn steps(&self) -> usize {
        self.moves.len()
    }

    /// The number of kinds, which is also the position of standing still.
    pub fn kinds(&self) -> usize {
        self.moves[0].len() - 1
    }

    pub fn accumulate(&mut self, other: &Self) {
        self.moves.iter_mut().flatten().zip(other.moves.iter().flatten()).for_each(|(sum, term)| *sum += *term);
        self.memory.iter_mut().flatten().zip(other.memory.iter().flatten()).for_each(|(sum, term)| *sum += term);
    }

    /// Sets one chain's attention in one step to the softmax of `logits`.
    pub fn attend(&mut self, step: usize, chain: usize, logits: &[f32]) {
        self.moves[step].iter_mut().zip(softmax(logits)).for_each(|(slot, share)| slot.0[chain] = share);
    }

    /// The gradient of the `count` logits that [`attend`](Self::attend) was given.
    pub fn d_logits(&self, d_attention: &Self, step: usize, chain: usize, count: usize) -> Vec<f32> {
        let column = |of: &Self| of.moves[step][..count].iter().map(|slot| slot.0[chain]).collect::<Vec<_>>();
        softmax_backward(&column(self), &column(d_attention))
    }
}

pub(super) fn softmax(logits: &[f32]) -> Vec<f64> {
    let top = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let powers: Vec<f64> = logits.iter().map(|logit| f64::from(logit - top).exp()).collect();
    let sum: f64 = powers.iter().sum();
    powers.into_iter().map(|power| power / sum).collect()
}

/// Below this a gradient changes nothing, and its products would be denormal, which some CPUs handle very slowly.
const NEGLIGIBLE: f64 = 1e-18;

pub(super) fn softmax_backward(shares: &[f64], d_shares: &[f64]) -> Vec<f32> {
    let mean: f64 = shares.iter().zip(d_shares).map(|(share, d_share)| share * d_share).sum();
    let d_logits = shares.iter().zip(d_shares).map(|(share, d_share)| share * (d_share - mean));
    d_logits.map(|d_logit| if d_logit.abs() < NEGLIGIBLE { 0.0 } else { d_logit as f32 }).collect()
}

/// A controller's forward pass for one kind of query.
pub(super) struct Decision<const N: usize> {
    /// The row of the query's vector.
    pub query: usize,
    pub attention: Attention<N>,
    /// One per LSTM.
    pub tapes: Vec<Tape>,
}

/// Turns the kind of a query into attention.
pub(super) trait Controller<const N: usize>: Send + Sync {
    fn declare(layout: &mut Layout, kinds: usize, dim: usize, steps: usize) -> Self;

    fn forward(&self, parameters: &Parameters, query: usize) -> Decision<N>;

    fn backward(
        &self,
        parameters: &Parameters,
        decision: &Decision<N>,
        d_attention: &Attention<N>,
        gradient: &mut Gradient,
    );
}
