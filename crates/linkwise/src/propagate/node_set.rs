//! Sets of nodes as bits, and their growth by one hop.

use linkwise_kernels::Adjacency;

#[derive(Clone)]
pub(super) struct NodeSet {
    words: Vec<u64>,
    /// The members and their edges, counted together: what a walk over the set costs.
    volume: usize,
}

/// The positions of the set bits, in order.
pub(crate) fn ones(words: &[u64]) -> impl Iterator<Item = u32> + '_ {
    words.iter().enumerate().filter(|(_, word)| **word != 0).flat_map(|(index, &word)| {
        let rest = std::iter::successors(Some(word), |word| Some(word & (word - 1)).filter(|&rest| rest != 0));
        rest.map(move |word| index as u32 * 64 + word.trailing_zeros())
    })
}

#[inline]
fn set(words: &mut [u64], node: u32) {
    words[node as usize / 64] |= 1 << (node % 64);
}

impl NodeSet {
    pub fn of(adjacency: &Adjacency, nodes: impl Iterator<Item = u32>) -> Self {
        let mut words = vec![0; adjacency.nodes().div_ceil(64)];
        nodes.for_each(|node| set(&mut words, node));
        Self::measured(adjacency, words)
    }

    fn measured(adjacency: &Adjacency, words: Vec<u64>) -> Self {
        Self { volume: ones(&words).map(|node| 1 + adjacency.row(node).len()).sum(), words }
    }

    pub fn len(&self) -> usize {
        self.words.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn volume(&self) -> usize {
        self.volume
    }

    #[inline]
    pub fn contains(&self, node: u32) -> bool {
        self.words[node as usize / 64] >> (node % 64) & 1 == 1
    }

    pub fn complement(&self, adjacency: &Adjacency) -> Self {
        let mut words: Vec<u64> = self.words.iter().map(|word| !word).collect();
        let spare_bits = words.len() * 64 - adjacency.nodes();
        if let Some(last) = words.last_mut() {
            *last &= u64::MAX >> spare_bits;
        }
        Self { words, volume: adjacency.nodes() + adjacency.whole_edges() - self.volume }
    }

    /// The union with a set that shares no member with this one.
    pub fn joined(&self, other: &Self) -> Self {
        let words = self.words.iter().zip(&other.words).map(|(a, b)| a | b).collect();
        Self { words, volume: self.volume + other.volume }
    }

    /// The members of `within` that are in this set or next to it, found from whichever side is cheaper.
    pub fn grown(&self, adjacency: &Adjacency, within: &Self) -> Self {
        // Looking inward stops at the first neighbour found, so it is worth it up to a larger volume.
        if within.volume < 2 * self.volume {
            let touches =
                |&node: &u32| self.contains(node) || adjacency.row(node).iter().any(|edge| self.contains(edge.source));
            return Self::of(adjacency, ones(&within.words).filter(touches));
        }
        let mut words = self.words.clone();
        ones(&self.words).for_each(|node| adjacency.row(node).iter().for_each(|edge| set(&mut words, edge.source)));
        words.iter_mut().zip(&within.words).for_each(|(word, within)| *word &= within);
        Self::measured(adjacency, words)
    }

    /// The members, with equal visible degrees together.
    pub fn list(&self, adjacency: &Adjacency) -> Vec<u32> {
        let (mut nodes, mut patched) = (Vec::new(), Vec::new());
        ones(&self.words)
            .for_each(|node| if adjacency.is_patched(node) { patched.push(node) } else { nodes.push(node) });
        patched.sort_by_key(|&node| adjacency.degree(node));
        nodes.append(&mut patched);
        nodes
    }
}
