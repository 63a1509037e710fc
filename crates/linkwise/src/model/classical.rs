//! The classical path methods as models. They ignore direction and relation, and have nothing to learn.

use std::ops::RangeInclusive;

use linkwise_graph::{Graph, Id, Query};
use rayon::prelude::*;

use super::{Family, Model, Scorer, Visit};
use crate::Result;
use crate::paths::{Method, Options, Search};

impl Family for Method {
    fn scorer(&self, _: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        let search = Search::new(graph, *self, &Options { undirected: true, ..Options::default() })?;
        let weights =
            graph.weights().unwrap_or_default().iter().chain(graph.weighted_rows().iter().map(|row| &row.weight));
        let heaviest = weights.fold(1.0, |most: f64, weight| most.max(weight.abs()));
        let (sign, bound) = match self {
            Method::Distance => (-1.0, heaviest * graph.entities().len() as f64),
            Method::Widest => (1.0, 2.0 * heaviest),
            Method::Katz | Method::Ppr | Method::Reliable => (1.0, f64::INFINITY),
        };
        let bound = bound.min(f32::MAX.into());
        Ok(Box::new(Proximity { search, sign, range: -bound..=bound, entities: graph.entities().len() }))
    }

    fn longest_path(&self) -> Option<usize> {
        Some(usize::MAX)
    }

    fn favours_source(&self) -> bool {
        true
    }

    fn uses_weights(&self) -> bool {
        true
    }

    fn is_tied_to_relations(&self) -> bool {
        false
    }
}

struct Proximity {
    search: Search,
    sign: f64,
    /// Wider than the value of any path, so that only infinite values are brought to its ends.
    range: RangeInclusive<f64>,
    entities: usize,
}

impl Scorer for Proximity {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        let mut sources: Vec<_> = queries.iter().map(|query| query.source).zip(0..).collect();
        sources.sort_unstable();
        sources.par_chunk_by(|a, b| a.0 == b.0).try_for_each(|run| {
            let solution = self.search.run(run[0].0)?;
            // Adding zero turns the negated distance of the source into a plain 0.
            let signed = (0..self.entities).map(|entity| self.sign * solution.value(Id::from_index(entity)) + 0.0);
            let scores: Vec<f32> =
                signed.map(|value| value.clamp(*self.range.start(), *self.range.end()) as f32).collect();
            run.iter().for_each(|&(_, index)| visit(index, &scores));
            Ok(())
        })
    }
}
