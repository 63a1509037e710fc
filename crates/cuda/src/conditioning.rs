//! Where the vectors of queries and edges come from: all that differs between NBFNet and ULTRA.

use std::ops::Range;

use crate::Ask;
use crate::memory::{Matrix, Span};
use crate::ops::{Ending, Linear, Needed, Picks, Rows, Vectors};
use crate::pass::Pass;
use crate::readout::Mlp;
use crate::stack::Stack;

/// Takes the gradient of some [`Vectors`] back to the parameters.
pub(crate) type Backward<'a> = Box<dyn FnOnce(&mut Pass, &Vectors) + 'a>;

/// One layer's learned edge vectors.
pub(crate) enum Edges {
    Table(Range<usize>),
    /// A map of the query's vector.
    Query(Linear),
}

pub(crate) enum Conditioning {
    Learned {
        queries: Range<usize>,
        edges: Vec<Edges>,
    },
    /// ULTRA's: the states of a network whose nodes are the kinds of edge.
    Relational {
        relations: Box<Stack>,
        types: Vec<Edges>,
        projections: Vec<Mlp>,
    },
}

fn table(parameters: Span<f32>, range: &Range<usize>, columns: usize) -> Matrix {
    Matrix::new(parameters.part(range), range.len() / columns, columns)
}

/// Each query gets a copy even of a table, so that their gradients do not all wait to add to the same addresses.
fn learned(pass: &mut Pass, layers: &[Edges], queries: Matrix) -> Vectors {
    let layer = |edges: &Edges| match edges {
        Edges::Table(range) => {
            let copies = pass.matrix(queries.rows(), range.len());
            Picks::cycle().gather(pass, table(pass.weights, range, range.len()), copies);
            copies
        }
        Edges::Query(map) => map.apply(pass, queries, Ending::Set),
    };
    let edges: Vec<_> = layers.iter().map(layer).collect();
    let strides = [queries.columns() as u64, edges[0].columns() as u64];
    Vectors { queries, edges, groups: Span::default(), strides }
}

fn learned_backward(pass: &mut Pass, layers: &[Edges], queries: Matrix, d_vectors: &Vectors) {
    for (edges, &d_edges) in layers.iter().zip(&d_vectors.edges) {
        match edges {
            Edges::Table(range) => Picks::cycle().scatter(pass, table(pass.gradient, range, range.len()), d_edges),
            Edges::Query(map) => {
                map.backward(pass, Rows::default(), [queries, d_vectors.queries], d_edges, Ending::Add)
            }
        }
    }
}

/// The relation network runs once for each kind that it starts at, and the queries of that start are a group.
fn relational<'a>(
    pass: &mut Pass,
    (relations, types, projections): (&'a Stack, &'a [Edges], &'a [Mlp]),
    asks: &[Ask],
    keep: bool,
) -> (Vectors, Backward<'a>) {
    let mut starts: Vec<u32> = asks.iter().map(|ask| ask.start).collect();
    starts.sort_unstable();
    starts.dedup();
    let group = |ask: &Ask| starts.partition_point(|&start| start < ask.start);
    let (dim, width) = (relations.shape.dim, relations.shape.width());
    let ones: Vec<f32> = (0..starts.len() * width).map(|at| f32::from(at % width < dim)).collect();
    let ones = Matrix::new(pass.upload(&ones), starts.len(), width);
    let inner = learned(pass, types, ones);
    let trace = relations.forward(pass, &starts, &inner, Needed::default(), keep);
    let states = trace.read[0];

    let rows = asks.iter().map(|ask| relations.topology.row(ask.row, group(ask), starts.len()));
    let (picks, queries) = (Picks::new(pass, &Vec::from_iter(rows)), pass.matrix(asks.len(), width));
    picks.gather(pass, states, queries);
    let projected: Vec<_> = projections.iter().map(|projection| projection.forward(pass, states)).collect();
    let vectors = Vectors {
        queries,
        edges: projected.iter().map(|kept| kept.outputs).collect(),
        groups: pass.upload(&Vec::from_iter(asks.iter().map(|ask| group(ask) as u32))),
        strides: [(starts.len() * width) as u64, width as u64],
    };
    let backward = move |pass: &mut Pass, d_vectors: &Vectors| {
        let d_inner = inner.zeros_like(pass);
        relations.backward(pass, &trace, &d_inner, |pass, _, d_states| {
            picks.scatter(pass, d_states, d_vectors.queries);
            for ((projection, &kept), &d_edges) in projections.iter().zip(&projected).zip(&d_vectors.edges) {
                projection.backward(pass, kept, d_edges, d_states);
            }
        });
        learned_backward(pass, types, ones, &d_inner);
    };
    (vectors, Box::new(backward))
}

impl Conditioning {
    /// A query for each ask. `keep` says that the backward pass will be called.
    pub fn forward(&self, pass: &mut Pass, width: usize, asks: &[Ask], keep: bool) -> (Vectors, Backward<'_>) {
        match self {
            Self::Relational { relations, types, projections } => {
                relational(pass, (relations, types, projections), asks, keep)
            }
            Self::Learned { queries: range, edges } => {
                assert!(asks.iter().all(|ask| (ask.row as usize) < range.len() / width));
                let picks = Picks::new(pass, &Vec::from_iter(asks.iter().map(|ask| ask.row)));
                let queries = pass.matrix(asks.len(), width);
                picks.gather(pass, table(pass.weights, range, width), queries);
                let backward = move |pass: &mut Pass, d_vectors: &Vectors| {
                    learned_backward(pass, edges, queries, d_vectors);
                    picks.scatter(pass, table(pass.gradient, range, width), d_vectors.queries);
                };
                (learned(pass, edges, queries), Box::new(backward))
            }
        }
    }

    /// The number that the kernels know a kind of edge by.
    pub fn kind(&self, kind: u32) -> u32 {
        match self {
            Self::Learned { .. } => kind,
            Self::Relational { relations, .. } => relations.topology.node(kind),
        }
    }
}
