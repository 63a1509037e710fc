//! A model's vectors, for use elsewhere.

use linkwise_graph::{EntityId, Graph, VectorFile};

use super::{Parts, VectorModel};
use crate::model::footprint::Work;
use crate::model::{EntityRows, Model};
use crate::parameters::Parameters;
use crate::{Result, memory};

/// Gives the vectors that a table or a NodePiece model scores, for the entities of one graph.
pub struct Embedder {
    parts: Parts,
    parameters: Parameters,
    rows: EntityRows,
    graph: Graph,
}

impl Model {
    /// Makes ready to give the vectors of a graph's entities.
    pub fn embedder(&self, graph: &Graph) -> Result<Embedder> {
        self.device.require_cpu("embed")?;
        self.check_room(graph, Work::Scoring)?;
        self.family().embedder(self, graph)
    }

    /// The parameters that a plain table would need for the same entities, relations and `dim`.
    pub fn table_parameters(&self) -> Option<usize> {
        let entities = self.entities().filter(|_| self.family().training().is_ok())?;
        Some((entities.len() + 2 * self.relations.len()) * self.parameters.row_width())
    }
}

impl Embedder {
    pub(in crate::model) fn new(shape: &dyn VectorModel, model: &Model, graph: &Graph) -> Result<Self> {
        let rows = EntityRows::new(model, graph)?;
        let parts = Parts::of(shape, &rows.with_newcomers(model))?;
        Ok(Self { parts, parameters: model.parameters.clone(), rows, graph: graph.clone() })
    }

    /// The numbers in a vector.
    pub fn dim(&self) -> usize {
        self.parts.decoder.dim
    }

    /// The entities of the graph that the model has a vector for.
    pub fn entities(&self) -> Vec<EntityId> {
        self.graph.entities().iter().map(|(id, _)| id).filter(|&id| self.rows.get(id).is_some()).collect()
    }

    /// Those of them that the model was not trained on, and has spelled from their edges in this graph.
    pub fn newcomers(&self) -> &[EntityId] {
        self.rows.newcomers()
    }

    /// The vectors of these entities, one after another.
    pub fn embed(&mut self, entities: &[EntityId]) -> Result<Vec<f32>> {
        entities.iter().try_for_each(|&entity| self.rows.check(&self.graph, entity))?;
        memory::check("holding the vectors", (entities.len() * self.dim() * size_of::<f32>()) as f64)?;
        Ok(self.vectors(entities))
    }

    fn vectors(&mut self, entities: &[EntityId]) -> Vec<f32> {
        let rows: Vec<u32> = entities.iter().map(|&entity| self.rows.row(entity)).collect();
        self.parts.vectors(&self.parameters, &rows)
    }

    /// Writes the vectors of all its [`entities`](Self::entities), a block at a time, and returns their number.
    pub fn write(&mut self, file: &VectorFile) -> Result<usize> {
        let (entities, graph) = (self.entities(), self.graph.clone());
        let ids: Vec<&str> = entities.iter().map(|&entity| graph.entities().text(entity)).collect();
        file.write(&ids, self.dim(), &mut |stretch| self.vectors(&entities[stretch]))?;
        Ok(ids.len())
    }
}
