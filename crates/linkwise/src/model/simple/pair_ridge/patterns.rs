//! The distinct rows of M: the sets of directed relations that link a pair, and how many pairs have each.
//!
//! Here a relation's number is its place in the order of the names, so that nothing depends on the order of a file.
//! Its two directions are the columns `2 · number` and `2 · number + 1`.

use std::cmp::Reverse;

use linkwise_graph::{EntityId, Graph, Id, Kind, RelationId};

use crate::model::simple::lists::Lists;

/// Columns that link the same two entities. The pair that is read from the other end has the opposite columns.
pub(super) struct Pattern<'a> {
    /// At least two, in ascending order.
    pub columns: &'a [u32],
    /// How many unordered pairs have them.
    pub pairs: usize,
}

/// The columns of the graph's linked pairs.
pub(super) struct LinkedPairs {
    /// The number of each of the graph's relations.
    numbers: Vec<u32>,
    /// The columns of each unordered pair that has several.
    rows: Lists,
    /// For each relation by number, how many of its triples are not loops.
    pub sizes: Vec<usize>,
}

impl LinkedPairs {
    pub fn of(graph: &Graph) -> Self {
        let relations = graph.relations();
        let mut by_name: Vec<RelationId> = relations.iter().map(|(relation, _)| relation).collect();
        by_name.sort_unstable_by_key(|&relation| relations.text(relation));
        let mut numbers = vec![0; relations.len()];
        by_name.iter().zip(0..).for_each(|(relation, number)| numbers[relation.index()] = number);

        let mut pairs = Self { numbers, rows: Lists::default(), sizes: vec![0; relations.len()] };
        let mut links = Vec::new();
        for entity in (0..graph.entities().len()).map(EntityId::from_index) {
            let onward = graph.edges(entity).iter().filter(|edge| edge.target > entity);
            links.clear();
            links.extend(onward.map(|edge| (edge.target, pairs.column(edge.kind))));
            links.sort_unstable_by_key(|&(target, column)| u64::from(target.0) << 32 | u64::from(column));
            links.iter().for_each(|&(_, column)| pairs.sizes[column as usize / 2] += 1);
            for pair in links.chunk_by(|a, b| a.0 == b.0).filter(|pair| pair.len() > 1) {
                pairs.add_row(pair.iter().map(|&(_, column)| column).collect());
            }
        }
        pairs
    }

    pub fn column(&self, kind: Kind) -> u32 {
        2 * self.numbers[kind.relation().index()] + kind.toward() as u32
    }

    /// Which end of a pair has the lower id depends on the file, so the lesser of the two readings is kept.
    fn add_row(&mut self, columns: Vec<u32>) {
        let mut opposite: Vec<u32> = columns.iter().map(|column| column ^ 1).collect();
        opposite.sort_unstable();
        self.rows.push(columns.min(opposite));
    }

    /// The most frequent first.
    pub fn patterns(&self) -> Vec<Pattern<'_>> {
        let mut rows: Vec<&[u32]> = self.rows.iter().collect();
        rows.sort_unstable();
        let mut patterns: Vec<Pattern> =
            rows.chunk_by(|a, b| a == b).map(|equal| Pattern { columns: equal[0], pairs: equal.len() }).collect();
        patterns.sort_unstable_by_key(|pattern| (Reverse(pattern.pairs), pattern.columns));
        patterns
    }
}
