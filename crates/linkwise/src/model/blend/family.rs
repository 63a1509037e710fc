//! A blend behind the model seam.

use linkwise_graph::Graph;

use super::scorer::BlendScorer;
use super::{Blend, Role};
use crate::model::footprint::{FLOAT, Size, Work};
use crate::model::vectors::Embedder;
use crate::model::{Abilities, Family, Kept, Model, ModelKind, Scorer, Trainable};
use crate::parameters::Layout;
use crate::{Error, Result};

impl Family for Blend {
    fn name(&self) -> &'static str {
        ModelKind::Auto.into()
    }

    fn abilities(&self) -> Abilities {
        let paths = self.kept().find(|member| member.role == Role::Paths);
        let paths = paths.map(|member| member.architecture.family().abilities());
        Abilities {
            is_tied_to_relations: true,
            has_vectors: false,
            follows_edges: true,
            longest_path: paths.and_then(|paths| paths.longest_path),
            is_pruned: paths.is_some_and(|paths| paths.is_pruned),
            is_undirected: false,
            favours_source: false,
            uses_weights: false,
        }
    }

    fn format_version(&self) -> u64 {
        4
    }

    fn kept(&self, _: &Graph, _: u64) -> Result<Kept> {
        Ok(Kept::Nothing)
    }

    /// All its weights are its members'.
    fn declare(&self, model: &Model, _: &mut Layout) -> Result<()> {
        let listed = self.kept().map(|member| &member.architecture);
        let has_members = listed.eq(model.members.iter().map(Model::architecture));
        let can_do_without_vectors = self.members.iter().any(|member| member.weight_without_vectors > 0.0)
            && self
                .members
                .iter()
                .filter(|member| member.role == Role::Vectors)
                .all(|vectors| vectors.weight_without_vectors == 0.0 && vectors.weight_without_edges == 0.0);
        if has_members && can_do_without_vectors && model.members.iter().all(|member| member.blend().is_none()) {
            return Ok(());
        }
        Err(Error::Unsuitable("its members are not those that it lists".into()))
    }

    fn footprint(&self, graph: &Graph, work: Work) -> f64 {
        let work_of = |role| if role == Role::Paths { work } else { Work::Scoring };
        let members = self.kept().map(|member| member.architecture.family().footprint(graph, work_of(member.role)));
        // The sums, the guides and one member's scores, for the queries that are ranked together.
        let held = 3.0 * FLOAT * Size::of(graph).entities * BlendScorer::queries_together(graph) as f64;
        members.sum::<f64>() + held
    }

    fn scorer(&self, model: &Model, graph: &Graph) -> Result<Box<dyn Scorer>> {
        Ok(Box::new(BlendScorer::new(self, model, graph)?))
    }

    fn training(&self) -> Result<&dyn Trainable> {
        Err(Error::Unsuitable("a blend has no weights of its own to learn: its members are trained one by one".into()))
    }

    fn embedder(&self, model: &Model, graph: &Graph) -> Result<Embedder> {
        let problem = "this blend has no member with vectors: train nodepiece, or a table such as complex";
        model.member(Role::Vectors).ok_or_else(|| Error::Unsuitable(problem.into()))?.embedder(graph)
    }
}
