//! The scores of given triples.

use linkwise_graph::{Query, Side, Triple};

use super::Predictor;
use crate::Result;
use crate::model::Question;
use crate::progress::{Watch, report, unwatched};

/// The triples in one unit of work of a model with vectors, which encodes an entity once for all of them.
const VECTOR_TRIPLES_PER_UNIT: usize = 1 << 16;

impl Predictor {
    /// Each triple's score when `side` is the end that is predicted. Nothing is hidden from the graph.
    pub fn score(&mut self, triples: &[Triple], side: Side) -> Result<Vec<f32>> {
        self.score_watched(triples, side, &mut unwatched)
    }

    /// Like [`score`](Self::score), reporting how many triples are done.
    pub(crate) fn score_watched(&mut self, triples: &[Triple], side: Side, watch: Watch) -> Result<Vec<f32>> {
        self.scope.check_side(side)?;
        let queries: Vec<Query> = triples.iter().map(|triple| triple.query(side).0).collect();
        let order = self.working_order(&queries);
        let same_query = |&a: &usize, &b: &usize| queries[a] == queries[b];
        let question = |positions: &[usize]| Question {
            query: queries[positions[0]],
            candidates: positions.iter().map(|&position| triples[position].query(side).1).collect(),
        };
        let mut scores = vec![0.0; triples.len()];
        let mut done = 0;
        while done < order.len() {
            report(watch, done, order.len())?;
            let waiting = &order[done..];
            let unit = &waiting[..self.triples_in_next_unit(waiting.chunk_by(same_query)).min(waiting.len())];
            let questions: Vec<Question> = unit.chunk_by(same_query).map(question).collect();
            for (&position, score) in unit.iter().zip(self.answer(&questions)?.into_iter().flatten()) {
                scores[position] = score;
            }
            done += unit.len();
        }
        Ok(scores)
    }

    /// The most triples that the next unit takes. `waiting` has the triples of each query that is still to be scored.
    fn triples_in_next_unit<'a>(&self, waiting: impl Iterator<Item = &'a [usize]>) -> usize {
        if self.scope.has_vectors() {
            VECTOR_TRIPLES_PER_UNIT
        } else if self.scope.model.is_undirected() {
            // Each triple is also asked from its other end, as a query of its own.
            self.queries_per_unit()
        } else {
            waiting.take(self.queries_per_unit()).map(<[_]>::len).sum()
        }
    }
}
