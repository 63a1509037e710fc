//! What counting says of each candidate of one query: how popular it is, and which rules propose it.

use std::ops::Range;

use linkwise_graph::{Edge, EntityId, Id, Kind};
use linkwise_kernels::{add_scaled, dot};

use super::tally::Tally;
use super::view::{View, fans, leads_to};
use super::{level, magnitude};
use crate::model::WeighedEdge;
use crate::model::network::Evidence;

pub(super) const CLUES: usize = 16;
/// The clues that any source would get, those from edges straight to the candidate, and those from chains.
const STANDING: Range<usize> = 0..5;
const DIRECT: Range<usize> = 5..8;
const CHAINED: Range<usize> = 8..CLUES;

/// The paths of one and of two edges from the source to one entity.
#[derive(Clone, Copy, Default)]
struct Support {
    edges: f32,
    best_edge: f32,
    chains: f32,
    best_chain: f32,
    confidences: f32,
    levels: f32,
    /// Each confidence, shared among the entities that its second step leads to.
    shares: f32,
    /// Adamic and Adar's sum, in which a path through a hub counts little.
    closeness: f32,
}

pub(super) struct Clues<'a> {
    pub view: &'a View,
    pub tally: &'a Tally,
    pub asked: Kind,
    pub asked_facts: usize,
    /// For each clue, the padded row that it adds to a candidate's features.
    pub weights: &'a [f32],
}

/// The clues from one source, or from none.
pub(super) struct Gathered<'a> {
    clues: Clues<'a>,
    source: Option<EntityId>,
    /// For each entity. It is empty without a source.
    support: Vec<Support>,
}

impl<'a> Clues<'a> {
    pub fn gather(self, source: Option<EntityId>) -> Gathered<'a> {
        let support = source.map_or_else(Vec::new, |source| self.support_from(source));
        Gathered { clues: self, source, support }
    }

    fn support_from(&self, source: EntityId) -> Vec<Support> {
        let mut support = vec![Support::default(); self.view.graph().entities().len()];
        for edge in self.view.edges(source) {
            let own = &mut support[edge.target.index()];
            own.edges += 1.0;
            own.best_edge = own.best_edge.max(self.tally.direct_confidence(edge.kind));
        }
        for first in self.view.first_steps(source) {
            let onward = self.view.edges(first.target);
            let closeness = (onward.len() as f32).ln_1p().recip();
            for fan in fans(onward) {
                let confidence = self.tally.chain_confidence([first.kind, fan[0].kind]);
                let chain_level = level(confidence);
                let share = confidence / fan.len() as f32;
                for second in fan.iter().filter(|second| second.target != source) {
                    let own = &mut support[second.target.index()];
                    own.chains += 1.0;
                    own.best_chain = own.best_chain.max(confidence);
                    own.confidences += confidence;
                    own.levels += chain_level;
                    own.shares += share;
                    own.closeness += closeness;
                }
            }
        }
        support
    }

    fn weight_rows(&self) -> impl Iterator<Item = &[f32]> {
        self.weights.chunks_exact(self.weights.len() / CLUES)
    }
}

impl Gathered<'_> {
    fn describe(&self, entity: EntityId) -> [f32; CLUES] {
        let Clues { view, asked, asked_facts, .. } = self.clues;
        let popularity = view.fan(entity, asked.inverse()).len() as f32;
        let mut clues = [0.0; CLUES];
        clues[STANDING].copy_from_slice(&[
            popularity.min(1.0),
            magnitude(popularity),
            level(popularity / asked_facts.max(1) as f32),
            magnitude(view.edges(entity).len() as f32),
            magnitude(view.fan(entity, asked).len() as f32),
        ]);
        let own = self.support.get(entity.index()).copied().unwrap_or_default();
        if own.edges > 0.0 {
            clues[DIRECT].copy_from_slice(&[1.0, own.best_edge, level(own.best_edge)]);
        }
        if own.chains > 0.0 {
            clues[CHAINED].copy_from_slice(&[
                magnitude(own.chains),
                own.best_chain,
                level(own.best_chain),
                level(own.confidences),
                own.confidences / own.chains,
                own.levels / own.chains,
                level(own.shares),
                magnitude(own.closeness),
            ]);
        }
        clues
    }
}

/// Shares an effect among paths, by their rules' confidences, as the edges of each layer.
fn share_out(effect: f32, source: EntityId, paths: &[(f32, Vec<Edge>)], layers: &mut [Vec<WeighedEdge>]) {
    let total: f32 = paths.iter().map(|(confidence, _)| confidence).sum();
    for (confidence, steps) in paths.iter().filter(|_| total > 0.0) {
        let mut from = source;
        for (step, layer) in steps.iter().zip(&mut *layers) {
            let importance = effect * confidence / total;
            layer.push(WeighedEdge { from, kind: step.kind, to: step.target, importance });
            from = step.target;
        }
    }
}

impl Evidence for Gathered<'_> {
    fn add(&self, entity: EntityId, features: &mut [f32]) {
        for (clue, weights) in self.describe(entity).into_iter().zip(self.clues.weight_rows()) {
            if clue != 0.0 {
                add_scaled(features, clue, weights);
            }
        }
    }

    fn weight_gradient(&self, entities: &[EntityId], d_features: &[f32]) -> Vec<f32> {
        let width = self.clues.weights.len() / CLUES;
        let mut d_weights = vec![0.0; self.clues.weights.len()];
        for (&entity, d_row) in entities.iter().zip(d_features.chunks_exact(width)) {
            for (clue, d_weights) in self.describe(entity).into_iter().zip(d_weights.chunks_exact_mut(width)) {
                add_scaled(d_weights, clue, d_row);
            }
        }
        d_weights
    }

    fn credit(&self, answer: EntityId, d_features: &[f32]) -> Vec<Vec<WeighedEdge>> {
        let Clues { view, tally, .. } = self.clues;
        let mut layers = vec![Vec::new(); 2];
        let Some(source) = self.source else { return layers };
        let effect_of = |(clue, weights): (f32, &[f32])| clue * dot(weights, d_features);
        let effects: Vec<f32> =
            self.describe(answer).into_iter().zip(self.clues.weight_rows()).map(effect_of).collect();
        let direct = view.edges(source).iter().filter(|edge| edge.target == answer);
        let direct: Vec<_> = direct.map(|&edge| (tally.direct_confidence(edge.kind), vec![edge])).collect();
        share_out(effects[DIRECT].iter().sum(), source, &direct, &mut layers);
        let mut chains = Vec::new();
        for first in view.first_steps(source) {
            for fan in fans(view.edges(first.target)).filter(|fan| leads_to(fan, answer)) {
                let second = Edge { kind: fan[0].kind, target: answer };
                chains.push((tally.chain_confidence([first.kind, second.kind]), vec![first, second]));
            }
        }
        share_out(effects[CHAINED].iter().sum(), source, &chains, &mut layers);
        layers
    }
}
