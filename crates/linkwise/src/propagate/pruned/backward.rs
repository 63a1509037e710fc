//! A search's backward pass. It visits only the states that the scores in question depend on.

use linkwise_graph::EntityId;
use linkwise_kernels::{Floats, InputGradients, Kept, LayerGradient, Normalised, StateGradients, add_scaled, dot};

use super::search::{BOUNDARY, Step};
use super::{Judge, Search, priority};
use crate::parameters::Gradient;
use crate::propagate::Network;

/// A sender, the row of the edge's vector, a receiver, and the gradient of a multiplier on the message.
pub(crate) type Importance = (EntityId, u32, EntityId, f32);

/// One thread's sums over its queries, and its working memory.
#[derive(Default)]
pub(crate) struct SearchGradient {
    d_layers: Vec<LayerGradient>,
    d_edge_vectors: Vec<Floats>,
    rows: RowGradients,
    d_sent: Floats,
    normalised: Floats,
    factors: Floats,
}

/// The gradients of a search's rows.
#[derive(Default)]
struct RowGradients {
    d_states: Floats,
    d_scores: Vec<f32>,
    /// Whether anything depends on a row.
    is_live: Vec<bool>,
    gathered: Floats,
}

fn gather<'a>(table: &[f32], width: usize, rows: &[usize], room: &'a mut Floats) -> &'a mut [f32] {
    let room = room.reuse(rows.len() * width);
    rows.iter()
        .zip(room.chunks_exact_mut(width))
        .for_each(|(row, to)| to.copy_from_slice(&table[row * width..][..width]));
    room
}

impl RowGradients {
    /// Leaves the whole gradient of these rows in `gathered`. All that reads them must have been gone through.
    fn complete(&mut self, states: &[f32], rows: &[usize], judge: &mut impl Judge, d_query: &mut [f32]) {
        let (width, d_scores): (_, Vec<_>) = (d_query.len(), rows.iter().map(|&row| self.d_scores[row]).collect());
        let gathered = gather(states, width, rows, &mut self.gathered);
        judge.backward(gathered, &d_scores, d_query);
        for (row, sum) in rows.iter().zip(gathered.chunks_exact_mut(width)) {
            add_scaled(sum, 1.0, &self.d_states[row * width..]);
        }
    }

    /// Marks what the `live` receivers read, and takes the gradient of what was sent to the senders' states and scores.
    fn pass_on(&mut self, search: &Search, step: &Step, live: &[u32], d_sent: &[f32], width: usize) {
        let mut has_sent = vec![false; step.senders.len()];
        for &receiver in live {
            self.is_live[step.receivers[receiver as usize].row as usize] = true;
            let edges = step.adjacency.row(receiver).iter();
            edges.for_each(|edge| has_sent[edge.source as usize - step.receivers.len()] = true);
        }
        for ((sender, d_sent), _) in step.senders.iter().zip(d_sent.chunks_exact(width)).zip(has_sent).filter(|it| it.1)
        {
            let row = sender.row as usize;
            let (priority, at) = (priority(search.scores[row]), row * width..(row + 1) * width);
            self.d_scores[row] += priority * (1.0 - priority) * dot(d_sent, &search.states[at.clone()]);
            add_scaled(&mut self.d_states[at], priority, d_sent);
            self.is_live[row] = true;
        }
    }
}

impl SearchGradient {
    /// Starts a new sum of the layers' gradients.
    pub fn reset(&mut self, network: &Network) {
        self.d_layers.resize_with(network.depth(), LayerGradient::default);
        self.d_layers.iter_mut().for_each(|gradient| gradient.reset(&network.shape));
    }

    /// Starts a new sum of the edge vectors' gradients.
    pub fn reset_group(&mut self, network: &Network) {
        self.d_edge_vectors.resize_with(network.depth(), Floats::default);
        let tables = self.d_edge_vectors.iter_mut().zip(&network.edge_vectors);
        tables.for_each(|(gradient, vectors)| _ = gradient.reset(vectors.len()));
    }

    /// Adds the group's gradient of each layer's edge vectors to plain [kind, dim] tables.
    pub fn add_edge_gradients(&self, network: &Network, by_layer: &mut [Vec<f32>]) {
        self.d_edge_vectors.iter().zip(by_layer).for_each(|(rows, plain)| network.shape.add_unpacked(rows, plain));
    }

    pub fn add_layer_gradients(&self, network: &Network, gradient: &mut Gradient) {
        self.d_layers.iter().enumerate().for_each(|(layer, sum)| network.add_gradient(layer, sum, gradient));
    }

    /// Takes the gradients of some rows' scores back through a search that was kept, and returns that of the query's
    /// vector. `importances` gets a list for each layer.
    pub fn add(
        &mut self,
        network: &Network,
        search: &mut Search,
        d_scores: impl Iterator<Item = (u32, f32)>,
        judge: &mut impl Judge,
        mut importances: Option<&mut [Vec<Importance>]>,
    ) -> Vec<f32> {
        let (width, count, rows) = (network.shape.width(), search.scores.len(), &mut self.rows);
        rows.d_states.reset(count * width);
        (rows.d_scores, rows.is_live) = (vec![0.0; count], vec![false; count]);
        for (row, d_score) in d_scores {
            rows.d_scores[row as usize] += d_score;
            rows.is_live[row as usize] |= d_score != 0.0;
        }
        let mut d_query = vec![0.0; width];
        for (index, (layer, step)) in network.layers.iter().zip(&search.steps).enumerate().rev() {
            let new_row = |receiver: &u32| step.first_row + *receiver as usize;
            let live: Vec<u32> = (0..step.receivers.len() as u32).filter(|it| rows.is_live[new_row(it)]).collect();
            let live_rows: Vec<usize> = live.iter().map(new_row).collect();
            rows.complete(&search.states, &live_rows, judge, &mut d_query);
            let normalised = Normalised {
                rows: &*gather(&search.normalised, width, &live_rows, &mut self.normalised),
                factors: &*gather(&search.factors, 1, &live_rows, &mut self.factors),
            };
            let kept = Kept { normalised, pooled: &[][..] };
            let (earlier, mut values) = (..step.first_row * width, Vec::new());
            let inputs =
                step.inputs(&network.edge_vectors[index], (&search.states[earlier], &search.scores), &mut search.sent);
            let d_states = StateGradients([&mut rows.d_states[earlier], self.d_sent.reset(step.senders.len() * width)]);
            let mut d_inputs = InputGradients {
                source: &mut d_query,
                importances: importances.is_some().then_some(&mut values),
                ..InputGradients::plain(d_states, &mut self.d_edge_vectors[index])
            };
            let (d_new, d_layer) = (&mut rows.gathered, &mut self.d_layers[index]);
            layer.backward(&network.shape, &inputs, &live, d_new, kept, &mut d_inputs, d_layer, &mut search.scratch);
            rows.pass_on(search, step, &live, &self.d_sent, width);
            if let Some(layers) = &mut importances {
                layers[index] = name_edges(step, &live, values);
            }
        }
        rows.complete(&search.states, &[0, BOUNDARY as usize], judge, &mut d_query);
        add_scaled(&mut d_query, 1.0, &rows.gathered[width..]);
        d_query
    }
}

fn name_edges(step: &Step, receivers: &[u32], importances: Vec<f32>) -> Vec<Importance> {
    let edges =
        receivers.iter().flat_map(|&receiver| step.adjacency.row(receiver).iter().map(move |edge| (edge, receiver)));
    edges
        .zip(importances)
        .map(|((edge, receiver), importance)| {
            let sender = step.senders[edge.source as usize - step.receivers.len()];
            (sender.entity, edge.kind, step.receivers[receiver as usize].entity, importance)
        })
        .collect()
}
