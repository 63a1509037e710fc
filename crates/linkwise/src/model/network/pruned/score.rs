//! Scores from a pruned network, and the edges behind them.

use std::collections::HashMap;

use linkwise_graph::{EntityId, Id, Query, Triple};

use super::{PrunedNetwork, Searcher, Shared};
use crate::Result;
use crate::model::{Question, Scorer, Tracer, Visit, WeighedEdge};
use crate::propagate::for_each;
use crate::propagate::pruned::UNREACHED;

impl PrunedNetwork {
    /// Runs `job` with the position of each query, once that query's vectors are loaded.
    fn for_each_query<R: Send>(
        &mut self,
        queries: &[Query],
        job: impl Fn(&Shared, &mut Searcher, usize) -> R + Sync,
    ) -> Vec<R> {
        let Self { shared, parameters, searchers } = self;
        let mut results = Vec::new();
        for members in shared.weights.groups(queries.iter().map(|query| query.kind)) {
            if !shared.weights.serves(queries[members[0]].kind) {
                shared.weights.enter(parameters, queries[members[0]].kind);
            }
            let run = |searcher: &mut &mut Searcher, task: usize| (members[task], job(shared, searcher, members[task]));
            results.extend(for_each(searchers.iter_mut().collect(), members.len(), run));
        }
        results.sort_unstable_by_key(|result| result.0);
        results.into_iter().map(|result| result.1).collect()
    }
}

impl Scorer for PrunedNetwork {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        self.for_each_query(queries, |shared, searcher, index| {
            shared.search(searcher, queries[index], None, false);
            let (search, scores) = (&searcher.search, &mut searcher.reader.scores);
            scores.clear();
            scores.resize(shared.visible.graph().entities().len(), search.score(UNREACHED));
            search.reached().for_each(|(entity, score)| scores[entity.index()] = score);
            visit(index, scores);
        });
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let queries: Vec<Query> = questions.iter().map(|question| question.query).collect();
        Ok(self.for_each_query(&queries, |shared, searcher, index| {
            let Question { query, candidates } = &questions[index];
            shared.search(searcher, *query, Some(candidates), false);
            candidates.iter().map(|&candidate| searcher.search.score(searcher.search.row(candidate))).collect()
        }))
    }

    fn unreached_scores(&mut self, queries: &[Query]) -> Option<Vec<f32>> {
        Some(self.for_each_query(queries, |shared, searcher, index| {
            let mut judge = shared.judge(&mut searcher.reader, queries[index]);
            searcher.search.start(judge.vector, &mut judge);
            searcher.search.score(UNREACHED)
        }))
    }

    fn tracer(&mut self) -> Option<&mut dyn Tracer> {
        Some(self)
    }
}

impl Tracer for PrunedNetwork {
    fn hide(&mut self, triples: &[Triple]) {
        self.shared.visible.hide(triples);
    }

    /// Only the edges that the search kept are weighed.
    fn weigh(&mut self, query: Query, answer: EntityId) -> (f32, Vec<Vec<WeighedEdge>>) {
        let mut results = self.for_each_query(&[query], |shared, searcher, _| {
            shared.search(searcher, query, Some(&[answer]), true);
            let (Searcher { search, gradient, reader }, network) = (searcher, &shared.weights.network);
            gradient.reset(network);
            gradient.reset_group(network);
            shared.weights.head.reset_gradient(reader);
            let (row, mut layers) = (search.row(answer), vec![Vec::new(); network.depth()]);
            gradient.add(
                network,
                search,
                [(row, 1.0)].into_iter(),
                &mut shared.judge(reader, query),
                Some(&mut layers),
            );
            (search.score(row), layers)
        });
        let (score, layers) = results.remove(0);
        let Shared { weights, visible, .. } = &self.shared;
        let mut kinds = HashMap::new();
        let mut name = |(from, row, to, importance)| {
            // The first edge of each row says what kind it stands for.
            let mut between = visible.graph().kinds_between(from, to);
            let find =
                || between.find(|&kind| weights.conditioning.edge_row(kind) == row).expect("the edge was walked");
            WeighedEdge { from, kind: *kinds.entry(row).or_insert_with(find), to, importance }
        };
        (score, layers.into_iter().map(|edges| edges.into_iter().map(&mut name).collect()).collect())
    }
}
