//! Co-answers: sources with these answers also have those. Each relation is fitted alone, when it is first asked about.
//!
//! X is the relation's matrix of heads by tails. The scores come from its [ridge] where that is affordable, and
//! elsewhere from a [walk]. A triple scores the same from both ends, and 0 if an entity is not yet at its end of X.
//!
//! If no pair of the relation is also linked by another, an entity that another links to the source scores 0 too: a
//! film that somebody merely `saw` is not one that they `like`.

mod matrix;
mod ridge;
mod walk;

use std::sync::Arc;

use linkwise_graph::{EntityId, Graph, Id, Kind, Query, RelationId, Side, Triple};
use rayon::prelude::*;

use super::cache::{self, Cache};
use super::lists::Lists;
use super::{in_order, positions_by};
use crate::Result;
use crate::model::{Question, Scorer, Visit};
use matrix::{RelationMatrix, Shape};
use ridge::Ridge;
use walk::Walker;

/// What a fitted relation keeps.
fn kept_bytes(shape: Shape) -> f64 {
    RelationMatrix::bytes(shape) + if ridge::is_affordable(shape) { ridge::kept_bytes(shape) } else { 0.0 }
}

/// What fitting a relation, or one thread's queries about it, take beside that.
fn passing_bytes(shape: Shape) -> f64 {
    let queries = 40.0 * (shape.heads + shape.tails) as f64;
    queries + if ridge::is_affordable(shape) { ridge::fitting_bytes(shape) } else { 0.0 }
}

struct Fitted {
    matrix: RelationMatrix,
    /// None if the relation is walked.
    ridge: Option<Ridge>,
    /// Whether no other relation links any of its pairs.
    is_exclusive: bool,
}

/// What a thread reuses from one query to the next.
struct Scratch {
    /// A score for every entity. All are 0 between queries.
    scores: Vec<f32>,
    /// The entities whose scores have been set.
    scored: Vec<EntityId>,
    walker: Walker,
}

pub(super) struct CoAnswer {
    graph: Graph,
    /// For each kind, the entities that have an edge of it.
    sources: Lists,
    fitted: Cache<RelationId, Fitted>,
}

impl CoAnswer {
    pub fn new(graph: &Graph) -> Self {
        let sources = matrix::sources_by_kind(graph);
        Self { graph: graph.clone(), sources, fitted: Cache::new(cache::capacity(graph)) }
    }

    fn fit(&self, relation: RelationId) -> Fitted {
        let matrix = RelationMatrix::new(&self.graph, relation, &self.sources);
        let ridge = ridge::is_affordable(matrix.shape()).then(|| Ridge::fit(&matrix));
        let kind = Kind::new(relation, Side::Tail);
        let shares_a_pair = |&head: &EntityId| {
            let mut links =
                self.graph.answers(Query { source: head, kind }).flat_map(|tail| self.graph.kinds_between(head, tail));
            links.any(|link| link.relation() != relation)
        };
        let is_exclusive = !matrix.end(Side::Head).entities.iter().any(shares_a_pair);
        Fitted { matrix, ridge, is_exclusive }
    }

    /// Hands the query's score for every entity to `read`. The cost follows the relation, and not the whole graph.
    fn with_row<T>(&self, fitted: &Fitted, query: Query, scratch: &mut Scratch, read: impl FnOnce(&[f32]) -> T) -> T {
        let Scratch { scores, scored, walker } = scratch;
        let asked = query.kind.toward();
        if let Some(source) = fitted.matrix.opposite(asked).position(query.source) {
            let answers = &fitted.matrix.end(asked).entities;
            let set = |answer: usize, score: f32| {
                scores[answers[answer].index()] = score;
                scored.push(answers[answer]);
            };
            match &fitted.ridge {
                Some(ridge) => ridge.score(&fitted.matrix, asked, source, set),
                None => walker.score(&fitted.matrix, asked, source, set),
            }
            if fitted.is_exclusive {
                let edges = self.graph.edges(query.source).iter();
                let others = edges.filter(|edge| edge.kind.relation() != query.kind.relation());
                others.for_each(|edge| scores[edge.target.index()] = 0.0);
            }
        }
        let result = read(scores);
        scored.drain(..).for_each(|entity| scores[entity.index()] = 0.0);
        result
    }

    /// Calls `read` with each query's position and scores, and returns the results in no particular order.
    fn read_rows<T: Send>(&mut self, queries: &[Query], read: impl Fn(usize, &[f32]) -> T + Sync) -> Vec<T> {
        let relation_of = |positions: &[usize]| queries[positions[0]].kind.relation();
        let mut by_relation = positions_by(queries, |query| query.kind.relation());
        // Those in the cache go first, before the others can push them out.
        by_relation.sort_by_cached_key(|positions| self.fitted.get(relation_of(positions)).is_none());
        let mut results = Vec::with_capacity(queries.len());
        // One relation for each thread at a time bounds the memory outside the cache.
        for round in by_relation.chunks(rayon::current_num_threads()) {
            let find_or_fit = |relation| self.fitted.get(relation).unwrap_or_else(|| Arc::new(self.fit(relation)));
            let fits: Vec<Arc<Fitted>> = round.par_iter().map(|group| find_or_fit(relation_of(group))).collect();
            let mut jobs: Vec<(usize, &Fitted)> = Vec::new();
            for (positions, fitted) in round.iter().zip(&fits) {
                self.fitted.insert(relation_of(positions), fitted.clone(), kept_bytes(fitted.matrix.shape()));
                jobs.extend(positions.iter().map(|&position| (position, &**fitted)));
            }
            let entities = self.graph.entities().len();
            results.par_extend(jobs.into_par_iter().map_init(
                || Scratch { scores: vec![0.0; entities], scored: Vec::new(), walker: Walker::default() },
                |scratch, (position, fitted)| {
                    self.with_row(fitted, queries[position], scratch, |row| read(position, row))
                },
            ));
        }
        results
    }
}

impl Scorer for CoAnswer {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        self.read_rows(queries, visit);
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let queries: Vec<Query> = questions.iter().map(|question| question.query).collect();
        Ok(in_order(self.read_rows(&queries, |position, scores| {
            (position, questions[position].candidates.iter().map(|candidate| scores[candidate.index()]).collect())
        })))
    }
}

pub(super) fn memory(graph: &Graph) -> f64 {
    let shapes = Shape::of_relations(graph);
    let all_fitted: f64 = shapes.iter().map(|&shape| kept_bytes(shape)).sum();
    let mut in_use: Vec<f64> = shapes.iter().map(|&shape| kept_bytes(shape) + passing_bytes(shape)).collect();
    in_use.sort_unstable_by(|a, b| b.total_cmp(a));
    let threads = rayon::current_num_threads();
    let largest_round: f64 = in_use.iter().take(threads).sum();
    let sources: f64 = shapes.iter().map(|shape| 4.0 * (shape.heads + shape.tails) as f64 + 64.0).sum();
    let scratch = 24.0 * (threads * graph.entities().len()) as f64;
    sources + all_fitted.min(cache::capacity(graph)) + largest_round + scratch
}

pub(super) fn preparing_work(graph: &Graph) -> f64 {
    10.0 * (graph.triples().len() + graph.entities().len()) as f64
}

fn fitting_work(shape: Shape) -> f64 {
    RelationMatrix::building_work(shape) + if ridge::is_affordable(shape) { ridge::fitting_work(shape) } else { 0.0 }
}

/// The steps to answer queries about one fitted relation.
fn scoring_work(graph: &Graph, shape: Shape, queries: &[Query]) -> f64 {
    if ridge::is_affordable(shape) { ridge::scoring_work(shape, queries) } else { walk::work(graph, shape, queries) }
}

/// It supposes that each relation is fitted once, which holds if its queries come together or all fit in the cache.
pub(super) fn asking_work(graph: &Graph, queries: &[Query]) -> f64 {
    let shapes = Shape::of_relations(graph);
    let own_work = |positions: Vec<usize>| {
        let shape = shapes[queries[positions[0]].kind.relation().index()];
        let own_queries: Vec<Query> = positions.iter().map(|&position| queries[position]).collect();
        fitting_work(shape) + scoring_work(graph, shape, &own_queries)
    };
    positions_by(queries, |query| query.kind.relation()).into_iter().map(own_work).sum()
}

/// The triples whose heads stand for all in [`relation_work`].
const SAMPLED_TRIPLES: usize = 32;

/// Every triple asks about every relation, so relations that do not all fit in the cache are fitted again and again.
pub(super) fn relation_work(graph: &Graph, triples: &[Triple]) -> f64 {
    let shapes = Shape::of_relations(graph);
    let fits_in_cache = shapes.iter().copied().map(kept_bytes).sum::<f64>() <= cache::capacity(graph);
    let fits = if fits_in_cache { 1.0 } else { triples.len() as f64 };
    let head_work = |triple: &Triple| -> f64 {
        let kinds = graph.edges(triple.head).chunk_by(|a, b| a.kind == b.kind).map(|run| run[0].kind);
        let queries = kinds.filter(|kind| kind.toward() == Side::Tail).map(|kind| Query { source: triple.head, kind });
        queries.map(|query| scoring_work(graph, shapes[query.kind.relation().index()], &[query])).sum()
    };
    let stride = triples.len().div_ceil(SAMPLED_TRIPLES).max(1);
    let scoring = stride as f64 * triples.iter().step_by(stride).map(head_work).sum::<f64>();
    fits * shapes.iter().copied().map(fitting_work).sum::<f64>() + scoring
}
