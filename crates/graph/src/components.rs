//! Things that are joined into sets, one link at a time.

use crate::{Id, Triple};

/// Disjoint sets of the numbers below a bound, with union-find.
#[derive(Clone)]
pub(crate) struct Components {
    parents: Vec<u32>,
}

impl Components {
    /// Each number on its own.
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect() }
    }

    /// The entities that paths along these triples join, in either direction.
    pub fn of_entities(entities: usize, triples: &[Triple]) -> Self {
        let mut components = Self::new(entities);
        triples.iter().for_each(|triple| _ = components.join_ends(triple));
        components
    }

    /// The lowest member of a number's set.
    pub fn root(&mut self, mut member: usize) -> usize {
        while self.parents[member] as usize != member {
            let grandparent = self.parents[self.parents[member] as usize];
            self.parents[member] = grandparent;
            member = grandparent as usize;
        }
        member
    }

    /// Returns whether the two were apart until now.
    pub fn join(&mut self, one: usize, other: usize) -> bool {
        let (one, other) = (self.root(one), self.root(other));
        self.parents[one.max(other)] = one.min(other) as u32;
        one != other
    }

    /// [Joins](Self::join) a triple's head and tail.
    pub fn join_ends(&mut self, triple: &Triple) -> bool {
        self.join(triple.head.index(), triple.tail.index())
    }

    /// Whether a triple's head and tail are in one set.
    pub fn has_path(&mut self, triple: &Triple) -> bool {
        self.root(triple.head.index()) == self.root(triple.tail.index())
    }

    /// The size of each set.
    pub fn sizes(&mut self) -> Vec<usize> {
        let mut sizes = vec![0; self.parents.len()];
        (0..self.parents.len()).for_each(|member| sizes[self.root(member)] += 1);
        sizes.retain(|&size| size > 0);
        sizes
    }
}
