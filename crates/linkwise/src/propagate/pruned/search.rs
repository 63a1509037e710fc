//! One query's search, forward.

use hashbrown::HashMap;
use linkwise_graph::{EntityId, Kind};
use linkwise_kernels::{Adjacency, Floats, InEdge, Inputs, Kept, LayerScratch, Normalised, Slot, Source, States};

use super::choose::{Budget, Offer, best_edges, keep_best, ordered};
use super::{Judge, Visible, priority};
use crate::propagate::Network;

/// The row of zeros that stands for every node that has received nothing.
pub(crate) const UNREACHED: u32 = 0;
/// The row of the source's boundary.
pub(super) const BOUNDARY: u32 = 1;
/// The source is the first node.
const SOURCE: u32 = 0;

/// What the searches of one group of queries share.
#[derive(Clone, Copy)]
pub(crate) struct Ground<'a> {
    pub network: &'a Network,
    pub visible: &'a Visible,
    pub budget: Budget,
    /// The row of the vector that carries a message along an edge of this kind.
    pub edge_row: &'a (dyn Fn(Kind) -> u32 + Sync),
}

/// An entity that the search has come to.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub entity: EntityId,
    /// The row of its latest state.
    pub row: u32,
}

/// What one layer did. To the kernels, the receivers are nodes 0, 1, 2, … and the senders follow.
pub(super) struct Step {
    /// With the rows that they had before the layer. Their new rows follow one another from `first_row`.
    pub receivers: Vec<Node>,
    pub senders: Vec<Node>,
    pub first_row: usize,
    pub adjacency: Adjacency,
    slots: Vec<Slot>,
    /// The source's place among the receivers.
    source: Option<u32>,
}

/// One thread's working memory. Every state that a node has had keeps its own row, for the backward pass.
#[derive(Default)]
pub(crate) struct Search {
    nodes: Vec<Node>,
    numbers: HashMap<EntityId, u32>,
    pub(super) steps: Vec<Step>,
    first_rows: Floats,
    pub(super) states: Floats,
    pub(super) scores: Vec<f32>,
    pub(super) normalised: Floats,
    pub(super) factors: Floats,
    /// The senders' states of the layer at hand, each times its priority.
    pub(super) sent: Floats,
    pub(super) scratch: LayerScratch,
}

impl Step {
    /// `earlier` holds the rows before this step's own.
    pub fn inputs<'a>(
        &'a self,
        edge_vectors: &'a [f32],
        (earlier, scores): (&'a [f32], &[f32]),
        sent: &'a mut Floats,
    ) -> Inputs<'a> {
        let width = earlier.len() / self.first_row;
        let state = |row: u32| &earlier[row as usize * width..][..width];
        let sent = sent.reuse(self.senders.len() * width);
        for (sender, sent) in self.senders.iter().zip(sent.chunks_exact_mut(width)) {
            let priority = priority(scores[sender.row as usize]);
            sent.iter_mut().zip(state(sender.row)).for_each(|(sent, value)| *sent = priority * value);
        }
        let source = self.source.map(|node| Source { node, vector: state(BOUNDARY) });
        let states = States { slots: &self.slots, tables: [earlier, sent] };
        Inputs { source, ..Inputs::plain(&self.adjacency, states, edge_vectors) }
    }
}

impl Search {
    /// Scores the two rows that every search begins with: [`UNREACHED`] and the source's boundary.
    pub fn start(&mut self, vector: &[f32], judge: &mut impl Judge) {
        self.first_rows.reset(2 * vector.len())[vector.len()..].copy_from_slice(vector);
        self.scores = judge.score(&self.first_rows);
    }

    /// Searches from `source`, whose boundary is `vector`. If only some entities are `wanted`, the last layer updates
    /// no others. `keep` says that a backward pass will follow.
    pub fn run(
        &mut self,
        ground: Ground,
        (source, vector): (EntityId, &[f32]),
        wanted: Option<&[EntityId]>,
        keep: bool,
        judge: &mut impl Judge,
    ) {
        let (network, width) = (ground.network, vector.len());
        // Room that is never touched costs nothing.
        let most_rows = 2 + network.depth() * ground.budget.edges.min(ground.visible.graph().entities().len());
        self.start(vector, judge);
        self.states.reuse(most_rows * width)[..2 * width].copy_from_slice(&self.first_rows);
        if keep {
            self.normalised.reuse(most_rows * width);
            self.factors.reuse(most_rows);
        }
        self.nodes = vec![Node { entity: source, row: BOUNDARY }];
        self.numbers.clear();
        self.numbers.insert(source, SOURCE);
        self.steps.clear();
        for (index, layer) in network.layers.iter().enumerate() {
            let step = self.plan(ground, wanted.filter(|_| index + 1 == network.depth()));
            let rows = step.first_row..step.first_row + step.receivers.len();
            let (earlier, new) = self.states[..rows.end * width].split_at_mut(rows.start * width);
            let inputs = step.inputs(&network.edge_vectors[index], (earlier, &self.scores), &mut self.sent);
            let kept = keep.then(|| Kept {
                normalised: Normalised {
                    rows: &mut self.normalised[rows.start * width..rows.end * width],
                    factors: &mut self.factors[rows.clone()],
                },
                pooled: &mut [][..],
            });
            let receivers: Vec<u32> = (0..rows.len() as u32).collect();
            layer.forward(&network.shape, &inputs, &receivers, new, kept, &mut self.scratch);
            self.scores.extend(judge.score(new));
            self.steps.push(step);
        }
    }

    /// The row of an entity's last state.
    #[inline]
    pub fn row(&self, entity: EntityId) -> u32 {
        self.numbers.get(&entity).map_or(UNREACHED, |&number| self.nodes[number as usize].row)
    }

    #[inline]
    pub fn score(&self, row: u32) -> f32 {
        self.scores[row as usize]
    }

    /// The entities that were reached, with their scores.
    pub fn reached(&self) -> impl Iterator<Item = (EntityId, f32)> {
        self.nodes.iter().map(|node| (node.entity, self.score(node.row)))
    }

    /// Chooses a layer's edges, and gives its receivers their next rows.
    fn plan(&mut self, Ground { visible, budget, edge_row, .. }: Ground, wanted: Option<&[EntityId]>) -> Step {
        let mut senders = self.nodes.clone();
        let keys: Vec<u64> = senders.iter().map(|node| ordered(self.score(node.row))).collect();
        keep_best(&mut senders, &keys, budget.nodes);
        let scored: Vec<_> = senders.iter().map(|node| (node.entity, self.score(node.row))).collect();
        let offers = best_edges(visible, &scored, budget.edges, |target| self.score(self.row(target)));
        let targets: Vec<u32> = offers.iter().map(|offer| self.number(offer.edge.target)).collect();

        let numbers = self.receivers(visible, &targets, wanted);
        let (first_row, mut places) = (self.scores.len(), vec![None; self.nodes.len()]);
        let mut receivers = Vec::with_capacity(numbers.len());
        for (place, &(_, number)) in (0..).zip(&numbers) {
            let node = &mut self.nodes[number as usize];
            receivers.push(*node);
            (node.row, places[number as usize]) = (first_row as u32 + place, Some(place));
        }
        let arriving = |(&Offer { sender, edge }, target): (&Offer, u32)| {
            Some((
                places[target as usize]?,
                InEdge { kind: edge_row(edge.kind), source: numbers.len() as u32 + sender },
            ))
        };
        let edges: Vec<_> = offers.iter().zip(targets).filter_map(arriving).collect();
        let own = receivers.iter().map(|node| Slot::background(node.row as usize));
        Step {
            adjacency: Adjacency::part(numbers.iter().map(|entry| entry.0), &edges, visible.mean_log_count()),
            slots: own.chain((0..senders.len()).map(Slot::cone)).collect(),
            source: places[SOURCE as usize],
            receivers,
            senders,
            first_row,
        }
    }

    fn number(&mut self, entity: EntityId) -> u32 {
        *self.numbers.entry(entity).or_insert_with(|| {
            self.nodes.push(Node { entity, row: UNREACHED });
            self.nodes.len() as u32 - 1
        })
    }

    /// The degrees and numbers of the wanted targets, sorted, so that those that share their weights stand together.
    fn receivers(&self, visible: &Visible, targets: &[u32], wanted: Option<&[EntityId]>) -> Vec<(u32, u32)> {
        let mut is_due = vec![wanted.is_none(); self.nodes.len()];
        let numbers = wanted.into_iter().flatten().filter_map(|entity| self.numbers.get(entity));
        numbers.for_each(|&number| is_due[number as usize] = true);
        let distinct = targets.iter().filter(|&&number| std::mem::take(&mut is_due[number as usize]));
        let mut receivers: Vec<_> =
            distinct.map(|&number| (visible.degree(self.nodes[number as usize].entity), number)).collect();
        receivers.sort_unstable_by_key(|&(degree, number)| u64::from(degree) << 32 | u64::from(number));
        receivers
    }
}
