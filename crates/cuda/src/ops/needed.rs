//! Which rows a layer has to compute.

use crate::memory::Span;
use crate::pass::Pass;
use crate::topology::{Links, Topology};

/// A bit for each node and query. The default needs every row.
#[repr(C)]
#[derive(Clone, Copy, Default)]
pub(crate) struct Needed {
    bits: Span<u32>,
    queries: u32,
    words: u32,
}

#[repr(C)]
struct Mark {
    needed: Needed,
    rows: Span<u32>,
}

#[repr(C)]
struct Widen {
    outgoing: Links,
    later: Needed,
    earlier: Needed,
}

impl Needed {
    /// Only the rows in these lists.
    pub fn only(pass: &mut Pass, topology: &Topology, queries: usize, lists: &[Span<u32>]) -> Self {
        let words = queries.div_ceil(32);
        let bits = pass.take_zeros(topology.nodes() * words);
        let needed = Self { bits, queries: queries as u32, words: words as u32 };
        lists.iter().for_each(|&rows| pass.launch("mark_needed", rows.len(), &Mark { needed, rows }));
        needed
    }

    /// The rows that these depend on, a layer earlier.
    pub fn widened(self, pass: &mut Pass, topology: &Topology) -> Self {
        if self.bits.len() == 0 {
            return self;
        }
        let (outgoing, earlier) = (topology.outgoing.links(), Self { bits: pass.take_zeros(self.bits.len()), ..self });
        let threads = outgoing.segments.len() * self.words as usize;
        pass.launch("widen_needed", threads, &Widen { outgoing, later: self, earlier });
        earlier
    }
}
