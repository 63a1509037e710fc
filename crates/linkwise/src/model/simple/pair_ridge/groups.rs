//! Which relations are fitted together.
//!
//! Relations that never link the same pair, even by way of others, have no weight for each other, so fitting them apart
//! changes nothing. A group that would be too large to invert is cut where its relations meet least often, and the
//! weights across the cut are left at zero.

use super::patterns::Pattern;

/// The most relations in a group. With more than 4,096 relations it shrinks, so that all the weights fit in 64 MiB.
pub(super) fn size_limit(relations: usize) -> usize {
    ((4 << 20) / relations.max(1)).clamp(4, 1024).min(relations)
}

/// Disjoint sets of relations, each a tree with its size at the root.
struct Sets {
    parents: Vec<usize>,
    sizes: Vec<usize>,
}

impl Sets {
    fn root(&self, mut relation: usize) -> usize {
        while self.parents[relation] != relation {
            relation = self.parents[relation];
        }
        relation
    }

    fn join_within(&mut self, relations: [usize; 2], limit: usize) {
        let mut roots = relations.map(|relation| self.root(relation));
        roots.sort_by_key(|&root| self.sizes[root]);
        let [smaller, larger] = roots;
        if smaller != larger && self.sizes[smaller] + self.sizes[larger] <= limit {
            self.parents[smaller] = larger;
            self.sizes[larger] += self.sizes[smaller];
        }
    }
}

/// The numbers of the relations in each group, ascending. Earlier patterns have the first claim to stay whole.
pub(super) fn find(patterns: &[Pattern], relations: usize) -> Vec<Vec<usize>> {
    let limit = size_limit(relations);
    let mut sets = Sets { parents: (0..relations).collect(), sizes: vec![1; relations] };
    for &[first, second] in patterns.iter().flat_map(|pattern| pattern.columns.array_windows()) {
        sets.join_within([first as usize / 2, second as usize / 2], limit);
    }
    let mut groups = vec![Vec::new(); relations];
    (0..relations).for_each(|relation| groups[sets.root(relation)].push(relation));
    groups.retain(|group| !group.is_empty());
    groups
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_that_is_too_large_is_cut_outside_its_frequent_patterns() {
        let relations = 5000;
        let all: Vec<u32> = (0..relations as u32).map(|relation| 2 * relation).collect();
        let patterns = [Pattern { columns: &[0, 9999], pairs: 7 }, Pattern { columns: &all, pairs: 1 }];
        let groups = find(&patterns, relations);
        assert!(groups.len() <= 7 && groups.iter().all(|group| group.len() <= size_limit(relations)));
        assert_eq!(groups.concat().len(), relations);
        assert!(groups.iter().any(|group| group.contains(&0) && group.contains(&4999)));
    }
}
