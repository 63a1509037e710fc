//! One query's propagation over the entities that it reaches, forward and back.
//!
//! A step mixes the states so far into its input x, sends y = Σ attention[kind] · M_kind x, and divides y by its sum.
//! Entities get slots in the order in which they are reached, so every state is a prefix of the slots.

use linkwise_graph::{EntityId, Id, Kind};

use super::attention::{Attention, Chains};
use super::edges::Edges;
use crate::model::WeighedEdge;

/// The least sum that a state is divided by, and the least prediction whose logarithm is taken.
const FLOOR: f64 = 1e-20;
/// The weight in the loss of attention that finds no edge to follow. Dividing by the sum makes such attention free, so
/// without this term the most confident rules are often ones that never apply.
const THRIFT: f64 = 0.05;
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
    /// Per step, the share of its attention that stood still or found an edge.
    used: Vec<Chains<N>>,
}

/// What a backward pass differentiates.
enum Aim<'a> {
    /// The loss, times this weight.
    Loss(f64),
    /// The prediction with every step's divisor held fixed. The function is told each step's edges.
    Prediction(&'a mut dyn FnMut(usize, WeighedEdge)),
}

/// The slope of ln max(x, FLOOR).
fn log_slope<const N: usize>(x: Chains<N>) -> Chains<N> {
    Chains(x.0.map(|x| if x > FLOOR { x.recip() } else { 0.0 }))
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
        (self.states, self.inputs, self.sums, self.used) = (vec![vec![Chains::ONE]], vec![], vec![], vec![]);
        for (step, moves) in attention.moves.iter().enumerate() {
            let (input, goal) = (self.mix(&attention.memory[step]), goal.filter(|_| step + 1 == attention.steps()));
            let mut sent: Vec<_> = input.iter().map(|&value| value * moves[attention.kinds()]).collect();
            let mut sum: Chains<N> = sent.iter().copied().sum();
            let mut used = sum;
            for (slot, &value) in input.iter().enumerate() {
                for (bundle, targets) in edges.leaving(self.reached[slot]) {
                    let message = value * moves[bundle.row as usize];
                    (sum, used) = (sum + message * targets.len() as f64, used + message);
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
            self.used.push(used);
        }
    }

    fn prediction_at(&self, attention: &Attention<N>, slot: usize) -> f64 {
        let shares = self.states.iter().zip(&attention.memory[attention.steps()]);
        shares.filter_map(|(state, share)| Some(share * state.get(slot)?.total())).sum()
    }

    /// After a forward pass with this `goal`, the weighted loss, and its gradient unless no path leads there.
    pub fn learn(
        &self,
        edges: &Edges,
        attention: &Attention<N>,
        goal: EntityId,
        weight: f64,
    ) -> (f64, Option<Attention<N>>) {
        let prediction = self.prediction_at(attention, self.slot(goal));
        if prediction < FLOOR {
            return (-weight * FLOOR.ln(), None);
        }
        let thrift: f64 = self.used.iter().flat_map(|used| used.0).map(|used| used.max(FLOOR).ln()).sum();
        let loss = -weight * (prediction.ln() + THRIFT / N as f64 * thrift);
        (loss, Some(self.backward(edges, attention, goal, Aim::Loss(weight))))
    }

    /// After a forward pass with this `goal`, each step's edges with the part of the prediction that passes along them.
    ///
    /// That is the derivative with the divisors held fixed. The full one is zero wherever a chain has a single way to
    /// go, since dividing undoes any multiplier, and so would miss the very paths that the score rests on.
    pub fn weigh(&self, edges: &Edges, attention: &Attention<N>, goal: EntityId) -> Vec<Vec<WeighedEdge>> {
        let mut steps = vec![Vec::new(); attention.steps()];
        self.backward(edges, attention, goal, Aim::Prediction(&mut |step, edge| steps[step].push(edge)));
        steps.iter_mut().for_each(|edges: &mut Vec<WeighedEdge>| edges.sort_by_key(|edge| edge.to));
        steps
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

    fn backward(&self, edges: &Edges, attention: &Attention<N>, goal: EntityId, mut aim: Aim) -> Attention<N> {
        let (steps, still) = (attention.steps(), attention.kinds());
        let mut d = Attention::zeros(steps, still);
        let mut d_states: Vec<_> = self.states.iter().map(|state| vec![Chains::ZERO; state.len()]).collect();
        let mut d_prediction = vec![Chains::ZERO; self.reached.len()];
        d_prediction[self.slot(goal)] = match aim {
            Aim::Loss(weight) => Chains::ONE * (-weight / self.prediction_at(attention, self.slot(goal))),
            Aim::Prediction(_) => Chains::ONE,
        };
        self.unmix(&attention.memory[steps], &d_prediction, &mut d.memory[steps], &mut d_states);
        for step in (0..steps).rev() {
            let (input, moves, d_moves) = (&self.inputs[step], &attention.moves[step], &mut d.moves[step]);
            let (mut d_sent, sum) = (std::mem::take(&mut d_states[step + 1]), self.sums[step]);
            let (factor, d_sum) = (reciprocal(sum), inner(&d_sent, &self.states[step + 1]) * log_slope(sum));
            d_sent.iter_mut().for_each(|value| *value = *value * factor);
            let (dilution, d_used) = match aim {
                // Every message also raises the sum that all are divided by.
                Aim::Loss(weight) => (d_sum, log_slope(self.used[step]) * (-weight * THRIFT / N as f64)),
                Aim::Prediction(_) => (Chains::ZERO, Chains::ZERO),
            };
            let mut report = |slot: usize, kind, row: usize, to| {
                if let Aim::Prediction(tell) = &mut aim {
                    let part = (input[slot] * moves[row] * d_sent[self.slot(to)]).total();
                    if part > 0.0 {
                        tell(step, WeighedEdge { from: self.reached[slot], kind, to, importance: part as f32 });
                    }
                }
            };
            let mut d_input = vec![Chains::ZERO; input.len()];
            let mut take_back = |slot: usize, row: usize, d_message: Chains<N>| {
                d_input[slot] += d_message * moves[row];
                d_moves[row] += d_message * input[slot];
            };
            for (slot, &entity) in self.reached[..input.len()].iter().enumerate() {
                take_back(slot, still, d_sent[slot] - dilution + d_used);
                for (bundle, targets) in edges.leaving(entity) {
                    let mut d_message = d_used - dilution * targets.len() as f64;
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
