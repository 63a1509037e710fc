//! How much each edge matters to one score of a path network.

use linkwise_graph::{EntityId, Id, Kind, Query, Side, Triple};
use linkwise_kernels::InEdge;

use super::PathNetwork;
use crate::model::{Question, Tracer, WeighedEdge};

impl PathNetwork {
    /// The kind of walk that each row of edge vectors stands for. Undirected rows stand for the forward one.
    fn kinds_by_row(&self) -> Vec<Option<Kind>> {
        let mut relations = vec![None; self.graph.relations().len()];
        self.graph.triples().iter().for_each(|triple| relations[triple.relation.index()] = Some(triple.relation));
        let mut kinds = Vec::new();
        for kind in
            relations.into_iter().flatten().flat_map(|id| [Side::Head, Side::Tail].map(|side| Kind::new(id, side)))
        {
            let row = self.shared.weights.conditioning.edge_row(kind) as usize;
            kinds.resize(kinds.len().max(row + 1), None);
            kinds[row] = Some(kind);
        }
        kinds
    }
}

impl Tracer for PathNetwork {
    fn hide(&mut self, triples: &[Triple]) {
        self.shared.weights.conditioning.hide(&self.graph, triples);
        self.hide_edges(triples);
        self.shared.weights.forget();
    }

    fn weigh(&mut self, query: Query, answer: EntityId) -> (f32, Vec<Vec<WeighedEdge>>) {
        // Weighing goes through the edges one by one, and so may round the score differently.
        let score = self.score_questions(&[Question { query, candidates: vec![answer] }])[0][0];
        let (kinds, shared, reader) = (self.kinds_by_row(), &self.shared, &mut self.readers[0]);
        let requests = shared.requests(&[&Question { query, candidates: vec![answer] }], shared.is_undirected());
        let both_ends = shared.is_undirected().then(|| Self::pair_features(shared, &mut self.engine, &requests, 1));
        shared.weights.head.reset_gradient(reader);
        let shape = &shared.weights.network.shape;
        let vector = requests[0].source.vector;
        let evidence = shared.evidence(query);
        let mut d_features = Vec::new();
        let turn = |features: &mut [f32], d_query: &mut [f32]| {
            let share = both_ends.map_or(1.0, |mean| {
                features.copy_from_slice(&mean[0]);
                0.5
            });
            if let Some(evidence) = &evidence {
                evidence.add(answer, features);
            }
            shared.weights.head.backward(shape, reader, vector, features, &[share], d_query);
            d_features.extend_from_slice(features);
        };
        let (graph, is_undirected) = (&self.graph, shared.is_undirected());
        let name = |node: u32, edge: InEdge, importance: f32| {
            let [from, to] = [edge.source, node].map(|node| EntityId(shared.topology.item(node)));
            let kind = (*kinds.get(edge.kind as usize)?)?;
            let is_stored =
                |kind: &Kind| !is_undirected || graph.contains(Query { source: from, kind: *kind }.triple(to));
            [kind, kind.inverse()].into_iter().find(is_stored).map(|kind| WeighedEdge { from, kind, to, importance })
        };
        let mut layers = self.engine.weigh(shared.job(), &requests[0], turn, name);
        if let Some(evidence) = evidence {
            evidence.add_credit(answer, &d_features, &mut layers);
        }
        (score, layers)
    }
}
