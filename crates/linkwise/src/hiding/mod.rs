//! Which edges are hidden along with a training triple, so that the model is trained as it will be asked.
//!
//! If training triples usually have their mirror beside them and validation triples do not, a model that may see the
//! mirror learns only to read it. If both have it, hiding it throws evidence away.

mod decide;
mod tally;

use std::collections::BTreeSet;

use linkwise_graph::{Graph, Kind, Query, RelationId, Side, Triple};
use serde::{Deserialize, Serialize};

pub(crate) use decide::Evidence;

/// The decision, by the names of relations, as a model file keeps it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hiding {
    relations: Vec<String>,
    /// The asked relation, the hidden relation, and whether the hidden edge runs from the tail to the head.
    pairs: Vec<(u32, u32, bool)>,
    /// The asked relations that hide every edge between their two entities.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    whole: Vec<u32>,
}

/// The decision, for one graph.
#[derive(Default)]
pub(crate) struct HiddenEdges {
    /// An asked relation, and a kind of edge from its head to its tail that is hidden with it.
    pairs: BTreeSet<(RelationId, Kind)>,
    /// The asked relations that hide every edge between their two entities.
    whole: BTreeSet<RelationId>,
}

/// The other facts that link a triple's two entities, as kinds of edge from its head.
fn beside(graph: &Graph, triple: Triple) -> impl Iterator<Item = (Kind, Triple)> + '_ {
    let facts = graph
        .kinds_between(triple.head, triple.tail)
        .map(move |kind| (kind, Query { source: triple.head, kind }.triple(triple.tail)));
    facts.filter(move |(_, fact)| *fact != triple)
}

impl HiddenEdges {
    fn hides(&self, asked: RelationId, kind: Kind) -> bool {
        self.whole.contains(&asked) || self.pairs.contains(&(asked, kind))
    }

    /// The triple, and the facts that are hidden with it.
    pub fn with<'a>(&'a self, graph: &'a Graph, triple: Triple) -> impl Iterator<Item = Triple> + 'a {
        let hidden = beside(graph, triple).filter(move |(kind, _)| self.hides(triple.relation, *kind));
        [triple].into_iter().chain(hidden.map(|(_, fact)| fact))
    }

    /// Also hides what `other` hides.
    pub fn add(&mut self, mut other: Self) {
        self.whole.append(&mut other.whole);
        self.pairs.append(&mut other.pairs);
        self.pairs.retain(|(asked, _)| !self.whole.contains(asked));
    }

    pub fn named(&self, graph: &Graph) -> Hiding {
        let paired = self.pairs.iter().flat_map(|(asked, kind)| [*asked, kind.relation()]);
        let used: BTreeSet<RelationId> = paired.chain(self.whole.iter().copied()).collect();
        let used: Vec<_> = used.into_iter().collect();
        let position = |relation| used.partition_point(|&other| other < relation) as u32;
        Hiding {
            relations: used.iter().map(|&relation| graph.relations().text(relation).to_owned()).collect(),
            pairs: self
                .pairs
                .iter()
                .map(|&(asked, kind)| (position(asked), position(kind.relation()), kind.toward() == Side::Head))
                .collect(),
            whole: self.whole.iter().map(|&asked| position(asked)).collect(),
        }
    }
}

impl Hiding {
    fn name(&self, position: u32) -> Option<&str> {
        self.relations.get(position as usize).map(String::as_str)
    }

    /// Each asked relation with a relation that is hidden beside it, and whether that edge runs from tail to head.
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str, bool)> {
        self.pairs
            .iter()
            .filter_map(|&(asked, hidden, reversed)| Some((self.name(asked)?, self.name(hidden)?, reversed)))
    }

    /// The asked relations that hide every edge between their two entities. They are not among the
    /// [`pairs`](Self::pairs).
    pub fn whole(&self) -> impl Iterator<Item = &str> {
        self.whole.iter().filter_map(|&asked| self.name(asked))
    }

    pub(crate) fn on(&self, graph: &Graph) -> HiddenEdges {
        let pair = |(asked, hidden, reversed)| {
            let toward = if reversed { Side::Head } else { Side::Tail };
            Some((graph.relations().get(asked)?, Kind::new(graph.relations().get(hidden)?, toward)))
        };
        HiddenEdges {
            pairs: self.pairs().filter_map(pair).collect(),
            whole: self.whole().filter_map(|asked| graph.relations().get(asked)).collect(),
        }
    }
}
