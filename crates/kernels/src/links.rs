//! A block's edges, turned into the addresses of the rows that they read and write.
//!
//! Neighbours' rows lie all over memory, so the loops over edges would spend their time waiting. With the addresses
//! listed first, those loops can fetch ahead, and every index is checked once instead of once per strip and pass.
#![expect(unsafe_code, reason = "SIMD loads and prefetches through addresses that were checked when they were listed")]

use crate::isa::{Lanes, Strip};
use crate::{Inputs, StateGradients};

/// How many links ahead rows are fetched: enough to cover the latency of main memory.
const AHEAD: usize = 24;
/// How far ahead in the adjacency itself.
const EDGES_AHEAD: usize = 512;
const LINE_FLOATS: usize = 16;

#[derive(Clone, Copy)]
struct Addresses {
    state: *const f32,
    d_state: *mut f32,
    /// Where the edge's vector starts in its table.
    vector: usize,
}

/// Memory that successive [`Links`] reuse.
#[derive(Default)]
pub(crate) struct LinkRoom {
    list: Vec<Addresses>,
    /// Looking up slots is much of the work of listing, and a table that has every node in order needs none.
    whole_table: Option<usize>,
}

// SAFETY: the addresses are only used by the `Links` that wrote them, while it borrows what they point into.
unsafe impl Send for LinkRoom {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for LinkRoom {}

/// For each node of a block, its own state and then its edges. `BACKWARD` links also reach the states' gradients.
#[derive(Clone, Copy)]
pub(crate) struct Links<'a, const BACKWARD: bool> {
    /// Followed by `AHEAD` stale entries, which are only ever prefetched.
    list: &'a [Addresses],
    vectors: &'a [f32],
    width: usize,
}

/// One strip of one link.
#[derive(Clone, Copy)]
pub(crate) struct Link<'a, S, const BACKWARD: bool> {
    simd: S,
    at: Addresses,
    ahead: Addresses,
    vectors: &'a [f32],
    width: usize,
    lane: usize,
}

#[inline(always)]
fn prefetch(row: *const f32, floats: usize) {
    #[cfg(target_arch = "x86_64")]
    for line in 0..floats / LINE_FLOATS {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        // SAFETY: a prefetch never faults, and every x86-64 has SSE.
        unsafe { _mm_prefetch::<_MM_HINT_T0>(row.wrapping_add(line * LINE_FLOATS).cast()) }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (row, floats, LINE_FLOATS);
}

impl LinkRoom {
    /// Must be called whenever the states' slots may have changed.
    pub fn start(&mut self, inputs: &Inputs) {
        self.whole_table = inputs.states.whole_table();
    }

    pub fn forward<'a>(&'a mut self, width: usize, inputs: &Inputs<'a>, nodes: &[u32]) -> Links<'a, false> {
        self.list(width, inputs, nodes, [std::ptr::null_mut(); 2])
    }

    pub fn backward<'a>(
        &'a mut self,
        width: usize,
        inputs: &Inputs<'a>,
        nodes: &[u32],
        d_states: &'a mut StateGradients,
    ) -> Links<'a, true> {
        assert!(d_states.0.iter().zip(inputs.states.tables).all(|(gradients, states)| gradients.len() == states.len()));
        self.list(width, inputs, nodes, d_states.0.each_mut().map(|table| table.as_mut_ptr()))
    }

    fn list<'a, const BACKWARD: bool>(
        &'a mut self,
        width: usize,
        inputs: &Inputs<'a>,
        nodes: &[u32],
        d_tables: [*mut f32; 2],
    ) -> Links<'a, BACKWARD> {
        let (slots, vectors) = (inputs.states.slots, inputs.edge_vectors);
        assert!(inputs.adjacency.kinds().max(1) * width <= vectors.len());
        let tables = inputs.states.tables.map(<[f32]>::as_ptr);
        let ends = inputs.states.tables.map(|table| (table.len() + 1).saturating_sub(width));
        let set = |link: &mut Addresses, (table, at): (usize, usize), kind: u32| {
            assert!(at < ends[table]);
            (link.state, link.vector) = (tables[table].wrapping_add(at), kind as usize * width);
            if BACKWARD {
                link.d_state = d_tables[table].wrapping_add(at);
            }
        };
        let locate = |node: u32| slots[node as usize].locate(width);
        let len = nodes.iter().map(|&node| 1 + inputs.adjacency.degree(node)).sum();
        if self.list.len() < len + AHEAD {
            self.list
                .resize(len + AHEAD, Addresses { state: std::ptr::null(), d_state: std::ptr::null_mut(), vector: 0 });
        }
        let mut rest = &mut self.list[..len];
        for &node in nodes {
            let edges = inputs.adjacency.row(node);
            let row = rest.split_off_mut(..=edges.len()).expect("the rows were counted");
            // Long rows lie one after another, and where one is wanted the next ones usually are too.
            prefetch(edges.as_ptr().wrapping_add(EDGES_AHEAD).cast(), 2 * edges.len());
            set(&mut row[0], locate(node), 0);
            let links = row[1..].iter_mut().zip(edges);
            match self.whole_table {
                Some(table) => {
                    links.for_each(|(link, edge)| set(link, (table, edge.source as usize * width), edge.kind))
                }
                None => links.for_each(|(link, edge)| set(link, locate(edge.source), edge.kind)),
            }
        }
        self.list[..AHEAD.min(len)].iter().for_each(|link| prefetch(link.state, width));
        Links { list: &self.list[..len + AHEAD], vectors, width }
    }
}

impl<'a, const BACKWARD: bool> Links<'a, BACKWARD> {
    pub fn read_only(self) -> Links<'a, false> {
        Links { list: self.list, vectors: self.vectors, width: self.width }
    }

    /// One strip of a node's own link, which is number `start`, and of its edges' links.
    #[inline(always)]
    pub fn of_node<S: Lanes>(
        self,
        simd: S,
        start: usize,
        degree: usize,
        lane: usize,
    ) -> (Link<'a, S, BACKWARD>, impl Iterator<Item = Link<'a, S, BACKWARD>>) {
        assert!(lane + S::STRIP <= self.width);
        let (own, ahead) = (&self.list[start..][..=degree], &self.list[start + AHEAD..][..=degree]);
        let link = move |(&at, &ahead)| Link { simd, at, ahead, vectors: self.vectors, width: self.width, lane };
        (link((&own[0], &ahead[0])), own[1..].iter().zip(&ahead[1..]).map(link))
    }
}

impl<S: Lanes, const BACKWARD: bool> Link<'_, S, BACKWARD> {
    /// A later strip of the same link.
    #[inline(always)]
    pub fn moved(self, strips: usize) -> Self {
        assert!(self.lane + (strips + 1) * S::STRIP <= self.width);
        Self { lane: self.lane + strips * S::STRIP, ..self }
    }

    /// The sender's state. It also starts to fetch a later link's.
    #[inline(always)]
    pub fn state(self) -> Strip<S> {
        prefetch(self.ahead.state.wrapping_add(self.lane), S::STRIP);
        // SAFETY: `list` checked that the row lies in a table that is borrowed, and `of_node` that the strip lies in it.
        self.simd.load(unsafe { std::slice::from_raw_parts(self.at.state.add(self.lane), S::STRIP) }, 0)
    }

    /// Where this strip of the edge's vector starts in its table.
    #[inline(always)]
    pub fn vector_at(self) -> usize {
        self.at.vector + self.lane
    }

    #[inline(always)]
    pub fn vector(self) -> Strip<S> {
        // SAFETY: as for the state.
        self.simd.load(unsafe { self.vectors.get_unchecked(self.vector_at()..self.vector_at() + S::STRIP) }, 0)
    }
}

impl<S: Lanes> Link<'_, S, true> {
    /// The gradient of the sender's state so far. It also starts to fetch a later link's.
    #[inline(always)]
    pub fn d_state(self) -> Strip<S> {
        prefetch(self.ahead.d_state.wrapping_add(self.lane), S::STRIP);
        // SAFETY: the gradients' tables are as long as the states', and are borrowed exclusively by these links.
        self.simd.load(unsafe { std::slice::from_raw_parts(self.at.d_state.add(self.lane), S::STRIP) }, 0)
    }

    #[inline(always)]
    pub fn set_d_state(self, gradient: Strip<S>) {
        // SAFETY: as for reading it. Links stay on one thread, and no other reference to the row outlives its call.
        self.simd.store(
            unsafe { std::slice::from_raw_parts_mut(self.at.d_state.add(self.lane), S::STRIP) },
            0,
            gradient,
        );
    }
}
