//! Answers that have text or features, and no edge.
//!
//! Every member but the text's would put them last, for no better reason than that they are new. So each gets the share
//! of the query's probability that the text member alone gives it, and the blend divides the rest among the others.

use linkwise_graph::{EntityId, Graph, Id, Query};

use crate::model::content::Content;

/// However many such entities there are, together they count as at most this share of those with an edge. A table of
/// features may be about far more entities than the graph is.
const MOST_PER_LINKED: f32 = 0.125;

pub(super) struct UnlinkedAnswers {
    graph: Graph,
    /// In rising order.
    entities: Vec<EntityId>,
    sharpness: f32,
    /// What is taken off their scores because they are so many.
    discount: f32,
}

/// The logarithm of the sum of the exponentials. None if there are no scores.
fn log_total(scores: impl Iterator<Item = f32> + Clone) -> Option<f32> {
    let highest = scores.clone().reduce(f32::max)?;
    // Most scores are too far behind to count, and an exponential is slow.
    let leads = scores.map(|score| score - highest).filter(|&lead| lead > -16.0);
    Some(highest + leads.map(|lead| f64::from(lead.exp())).sum::<f64>().ln() as f32)
}

impl UnlinkedAnswers {
    /// None if the graph has no such entities.
    pub fn find(graph: &Graph, content: &Content, sharpness: f32) -> Option<Self> {
        let found = graph.entities().iter().filter(|&(entity, key)| graph.edges(entity).is_empty() && content.has(key));
        let entities: Vec<EntityId> = found.map(|(entity, _)| entity).collect();
        let linked = (graph.entities().len() - entities.len()).max(1);
        let discount = (entities.len() as f32 / (MOST_PER_LINKED * linked as f32)).ln().max(0.0);
        (!entities.is_empty()).then(|| Self { graph: graph.clone(), entities, sharpness, discount })
    }

    pub fn contains(&self, entity: EntityId) -> bool {
        self.entities.binary_search(&entity).is_ok()
    }

    /// Replaces their scores among the blend's `sums`.
    pub fn place(&self, query: Query, by_text: &[f32], sums: &mut [f32]) {
        let mut is_rival = vec![true; sums.len()];
        let no_rivals = self.entities.iter().copied().chain(self.graph.answers(query)).chain([query.source]);
        no_rivals.for_each(|entity| is_rival[entity.index()] = false);
        let rivals = || (0..sums.len()).filter(|&index| is_rival[index]);
        let of_blend = log_total(rivals().map(|index| sums[index]));
        let of_text = log_total(rivals().map(|index| self.sharpness * by_text[index]));
        let offset = of_blend.zip(of_text).map_or(0.0, |(of_blend, of_text)| of_blend - of_text);
        for entity in &self.entities {
            sums[entity.index()] = self.sharpness * by_text[entity.index()] + offset - self.discount;
        }
    }
}
