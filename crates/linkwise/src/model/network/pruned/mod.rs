//! A network that runs as a pruned search, one query to a thread.

mod learn;
mod score;

use linkwise_graph::{EntityId, Graph, Query};

use super::readout::Reader;
use super::{Conditioning, ReadoutSpans, Weights};
use crate::model::Scorer;
use crate::parameters::Parameters;
use crate::propagate::Network;
use crate::propagate::pruned::{Budget, Ground, Judge, Search, SearchGradient, Visible};

/// The parts that the threads only read.
struct Shared {
    weights: Weights,
    visible: Visible,
    budget: Budget,
}

/// One thread's working memory.
#[derive(Default)]
struct Searcher {
    search: Search,
    gradient: SearchGradient,
    reader: Reader,
}

pub(crate) struct PrunedNetwork {
    shared: Shared,
    /// Held only for scoring.
    parameters: Parameters,
    searchers: Vec<Searcher>,
}

struct QueryJudge<'a> {
    weights: &'a Weights,
    reader: &'a mut Reader,
    vector: &'a [f32],
}

impl Judge for QueryJudge<'_> {
    fn score(&mut self, states: &[f32]) -> Vec<f32> {
        self.weights.head.forward(&self.weights.network.shape, self.reader, self.vector, states)
    }

    fn backward(&mut self, states: &mut [f32], d_scores: &[f32], d_query: &mut [f32]) {
        self.weights.head.backward(&self.weights.network.shape, self.reader, self.vector, states, d_scores, d_query);
    }
}

impl Shared {
    fn judge<'a>(&'a self, reader: &'a mut Reader, query: Query) -> QueryJudge<'a> {
        QueryJudge { weights: &self.weights, reader, vector: self.weights.query(query.kind) }
    }

    fn search(&self, searcher: &mut Searcher, query: Query, wanted: Option<&[EntityId]>, keep: bool) {
        let edge_row = &|kind| self.weights.conditioning.edge_row(kind);
        let ground = Ground { network: &self.weights.network, visible: &self.visible, budget: self.budget, edge_row };
        let mut judge = self.judge(&mut searcher.reader, query);
        searcher.search.run(ground, (query.source, judge.vector), wanted, keep, &mut judge);
    }
}

impl PrunedNetwork {
    /// Ready to learn, or to be made a [`scorer`](Self::scorer).
    pub(in crate::model) fn new(
        graph: &Graph,
        budget: Budget,
        network: Network,
        readout: ReadoutSpans,
        conditioning: Box<dyn Conditioning>,
    ) -> Self {
        let shared =
            Shared { weights: Weights::new(network, readout, conditioning), visible: Visible::new(graph), budget };
        let searchers = (0..rayon::current_num_threads()).map(|_| Searcher::default()).collect();
        Self { shared, parameters: Parameters::default(), searchers }
    }

    pub fn scorer(mut self, parameters: &Parameters) -> Box<dyn Scorer> {
        self.shared.weights.load(parameters);
        Box::new(Self { parameters: parameters.clone(), ..self })
    }
}
