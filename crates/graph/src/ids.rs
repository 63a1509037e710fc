//! Numbers that stand for entities, relations and directed relations. They are distinct types so that they cannot mix.

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

/// A position in a [`Vocabulary`](crate::Vocabulary).
pub trait Id: Copy {
    /// The id at a position.
    fn from_index(index: usize) -> Self;
    /// The position of this id.
    fn index(self) -> usize;
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $name(pub u32);

        impl Id for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}

id! {
    /// An entity of one graph.
    EntityId
}
id! {
    /// A relation of one graph, without a direction.
    RelationId
}

/// One end of a triple.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// The end that the relation points to.
    #[default]
    Tail,
    /// The end that the relation starts from.
    Head,
}

impl Side {
    /// Both ends, the tail first.
    pub const BOTH: [Side; 2] = [Side::Tail, Side::Head];

    /// `tail` or `head`.
    pub fn name(self) -> &'static str {
        if self == Side::Tail { "tail" } else { "head" }
    }
}

/// A relation with a direction: the kind of an edge or of a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Kind(u32);

impl Kind {
    /// The relation, followed toward one of its ends.
    #[inline]
    pub fn new(relation: RelationId, toward: Side) -> Self {
        Self(relation.0 << 1 | toward as u32)
    }

    /// The relation without its direction.
    #[inline]
    pub fn relation(self) -> RelationId {
        RelationId(self.0 >> 1)
    }

    /// The end of the triple that this kind leads to.
    #[inline]
    pub fn toward(self) -> Side {
        if self.0 & 1 == 0 { Side::Tail } else { Side::Head }
    }

    /// The same relation, followed the other way.
    #[inline]
    pub fn inverse(self) -> Self {
        Self(self.0 ^ 1)
    }

    /// A dense index, below twice the number of relations.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A fact.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Triple {
    /// The subject.
    pub head: EntityId,
    /// The predicate.
    pub relation: RelationId,
    /// The object.
    pub tail: EntityId,
}

impl Triple {
    /// The order of triples, as one number that compares without branches.
    #[inline]
    pub(crate) fn key(&self) -> u128 {
        u128::from(self.head.0) << 64 | u128::from(self.relation.0) << 32 | u128::from(self.tail.0)
    }

    /// The question that leaves out one end of this fact, and its answer.
    #[inline]
    pub fn query(self, asked: Side) -> (Query, EntityId) {
        let kind = Kind::new(self.relation, asked);
        match asked {
            Side::Tail => (Query { source: self.head, kind }, self.tail),
            Side::Head => (Query { source: self.tail, kind }, self.head),
        }
    }

    /// The same relation with head and tail exchanged.
    #[inline]
    pub fn mirror(self) -> Self {
        Self { head: self.tail, tail: self.head, ..self }
    }
}

/// A triple with one end left open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Query {
    /// The end that is given.
    pub source: EntityId,
    /// The relation, directed toward the open end.
    pub kind: Kind,
}

impl Query {
    /// The fact that this answer would state, as a file stores it.
    #[inline]
    pub fn triple(self, answer: EntityId) -> Triple {
        let forward = Triple { head: self.source, relation: self.kind.relation(), tail: answer };
        match self.kind.toward() {
            Side::Tail => forward,
            Side::Head => forward.mirror(),
        }
    }
}
