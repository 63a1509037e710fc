//! How large each kind of edge is, and which of its sources stand for the rest.

use linkwise_graph::{EntityId, Graph, Id, Kind};

use super::view::{View, fans};

/// The most sources that a kind's rules are tallied on.
const SAMPLED_SOURCES: usize = 256;

/// The entities in an order that looks random. It follows their ids and not their numbers, so the order of a file's
/// rows changes no sample.
pub(super) struct Lottery {
    order: Vec<EntityId>,
    places: Vec<u32>,
}

impl Lottery {
    pub fn new(graph: &Graph) -> Self {
        const SCATTER: u32 = 0x9e37_79b1;
        let ticket =
            |(entity, id): (EntityId, _)| (crc32fast::hash(str::as_bytes(id)).wrapping_mul(SCATTER), id, entity);
        let mut tickets: Vec<_> = graph.entities().iter().map(ticket).collect();
        tickets.sort_unstable();
        let order: Vec<EntityId> = tickets.into_iter().map(|(_, _, entity)| entity).collect();
        let mut places = vec![0; order.len()];
        for (place, entity) in (0..).zip(&order) {
            places[entity.index()] = place;
        }
        Self { order, places }
    }

    pub fn place(&self, entity: EntityId) -> u32 {
        self.places[entity.index()]
    }
}

#[derive(Clone, Default)]
pub(super) struct KindSize {
    pub facts: usize,
    /// The entities that an edge of this kind leaves.
    pub sources: usize,
    /// The first of those in the lottery.
    pub sample: Vec<EntityId>,
}

pub(super) struct Census {
    /// By [`Kind::index`].
    pub kinds: Vec<KindSize>,
    /// Those that have an edge.
    pub entities: usize,
    pub edges: usize,
}

impl Census {
    pub fn of(view: &View, lottery: &Lottery) -> Self {
        let kinds = vec![KindSize::default(); 2 * view.graph().relations().len()];
        let mut census = Self { kinds, entities: 0, edges: 0 };
        for &entity in &lottery.order {
            let row = view.edges(entity);
            census.entities += usize::from(!row.is_empty());
            census.edges += row.len();
            for fan in fans(row) {
                let size = &mut census.kinds[fan[0].kind.index()];
                size.facts += fan.len();
                size.sources += 1;
                if size.sample.len() < SAMPLED_SOURCES {
                    size.sample.push(entity);
                }
            }
        }
        census
    }

    pub fn size(&self, kind: Kind) -> &KindSize {
        &self.kinds[kind.index()]
    }
}
