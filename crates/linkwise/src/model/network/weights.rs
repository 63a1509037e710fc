//! A network's weights as the kernels want them, with the vectors of one group of queries.

use linkwise_graph::Kind;
use linkwise_kernels::Floats;

use super::readout::Head;
use super::{Conditioning, ReadoutSpans, Vectors};
use crate::parameters::{Gradient, Parameters};
use crate::propagate::Network;

pub(super) struct Weights {
    pub conditioning: Box<dyn Conditioning>,
    pub network: Network,
    pub head: Head,
    /// The group whose vectors are loaded.
    group: Option<u32>,
    /// That group's query vectors, as padded rows.
    queries: Floats,
}

impl Vectors {
    pub(super) fn zeroed(mut self) -> Self {
        self.edges.iter_mut().chain([&mut self.queries, &mut self.starts]).for_each(|table| table.fill(0.0));
        self
    }
}

impl Weights {
    pub fn new(network: Network, readout: ReadoutSpans, conditioning: Box<dyn Conditioning>) -> Self {
        Self { conditioning, network, head: Head::new(readout), group: None, queries: Floats::default() }
    }

    pub fn load(&mut self, parameters: &Parameters) {
        self.conditioning.load(parameters);
        self.network.load(parameters);
        self.head.load(&self.network.shape, parameters);
        self.forget();
    }

    /// Must be called when the vectors may have changed.
    pub fn forget(&mut self) {
        self.group = None;
    }

    /// The positions of the kinds, gathered by group.
    pub fn groups(&self, kinds: impl Iterator<Item = Kind>) -> Vec<Vec<usize>> {
        let mut keyed: Vec<_> =
            kinds.enumerate().map(|(index, kind)| (self.conditioning.group(kind), kind, index)).collect();
        keyed.sort_unstable();
        keyed.chunk_by(|a, b| a.0 == b.0).map(|group| group.iter().map(|member| member.2).collect()).collect()
    }

    /// Whether the loaded vectors are those of the group that `kind` is in.
    pub fn serves(&self, kind: Kind) -> bool {
        self.group == Some(self.conditioning.group(kind))
    }

    /// Loads the vectors of the group that `kind` is in.
    pub fn enter(&mut self, parameters: &Parameters, kind: Kind) -> Vectors {
        let vectors = self.conditioning.forward(parameters, kind);
        self.network.set_edge_vectors(&vectors.edges);
        self.network.set_start_vectors(&vectors.starts);
        self.network.shape.pack(&vectors.queries, &mut self.queries);
        self.group = Some(self.conditioning.group(kind));
        vectors
    }

    /// A query's vector, as a padded row.
    pub fn query(&self, kind: Kind) -> &[f32] {
        let width = self.network.shape.width();
        &self.queries[self.conditioning.query_row(kind) as usize * width..][..width]
    }

    /// Takes the gradient of the group's vectors, and the padded one of each of its queries, back to the parameters.
    pub fn backward(
        &mut self,
        parameters: &Parameters,
        mut d_vectors: Vectors,
        d_queries: &[(Kind, Vec<f32>)],
        gradient: &mut Gradient,
    ) {
        let shape = &self.network.shape;
        for (kind, d_query) in d_queries {
            let row = self.conditioning.query_row(*kind) as usize;
            shape.add_unpacked(d_query, &mut d_vectors.queries[row * shape.dim()..]);
        }
        self.conditioning.backward(parameters, d_queries[0].0, d_vectors, gradient);
    }
}
