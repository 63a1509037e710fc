//! A graph with a few facts more or fewer, made by copying and not by sorting again.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Edge, Graph, Id, Side, Triple};

/// The values with some put in or taken out. Each change has a position among the old ones, in rising order.
fn spliced<T: Copy>(old: &[T], changes: impl ExactSizeIterator<Item = (usize, Option<T>)>) -> Vec<T> {
    let mut new = Vec::with_capacity(old.len() + changes.len());
    let mut copied = 0;
    for (position, inserted) in changes {
        new.extend_from_slice(&old[copied..position]);
        new.extend(inserted);
        copied = position + usize::from(inserted.is_none());
    }
    new.extend_from_slice(&old[copied..]);
    new
}

impl Graph {
    /// The graph in which each of these facts is stated or not, as given. New facts weigh 1.
    pub(crate) fn patched(&self, stated: &BTreeMap<Triple, bool>) -> Self {
        let changes = stated.iter().map(|(&triple, &is_added)| (triple, is_added));
        let changes: Vec<_> = changes.filter(|&(triple, is_added)| self.contains(triple) != is_added).collect();
        let position = |triple: Triple| self.triples.partition_point(|&other| other < triple);
        let triples = changes.iter().map(|&(triple, is_added)| (position(triple), is_added.then_some(triple)));
        let weights = || triples.clone().map(|(position, added)| (position, added.map(|_| 1.0)));

        let mut relation_sizes = self.relation_sizes.to_vec();
        let mut edges = Vec::new();
        for &(triple, is_added) in &changes {
            let size = &mut relation_sizes[triple.relation.index()];
            *size = if is_added { *size + 1 } else { *size - 1 };
            for (query, target) in Side::BOTH.map(|side| triple.query(side)) {
                edges.push((query.source, Edge { kind: query.kind, target }, is_added));
            }
        }
        edges.sort_unstable();
        let placed_edges = edges.iter().map(|&(source, edge, is_added)| {
            let within = self.edges(source).partition_point(|&other| other < edge);
            (self.starts[source.index()] as usize + within, is_added.then_some(edge))
        });

        let mut later = edges.iter().peekable();
        let mut shift = 0;
        let shifted = |(entity, start): (usize, &u64)| {
            while let Some(&(.., is_added)) = later.next_if(|(source, ..)| source.index() < entity) {
                shift += if is_added { 1 } else { -1 };
            }
            start.strict_add_signed(shift)
        };
        let kept_rows = self.weighted_rows().iter().filter(|row| stated.get(&row.triple) != Some(&false));
        Self {
            weights: self.weights().map(|old| spliced(old, weights()).into()),
            weighted: Arc::new((self.weighted.0.clone(), kept_rows.copied().collect())),
            triples: spliced(&self.triples, triples).into(),
            relation_sizes: relation_sizes.into(),
            starts: self.starts.iter().enumerate().map(shifted).collect(),
            edges: spliced(&self.edges, placed_edges).into(),
            ..self.clone()
        }
    }
}
