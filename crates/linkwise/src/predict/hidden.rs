//! Asking about stated facts while they are hidden, as if the graph had never had them.
//!
//! The graph is built again without some of the facts at a time. If that is cheap, each fact has a turn of its own.

use std::collections::{BTreeMap, HashSet};

use hashbrown::HashMap;
use linkwise_graph::message::{message, setting};
use linkwise_graph::{EntityId, Graph, Triple};
use rand::seq::SliceRandom;

use super::Predictor;
use crate::hiding::HiddenEdges;
use crate::model::footprint::Work;
use crate::progress::{Watch, report};
use crate::random::{Purpose, stream};
use crate::{Error, Model, Result, memory};

/// With this many turns, a fact is judged on 95% of the graph or more.
const FOLDS: usize = 20;
/// Facts have a turn each if all their graphs together have no more triples than this.
const MOST_TRIPLES_REBUILT: usize = 4_000_000;

pub(crate) struct Hider {
    /// It cannot know a fact by heart.
    model: Model,
    graph: Graph,
    /// What training hid along with a fact.
    companions: HiddenEdges,
}

impl Hider {
    pub fn new(model: &Model, graph: &Graph) -> Result<Self> {
        let name = model.architecture().name();
        let model = model.forgetful().ok_or_else(|| {
            Error::Unsuitable(message!(
                "{name} knows its training facts by heart, so hiding one does not keep it from vouching for it: train with ",
                setting("model").word("nbfnet")
            ))
        })?;
        memory::check("hiding facts", Graph::footprint(graph.entities().len(), graph.triples().len()))?;
        model.check_room(graph, Work::Scoring)?;
        Ok(Self { companions: model.history.hiding.on(graph), model, graph: graph.clone() })
    }

    /// For each fact, the number of its turn. An entity's facts are spread over the turns, so that it keeps the rest.
    fn turns(&self, facts: &[Triple]) -> Vec<usize> {
        if facts.len() <= FOLDS || facts.len().saturating_mul(self.graph.triples().len()) <= MOST_TRIPLES_REBUILT {
            return (0..facts.len()).collect();
        }
        let mut order: Vec<usize> = (0..facts.len()).collect();
        order.shuffle(&mut stream(0, Purpose::Folds, [0, 0]));
        let mut lost = HashMap::<EntityId, [u32; FOLDS]>::new();
        let mut turns = vec![0; facts.len()];
        for (count, position) in order.into_iter().enumerate() {
            let ends = [facts[position].head, facts[position].tail];
            let [of_head, of_tail] = ends.map(|end| lost.get(&end).copied().unwrap_or_default());
            let [head_edges, tail_edges] = ends.map(|end| self.graph.edges(end).len() as u64);
            // The shares of their edges that the two ends lose, times both numbers of edges.
            let harm = |&turn: &usize| u64::from(of_head[turn]) * tail_edges + u64::from(of_tail[turn]) * head_edges;
            let turn = (count..count + FOLDS).map(|turn| turn % FOLDS).min_by_key(harm).unwrap_or_default();
            ends.into_iter().for_each(|end| lost.entry(end).or_default()[turn] += 1);
            turns[position] = turn;
        }
        turns
    }

    /// A predictor on the graph without these facts, and without what training hid along with them.
    pub fn without(&self, facts: &[Triple]) -> Result<Predictor> {
        let hidden: HashSet<Triple> = facts.iter().flat_map(|&fact| self.companions.with(&self.graph, fact)).collect();
        let rest = self.graph.triples().iter().filter(|triple| !hidden.contains(triple));
        Predictor::new(&self.model, &self.graph.with_triples(rest.copied().collect()))
    }

    /// Gives `ask` each turn's facts with the predictor that lacks them. Returns its results in the order of the facts.
    pub fn ask<T>(
        &self,
        facts: &[Triple],
        watch: Watch,
        mut ask: impl FnMut(&mut Predictor, &[Triple], Watch) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut positions_by_turn = BTreeMap::<usize, Vec<usize>>::new();
        for (position, turn) in self.turns(facts).into_iter().enumerate() {
            positions_by_turn.entry(turn).or_default().push(position);
        }
        let mut results = Vec::with_capacity(facts.len());
        for positions in positions_by_turn.into_values() {
            let done = results.len();
            report(watch, done, facts.len())?;
            let asked: Vec<Triple> = positions.iter().map(|&position| facts[position]).collect();
            let answers = ask(&mut self.without(&asked)?, &asked, &mut |_, _| watch(done, facts.len()))?;
            results.extend(positions.into_iter().zip(answers));
        }
        results.sort_unstable_by_key(|&(position, _)| position);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
