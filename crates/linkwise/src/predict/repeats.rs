//! Answers that the graph does not state, and that are still not new: the asked entity itself, and a stated fact read
//! the other way round.

use std::sync::OnceLock;

use linkwise_graph::{Graph, Id, RelationId, Triple};
use rayon::prelude::*;

use crate::known::Repeats;

/// A relation is stored one way only if less than this share of its triples have their mirror, which allows for slips.
const MOST_MIRRORED: f64 = 0.01;
/// The most triples of a relation whose mirrors are looked up.
const LOOKED_UP: usize = 2048;

/// What cannot be a new fact of each relation that has been asked about, going by how the graph stores it.
pub(super) struct RepeatsByRelation {
    /// Per relation of the graph. Two calls may look at one relation at once: they find the same, and neither waits.
    found: Vec<OnceLock<Repeats>>,
}

#[derive(Clone)]
struct Sample {
    stride: usize,
    seen: usize,
    triples: Vec<Triple>,
    has_loop: bool,
}

impl Sample {
    fn add(&mut self, triple: Triple) {
        if triple.head == triple.tail {
            self.has_loop = true;
            return;
        }
        if self.seen.is_multiple_of(self.stride) {
            self.triples.push(triple);
        }
        self.seen += 1;
    }

    fn repeats(&self, graph: &Graph) -> Repeats {
        let mirrored = self.triples.iter().filter(|triple| graph.contains(triple.mirror())).count();
        Repeats { source: !self.has_loop, mirrors: (mirrored as f64) < MOST_MIRRORED * self.triples.len() as f64 }
    }
}

impl RepeatsByRelation {
    pub fn new(graph: &Graph) -> Self {
        Self { found: vec![OnceLock::new(); graph.relations().len()] }
    }

    /// Those of each of these relations.
    pub fn of(&self, graph: &Graph, relations: &[RelationId]) -> Vec<Repeats> {
        self.add(graph, relations);
        relations.iter().map(|relation| *self.found[relation.index()].get().expect("it has been added")).collect()
    }

    /// Looks at those of the relations that are new to it, in one pass over the graph.
    fn add(&self, graph: &Graph, relations: &[RelationId]) {
        let new: Vec<RelationId> =
            relations.iter().copied().filter(|relation| self.found[relation.index()].get().is_none()).collect();
        if new.is_empty() {
            return;
        }
        let mut samples = vec![None; graph.relations().len()];
        for relation in new {
            let stride = graph.relation_size(relation).div_ceil(LOOKED_UP).max(1);
            samples[relation.index()] = Some(Sample { stride, seen: 0, triples: Vec::new(), has_loop: false });
        }
        for &triple in graph.triples() {
            if let Some(sample) = &mut samples[triple.relation.index()] {
                sample.add(triple);
            }
        }
        samples.par_iter().zip(&self.found).for_each(|(sample, found)| {
            if let Some(sample) = sample {
                _ = found.set(sample.repeats(graph));
            }
        });
    }
}
