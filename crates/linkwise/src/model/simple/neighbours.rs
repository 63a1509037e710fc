//! Common neighbours, Adamic-Adar and resource allocation: sums over the neighbours that two entities share.
//!
//! They see the graph without relations, directions, loops or parallel edges. An entity scores 0 with itself.

use std::sync::{Arc, Mutex};

use linkwise_graph::{EntityId, Graph, Id, Query};
use rayon::prelude::*;

use super::cache::{self, Cache};
use super::lists::Lists;
use super::sums::{Sums, exact_term};
use super::{in_order, positions_by};
use crate::Result;
use crate::model::{Question, Scorer, Visit};

/// Looking an entity up in a list takes about as long as following this many edges.
const STEPS_PER_SEARCH: usize = 8;

pub(super) struct Neighbours {
    /// Each entity's neighbours, in ascending order.
    lists: Lists,
    /// What each entity adds as a shared neighbour.
    weights: Vec<f32>,
    /// The scores of sources that are [worth keeping](is_worth_keeping). A source is asked about with many relations.
    rows: Mutex<Cache<EntityId, [f32]>>,
}

fn neighbour_lists(graph: &Graph) -> Lists {
    let mut lists = Lists::default();
    let mut last_met_from = vec![None; graph.entities().len()];
    let mut neighbours = Vec::new();
    for entity in (0..graph.entities().len()).map(EntityId::from_index) {
        for edge in graph.edges(entity) {
            if edge.target != entity && last_met_from[edge.target.index()].replace(entity) != Some(entity) {
                neighbours.push(edge.target.0);
            }
        }
        neighbours.sort_unstable();
        lists.push(neighbours.drain(..));
    }
    lists
}

/// How many paths of two edges leave the source.
fn path_count(lists: &Lists, source: EntityId) -> usize {
    lists.get(source.index()).iter().map(|&middle| lists.get(middle as usize).len()).sum()
}

/// Whether following the paths again would cost more than reading a score for every entity.
fn is_worth_keeping(paths: usize, entities: usize) -> bool {
    paths > entities
}

/// A cached row with what it takes to find it.
fn row_bytes(entities: usize) -> f64 {
    4.0 * entities as f64 + 96.0
}

impl Neighbours {
    /// `weight` says what a shared neighbour adds, given its degree, which is at least 2.
    pub fn new(graph: &Graph, weight: fn(f64) -> f64) -> Self {
        let lists = neighbour_lists(graph);
        let weights = lists.iter().map(|list| exact_term(weight(list.len().max(2) as f64))).collect();
        Self { lists, weights, rows: Mutex::new(Cache::new(cache::capacity(graph))) }
    }

    /// Hands the source's score with every entity to `read`.
    fn with_row<T>(&self, source: EntityId, sums: &mut Sums, read: impl FnOnce(&[f32]) -> T) -> T {
        let rows = || self.rows.lock().expect("the cache does not panic");
        let kept = rows().get(source);
        if let Some(row) = kept {
            return read(&row);
        }
        for &middle in self.lists.get(source.index()) {
            let weight = self.weights[middle as usize];
            self.lists.get(middle as usize).iter().for_each(|&end| sums.add(EntityId(end), weight));
        }
        let row = sums.take();
        row[source.index()] = 0.0;
        if is_worth_keeping(path_count(&self.lists, source), row.len()) {
            rows().insert(source, Arc::from(&*row), row_bytes(row.len()));
        }
        read(row)
    }

    /// The neighbours of both entities, the shorter list first.
    fn lists_by_length(&self, source: EntityId, candidate: EntityId) -> [&[u32]; 2] {
        let mut both = [source, candidate].map(|entity| self.lists.get(entity.index()));
        both.sort_by_key(|list| list.len());
        both
    }

    fn score_pair(&self, source: EntityId, candidate: EntityId) -> f32 {
        if source == candidate {
            return 0.0;
        }
        let [shorter, longer] = self.lists_by_length(source, candidate);
        let shared = shorter.iter().filter(|middle| longer.binary_search(middle).is_ok());
        shared.fold(0.0, |sum, &middle| sum + f64::from(self.weights[middle as usize])) as f32
    }

    /// Answers the questions at these positions, which have one source: pair by pair, unless its whole row is cheaper.
    fn score_source(&self, questions: &[Question], positions: &[usize], sums: &mut Sums) -> Vec<(usize, Vec<f32>)> {
        let source = questions[positions[0]].query.source;
        let answer_by = |score: &dyn Fn(EntityId) -> f32| {
            let row = |position: usize| questions[position].candidates.iter().copied().map(score).collect();
            positions.iter().map(|&position| (position, row(position))).collect()
        };
        let candidates = positions.iter().flat_map(|&position| &questions[position].candidates);
        let searches: usize = candidates.map(|&candidate| self.lists_by_length(source, candidate)[0].len()).sum();
        let pair_steps = STEPS_PER_SEARCH * searches;
        let entities = self.lists.count();
        if pair_steps < entities || pair_steps < entities + path_count(&self.lists, source) {
            answer_by(&|candidate| self.score_pair(source, candidate))
        } else {
            self.with_row(source, sums, |row| answer_by(&|candidate| row[candidate.index()]))
        }
    }
}

impl Scorer for Neighbours {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        positions_by(queries, |query| query.source).par_iter().for_each_init(
            || Sums::new(self.lists.count()),
            |sums, positions| {
                let source = queries[positions[0]].source;
                self.with_row(source, sums, |row| positions.iter().for_each(|&position| visit(position, row)));
            },
        );
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let rows = positions_by(questions, |question| question.query.source)
            .into_par_iter()
            .map_init(|| Sums::new(self.lists.count()), |sums, group| self.score_source(questions, &group, sums));
        Ok(in_order(rows.flatten_iter().collect()))
    }
}

pub(super) fn memory(graph: &Graph) -> f64 {
    let entities = graph.entities().len();
    // Lists that grow may have room for twice their items.
    let lists = 16.0 * graph.triples().len() as f64 + 32.0 * entities as f64;
    let rows = (entities as f64 * row_bytes(entities)).min(cache::capacity(graph));
    lists + rows + (rayon::current_num_threads() * entities) as f64 * (Sums::BYTES_PER_ENTITY + 4.0)
}

pub(super) fn preparing_work(graph: &Graph) -> f64 {
    30.0 * (graph.triples().len() + graph.entities().len()) as f64
}

pub(super) fn asking_work(graph: &Graph, queries: &[Query]) -> f64 {
    let lists = neighbour_lists(graph);
    let mut steps = 0.0;
    let mut steps_saved_by_cache = 0.0;
    let mut cached_bytes = 0.0;
    for positions in positions_by(queries, |query| query.source) {
        let paths = path_count(&lists, queries[positions[0]].source);
        steps += paths as f64 * positions.len() as f64;
        if is_worth_keeping(paths, lists.count()) && positions.len() > 1 {
            steps_saved_by_cache += paths as f64 * (positions.len() - 1) as f64;
            cached_bytes += row_bytes(lists.count());
        }
    }
    if cached_bytes <= cache::capacity(graph) { steps - steps_saved_by_cache } else { steps }
}
