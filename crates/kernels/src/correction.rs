//! PNA's statistics for a query, from the background's [summaries](crate::summary) and the messages that changed.
//!
//! The sums lose the changed senders' old messages and gain their new ones. An extreme falls back on its runner-up if
//! its sender changed. Where both changed, what is left is unknown, and the node is aggregated in the usual way.

use std::ops::Range;

use fearless_simd::prelude::*;

use crate::aggregate::Block;
use crate::isa::{Lanes, Strip, both, dispatch};
use crate::links::fetch_ahead;
use crate::message::{MessageFunction, with_message};
use crate::statistics::{MessageGradient, Statistics};
use crate::summary::{SUMMARY_ROWS, Summary};
use crate::{Aggregate, InEdge, Inputs, Shape, StateGradients, States};

/// With more than one changed edge in this many, both of some dimension's extremes have usually changed.
const EDGES_PER_CHANGED_EDGE: usize = 6;
/// A cone takes most summaries, and in their order, so this many further on is worth fetching.
const SUMMARIES_AHEAD: u32 = 2;

/// What a layer would read with no query.
#[derive(Clone, Copy)]
pub struct Baseline<'a> {
    /// The background's states of the layer before.
    pub states: States<'a>,
    /// The summaries of some nodes' messages.
    pub summaries: &'a [f32],
    /// The number of each node's summary. The nodes after the list's end have none either.
    pub places: &'a [Option<u32>],
}

#[derive(Clone)]
struct CorrectedNode {
    /// Those of its edges whose senders changed.
    edges: Range<usize>,
    summary: u32,
}

/// The nodes of a layer whose statistics were corrected for one query.
#[derive(Default)]
pub struct Changes {
    by_node: Vec<Option<CorrectedNode>>,
    edges: Vec<InEdge>,
    /// All false between uses.
    is_changed: Vec<bool>,
}

/// The statistics that a layer is given ready-made, and where they came from.
#[derive(Clone, Copy)]
pub struct Corrections<'a> {
    /// What they were corrected from.
    pub baseline: Baseline<'a>,
    /// What was corrected.
    pub changes: &'a Changes,
}

/// Where the gradient of corrected statistics is added.
pub(crate) struct CorrectionSums<'a, 'b> {
    pub states: &'a mut StateGradients<'b>,
    pub edge_vectors: &'a mut [f32],
    pub summaries: &'a mut [f32],
}

/// What one node's statistics are corrected from.
#[derive(Clone, Copy)]
struct Case<'a> {
    inputs: &'a Inputs<'a>,
    baseline: &'a Baseline<'a>,
    node: u32,
    changed: &'a [InEdge],
    summary: &'a [f32],
}

fn summary_floats(summary: u32, width: usize) -> Range<usize> {
    let len = SUMMARY_ROWS * width;
    summary as usize * len..(summary as usize + 1) * len
}

impl Changes {
    /// Whether a node's statistics were corrected.
    #[inline]
    pub fn has(&self, node: u32) -> bool {
        self.by_node.get(node as usize).is_some_and(Option::is_some)
    }

    /// Writes the rows of `pooled` for as many of the `nodes` as gain by it. The states of `senders` are the only ones
    /// that differ from the baseline's.
    pub fn correct(
        &mut self,
        shape: &Shape,
        inputs: &Inputs,
        baseline: &Baseline,
        senders: &[u32],
        nodes: &[u32],
        pooled: &mut [f32],
    ) {
        assert!(shape.aggregate == Aggregate::Pna && inputs.adjacency.bundles() == 0);
        let width = shape.width();
        self.by_node.clear();
        self.by_node.resize(baseline.places.len(), None);
        self.is_changed.resize(inputs.states.slots.len(), false);
        senders.iter().for_each(|&sender| self.is_changed[sender as usize] = true);
        let mut listed = 0;
        for (&node, pooled) in nodes.iter().zip(pooled.chunks_exact_mut(shape.pooled_width())) {
            let Some(&Some(summary)) = baseline.places.get(node as usize) else { continue };
            // The source's boundary is not the baseline's.
            if inputs.source.is_some_and(|source| source.node == node) {
                continue;
            }
            fetch_ahead(baseline.summaries, summary_floats(summary + SUMMARIES_AHEAD, width));
            let row = inputs.adjacency.row(node);
            let edges = listed..listed + self.list_changed(row, listed);
            if edges.len() * EDGES_PER_CHANGED_EDGE > row.len() {
                continue;
            }
            let changed = &self.edges[edges.clone()];
            let case =
                Case { inputs, baseline, node, changed, summary: &baseline.summaries[summary_floats(summary, width)] };
            if with_message!(shape.message, M => dispatch!(shape.isa, simd => gather::<_, M>(simd, width, case, pooled)))
            {
                listed = edges.end;
                self.by_node[node as usize] = Some(CorrectedNode { edges, summary });
            }
        }
        senders.iter().for_each(|&sender| self.is_changed[sender as usize] = false);
    }

    /// Writes a row's changed edges to the list from `start` on, and returns their number.
    fn list_changed(&mut self, row: &[InEdge], start: usize) -> usize {
        if self.edges.len() < start + row.len() {
            self.edges.resize(start + row.len(), InEdge { kind: 0, source: 0 });
        }
        let room = &mut self.edges[start..];
        let mut count = 0;
        // Each edge is written, and a changed one is then passed: a branch would often be mispredicted.
        for &edge in row {
            room[count] = edge;
            count += usize::from(self.is_changed[edge.source as usize]);
        }
        count
    }
}

/// Sends the gradients of a block of corrected nodes back to both kinds of state, the edge vectors and the summaries.
pub(crate) fn backward(
    shape: &Shape,
    inputs: &Inputs,
    nodes: &[u32],
    pooled: &[f32],
    gradient: Block<&[f32]>,
    mut sums: CorrectionSums,
) {
    let Some(Corrections { baseline, changes }) = &inputs.corrections else { return };
    let width = shape.width();
    let statistics = pooled.chunks_exact(shape.pooled_width()).zip(gradient.pooled.chunks_exact(shape.pooled_width()));
    for ((&node, d_own), (pooled, d_pooled)) in nodes.iter().zip(gradient.own.chunks_exact(width)).zip(statistics) {
        let Some(Some(CorrectedNode { edges, summary })) = changes.by_node.get(node as usize) else { continue };
        fetch_ahead(baseline.summaries, summary_floats(summary + SUMMARIES_AHEAD, width));
        fetch_ahead(sums.summaries, summary_floats(summary + SUMMARIES_AHEAD, width));
        let floats = summary_floats(*summary, width);
        let case = Case {
            inputs,
            baseline,
            node,
            changed: &changes.edges[edges.clone()],
            summary: &baseline.summaries[floats.clone()],
        };
        let gradient = Block { own: d_own, pooled: d_pooled };
        with_message!(shape.message, M => dispatch!(shape.isa, simd => {
            scatter::<_, M>(simd, width, case, pooled, gradient, floats.start, &mut sums)
        }));
    }
}

/// One strip of a changed edge.
struct ChangedEdge<S: Lanes> {
    vector: Strip<S>,
    old_state: Strip<S>,
    new_state: Strip<S>,
}

impl Case<'_> {
    #[inline(always)]
    fn load<S: Lanes>(self, simd: S, edge: InEdge, width: usize, lane: usize) -> ChangedEdge<S> {
        ChangedEdge {
            vector: simd.load(self.inputs.edge_vectors, edge.kind as usize * width + lane),
            old_state: simd.load(self.baseline.states.row(edge.source, width), lane),
            new_state: simd.load(self.inputs.states.row(edge.source, width), lane),
        }
    }
}

/// Writes a node's statistics, and says whether they are right.
#[inline(always)]
fn gather<S: Lanes, M: MessageFunction>(simd: S, width: usize, case: Case, pooled: &mut [f32]) -> bool {
    let share = simd.all(case.inputs.share(case.node));
    for lane in S::lanes(width) {
        let all = Summary::load(simd, width, &case.summary[lane..]);
        // The boundary never changes, so it bounds the extremes whatever else does.
        let boundary = case.inputs.boundary(simd, case.node, width, lane);
        let mut new = Statistics::<S> { sum: all.sum, squares: all.squares, max: boundary, min: boundary };
        let mut old = Summary::empty(simd);
        for &edge in case.changed {
            let ChangedEdge { vector, old_state, new_state } = case.load(simd, edge, width, lane);
            old.add(M::forward::<S>(old_state, vector));
            new.add(M::forward::<S>(new_state, vector));
        }
        let lost_max = both!(|i| old.max[i].simd_ge(all.max[i]));
        let lost_min = both!(|i| old.min[i].simd_le(all.min[i]));
        let is_unknown = both!(|i| {
            let high =
                lost_max[i] & old.second_max[i].simd_ge(all.second_max[i]) & new.max[i].simd_lt(all.second_max[i]);
            let low =
                lost_min[i] & old.second_min[i].simd_le(all.second_min[i]) & new.min[i].simd_gt(all.second_min[i]);
            high | low
        });
        if (is_unknown[0] | is_unknown[1]).any_true() {
            return false;
        }
        let corrected = Statistics::<S> {
            sum: both!(|i| new.sum[i] - old.sum[i]),
            squares: both!(|i| new.squares[i] - old.squares[i]),
            max: both!(|i| new.max[i].max(lost_max[i].select(all.second_max[i], all.max[i]))),
            min: both!(|i| new.min[i].min(lost_min[i].select(all.second_min[i], all.min[i]))),
        };
        corrected.store(simd, Aggregate::Pna, width, share, &mut pooled[lane..]);
    }
    true
}

#[inline(always)]
fn scatter<S: Lanes, M: MessageFunction>(
    simd: S,
    width: usize,
    case: Case,
    pooled: &[f32],
    gradient: Block<&[f32]>,
    summary_at: usize,
    sums: &mut CorrectionSums,
) {
    let Case { inputs, baseline, node, .. } = case;
    let share = inputs.share(node);
    for lane in S::lanes(width) {
        simd.accumulate(
            sums.states.row(inputs.states.slots[node as usize], width),
            lane,
            simd.load(gradient.own, lane),
        );
        let mut d_message =
            MessageGradient::new(simd, Aggregate::Pna, width, share, &pooled[lane..], &gradient.pooled[lane..]);
        let MessageGradient { constant, slope, .. } = d_message;
        for &edge in case.changed {
            let ChangedEdge { vector, old_state, new_state } = case.load(simd, edge, width, lane);
            let d_new = d_message.of(simd, Aggregate::Pna, M::forward::<S>(new_state, vector));
            // The summary passes a gradient to every old message, which this takes back.
            let old = M::forward::<S>(old_state, vector);
            let d_old = both!(|i| -slope[i].mul_add(old[i], constant[i]));
            for (slots, gradient) in [(inputs.states.slots, d_new), (baseline.states.slots, d_old)] {
                let d_state = sums.states.row(slots[edge.source as usize], width);
                simd.store(d_state, lane, M::backward::<S>(gradient, vector, simd.load(d_state, lane)));
            }
            let at = edge.kind as usize * width + lane;
            let d_vector = M::backward::<S>(d_new, new_state, simd.load(sums.edge_vectors, at));
            simd.store(sums.edge_vectors, at, M::backward::<S>(d_old, old_state, d_vector));
        }
        // An extreme that no new message has claimed is one of the summary's.
        let all = Summary::load(simd, width, &case.summary[lane..]);
        let d_summary = Summary::<S> {
            sum: constant,
            squares: slope,
            max: d_message.reward(simd, Aggregate::Pna, all.max),
            second_max: d_message.reward(simd, Aggregate::Pna, all.second_max),
            min: d_message.reward(simd, Aggregate::Pna, all.min),
            second_min: d_message.reward(simd, Aggregate::Pna, all.second_min),
        };
        d_summary.accumulate(simd, width, &mut sums.summaries[summary_at + lane..]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::aggregate::{self, Rows};
    use crate::links::LinkRoom;
    use crate::{Adjacency, Floats, Isa, LayerScratch, Message, Slot, summarise};

    const NODES: usize = 60;
    const KINDS: usize = 5;

    /// Values between -1 and 1 in no order.
    fn table(len: usize, start: usize) -> Floats {
        let mut values = Floats::zeros(len);
        values.iter_mut().zip(start..).for_each(|(value, at)| *value = (at * at % 10_007) as f32 / 5003.0 - 1.0);
        values
    }

    #[test]
    fn statistics_are_corrected_exactly_or_left_to_be_aggregated() {
        let adjacency = Adjacency::new(NODES, |node, row| {
            let senders = (0..NODES).filter(|sender| (node + 1) * (sender + 3) % 61 < 45);
            row.extend(
                senders
                    .map(|sender| InEdge { kind: ((node + sender * node / 7) % KINDS) as u32, source: sender as u32 }),
            );
        });
        let nodes: Vec<u32> = (0..NODES as u32).collect();
        let changed = [3, 17, 18, 40, 55];
        let old_slots: Vec<Slot> = (0..NODES).map(Slot::background).collect();
        let mut new_slots = old_slots.clone();
        changed.iter().enumerate().for_each(|(row, &node)| new_slots[node as usize] = Slot::cone(row));
        let places: Vec<_> = nodes.iter().copied().map(Some).collect();
        for isa in Isa::available() {
            let shape = Shape::new(isa, 64, Message::DistMult, Aggregate::Pna);
            let width = shape.width();
            let old_rows = table(NODES * width, 100);
            let new_rows = table(changed.len() * width, 5000);
            let vectors = table(KINDS * width, 7000);
            let old = Inputs::plain(&adjacency, States { slots: &old_slots, tables: [&old_rows, &[]] }, &vectors);
            let new = Inputs { states: States { slots: &new_slots, tables: [&old_rows, &new_rows] }, ..old };

            let mut summaries = vec![0.0; NODES * SUMMARY_ROWS * width];
            summarise(&shape, &old, &nodes, &mut summaries, &mut LayerScratch::default());
            let baseline = Baseline { states: old.states, summaries: &summaries, places: &places };
            let mut changes = Changes::default();
            let mut found = vec![0.0; NODES * shape.pooled_width()];
            changes.correct(&shape, &new, &baseline, &changed, &nodes, &mut found);

            let mut expected = found.clone();
            let mut room = LinkRoom::default();
            let mut linker = room.forward(width, &new, &nodes);
            let block = Block { own: &mut *vec![0.0; NODES * width], pooled: &mut *expected };
            aggregate::forward(&shape, Rows { inputs: &new, nodes: &nodes, links: linker.block(&nodes) }, block);

            let rows = found.chunks(shape.pooled_width()).zip(expected.chunks(shape.pooled_width()));
            let corrected: Vec<_> = rows.zip(&nodes).filter(|(_, node)| changes.has(**node)).collect();
            assert!((NODES / 4..NODES).contains(&corrected.len()), "{}", corrected.len());
            for ((found, expected), _) in corrected {
                assert_eq!(found[width..3 * width], expected[width..3 * width], "the extremes");
                assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5));
            }
        }
    }
}
