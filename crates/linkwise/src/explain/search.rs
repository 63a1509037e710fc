//! The paths with the highest mean importance, their edges taken in increasing layers.
//!
//! Bellman-Ford over (max, +) finds the best sum of each length that any walk from the source can have at each node.
//! With that as its estimate of the part still missing, a beam per length grows paths back from the target.

use std::collections::{HashMap, HashSet};

use linkwise_graph::{EntityId, Id};
use rayon::prelude::*;

use crate::model::WeighedEdge;

/// One path appears once for each way to spread its edges over the layers, so the beam is far wider than the answer.
const NARROWEST_BEAM: usize = 96;
/// How much wider the beam gets for each path that is asked for.
const BEAM_PER_PATH: usize = 24;
/// The lengths that one pass over the edges serves, as one vector.
const BLOCK: usize = 8;

/// The last edges of a path, the target's first.
#[derive(Clone)]
struct Suffix {
    edges: Vec<WeighedEdge>,
    sum: f32,
    /// The earlier edges must come from layers below this one.
    below: usize,
}

struct Search<'a> {
    source: EntityId,
    target: EntityId,
    /// Per layer, the edges that arrive at each node.
    arriving: Vec<HashMap<EntityId, &'a [WeighedEdge]>>,
    /// Per number of layers used, a row for each node: by length, the highest sum of a walk from the source.
    bounds: Vec<Vec<f32>>,
    /// Where each entity's row starts. Those that no edge arrives at share the first, which no walk reaches.
    rows: Vec<usize>,
}

/// For a block of lengths, the highest sum of a walk that ends with one of these edges.
fn best_sums(edges: &[WeighedEdge], bounds: &[f32], rows: &[usize]) -> [f32; BLOCK] {
    let mut best = [f32::NEG_INFINITY; BLOCK];
    for edge in edges.iter().filter(|edge| edge.from != edge.to) {
        for (best, before) in best.iter_mut().zip(&bounds[rows[edge.from.index()]..][..BLOCK]) {
            let sum = before + edge.importance;
            *best = if sum > *best { sum } else { *best };
        }
    }
    best
}

impl<'a> Search<'a> {
    fn new(layers: &'a [Vec<WeighedEdge>], nodes: usize, source: EntityId, target: EntityId) -> Self {
        let runs =
            |edges: &'a Vec<WeighedEdge>| edges.chunk_by(|a, b| a.to == b.to).map(|run| (run[0].to, run)).collect();
        let stride = layers.len().next_multiple_of(BLOCK);
        let arriving: Vec<HashMap<_, _>> = layers.par_iter().map(runs).collect();
        let mut rows = vec![0; nodes];
        let mut len = stride;
        for node in arriving.iter().flat_map(HashMap::keys).chain([&source]) {
            if rows[node.index()] == 0 {
                rows[node.index()] = len;
                len += stride;
            }
        }
        let mut bounds = vec![vec![f32::NEG_INFINITY; len]];
        bounds[0][rows[source.index()]] = 0.0;
        for (longest, edges) in layers[..layers.len().saturating_sub(1)].iter().enumerate() {
            let before = &bounds[longest];
            let mut after = before.clone();
            for first in (0..=longest).step_by(BLOCK) {
                let runs = edges.par_chunk_by(|a, b| a.to == b.to).filter(|run| ![source, target].contains(&run[0].to));
                let sums: Vec<_> = runs.map(|run| (run[0].to, best_sums(run, &before[first..], &rows))).collect();
                for (node, sums) in sums {
                    let longer = after[rows[node.index()]..][..stride].iter_mut().skip(first + 1);
                    longer.zip(sums).for_each(|(best, sum)| *best = best.max(sum));
                }
            }
            bounds.push(after);
        }
        Self { source, target, arriving, bounds, rows }
    }

    /// The best suffixes with one more edge, after which `missing` edges remain to be found.
    fn extend(&self, beam: &[Suffix], missing: usize, width: usize) -> Vec<Suffix> {
        let mut options = Vec::new();
        let mut floor = f32::NEG_INFINITY;
        let cut = |options: &mut Vec<(f32, &Suffix, WeighedEdge, usize)>| {
            options.sort_by(|a, b| b.0.total_cmp(&a.0));
            options.truncate(width);
        };
        for suffix in beam {
            let node = suffix.edges.last().map_or(self.target, |edge| edge.from);
            for layer in missing..suffix.below {
                let bounds = &self.bounds[layer][missing..];
                for edge in self.arriving[layer].get(&node).copied().unwrap_or_default() {
                    let estimate = suffix.sum + edge.importance + bounds[self.rows[edge.from.index()]];
                    let repeats = || edge.from == node || suffix.edges.iter().any(|later| later.to == edge.from);
                    // A path from an entity back to itself may end where it began.
                    if estimate > floor && (edge.from == self.source || !repeats()) {
                        options.push((estimate, suffix, *edge, layer));
                    }
                    if options.len() == 4 * width {
                        cut(&mut options);
                        floor = options[width - 1].0;
                    }
                }
            }
        }
        cut(&mut options);
        let longer = |(_, suffix, edge, below): (f32, &Suffix, WeighedEdge, usize)| Suffix {
            edges: [&suffix.edges[..], &[edge]].concat(),
            sum: suffix.sum + edge.importance,
            below,
        };
        options.into_iter().map(longer).collect()
    }
}

/// Up to `k` distinct paths that repeat no node, best first, each with its mean importance. In each layer the edges
/// that arrive at one node must stand together.
pub(super) fn best_paths(
    layers: &[Vec<WeighedEdge>],
    nodes: usize,
    source: EntityId,
    target: EntityId,
    k: usize,
) -> Vec<(f32, Vec<WeighedEdge>)> {
    if layers.is_empty() {
        return Vec::new();
    }
    let search = Search::new(layers, nodes, source, target);
    let width = NARROWEST_BEAM + BEAM_PER_PATH * k;
    let of_length = |length: usize| {
        let start = vec![Suffix { edges: vec![], sum: 0.0, below: layers.len() }];
        let whole = (0..length).rev().fold(start, |beam, missing| search.extend(&beam, missing, width));
        whole.into_iter().map(move |path| (path.sum / length as f32, path.edges.into_iter().rev().collect::<Vec<_>>()))
    };
    let mut paths: Vec<_> = (1..=layers.len()).into_par_iter().flat_map_iter(of_length).collect();
    paths.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut seen = HashSet::new();
    paths.retain(|(_, edges)| seen.insert(edges.iter().map(|edge| (edge.kind, edge.to)).collect::<Vec<_>>()));
    paths.truncate(k);
    paths
}
