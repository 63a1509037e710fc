//! Asking about stated facts while they are hidden, as if the graph had never had them.
//!
//! The graph is built again without some of the facts at a time. If that is cheap, each fact has a turn of its own.

use std::collections::{BTreeMap, HashSet};

use hashbrown::HashMap;
use linkwise_graph::message::{message, setting};
use linkwise_graph::{EntityId, Graph, Labels, Triple};
use rand::seq::SliceRandom;

use super::{Predictor, Symmetric};
use crate::hiding::HiddenEdges;
use crate::model::footprint::Work;
use crate::progress::{Watch, report};
use crate::random::{Purpose, stream};
use crate::{Error, Model, Result, memory};

/// With this many turns, a fact is judged on 95% of the graph or more.
const FOLDS: usize = 20;
/// Facts have a turn each if all their graphs together have no more triples than this.
const MOST_TRIPLES_REBUILT: usize = 4_000_000;

/// Gives a result for each of some facts that the predictor's graph lacks.
type Ask<'a, T> = &'a dyn Fn(&mut Predictor, &[Triple], Watch) -> Result<Vec<T>>;

pub(crate) struct Hider {
    /// It cannot know a fact by heart.
    model: Model,
    graph: Graph,
    /// What training hid along with a fact.
    companions: HiddenEdges,
    symmetric: Symmetric,
}

impl Hider {
    pub fn new(model: &Model, graph: &Graph, labels: &Labels) -> Result<Self> {
        let name = model.architecture().name();
        let model = model.forgetful().ok_or_else(|| {
            Error::Unsuitable(message!(
                "{name} knows its training facts by heart, so hiding one does not keep it from vouching for it: train with ",
                setting("model").word("nbfnet")
            ))
        })?;
        memory::check("hiding facts", Graph::footprint(graph.entities().len(), graph.triples().len()))?;
        model.check_room(graph, Work::Scoring)?;
        let symmetric = Symmetric::new(&model, graph, labels);
        Ok(Self { companions: model.history.hiding.on(graph), symmetric, model, graph: graph.clone() })
    }

    /// The stated triples that are this very fact. A model that was trained on this graph's relations has decided for
    /// itself whether to lean on a stated mirror.
    fn stated_forms(&self, fact: Triple) -> impl Iterator<Item = Triple> {
        let has_mirror = self.symmetric.is_undirected(fact.relation) || !self.model.abilities().is_tied_to_relations;
        self.symmetric.forms(fact).filter(move |&form| (form == fact || has_mirror) && self.graph.contains(form))
    }

    /// The one triple that stands for a fact, if the graph states it.
    pub fn stated(&self, fact: Triple) -> Option<Triple> {
        self.stated_forms(fact).min()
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
        let forms = facts.iter().flat_map(|&fact| self.stated_forms(fact));
        let hidden: HashSet<Triple> = forms.flat_map(|form| self.companions.with(&self.graph, form)).collect();
        let rest = self.graph.triples().iter().filter(|triple| !hidden.contains(triple));
        Predictor::new(&self.model, &self.graph.with_triples(rest.copied().collect()))
    }

    /// Gives `ask` each turn's facts with the predictor that lacks them. Returns its results in the order of the facts.
    pub fn ask<T>(&self, facts: &[Triple], watch: Watch, ask: Ask<T>) -> Result<Vec<T>> {
        self.ask_some(facts, &Vec::from_iter(0..facts.len()), watch, ask)
    }

    /// The same for the facts at the `wanted` positions alone, each on the graph that it has when all are asked.
    pub fn ask_some<T>(&self, facts: &[Triple], wanted: &[usize], watch: Watch, ask: Ask<T>) -> Result<Vec<T>> {
        let turns = self.turns(facts);
        let mut places_by_turn = BTreeMap::<usize, Vec<usize>>::new();
        wanted.iter().enumerate().for_each(|(place, &at)| places_by_turn.entry(turns[at]).or_default().push(place));
        let mut results = Vec::with_capacity(wanted.len());
        for (turn, places) in places_by_turn {
            let done = results.len();
            report(watch, done, wanted.len())?;
            let hidden: Vec<Triple> = (0..facts.len()).filter(|&at| turns[at] == turn).map(|at| facts[at]).collect();
            let asked: Vec<Triple> = places.iter().map(|&place| facts[wanted[place]]).collect();
            let answers = ask(&mut self.without(&hidden)?, &asked, &mut |_, _| watch(done, wanted.len()))?;
            results.extend(places.into_iter().zip(answers));
        }
        results.sort_unstable_by_key(|&(place, _)| place);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}
