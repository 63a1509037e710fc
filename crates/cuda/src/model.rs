//! A whole model, forward and back, for as many queries as fit in one pass.

use linkwise_kernels::{Aggregate, Message};

use crate::conditioning::{Backward, Conditioning, Edges};
use crate::layout::{Builder, Find, Layout};
use crate::memory::Matrix;
use crate::ops::{Needed, Picks, Shape, Vectors, sort_scores};
use crate::pass::Pass;
use crate::readout::{Activations, Mlp, Pairs, SCORE_WIDTH};
use crate::stack::{Stack, Trace};
use crate::topology::Topology;
use crate::{Gpu, Link, Result};

/// The shape of an NBFNet or of an ULTRA.
pub struct Design {
    /// The real numbers in a state.
    pub dim: usize,
    /// The layers.
    pub layers: usize,
    /// How many of the last layers' states are scored.
    pub read_layers: usize,
    /// What travels along an edge.
    pub message: Message,
    /// How a node's messages become one vector.
    pub aggregate: Aggregate,
    /// Whether a pair's features are the mean of those from its two ends.
    pub undirected: bool,
    /// The kinds of edge and of query.
    pub kinds: usize,
    /// Where their vectors come from.
    pub origin: Origin,
}

/// Where edge vectors come from.
pub enum Origin {
    /// NBFNet's weights.
    Learned {
        /// For each layer, whether they are a map of the query's vector, and not a table.
        follows_query: Vec<bool>,
    },
    /// ULTRA's second network, whose nodes are the kinds.
    Relations {
        /// The kinds of its own edges.
        types: usize,
        /// Its edges.
        links: Vec<Link>,
    },
}

/// A query, and the nodes to be scored as its answer.
#[derive(Clone, Copy, Debug)]
pub struct Ask<'a> {
    /// The node that it starts from.
    pub source: u32,
    /// The kind whose vector it has.
    pub row: u32,
    /// The kind that ULTRA's relation network starts from.
    pub start: u32,
    /// Ranking does not look at them.
    pub candidates: &'a [u32],
}

/// Given the scores of all a pass's candidates, returns their gradients.
pub(crate) type Judge<'a> = &'a mut dyn FnMut(&[f32]) -> Vec<f32>;

pub(crate) struct Model {
    pub stack: Stack,
    conditioning: Conditioning,
    readout: Mlp,
    pub undirected: bool,
}

struct Forward<'a> {
    vectors: Vectors,
    back_to_parameters: Backward<'a>,
    trace: Trace,
    scores: Activations,
}

impl Model {
    /// `find` gives the place of a tensor among the host's `len` parameters.
    pub fn new(
        gpu: Gpu,
        design: Design,
        nodes: usize,
        mut links: Vec<Link>,
        find: Find,
        len: usize,
    ) -> Result<(Self, Layout)> {
        let Design { dim, layers, read_layers, message, aggregate, undirected, kinds, origin } = design;
        let shape = Shape { dim, message, aggregate };
        let mut builder = Builder::new(shape, find);
        let names = |network: &'static str| (0..layers).map(move |layer| format!("{network}layers.{layer}"));
        let tables = |builder: &mut Builder, network, kinds| {
            let table = |layer| Ok(Edges::Table(builder.table(&format!("{layer}.relation.weight"), kinds)?));
            names(network).map(table).collect::<Result<Vec<_>>>()
        };
        let stack = |builder: &mut Builder, network, read_layers, topology| {
            let layers = names(network).map(|layer| builder.layer(&layer)).collect::<Result<_>>()?;
            Ok(Stack { shape, layers, read_layers, topology })
        };
        let mlp = |builder: &mut Builder, prefix: &str, inputs, outputs| {
            let first = builder.linear(&format!("{prefix}.0"), inputs, &builder.vectors(inputs))?;
            Ok(Mlp([first, builder.linear(&format!("{prefix}.2"), inputs, &outputs)?]))
        };
        let (network, conditioning) = match origin {
            Origin::Learned { follows_query } => {
                let outputs = builder.vectors(kinds);
                let of_layer = |(layer, follows_query)| match follows_query {
                    true => Ok(Edges::Query(builder.linear(&format!("{layer}.relation_linear"), 1, &outputs)?)),
                    false => Ok(Edges::Table(builder.table(&format!("{layer}.relation.weight"), kinds)?)),
                };
                let edges = names("").zip(follows_query).map(of_layer).collect::<Result<_>>()?;
                ("", Conditioning::Learned { queries: builder.table("query.weight", kinds)?, edges })
            }
            Origin::Relations { types, links } => {
                let relations = stack(&mut builder, "relation_model.", 1, Topology::new(gpu, kinds, types, links)?)?;
                let (types, vector) = (tables(&mut builder, "relation_model.", types)?, builder.vectors(1));
                let projection = |layer| mlp(&mut builder, &format!("{layer}.relation_projection"), 1, vector.clone());
                let projections = names("entity_model.").map(projection).collect::<Result<_>>()?;
                ("entity_model.", Conditioning::Relational { relations: Box::new(relations), types, projections })
            }
        };
        links.iter_mut().for_each(|link| link.kind = conditioning.kind(link.kind));
        let stack = stack(&mut builder, network, read_layers, Topology::new(gpu, nodes, kinds, links)?)?;
        let score = (0..SCORE_WIDTH).map(|at| (at == 0).then_some(0)).collect();
        let readout = mlp(&mut builder, &format!("{network}mlp"), read_layers + 1, score)?;
        Ok((Self { stack, conditioning, readout, undirected }, builder.finish(gpu, len)?))
    }

    pub fn hide(&mut self, links: &[Link]) -> Result<()> {
        let links = links.iter().map(|link| Link { kind: self.conditioning.kind(link.kind), ..*link });
        self.stack.topology.hide(&Vec::from_iter(links))
    }

    fn forward(&self, pass: &mut Pass, queries: &[Ask], pairs: &Pairs, wanted: Needed, keep: bool) -> Forward<'_> {
        let (vectors, back_to_parameters) = self.conditioning.forward(pass, self.stack.shape.width(), queries, keep);
        let sources: Vec<u32> = queries.iter().map(|ask| ask.source).collect();
        let trace = self.stack.forward(pass, &sources, &vectors, wanted, keep);
        let features = pairs.features(pass, &trace.read, vectors.queries);
        Forward { vectors, back_to_parameters, trace, scores: self.readout.forward(pass, features) }
    }

    /// The scores as [ask, node]. An undirected model ranks from the source's end alone.
    pub fn rank(&self, pass: &mut Pass, asks: &[Ask]) -> Option<Vec<f32>> {
        let pairs = Pairs::all(self.stack.topology.nodes() * asks.len());
        let scores = self.forward(pass, asks, &pairs, Needed::default(), false).scores.outputs;
        let sorted = sort_scores(pass, &self.stack.topology, scores);
        pass.download(sorted)
    }

    /// A query for each ask and then, if the model is undirected, one from each candidate back to its source.
    fn pairs<'a>(&self, pass: &mut Pass, asks: &[Ask<'a>]) -> (Vec<Ask<'a>>, Pairs) {
        let pairs =
            || asks.iter().enumerate().flat_map(|(query, ask)| ask.candidates.iter().map(move |&to| (query, to)));
        let back = pairs().filter(|_| self.undirected).map(|(query, source)| Ask { source, ..asks[query] });
        let queries: Vec<Ask> = asks.iter().copied().chain(back).collect();
        let row = |item, query| self.stack.topology.row(item, query, queries.len());
        let mut ends = vec![Vec::from_iter(pairs().map(|(query, to)| row(to, query)))];
        if self.undirected {
            ends.push((asks.len()..).zip(pairs()).map(|(back, (query, _))| row(asks[query].source, back)).collect());
        }
        let scale = (ends.len() as f32).recip();
        let pairs = Pairs {
            count: ends[0].len(),
            ends: ends.iter().map(|rows| Picks { scale, ..Picks::new(pass, rows) }).collect(),
            queries: Picks::new(pass, &Vec::from_iter(pairs().map(|(query, _)| query as u32))),
        };
        (queries, pairs)
    }

    /// The scores of all the asks' candidates. With a `loss_of`, it also adds to the pass's gradient.
    pub fn score(&self, pass: &mut Pass, asks: &[Ask], loss_of: Option<Judge>) -> Option<Vec<f32>> {
        let (queries, pairs) = self.pairs(pass, asks);
        let ends: Vec<_> = pairs.ends.iter().map(|end| end.rows).collect();
        let wanted = Needed::only(pass, &self.stack.topology, queries.len(), &ends);
        let forward = self.forward(pass, &queries, &pairs, wanted, loss_of.is_some());
        let padded = pass.download(forward.scores.outputs.values);
        let scores: Option<Vec<f32>> = padded.map(|padded| padded.into_iter().step_by(SCORE_WIDTH).collect());
        if let Some(loss_of) = loss_of {
            let mut padded = vec![0.0; pairs.count * SCORE_WIDTH];
            let d_scores = scores.as_deref().map(loss_of).unwrap_or_default();
            padded.iter_mut().step_by(SCORE_WIDTH).zip(d_scores).for_each(|(place, d_score)| *place = d_score);
            let d_scores = Matrix::new(pass.upload(&padded), pairs.count, SCORE_WIDTH);
            self.backward(pass, forward, &pairs, d_scores);
        }
        scores
    }

    fn backward(&self, pass: &mut Pass, forward: Forward, pairs: &Pairs, d_scores: Matrix) {
        let (d_features, d_vectors) = (pass.zeros_like(forward.scores.inputs), forward.vectors.zeros_like(pass));
        let strip = |index| d_features.strip(index, self.stack.shape.width());
        self.readout.backward(pass, forward.scores, d_scores, d_features);
        pairs.queries.scatter(pass, d_vectors.queries, strip(self.stack.read_layers));
        pass.scope(|pass| {
            self.stack.backward(pass, &forward.trace, &d_vectors, |pass, layer, d_states| {
                pairs.ends.iter().for_each(|end| end.scatter(pass, d_states, strip(layer)));
            });
        });
        (forward.back_to_parameters)(pass, &d_vectors);
    }
}
