//! One query's propagation over the entities that it reaches, forward and back.
//!
//! A step mixes the states so far into its input x, sends y = Σ attention[kind] · M_kind x, and divides y by its sum.
//! Entities get slots in the order in which they are reached, so every state is a prefix of the slots.

use linkwise_graph::{EntityId, Id, Kind};

use super::attention::{Attention, Chains};
use super::edges::Edges;
use crate::model::WeighedEdge;

/// The least sum that a state is divided by, and the least prediction whose logarithm is taken.
pub(super) const FLOOR: f64 = 1e-20;
const UNREACHED: u32 = u32::MAX;

/// Working memory, which holds the last forward pass.
#[derive(Default)]
pub(super) struct Walk<const N: usize> {
    slots: Vec<u32>,
    reached: Vec<EntityId>,
    /// The source alone, and then each step's result.
    states: Vec<Vec<Chains<N>>>,
    inputs: Vec<Vec<Chains<N>>>,
    /// Per step, the sum that it was divided by.
    sums: Vec<Chains<N>>,
}

fn reciprocal<const N: usize>(sum: Chains<N>) -> Chains<N> {
    Chains(sum.0.map(|sum| sum.max(FLOOR).recip()))
}

impl<const N: usize> Walk<N> {
    #[inline]
    fn reach(&mut self, entity: EntityId) -> usize {
        if self.slots[entity.index()] == UNREACHED {
            self.slots[entity.index()] = self.reached.len() as u32;
            self.reached.push(entity);
        }
        self.slot(entity)
    }

    #[inline]
    fn slot(&self, entity: EntityId) -> usize {
        self.slots[entity.index()] as usize
    }

    fn mix(&self, shares: &[f64]) -> Vec<Chains<N>> {
        let mut mixed = vec![Chains::ZERO; self.states[shares.len() - 1].len()];
        for (state, &share) in self.states.iter().zip(shares).filter(|(_, share)| **share != 0.0) {
            mixed.iter_mut().zip(state).for_each(|(sum, value)| *sum += *value * share);
        }
        mixed
    }

    /// The edges that arrive at `goal` from the first `senders` slots: their slot, kind and row of attention.
    fn arriving(&self, edges: &Edges, goal: EntityId, senders: usize) -> Vec<(usize, Kind, usize)> {
        let from_bundles = edges.leaving(goal).flat_map(|(bundle, targets)| {
            let kind = bundle.kind.inverse();
            targets.iter().map(move |&sender| (self.slot(sender), kind, edges.rows.directed(kind) as usize))
        });
        from_bundles.filter(|(slot, ..)| *slot < senders).collect()
    }

    /// With a `goal`, only that entity's prediction is right, and the last and widest step visits no edge but its own.
    pub fn forward(&mut self, edges: &Edges, attention: &Attention<N>, source: EntityId, goal: Option<EntityId>) {
        self.slots.resize(edges.entities(), UNREACHED);
        self.reached.drain(..).for_each(|entity| self.slots[entity.index()] = UNREACHED);
        self.reach(source);
        (self.states, self.inputs, self.sums) = (vec![vec![Chains::ONE]], vec![], vec![]);
        for (step, moves) in attention.moves.iter().enumerate() {
            let (input, goal) = (self.mix(&attention.memory[step]), goal.filter(|_| step + 1 == attention.steps()));
            let mut sent: Vec<_> = input.iter().map(|&value| value * moves[attention.kinds()]).collect();
            let mut sum: Chains<N> = sent.iter().copied().sum();
            for (slot, &value) in input.iter().enumerate() {
                for (bundle, targets) in edges.leaving(self.reached[slot]) {
                    let message = value * moves[bundle.row as usize];
                    sum += message * targets.len() as f64;
                    for &target in if goal.is_none() { targets } else { &[] } {
                        match sent.get_mut(self.reach(target)) {
                            Some(received) => *received += message,
                            None => sent.push(message),
                        }
                    }
                }
            }
            if let Some(goal) = goal {
                let slot = self.reach(goal);
                sent.resize(self.reached.len(), Chains::ZERO);
                for (sender, _, row) in self.arriving(edges, goal, input.len()) {
                    sent[slot] += input[sender] * moves[row];
                }
            }
            let scale = reciprocal(sum);
            sent.iter_mut().for_each(|value| *value = *value * scale);
            self.states.push(sent);
            self.inputs.push(input);
            self.sums.push(sum);
        }
    }

    fn prediction_at(&self, attention: &Attention<N>, slot: usize) -> f64 {
        let shares = self.states.iter().zip(&attention.memory[attention.steps()]);
        shares.filter_map(|(state, share)| Some(share * state.get(slot)?.total())).sum()
    }

    pub fn prediction(&self, attention: &Attention<N>, goal: EntityId) -> f64 {
        self.prediction_at(attention, self.slot(goal))
    }

    pub fn reached(&self) -> &[EntityId] {
        &self.reached
    }

    /// Every other entity's prediction is zero.
    pub fn predictions(&self, attention: &Attention<N>) -> impl Iterator<Item = (EntityId, f64)> {
        self.reached.iter().enumerate().map(|(slot, &entity)| (entity, self.prediction_at(attention, slot)))
    }

    /// Takes the gradient of a mix back to its shares and to the states.
    fn unmix(&self, shares: &[f64], d_mixed: &[Chains<N>], d_shares: &mut [f64], d_states: &mut [Vec<Chains<N>>]) {
        for (earlier, &share) in shares.iter().enumerate().filter(|(_, share)| **share != 0.0) {
            d_shares[earlier] = inner(&self.states[earlier], d_mixed).total();
            d_states[earlier].iter_mut().zip(d_mixed).for_each(|(sum, d_value)| *sum += *d_value * share);
        }
    }

    /// After a forward pass with this `goal`, the gradient of `scale` times its prediction. `weigh` is told each step's
    /// edges with their importance, in the last step only those into the goal.
    pub fn backward(
        &self,
        edges: &Edges,
        attention: &Attention<N>,
        (goal, scale): (EntityId, f64),
        mut weigh: impl FnMut(usize, WeighedEdge),
    ) -> Attention<N> {
        let (steps, still) = (attention.steps(), attention.kinds());
        let mut d = Attention::zeros(steps, still);
        let mut d_states: Vec<_> = self.states.iter().map(|state| vec![Chains::ZERO; state.len()]).collect();
        let mut d_prediction = vec![Chains::ZERO; self.reached.len()];
        d_prediction[self.slot(goal)] = Chains::ONE * scale;
        self.unmix(&attention.memory[steps], &d_prediction, &mut d.memory[steps], &mut d_states);
        for step in (0..steps).rev() {
            let (input, moves, d_moves) = (&self.inputs[step], &attention.moves[step], &mut d.moves[step]);
            let (mut d_sent, sum) = (std::mem::take(&mut d_states[step + 1]), self.sums[step]);
            let factor = reciprocal(sum);
            d_sent.iter_mut().for_each(|value| *value = *value * factor);
            // Every message also raises the sum that all are divided by, unless the floor took its place.
            let dilution = inner(&d_sent, &self.states[step + 1]) * Chains(sum.0.map(|sum| f64::from(sum > FLOOR)));
            let mut report = |slot: usize, kind, row: usize, to| {
                let importance = (input[slot] * moves[row] * (d_sent[self.slot(to)] - dilution)).total() as f32;
                weigh(step, WeighedEdge { from: self.reached[slot], kind, to, importance });
            };
            let mut d_input = vec![Chains::ZERO; input.len()];
            let mut take_back = |slot: usize, row: usize, d_message: Chains<N>| {
                d_input[slot] += d_message * moves[row];
                d_moves[row] += d_message * input[slot];
            };
            for (slot, &entity) in self.reached[..input.len()].iter().enumerate() {
                take_back(slot, still, d_sent[slot] - dilution);
                for (bundle, targets) in edges.leaving(entity) {
                    let mut d_message = dilution * -(targets.len() as f64);
                    for &target in if step + 1 < steps { targets } else { &[] } {
                        d_message += d_sent[self.slot(target)];
                        report(slot, bundle.kind, bundle.row as usize, target);
                    }
                    take_back(slot, bundle.row as usize, d_message);
                }
            }
            if step + 1 == steps {
                for (slot, kind, row) in self.arriving(edges, goal, input.len()) {
                    take_back(slot, row, d_sent[self.slot(goal)]);
                    report(slot, kind, row, goal);
                }
            }
            self.unmix(&attention.memory[step], &d_input, &mut d.memory[step], &mut d_states);
        }
        d
    }
}

fn inner<const N: usize>(left: &[Chains<N>], right: &[Chains<N>]) -> Chains<N> {
    left.iter().zip(right).map(|(a, b)| *a * *b).sum()
}
