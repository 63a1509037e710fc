//! What travels along an edge: a function of the sender's state and the edge's vector.

use fearless_simd::prelude::*;
use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use crate::isa::{Lanes, Strip, both};

/// The message function.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Message {
    /// The product of state and edge vector.
    #[default]
    DistMult,
    /// Their sum.
    TransE,
    /// Their complex product, with the real parts in the first half.
    Rotate,
}

/// Evaluates an expression with `$function` naming the message's type, so that the choice is made outside all loops.
macro_rules! with_message {
    ($message:expr, $function:ident => $body:expr) => {
        with_message!(@arms $message, $function, $body, DistMult, TransE, Rotate)
    };
    (@arms $message:expr, $function:ident, $body:expr, $($name:ident),*) => {
        match $message {
            $($crate::Message::$name => {
                type $function = $crate::message::$name;
                $body
            })*
        }
    };
}
pub(crate) use with_message;

impl Message {
    pub(crate) fn is_product(self) -> bool {
        match self {
            Message::DistMult | Message::Rotate => true,
            Message::TransE => false,
        }
    }

    /// Whether a layer with this message can read a [bundled](crate::Adjacency::bundled) adjacency.
    pub fn reads_bundles(self) -> bool {
        with_message!(self, M => M::HAS_BUNDLES)
    }
}

pub(crate) trait MessageFunction {
    /// Whether the statistics of parallel edges' messages follow from those of their vectors.
    const HAS_BUNDLES: bool = false;

    fn forward<S: Lanes>(state: Strip<S>, edge: Strip<S>) -> Strip<S>;

    /// Adds the gradient of one operand to `sum`, given the other operand. Every message is symmetric in the two.
    fn backward<S: Lanes>(gradient: Strip<S>, other: Strip<S>, sum: Strip<S>) -> Strip<S>;
}

pub(crate) struct DistMult;

impl MessageFunction for DistMult {
    const HAS_BUNDLES: bool = true;

    #[inline(always)]
    fn forward<S: Lanes>(state: Strip<S>, edge: Strip<S>) -> Strip<S> {
        both!(|i| state[i] * edge[i])
    }

    #[inline(always)]
    fn backward<S: Lanes>(gradient: Strip<S>, other: Strip<S>, sum: Strip<S>) -> Strip<S> {
        both!(|i| gradient[i].mul_add(other[i], sum[i]))
    }
}

pub(crate) struct TransE;

impl MessageFunction for TransE {
    #[inline(always)]
    fn forward<S: Lanes>(state: Strip<S>, edge: Strip<S>) -> Strip<S> {
        both!(|i| state[i] + edge[i])
    }

    #[inline(always)]
    fn backward<S: Lanes>(gradient: Strip<S>, _: Strip<S>, sum: Strip<S>) -> Strip<S> {
        both!(|i| gradient[i] + sum[i])
    }
}

pub(crate) struct Rotate;

impl MessageFunction for Rotate {
    #[inline(always)]
    fn forward<S: Lanes>([a, b]: Strip<S>, [c, d]: Strip<S>) -> Strip<S> {
        [a.mul_sub(c, b * d), a.mul_add(d, b * c)]
    }

    #[inline(always)]
    fn backward<S: Lanes>([a, b]: Strip<S>, [c, d]: Strip<S>, sum: Strip<S>) -> Strip<S> {
        [a.mul_add(c, b.mul_add(d, sum[0])), b.mul_add(c, sum[1]) - a * d]
    }
}
