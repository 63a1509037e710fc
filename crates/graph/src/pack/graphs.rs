//! A graph in a packed data set. Checksums find damage; the checks here keep even a forged file's numbers in range.

use std::io;
use std::sync::Arc;

use rayon::prelude::*;

use super::sections::{Reader, Writer};
use super::texts;
use crate::{Edge, Graph, Id, RelationId, Result, Triple, Vocabulary, WeightedRow};

/// The triples or rows of edges that one thread checks at a time.
const BLOCK: usize = 1 << 14;

pub(super) fn write(out: &mut Writer, graph: &Graph) -> io::Result<()> {
    texts::write(out, graph.entities())?;
    out.column(&graph.triples)?;
    out.column(&graph.relation_sizes)?;
    out.column(&graph.edges)?;
    out.column(&graph.starts)?;
    out.column(graph.weights().unwrap_or_default())?;
    let (path, rows) = &*graph.weighted;
    // The file's own name, since a packed data set may be shared and should not show where its source was kept.
    out.column(path.file_name().unwrap_or_default().to_string_lossy().as_bytes())?;
    out.column(&rows.iter().map(|row| row.triple).collect::<Vec<_>>())?;
    out.column(&rows.iter().map(|row| [row.weight.to_bits(), row.line]).collect::<Vec<_>>())
}

fn are_within(graph: &Graph, triples: &[Triple]) -> bool {
    let (entities, relations) = (graph.entities().len(), graph.relations().len());
    let fits =
        |triple: &Triple| (triple.head.max(triple.tail).index() < entities) & (triple.relation.index() < relations);
    triples.iter().fold(true, |all, triple| all & fits(triple))
}

/// Whether the triples are in range and strictly rising.
fn has_sound_triples(graph: &Graph) -> bool {
    let triples = graph.triples();
    (0..triples.len()).into_par_iter().step_by(BLOCK).all(|first| {
        let block = &triples[first..triples.len().min(first + BLOCK + 1)];
        are_within(graph, block) && block.windows(2).fold(true, |all, pair| all & (pair[0].key() < pair[1].key()))
    })
}

/// Whether the edges are in range, and strictly rising within each row.
fn has_sound_edges(graph: &Graph) -> bool {
    let (entities, kinds, edges) = (graph.entities().len(), 2 * graph.relations().len(), &*graph.edges);
    (0..entities).into_par_iter().step_by(BLOCK).all(|first| {
        let starts = &graph.starts[first..=entities.min(first + BLOCK)];
        let block = &edges[starts[0] as usize..starts[starts.len() - 1] as usize];
        let falls = |before: &Edge, edge: &Edge| usize::from(before.key() >= edge.key());
        // Most rows are short, so counting is faster than a loop for each: the order may only fall where a row starts.
        let inner = starts.windows(2).filter(|row| starts[0] < row[0] && row[0] < row[1]).map(|row| row[0] as usize);
        let allowed: usize = inner.map(|start| falls(&edges[start - 1], &edges[start])).sum();
        block.iter().fold(true, |all, edge| all & (edge.target.index() < entities) & (edge.kind.index() < kinds))
            && block.windows(2).map(|pair| falls(&pair[0], &pair[1])).sum::<usize>() == allowed
    })
}

pub(super) fn read(file: &mut Reader, relations: &Arc<Vocabulary<RelationId>>) -> Result<Graph> {
    let (entities, triples, relation_sizes) = (Arc::new(texts::read(file)?), file.column()?, file.column()?);
    let edges = file.column()?;
    let (starts, weights) = (file.starts(edges.len())?, Some(file.column()?).filter(|weights| !weights.is_empty()));
    let (relations, weighted) = (relations.clone(), Arc::default());
    let mut graph = Graph { entities, relations, triples, relation_sizes, weights, weighted, starts, edges };
    let count = graph.triples().len();
    let fits = graph.starts.len() == graph.entities().len() + 1
        && graph.edges.len() == 2 * count
        && graph.relation_sizes.len() == graph.relations().len()
        && graph.weights().is_none_or(|all| all.len() == count && all.iter().all(|weight| weight.is_finite()));
    file.require(fits && has_sound_triples(&graph) && has_sound_edges(&graph), "the graph's arrays do not fit")?;

    let (name, triples, values) = (file.column::<u8>()?, read_triples(file, &graph)?, file.column::<[u64; 2]>()?);
    let row = |(triple, &[weight, line]): (_, &[u64; 2])| WeightedRow { triple, weight: f64::from_bits(weight), line };
    let rows = triples.into_iter().zip(values.iter()).map(row).collect();
    graph.weighted = Arc::new((String::from_utf8_lossy(&name).into_owned().into(), rows));
    Ok(graph)
}

/// Further triples in the ids of a graph.
pub(super) fn read_triples(file: &mut Reader, graph: &Graph) -> Result<Vec<Triple>> {
    let triples = file.column()?;
    file.require(are_within(graph, &triples), "a triple is not of its graph")?;
    Ok(triples.to_vec())
}
