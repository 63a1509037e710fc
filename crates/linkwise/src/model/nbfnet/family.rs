//! NBFNet behind the model seam.

use linkwise_cuda::Design;
use linkwise_graph::Graph;
use linkwise_graph::message::{message, setting};
use serde_json::Value;

use super::defaults::DEFAULT_BEAM;
use super::{Beam, EdgeVectors, Nbfnet, Prepared, deepen, gpu};
use crate::Result;
use crate::error::{check_message, check_range};
use crate::model::entities::linked_entities;
use crate::model::footprint::{Size, Work, narrower, shallower};
use crate::model::gpu::Kinds;
use crate::model::network::footprint;
use crate::model::{
    Abilities, Alternative, Architecture, Entities, EntityRows, Family, Kept, Learner, Model, ModelKind, NewSize,
    Scorer, Settings, Trainable,
};
use crate::parameters::Layout;

/// What takes far less memory than any exact propagation.
pub(in crate::model) fn pruned_instead() -> Alternative {
    Alternative {
        architecture: Architecture::Nbfnet(Nbfnet { prune: DEFAULT_BEAM, ..Nbfnet::default() }),
        advice: message!("an nbfnet trained with ", setting("prune")),
    }
}

impl Family for Nbfnet {
    fn name(&self) -> &'static str {
        ModelKind::Nbfnet.into()
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            is_tied_to_relations: true,
            has_vectors: false,
            follows_edges: true,
            longest_path: Some(self.layers),
            is_pruned: self.prune != Beam::Unpruned,
            is_undirected: self.undirected,
            favours_source: false,
            uses_weights: false,
        }
    }

    fn format_version(&self) -> u64 {
        match self.edge_vectors {
            EdgeVectors::Ends => 4,
            _ if self.relation_start || self.entity_bias => 3,
            _ => 1,
        }
    }

    fn kept(&self, graph: &Graph, _: u64) -> Result<Kept> {
        let with_bias = self.entity_bias.then(|| Entities::new(graph, &linked_entities(graph), None).into());
        Ok(with_bias.map_or(Kept::Nothing, Kept::Entities))
    }

    fn declare(&self, model: &Model, layout: &mut Layout) -> Result<()> {
        check_range("dim", self.dim, 1..=1024)?;
        check_range("layers", self.layers, 1..=64)?;
        check_message(self.message, self.dim)?;
        self.check_conflicts()?;
        self.spans(model, layout).map(drop)
    }

    fn footprint(&self, graph: &Graph, work: Work) -> f64 {
        let stack = footprint::Stack {
            dim: self.dim,
            layers: self.layers,
            aggregate: self.aggregate,
            has_starts: self.relation_start,
            reads_bundles: self.message.reads_bundles(),
        };
        match self.prune.on(graph) {
            None => stack.exact(graph, work),
            Some(budget) => footprint::pruned(Size::of(graph), self.dim, self.layers, budget, work),
        }
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(match self.prepare(model, graph, EntityRows::partial)? {
            Prepared::Exact(network) => network.scorer(&model.parameters),
            Prepared::Pruned(network) => network.scorer(&model.parameters),
        })
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Ok(self)
    }

    fn gpu_design(&self, model: &Model, graph: &Graph) -> Result<(Design, Kinds)> {
        gpu::design(self, model, graph)
    }

    fn lighter_model(&self) -> Option<Alternative> {
        (self.prune == Beam::Unpruned).then(pruned_instead)
    }
}

impl Trainable for Nbfnet {
    fn settings(&self) -> Settings {
        let &Self {
            dim,
            layers,
            message,
            aggregate,
            edge_vectors,
            readout,
            undirected,
            prune,
            relation_start,
            entity_bias,
        } = self;
        Settings {
            model: Some(ModelKind::Nbfnet),
            dim: Some(dim),
            layers: Some(layers),
            message: Some(message),
            aggregate: Some(aggregate),
            edge_vectors: Some(edge_vectors),
            readout: Some(readout),
            undirected: Some(undirected),
            prune: Some(prune),
            relation_start: Some(relation_start),
            entity_bias: Some(entity_bias),
            ..Settings::default()
        }
    }

    fn new_size(&self, graph: &Graph) -> NewSize {
        let size = Size::of(graph);
        let dim = self.dim as f64;
        let inputs = |layer| if self.follows_query(layer) { dim } else { 1.0 };
        NewSize {
            parameters: (0..self.layers).map(|layer| dim * (13.0 * dim + size.kinds * inputs(layer))).sum(),
            kept_bytes: if self.entity_bias { size.id_bytes() } else { 0.0 },
        }
    }

    fn learner(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Learner>> {
        Ok(match self.prepare(model, graph, EntityRows::trained)? {
            Prepared::Exact(network) => network.learner(),
            Prepared::Pruned(network) => network,
        })
    }

    fn can_add_relations(&self) -> bool {
        true
    }

    fn deepened(&self, model: &Model, layers: usize, seed: u64) -> Result<Option<Model>> {
        deepen::deepened(self, model, layers, seed)
    }

    fn smaller_shapes(&self) -> Vec<Vec<Alternative>> {
        let can_prune = self.prune == Beam::Unpruned && self.against_pruning().is_none();
        let pruned = can_prune.then(|| Alternative {
            architecture: Architecture::Nbfnet(Self { prune: DEFAULT_BEAM, ..self.clone() }),
            advice: setting("prune").number(Value::from(DEFAULT_BEAM)).into(),
        });
        vec![
            Vec::from_iter(pruned),
            narrower(self.dim, |dim| Architecture::Nbfnet(Self { dim, ..self.clone() })),
            shallower(self.layers, |layers| Architecture::Nbfnet(Self { layers, ..self.clone() })),
        ]
    }
}
