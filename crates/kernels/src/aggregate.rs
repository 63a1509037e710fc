//! Messages and their reduction, fused: one pass over a node's edges gives every statistic.
//!
//! For a block of nodes, `own` is [node, width] and `pooled` is [node, statistic, width]. Nothing is kept per edge.

use serde::{Deserialize, Serialize};
use strum::{EnumString, VariantNames};

use crate::bundle;
use crate::isa::{Lanes, Strip, both, dispatch};
use crate::links::{Link, Links};
use crate::message::{MessageFunction, with_message};
use crate::statistics::Statistics;
use crate::{Adjacency, Corrections, Shape, StateGradients, States};

/// The most strips that one pass over a node's edges takes.
pub(crate) const MOST_STRIPS: usize = 4;
/// Edges are reduced this many at a time before they join a node's statistics, which need not then fit in registers.
const GROUP: usize = 4;

/// How a node's messages become one vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Aggregate {
    /// Mean, maximum, minimum and deviation, each under three degree scalers.
    #[default]
    Pna,
    /// The sum.
    Sum,
    /// The mean.
    Mean,
    /// The maximum.
    Max,
}

impl Aggregate {
    /// The statistics per dimension.
    pub fn statistics(self) -> usize {
        if self == Aggregate::Pna { 4 } else { 1 }
    }

    /// The statistics per dimension that it needs of a bundle's vectors: their sum, or all four.
    #[inline(always)]
    pub fn bundle_statistics(self) -> usize {
        if matches!(self, Aggregate::Sum | Aggregate::Mean) { 1 } else { 4 }
    }

    /// The width of the published model that has this aggregate: NBFNet or ULTRA.
    pub(crate) const fn usual_width(self) -> usize {
        if matches!(self, Aggregate::Pna) { 32 } else { 64 }
    }

    /// The degree scalers per statistic.
    pub fn scalers(self) -> usize {
        if self == Aggregate::Pna { 3 } else { 1 }
    }
}

/// The node that a query starts from.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    /// The node.
    pub node: u32,
    /// What the query adds to its boundary, as a padded row.
    pub vector: &'a [f32],
}

/// What a layer reads.
#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The visible edges.
    pub adjacency: &'a Adjacency,
    /// The states of the layer before.
    pub states: States<'a>,
    /// A padded row for each kind of edge.
    pub edge_vectors: &'a [f32],
    /// The [statistics](crate::reduce_bundles) of the vectors of each bundle that the layer reads.
    pub bundles: &'a [f32],
    /// Each node's boundary without a query, as padded rows. Empty if all are zero.
    pub starts: &'a [f32],
    /// The query's source, or none for the background.
    pub source: Option<Source<'a>>,
    /// Whether all other nodes have zero boundaries and send zeros. Their edges are then skipped, and no bundle is read.
    pub only_source_sends: bool,
    /// Whether a state may round differently according to the nodes that are computed beside it, which is faster.
    pub may_round_freely: bool,
    /// The nodes whose statistics are in the [kept](crate::Kept) rows already.
    pub corrections: Option<Corrections<'a>>,
}

/// Where the gradients of a layer's [`Inputs`] are added.
pub struct InputGradients<'a> {
    /// Of the states of the layer before.
    pub states: StateGradients<'a>,
    /// Of the edge vectors.
    pub edge_vectors: &'a mut [f32],
    /// Of the bundles' statistics.
    pub bundles: &'a mut [f32],
    /// Of the summaries that statistics were corrected from.
    pub summaries: &'a mut [f32],
    /// Of the nodes' starts, if there are any.
    pub starts: &'a mut [f32],
    /// Of the source's vector.
    pub source: &'a mut [f32],
    /// If given, receives the gradient of a multiplier on each edge's message, node by node and edge by edge.
    /// No edge may then be in a bundle, or be skipped.
    pub importances: Option<&'a mut Vec<f32>>,
}

impl<'a> InputGradients<'a> {
    /// The gradients of [plain](Inputs::plain) inputs.
    pub fn plain(states: StateGradients<'a>, edge_vectors: &'a mut [f32]) -> Self {
        Self {
            states,
            edge_vectors,
            bundles: &mut [],
            summaries: &mut [],
            starts: &mut [],
            source: &mut [],
            importances: None,
        }
    }
}

/// The `own` and `pooled` rows of a block, or their gradients.
#[derive(Clone, Copy)]
pub(crate) struct Block<T> {
    pub own: T,
    pub pooled: T,
}

/// What a kernel is compiled for. As far as these are constants, its loops over strips and the statistics that it does
/// not use are compiled away.
#[derive(Clone, Copy)]
pub(crate) struct Variant {
    pub aggregate: Aggregate,
    pub width: usize,
    /// The strips that each pass over a node's edges takes.
    pub strips: usize,
}

impl Variant {
    #[inline(always)]
    pub fn whole_rows<S: Lanes>(_: S, aggregate: Aggregate, width: usize) -> Self {
        Self { aggregate, width, strips: width / S::STRIP }
    }
}

/// Evaluates an expression in code that is compiled for the shape's instruction set and aggregate, and for its width if
/// that is the usual one. `$variant` names the [`Variant`].
macro_rules! specialise {
    ($shape:expr, $simd:ident, $variant:ident => $body:expr) => {
        specialise!(@arms $shape, $simd, $variant, $body, [Pna, Sum], [Pna, Sum, Mean, Max])
    };
    (@arms $shape:expr, $simd:ident, $variant:ident, $body:expr, [$($usual:ident),*], [$($any:ident),*]) => {
        match $shape.aggregate {
            $(Aggregate::$usual if $shape.width() == Aggregate::$usual.usual_width() => dispatch!($shape.isa, $simd => {
                let $variant = Variant::whole_rows($simd, Aggregate::$usual, const { Aggregate::$usual.usual_width() });
                $body
            }),)*
            $(Aggregate::$any => dispatch!($shape.isa, $simd => {
                let $variant = Variant { aggregate: Aggregate::$any, width: $shape.width(), strips: 1 };
                $body
            }),)*
        }
    };
}
pub(crate) use specialise;

/// A loop over the strips of a pass, written out. The compiler leaves a long body rolled up, and then keeps what the
/// loop indexes in memory.
macro_rules! for_each_strip {
    ($strip:ident in ..$strips:expr => $body:block) => {
        for_each_strip!(@at $strip, $strips, $body, [0, 1, 2, 3])
    };
    (@at $strip:ident, $strips:expr, $body:block, [$($index:literal),*]) => {{
        const { assert!([$($index),*].len() == $crate::aggregate::MOST_STRIPS) };
        $(if $index < $strips {
            let $strip = $index;
            $body
        })*
    }};
}
pub(crate) use for_each_strip;

/// A block's nodes, with the links that were listed for them.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a, const BACKWARD: bool> {
    pub inputs: &'a Inputs<'a>,
    pub nodes: &'a [u32],
    pub links: Links<'a, BACKWARD>,
}

impl<'a> Inputs<'a> {
    /// States and edges alone: every boundary is zero, and every edge is read.
    pub fn plain(adjacency: &'a Adjacency, states: States<'a>, edge_vectors: &'a [f32]) -> Self {
        Self {
            adjacency,
            states,
            edge_vectors,
            bundles: &[],
            starts: &[],
            source: None,
            only_source_sends: false,
            may_round_freely: false,
            corrections: None,
        }
    }

    #[inline]
    pub(crate) fn is_corrected(&self, node: u32) -> bool {
        self.corrections.is_some_and(|corrections| corrections.changes.has(node))
    }

    /// Each message's part in a node's means. The boundary counts as a message.
    #[inline(always)]
    pub(crate) fn share(&self, node: u32) -> f32 {
        1.0 / (self.adjacency.degree(node) + 1) as f32
    }

    #[inline(always)]
    pub(crate) fn boundary<S: Lanes>(&self, simd: S, node: u32, width: usize, lane: usize) -> Strip<S> {
        let start = if self.starts.is_empty() {
            [simd.all(0.0); 2]
        } else {
            simd.load(self.starts, node as usize * width + lane)
        };
        match self.source {
            Some(source) if source.node == node => {
                let query = simd.load(source.vector, lane);
                both!(|i| start[i] + query[i])
            }
            _ => start,
        }
    }
}

/// Fills a block with the nodes' own states and the statistics of their messages.
pub(crate) fn forward(shape: &Shape, rows: Rows<false>, block: Block<&mut [f32]>) {
    with_message!(shape.message, M => specialise!(shape, simd, variant => gather::<_, M>(simd, variant, rows, block)))
}

#[inline(always)]
pub(crate) fn message<S: Lanes, M: MessageFunction, const BACKWARD: bool>(
    link: Link<S, BACKWARD>,
    lane: usize,
) -> Strip<S> {
    M::forward::<S>(link.sender.state(lane), link.vector(lane))
}

#[inline(always)]
fn gather<S: Lanes, M: MessageFunction>(simd: S, variant: Variant, rows: Rows<false>, block: Block<&mut [f32]>) {
    if rows.links.reads_whole_table() {
        gather_rows::<S, M, true>(simd, variant, rows, block)
    } else {
        gather_rows::<S, M, false>(simd, variant, rows, block)
    }
}

#[inline(always)]
fn gather_rows<S: Lanes, M: MessageFunction, const WHOLE_TABLE: bool>(
    simd: S,
    Variant { aggregate, width, strips }: Variant,
    Rows { inputs, nodes, links }: Rows<false>,
    block: Block<&mut [f32]>,
) {
    let outputs = block.own.chunks_exact_mut(width).zip(block.pooled.chunks_exact_mut(aggregate.statistics() * width));
    for (row, (&node, (own, pooled))) in nodes.iter().zip(outputs).enumerate() {
        let links = links.of(simd, nodes, row, width, WHOLE_TABLE);
        let share = simd.all(inputs.share(node));
        for pass in 0..width / (strips * S::STRIP) {
            let lane = |strip: usize| (pass * strips + strip) * S::STRIP;
            let mut statistics = [Statistics::<S>::new([simd.all(0.0); 2]); MOST_STRIPS];
            let itself = links.itself();
            for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                simd.store(own, lane(strip), itself.state(lane(strip)));
                *statistics = Statistics::new(inputs.boundary(simd, node, width, lane(strip)));
            }
            let (groups, rest) = links.groups::<GROUP>();
            for links in groups {
                for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                    let mut group = Statistics::<S>::new(message::<S, M, _>(links.edge(0), lane(strip)));
                    for later in 1..GROUP {
                        group.add(message::<S, M, _>(links.edge(later), lane(strip)));
                    }
                    statistics.merge(group);
                }
            }
            for edge in 0..rest.len() {
                for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                    statistics.add(message::<S, M, _>(rest.edge(edge), lane(strip)));
                }
            }
            for index in 0..if M::HAS_BUNDLES { links.bundles() } else { 0 } {
                let (number, sender) = links.bundle(index);
                let vectors = &inputs.bundles[bundle::floats(aggregate, width, number..number + 1)];
                for (strip, statistics) in statistics[..strips].iter_mut().enumerate() {
                    let vectors = bundle::load(simd, aggregate, width, &vectors[lane(strip)..]);
                    statistics.merge(vectors.times(sender.state(lane(strip))));
                }
            }
            for (strip, statistics) in statistics[..strips].iter().enumerate() {
                statistics.store(simd, aggregate, width, share, &mut pooled[lane(strip)..]);
            }
        }
    }
}
