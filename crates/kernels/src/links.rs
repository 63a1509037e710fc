//! A block's edges, turned into the addresses of the rows that they read and write.
//!
//! Neighbours' rows lie all over memory, so the loops over edges would spend their time waiting. With the addresses
//! listed first, those loops can fetch ahead, and every index is checked once instead of once per strip and pass.
#![expect(unsafe_code, reason = "SIMD loads and prefetches through addresses that were checked when they were listed")]

use crate::isa::{Lanes, Strip};
use crate::{Adjacency, InEdge, Inputs, StateGradients};

/// How many links ahead rows are fetched: enough to cover the latency of main memory.
const AHEAD: usize = 20;
/// How far ahead in the adjacency itself.
const EDGES_AHEAD: usize = 512;
const LINE_FLOATS: usize = 16;

/// Memory that successive [`Links`] reuse.
#[derive(Default)]
pub(crate) struct LinkRoom {
    states: Vec<*mut f32>,
    d_states: Vec<*mut f32>,
    /// Looking up slots is most of the work of listing, and a table that has every node in order needs none.
    whole_table: Option<usize>,
}

// SAFETY: the addresses are only used by the `Links` that wrote them, while it borrows what they point into.
unsafe impl Send for LinkRoom {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for LinkRoom {}

/// For each node of a block, its own state and then its edges. `BACKWARD` links also reach the states' gradients.
#[derive(Clone, Copy)]
pub(crate) struct Links<'a, const BACKWARD: bool> {
    /// Both end in `AHEAD` stale entries, which are only ever prefetched. Forward, the second repeats the first.
    states: &'a [*mut f32],
    d_states: &'a [*mut f32],
    adjacency: &'a Adjacency,
    vectors: &'a [f32],
    width: usize,
}

/// The links of one node, or some of them. The lists start at its own.
#[derive(Clone, Copy)]
pub(crate) struct NodeLinks<'a, S, const BACKWARD: bool> {
    simd: S,
    links: Links<'a, BACKWARD>,
    edges: &'a [InEdge],
    /// The place of the first of those edges in the lists.
    first: usize,
}

/// One strip of one link.
#[derive(Clone, Copy)]
pub(crate) struct Link<'a, S, const BACKWARD: bool> {
    simd: S,
    /// Where this strip lies, and where a later link's does.
    state: [*mut f32; 2],
    d_state: [*mut f32; 2],
    vectors: &'a [f32],
    vector_at: usize,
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

/// Lists the states that the nodes and their edges read. Nothing is written through these addresses.
fn list<'a>(
    room: &'a mut Vec<*mut f32>,
    whole_table: Option<usize>,
    width: usize,
    &Inputs { adjacency, states, .. }: &Inputs,
    nodes: &[u32],
) -> &'a [*mut f32] {
    let tables = states.tables.map(|table| table.as_ptr().cast_mut());
    let ends = states.tables.map(|table| (table.len() + 1).saturating_sub(width));
    let locate = |node: u32| {
        let (table, at) = states.slots[node as usize].locate(width);
        assert!(at < ends[table]);
        tables[table].wrapping_add(at)
    };
    let whole = whole_table.filter(|&table| adjacency.sources() * width <= states.tables[table].len());
    let mut len = 0;
    for &node in nodes {
        let edges = adjacency.row(node);
        prefetch(edges.as_ptr().cast(), LINE_FLOATS);
        len += 1 + edges.len();
    }
    if room.len() < len + AHEAD {
        room.resize(len + AHEAD, std::ptr::null_mut());
    }
    let mut rest = &mut room[..len];
    for &node in nodes {
        let edges = adjacency.row(node);
        let row = rest.split_off_mut(..=edges.len()).expect("the rows were counted");
        // Long rows lie one after another, and where one is wanted the next ones usually are too.
        prefetch(edges.as_ptr().wrapping_add(EDGES_AHEAD).cast(), 2 * edges.len());
        row[0] = locate(node);
        let links = row[1..].iter_mut().zip(edges);
        match whole.map(|table| tables[table]) {
            Some(table) => links.for_each(|(link, edge)| *link = table.wrapping_add(edge.source as usize * width)),
            None => links.for_each(|(link, edge)| *link = locate(edge.source)),
        }
    }
    room[..AHEAD.min(len)].iter().for_each(|&link| prefetch(link, width));
    &room[..len + AHEAD]
}

impl LinkRoom {
    /// Must be called whenever the states' slots may have changed.
    pub fn start(&mut self, inputs: &Inputs) {
        self.whole_table = inputs.states.whole_table();
    }

    pub fn forward<'a>(&'a mut self, width: usize, inputs: &Inputs<'a>, nodes: &[u32]) -> Links<'a, false> {
        Links::new(&mut self.states, self.whole_table, width, inputs, nodes)
    }

    pub fn backward<'a>(
        &'a mut self,
        width: usize,
        inputs: &Inputs<'a>,
        nodes: &[u32],
        d_states: &'a mut StateGradients,
    ) -> Links<'a, true> {
        assert!(d_states.0.iter().zip(inputs.states.tables).all(|(gradients, states)| gradients.len() == states.len()));
        let Links { states, adjacency, vectors, .. } =
            Links::new(&mut self.states, self.whole_table, width, inputs, nodes);
        let [(first, d_first), (second, d_second)] =
            [0, 1].map(|table| (inputs.states.tables[table], d_states.0[table].as_mut_ptr()));
        // Where the tables overlap, only one that holds the whole row will do.
        let first_end = (size_of_val(first) + 1).saturating_sub(width * size_of::<f32>());
        let gradient_of = |state: &*mut f32| {
            let [in_first, in_second] = [first, second].map(|table| state.addr().wrapping_sub(table.as_ptr().addr()));
            let places = [d_first.wrapping_byte_add(in_first), d_second.wrapping_byte_add(in_second)];
            std::hint::select_unpredictable(in_first < first_end, places[0], places[1])
        };
        self.d_states.clear();
        self.d_states.extend(states.iter().map(gradient_of));
        self.d_states[..AHEAD].iter().for_each(|&link| prefetch(link, width));
        Links { states, d_states: &self.d_states, adjacency, vectors, width }
    }
}

impl<'a> Links<'a, false> {
    fn new(
        room: &'a mut Vec<*mut f32>,
        whole_table: Option<usize>,
        width: usize,
        inputs: &Inputs<'a>,
        nodes: &[u32],
    ) -> Self {
        assert!(inputs.adjacency.kinds().max(1) * width <= inputs.edge_vectors.len());
        let states = list(room, whole_table, width, inputs, nodes);
        Self { states, d_states: states, adjacency: inputs.adjacency, vectors: inputs.edge_vectors, width }
    }
}

impl<'a, const BACKWARD: bool> Links<'a, BACKWARD> {
    pub fn read_only(self) -> Links<'a, false> {
        let Self { states, adjacency, vectors, width, .. } = self;
        Links { states, d_states: states, adjacency, vectors, width }
    }

    /// Takes the links of the next node off the front. The caller's `width` may be a constant.
    #[inline(always)]
    pub fn take<S: Lanes>(&mut self, simd: S, node: u32, width: usize) -> NodeLinks<'a, S, BACKWARD> {
        let (links, edges) = (Self { width, ..*self }, self.adjacency.row(node));
        assert!(width == self.width && edges.len() + AHEAD < self.states.len().min(self.d_states.len()));
        (self.states, self.d_states) = (&self.states[1 + edges.len()..], &self.d_states[1 + edges.len()..]);
        NodeLinks { simd, links, edges, first: 1 }
    }
}

impl<'a, S: Lanes, const BACKWARD: bool> NodeLinks<'a, S, BACKWARD> {
    /// Its edges, `N` at a time, and those that are left over.
    #[inline(always)]
    pub fn groups<const N: usize>(self) -> (impl Iterator<Item = Self>, Self) {
        let (groups, rest) = self.edges.as_chunks::<N>();
        let part = move |number: usize, edges| Self { edges, first: self.first + number * N, ..self };
        (groups.iter().enumerate().map(move |(number, edges)| part(number, edges)), part(groups.len(), rest))
    }

    #[inline(always)]
    pub fn degree(self) -> usize {
        self.edges.len()
    }

    /// The link to the node's own state, which has no vector.
    #[inline(always)]
    pub fn itself(self, lane: usize) -> Link<'a, S, BACKWARD> {
        self.link(0, 0, lane)
    }

    #[inline(always)]
    pub fn edge(self, index: usize, lane: usize) -> Link<'a, S, BACKWARD> {
        self.link(self.first + index, self.edges[index].kind, lane)
    }

    #[inline(always)]
    fn link(self, at: usize, kind: u32, lane: usize) -> Link<'a, S, BACKWARD> {
        let Links { states, d_states, vectors, width, .. } = self.links;
        assert!(lane + S::STRIP <= width);
        let strips = |list: &[*mut f32]| {
            // SAFETY: `at` is at most the degree, and `take` found `AHEAD` entries after that one.
            unsafe { [list.get_unchecked(at).wrapping_add(lane), list.get_unchecked(at + AHEAD).wrapping_add(lane)] }
        };
        let vector_at = kind as usize * width + lane;
        Link { simd: self.simd, state: strips(states), d_state: strips(d_states), vectors, vector_at }
    }
}

impl<S: Lanes, const BACKWARD: bool> Link<'_, S, BACKWARD> {
    /// The sender's state. It also starts to fetch a later link's.
    #[inline(always)]
    pub fn state(self) -> Strip<S> {
        prefetch(self.state[1], S::STRIP);
        // SAFETY: `list` checked that the row lies in a table that is borrowed, and `link` that the strip lies in it.
        self.simd.load(unsafe { std::slice::from_raw_parts(self.state[0], S::STRIP) }, 0)
    }

    #[inline(always)]
    pub fn vector(self) -> Strip<S> {
        // SAFETY: `Links::new` checked that the table has a row for every kind.
        self.simd.load(unsafe { self.vectors.get_unchecked(self.vector_at..self.vector_at + S::STRIP) }, 0)
    }
}

impl<S: Lanes> Link<'_, S, true> {
    /// The gradient of the sender's state so far. It also starts to fetch a later link's.
    #[inline(always)]
    pub fn d_state(self) -> Strip<S> {
        prefetch(self.d_state[1], S::STRIP);
        // SAFETY: the gradients' tables are as long as the states', and are borrowed exclusively by these links.
        self.simd.load(unsafe { std::slice::from_raw_parts(self.d_state[0], S::STRIP) }, 0)
    }

    #[inline(always)]
    pub fn set_d_state(self, gradient: Strip<S>) {
        // SAFETY: as for reading it. Links stay on one thread, and no other reference to the row outlives its call.
        self.simd.store(unsafe { std::slice::from_raw_parts_mut(self.d_state[0], S::STRIP) }, 0, gradient);
    }

    /// This strip's place in a table that is laid out like the edge vectors.
    #[inline(always)]
    pub fn d_vector(self, d_vectors: &mut [f32]) -> &mut [f32] {
        assert_eq!(d_vectors.len(), self.vectors.len());
        // SAFETY: as for the vector.
        unsafe { d_vectors.get_unchecked_mut(self.vector_at..self.vector_at + S::STRIP) }
    }
}
