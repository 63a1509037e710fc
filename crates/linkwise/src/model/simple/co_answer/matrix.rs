//! One relation as a sparse matrix of heads by tails. Both are in order of name, and so sums over them are too.

use linkwise_graph::{EntityId, Graph, Id, Kind, Query, RelationId, Side};

use crate::model::simple::lists::Lists;

/// The size of a relation.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    pub heads: usize,
    pub tails: usize,
    pub triples: usize,
}

impl Shape {
    pub fn of_relations(graph: &Graph) -> Vec<Self> {
        let mut sources = vec![0; 2 * graph.relations().len()];
        for_each_source(graph, &mut |kind, _| sources[kind] += 1);
        let shape = |(relation, _)| Self {
            heads: sources[Kind::new(relation, Side::Tail).index()],
            tails: sources[Kind::new(relation, Side::Head).index()],
            triples: graph.relation_size(relation),
        };
        graph.relations().iter().map(shape).collect()
    }

    /// The end that has fewer entities.
    pub fn smaller_end(self) -> Side {
        if self.heads <= self.tails { Side::Head } else { Side::Tail }
    }

    /// How many entities that end has.
    pub fn smaller_count(self) -> usize {
        self.heads.min(self.tails)
    }
}

/// Gives the index of a kind and the id of an entity, once for each entity that has an edge of that kind.
fn for_each_source(graph: &Graph, give: &mut dyn FnMut(usize, u32)) {
    for entity in (0..graph.entities().len()).map(EntityId::from_index) {
        graph.edges(entity).chunk_by(|a, b| a.kind == b.kind).for_each(|run| give(run[0].kind.index(), entity.0));
    }
}

/// For each kind, the ids of the entities that have an edge of it, in ascending order.
pub(super) fn sources_by_kind(graph: &Graph) -> Lists {
    Lists::collect(2 * graph.relations().len(), |add| for_each_source(graph, add))
}

/// The heads of a relation, or its tails.
pub(super) struct End {
    /// In order of name. An entity's position is its place here.
    pub entities: Vec<EntityId>,
    /// For each position, those at the other end that it is linked to, in ascending order.
    pub links: Lists,
    /// Each entity with its position, in order of id.
    by_id: Vec<(EntityId, u32)>,
}

impl End {
    fn without_links(graph: &Graph, ids: &[u32]) -> Self {
        let mut entities: Vec<EntityId> = ids.iter().copied().map(EntityId).collect();
        entities.sort_by_cached_key(|&entity| graph.entities().text(entity));
        let mut by_id: Vec<(EntityId, u32)> = entities.iter().copied().zip(0..).collect();
        by_id.sort_unstable();
        Self { entities, links: Lists::default(), by_id }
    }

    /// None if the entity is not at this end of the relation.
    pub fn position(&self, entity: EntityId) -> Option<usize> {
        let found = self.by_id.binary_search_by_key(&entity, |&(id, _)| id).ok()?;
        Some(self.by_id[found].1 as usize)
    }
}

pub(super) struct RelationMatrix {
    heads: End,
    tails: End,
}

impl RelationMatrix {
    /// `sources` are the graph's [`sources_by_kind`].
    pub fn new(graph: &Graph, relation: RelationId, sources: &Lists) -> Self {
        let kind = Kind::new(relation, Side::Tail);
        let mut heads = End::without_links(graph, sources.get(kind.index()));
        let mut tails = End::without_links(graph, sources.get(kind.inverse().index()));
        let mut unsorted = Lists::default();
        for &source in &heads.entities {
            let positions = graph.answers(Query { source, kind }).filter_map(|tail| tails.position(tail));
            unsorted.push(positions.map(|position| position as u32));
        }
        tails.links = unsorted.transposed(tails.entities.len());
        drop(unsorted);
        heads.links = tails.links.transposed(heads.entities.len());
        Self { heads, tails }
    }

    pub fn end(&self, side: Side) -> &End {
        if side == Side::Head { &self.heads } else { &self.tails }
    }

    /// The end that is not `side`.
    pub fn opposite(&self, side: Side) -> &End {
        if side == Side::Head { &self.tails } else { &self.heads }
    }

    pub fn shape(&self) -> Shape {
        Shape {
            heads: self.heads.entities.len(),
            tails: self.tails.entities.len(),
            triples: self.heads.links.total_len(),
        }
    }

    pub fn bytes(shape: Shape) -> f64 {
        12.0 * shape.triples as f64 + 20.0 * (shape.heads + shape.tails) as f64 + 512.0
    }

    pub fn building_work(shape: Shape) -> f64 {
        50.0 * shape.triples as f64 + 300.0 * (shape.heads + shape.tails) as f64
    }
}
