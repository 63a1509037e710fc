//! Which groups of triples a graph can lose and stay connected.

use crate::components::Components;
use crate::{Id, Triple};

/// A spanning forest of a graph whose edges are groups of triples. Any edges outside it can go without cutting a path.
pub(super) struct Forest<'a, 'b> {
    entities: usize,
    /// The groups that may be held out, in the order of preference.
    candidates: &'b [&'a [Triple]],
    /// How many of the first candidates a plain random choice would take.
    random_choice: usize,
    /// Whether the forest needs each of them.
    is_needed: Vec<bool>,
    /// One triple for each edge of the forest.
    edges: Vec<Triple>,
}

/// An entity's place in its tree.
#[derive(Clone, Copy)]
struct Node {
    parent: usize,
    /// Its number in an order in which every entity comes after its parent.
    rank: usize,
}

impl<'a, 'b> Forest<'a, 'b> {
    /// The forest uses the `staying` groups where it can, and then the last of the `candidates`. So the first candidates
    /// are spare wherever the graph allows it. `share` of the candidates are wanted.
    pub fn new(entities: usize, staying: &[&[Triple]], candidates: &'b [&'a [Triple]], share: f64) -> Self {
        let mut components = Components::new(entities);
        let mut edges = Vec::new();
        let mut joins = |group: &&[Triple]| {
            let is_needed = components.join_ends(&group[0]);
            edges.extend(is_needed.then_some(group[0]));
            is_needed
        };
        staying.iter().for_each(|group| _ = joins(group));
        let mut is_needed: Vec<bool> = candidates.iter().rev().map(joins).collect();
        is_needed.reverse();
        let random_choice = (share * candidates.len() as f64).ceil() as usize;
        Self { entities, candidates, random_choice, is_needed, edges }
    }

    /// The candidates whose ends stay connected, even if all of them go. That holds for every self-loop, so only those
    /// that a plain random choice would take are given.
    pub fn spare(&self) -> impl Iterator<Item = &'a [Triple]> {
        let is_spare = |&(at, group): &(usize, &[Triple])| {
            if group[0].head == group[0].tail { at < self.random_choice } else { !self.is_needed[at] }
        };
        self.candidates.iter().copied().enumerate().filter(is_spare).map(|(_, group)| group)
    }

    /// The candidates in the forest that lie on no path between the ends of a `held` group.
    pub fn harmless_cuts(&self, held: &[&[Triple]]) -> Vec<&'a [Triple]> {
        let nodes = self.rooted();
        // Each set holds the ranks of entities that those paths join. Its lowest is the one nearest to the root.
        let mut on_paths = Components::new(self.entities);
        let mut parent_ranks = vec![0; self.entities];
        nodes.iter().for_each(|node| parent_ranks[node.rank] = nodes[node.parent].rank);
        let ranks = |group: &[Triple]| [group[0].head, group[0].tail].map(|end| nodes[end.index()].rank);
        for [head, tail] in held.iter().map(|group| ranks(group)) {
            while on_paths.root(head) != on_paths.root(tail) {
                let deeper = on_paths.root(head).max(on_paths.root(tail));
                on_paths.join(deeper, parent_ranks[deeper]);
            }
        }
        let needed = self.candidates.iter().zip(&self.is_needed).filter(|(_, is_needed)| **is_needed);
        let is_harmless = |group: &&[Triple]| {
            let [head, tail] = ranks(group);
            on_paths.root(head) != on_paths.root(tail)
        };
        needed.map(|(group, _)| *group).filter(is_harmless).collect()
    }

    /// Hangs each tree from its first entity, which is its own parent.
    fn rooted(&self) -> Vec<Node> {
        let mut neighbours = vec![Vec::new(); self.entities];
        for edge in &self.edges {
            neighbours[edge.head.index()].push(edge.tail);
            neighbours[edge.tail.index()].push(edge.head);
        }
        let mut nodes: Vec<Option<Node>> = vec![None; self.entities];
        let mut rank = 0;
        for root in 0..self.entities {
            let mut stack = vec![(root, root)];
            while let Some((entity, parent)) = stack.pop() {
                if nodes[entity].is_none() {
                    nodes[entity] = Some(Node { parent, rank });
                    rank += 1;
                    stack.extend(neighbours[entity].iter().map(|next| (next.index(), entity)));
                }
            }
        }
        nodes.into_iter().flatten().collect()
    }
}
