//! Keeps the search for rules to bodies that a graph can follow.

use linkwise_graph::{EntityId, Graph, Id, Kind, Query, Side};

/// What a graph says about one kind of query. Kinds of edge are rows of the model's attention.
pub(super) struct Guide<'a> {
    graph: &'a Graph,
    /// Per row, its kind if the graph has the relation.
    kinds: Vec<Option<Kind>>,
    /// Per kind of the graph, its row if the model has the relation.
    rows: Vec<Option<usize>>,
    /// The entities for which the graph states an answer.
    pub sources: Vec<EntityId>,
    is_answer: Vec<bool>,
}

impl<'a> Guide<'a> {
    /// None if the graph has no fact of the relation that row `query` asks for.
    pub fn new(graph: &'a Graph, relations: &[&str], query: usize) -> Option<Self> {
        let toward = |side| relations.iter().map(move |text| Some(Kind::new(graph.relations().get(text)?, side)));
        let kinds: Vec<_> = Side::BOTH.into_iter().flat_map(toward).collect();
        let mut rows = vec![None; 2 * graph.relations().len()];
        for (row, kind) in kinds.iter().enumerate().filter_map(|(row, kind)| Some((row, (*kind)?))) {
            rows[kind.index()] = Some(row);
        }
        let (asked, entities) = (kinds[query]?, || (0..graph.entities().len()).map(EntityId::from_index));
        let has = |source, kind| graph.answers(Query { source, kind }).len() > 0;
        let sources: Vec<_> = entities().filter(|&entity| has(entity, asked)).collect();
        let is_answer = entities().map(|entity| has(entity, asked.inverse())).collect();
        (!sources.is_empty()).then_some(Self { graph, kinds, rows, sources, is_answer })
    }

    /// Per row: None if no such edge leaves `ends`, or else whether one arrives at an answer.
    pub fn onward(&self, ends: &[EntityId]) -> Vec<Option<bool>> {
        let mut onward = vec![None; self.kinds.len()];
        for edge in ends.iter().flat_map(|&end| self.graph.edges(end)) {
            if let Some(row) = self.rows[edge.kind.index()] {
                onward[row] = onward[row].max(Some(self.is_answer[edge.target.index()]));
            }
        }
        onward
    }

    pub fn follow(&self, ends: &[EntityId], row: usize) -> Vec<EntityId> {
        self.kinds[row].map(|kind| follow(self.graph, ends, kind)).unwrap_or_default()
    }
}

/// Where edges of one kind lead from some entities, sorted and distinct.
pub(super) fn follow(graph: &Graph, from: &[EntityId], kind: Kind) -> Vec<EntityId> {
    let mut ends: Vec<_> = from.iter().flat_map(|&source| graph.answers(Query { source, kind })).collect();
    ends.sort();
    ends.dedup();
    ends
}
