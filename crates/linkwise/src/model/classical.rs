//! The classical path methods as models. They ignore direction and relation, and have nothing to learn.

use std::ops::RangeInclusive;

use linkwise_graph::{Graph, Id, Query};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::footprint::Work;
use super::{Abilities, Family, Kept, Model, Scorer, Trainable, Visit, nothing_to_learn};
use crate::Result;
use crate::parameters::Layout;
use crate::paths::{Method, Options, Search};

/// Scores a candidate by how a path method joins it to the asked entity.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Classical {
    /// The method, which is also the model's name.
    #[serde(rename = "model", skip_serializing)]
    pub method: Method,
}

impl Family for Classical {
    fn name(&self) -> &'static str {
        self.method.into()
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            is_tied_to_relations: false,
            has_vectors: false,
            follows_edges: true,
            longest_path: Some(usize::MAX),
            is_pruned: false,
            is_undirected: false,
            favours_source: true,
            uses_weights: true,
        }
    }

    fn format_version(&self) -> u64 {
        1
    }

    fn kept(&self, _: &Graph, _: u64) -> Result<Kept> {
        Ok(Kept::Nothing)
    }

    fn declare(&self, _: &Model, _: &mut Layout) -> Result<()> {
        Ok(())
    }

    fn footprint(&self, graph: &Graph, _: Work) -> f64 {
        Search::footprint(graph)
    }

    fn scorer(&self, _: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        let search = Search::new(graph, self.method, &Options { undirected: true, ..Options::default() })?;
        let weights =
            graph.weights().unwrap_or_default().iter().chain(graph.weighted_rows().iter().map(|row| &row.weight));
        let heaviest = weights.fold(1.0, |most: f64, weight| most.max(weight.abs()));
        let (sign, bound) = match self.method {
            Method::Distance => (-1.0, heaviest * graph.entities().len() as f64),
            Method::Widest => (1.0, 2.0 * heaviest),
            Method::Katz | Method::Ppr | Method::Reliable => (1.0, f64::INFINITY),
        };
        let bound = bound.min(f32::MAX.into());
        Ok(Box::new(Proximity { search, sign, range: -bound..=bound, entities: graph.entities().len() }))
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Err(nothing_to_learn(self))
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
