//! The matrix B, in one square block for each [group](super::groups) of relations.

use linkwise_graph::{Graph, Kind, Side};
use linkwise_kernels::invert_positive_definite;
use rayon::prelude::*;

use super::groups;
use super::patterns::{LinkedPairs, Pattern};
use crate::model::simple::sums::exact_term;

/// λ. It acts as a number of imagined pairs, so the larger a relation is, the less it is shrunk. On the validation
/// triples of eight graphs, from UMLS to Decagon, it came within 0.002 MRR of the best value between 1 and 10,000.
const PENALTY: f64 = 30.0;

/// Where a directed relation has its row and its column. A relation's two directions are at `index` and `index ^ 1`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    block: u32,
    index: u32,
}

struct Square<T> {
    size: usize,
    entries: Vec<T>,
}

pub(super) struct Weights {
    /// By the index of a kind.
    places: Vec<Place>,
    /// A row holds the weights toward one kind.
    blocks: Vec<Square<f32>>,
}

impl Weights {
    pub fn fit(graph: &Graph) -> Self {
        let pairs = LinkedPairs::of(graph);
        let patterns = pairs.patterns();
        let groups = groups::find(&patterns, graph.relations().len());
        let mut column_places = vec![Place::default(); 2 * graph.relations().len()];
        for (group, block) in groups.iter().zip(0..) {
            let columns = group.iter().flat_map(|relation| [2 * relation, 2 * relation + 1]);
            columns.zip(0..).for_each(|(column, index)| column_places[column] = Place { block, index });
        }
        let counts = count_together(&patterns, &groups, &column_places);
        let blocks = counts.into_par_iter().zip(&groups).map(|(mut counts, group)| {
            complete(&mut counts, |index| pairs.sizes[group[index / 2]] as f64 + PENALTY);
            regress(counts)
        });
        let kinds = graph.relations().iter().flat_map(|(relation, _)| Side::BOTH.map(|side| Kind::new(relation, side)));
        let places = kinds.map(|kind| column_places[pairs.column(kind) as usize]).collect();
        Self { places, blocks: blocks.collect() }
    }

    /// What an edge of each kind adds to the score of the asked kind.
    pub fn toward(&self, asked: Kind) -> impl Fn(Kind) -> f32 {
        let asked = self.places[asked.index()];
        let block = &self.blocks[asked.block as usize];
        let row = &block.entries[asked.index as usize * block.size..][..block.size];
        let places = &self.places[..];
        move |kind| {
            let place = places[kind.index()];
            if place.block == asked.block { row[place.index as usize] } else { 0.0 }
        }
    }
}

/// Below each block's diagonal, how many pairs have both columns. Each pair is read from one end.
fn count_together(patterns: &[Pattern], groups: &[Vec<usize>], column_places: &[Place]) -> Vec<Square<f64>> {
    let zeros = |size: usize| Square { size, entries: vec![0.0; size * size] };
    let mut blocks: Vec<Square<f64>> = groups.iter().map(|group| zeros(2 * group.len())).collect();
    let mut places = Vec::new();
    for pattern in patterns {
        places.clear();
        places.extend(pattern.columns.iter().map(|&column| column_places[column as usize]));
        places.sort_unstable();
        for together in places.chunk_by(|a, b| a.block == b.block) {
            let block = &mut blocks[together[0].block as usize];
            for (position, place) in together.iter().enumerate() {
                let row = &mut block.entries[place.index as usize * block.size..][..block.size];
                together[..position].iter().for_each(|earlier| row[earlier.index as usize] += pattern.pairs as f64);
            }
        }
    }
    blocks
}

/// Makes the counts the lower triangle of MᵀM + λI, by adding each pair as read from its other end, and the diagonal.
fn complete(Square { size, entries }: &mut Square<f64>, diagonal: impl Fn(usize) -> f64) {
    let at = |row: usize, column: usize| row.max(column) * *size + row.min(column);
    for row in 0..*size {
        for column in 0..row {
            let own = at(row, column);
            let opposite = at(row ^ 1, column ^ 1);
            if own <= opposite {
                entries[own] += entries[opposite];
                entries[opposite] = entries[own];
            }
        }
        entries[at(row, row)] = diagonal(row);
    }
}

/// From MᵀM + λI to the weights.
fn regress(Square { size, mut entries }: Square<f64>) -> Square<f32> {
    invert_positive_definite(&mut entries, size);
    let mut weights = Vec::with_capacity(entries.len());
    for (asked, row) in entries.chunks(size).enumerate() {
        weights.extend(row.iter().map(|entry| exact_term(-entry / row[asked])));
        weights[asked * size + asked] = 0.0;
    }
    Square { size, entries: weights }
}
