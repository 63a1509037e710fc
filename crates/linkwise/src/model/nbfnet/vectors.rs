//! NBFNet's query and edge vectors, which it learns per relation.

use linkwise_graph::Kind;
use linkwise_kernels::add_scaled;

use crate::affine::Affine;
use crate::model::RelationRows;
use crate::model::network::{Conditioning, Vectors};
use crate::parameters::{Gradient, Init, Layout, Parameters, Span};

/// Where one layer's edge vectors come from.
pub(super) enum EdgeSpans {
    Table(Span),
    Query(Affine),
}

impl EdgeSpans {
    pub fn declare(layout: &mut Layout, prefix: &str, follows_query: bool, rows: usize, dim: usize) -> Self {
        if follows_query {
            Self::Query(Affine::declare(layout, &format!("{prefix}.relation_linear"), dim, rows * dim))
        } else {
            Self::Table(layout.add(format!("{prefix}.relation.weight"), &[rows, dim], Init::Normal(1.0)))
        }
    }
}

pub(super) struct LearnedVectors {
    pub rows: RelationRows,
    pub loop_row: Option<u32>,
    pub dim: usize,
    pub queries: Span,
    pub edges: Vec<EdgeSpans>,
    pub starts: Option<Span>,
    pub varies_at_ends: bool,
}

impl LearnedVectors {
    fn query_range(&self, kind: Kind) -> std::ops::Range<usize> {
        let start = self.query_row(kind) as usize * self.dim;
        start..start + self.dim
    }
}

impl Conditioning for LearnedVectors {
    fn group(&self, kind: Kind) -> u32 {
        if matches!(self.edges[0], EdgeSpans::Table(_)) { 0 } else { self.query_row(kind) }
    }

    fn varies_only_at_ends(&self) -> bool {
        self.varies_at_ends
    }

    fn query_row(&self, kind: Kind) -> u32 {
        self.edge_row(kind)
    }

    fn edge_row(&self, kind: Kind) -> u32 {
        if self.loop_row.is_some() { self.rows.undirected(kind) } else { self.rows.directed(kind) }
    }

    fn loop_row(&self) -> Option<u32> {
        self.loop_row
    }

    fn has_starts(&self) -> bool {
        self.starts.is_some()
    }

    fn forward(&mut self, parameters: &Parameters, kind: Kind) -> Vectors {
        let queries = parameters[self.queries].to_vec();
        let table = |spans: &EdgeSpans| match spans {
            EdgeSpans::Table(table) => parameters[*table].to_vec(),
            EdgeSpans::Query(map) => map.forward(parameters, &queries[self.query_range(kind)]),
        };
        let starts = self.starts.map_or(vec![], |span| parameters[span].to_vec());
        Vectors { edges: self.edges.iter().map(table).collect(), queries, starts }
    }

    fn backward(&mut self, parameters: &Parameters, kind: Kind, mut d_vectors: Vectors, gradient: &mut Gradient) {
        let query = &parameters[self.queries][self.query_range(kind)];
        let d_query = &mut d_vectors.queries[self.query_range(kind)];
        for (spans, d_edges) in self.edges.iter().zip(&d_vectors.edges) {
            match spans {
                EdgeSpans::Table(table) => add_scaled(&mut gradient[*table], 1.0, d_edges),
                EdgeSpans::Query(map) => map.backward(parameters, query, d_edges, d_query, gradient),
            }
        }
        add_scaled(&mut gradient[self.queries], 1.0, &d_vectors.queries);
        if let Some(span) = self.starts {
            add_scaled(&mut gradient[span], 1.0, &d_vectors.starts);
        }
    }
}
