//! A layer's edges, turned into the addresses of the rows that they read and write.
//!
//! Neighbours' rows lie all over memory, so the loops over edges would spend their time waiting. Here every index is
//! checked before those loops start, and they fetch ahead. A layer with many edges finds each node's address once, and
//! reads the adjacency where it lies. One with few lists the edges of each block, with an address apiece.
#![expect(unsafe_code, reason = "SIMD loads and prefetches through addresses that were checked when they were found")]

use std::marker::PhantomData;

use crate::isa::{Lanes, Strip};
use crate::{Adjacency, Floats, InEdge, Inputs, Slot, StateGradients};

/// How many edges ahead rows are fetched: enough to cover the latency of main memory.
const AHEAD: usize = 20;
/// From this many edges for each node of the graph, finding every node's address costs less than listing the edges.
const EDGES_PER_ADDRESS: usize = 2;
/// From this many, it pays to copy scattered states into one table, and need no addresses.
const EDGES_PER_COPY: usize = 16;
const SHORT_ROW: usize = AHEAD / 2;
const LINE_FLOATS: usize = 16;

/// Memory that successive [`Linker`]s reuse.
#[derive(Default)]
pub(crate) struct LinkRoom {
    states: Vec<*mut f32>,
    d_states: Vec<*mut f32>,
    /// For each node of a block, a stand-in for itself and then its edges. Each source is the entry's own position.
    listed: Vec<InEdge>,
    /// Where each node's entries start, and where the last one's end.
    bounds: Vec<usize>,
    /// A row of NaN, for the nodes whose slots are stale. No plan reads those.
    spare: Vec<f32>,
    /// Every node's state in order, if a pass reads enough to repay the copy.
    whole_copy: Floats,
}

// SAFETY: the addresses are only used by the `Linker` that wrote them, while it borrows what they point into.
unsafe impl Send for LinkRoom {}
// SAFETY: a shared reference gives access to nothing.
unsafe impl Sync for LinkRoom {}

/// How an edge's source leads to its row.
#[derive(Clone, Copy, PartialEq)]
enum Lookup {
    /// Through the list of the block at hand.
    Listed,
    /// Through an address for each node.
    ByNode,
    /// It is the row's number in a table of all nodes.
    WholeTable,
}

/// Hands out the links of one pass over a layer. `BACKWARD` links also reach the states' gradients.
pub(crate) struct Linker<'a, const BACKWARD: bool> {
    room: &'a mut LinkRoom,
    inputs: &'a Inputs<'a>,
    width: usize,
    lookup: Lookup,
    /// None if there is no whole table, or it is the room's copy.
    whole_table: Option<&'a [f32]>,
    /// The tables of gradients, which are borrowed exclusively.
    d_tables: [*mut f32; 2],
    borrow: PhantomData<&'a mut [f32]>,
}

/// The links of a block of nodes.
#[derive(Clone, Copy)]
pub(crate) struct Links<'a, const BACKWARD: bool> {
    lookup: Lookup,
    whole_table: &'a [f32],
    states: &'a [*mut f32],
    d_states: &'a [*mut f32],
    listed: &'a [InEdge],
    bounds: &'a [usize],
    adjacency: &'a Adjacency,
    vectors: &'a [f32],
    width: usize,
}

/// The links of one node.
#[derive(Clone, Copy)]
pub(crate) struct NodeLinks<'a, S, const BACKWARD: bool> {
    simd: S,
    links: Links<'a, BACKWARD>,
    is_whole: bool,
    own: u32,
    edges: &'a [InEdge],
    /// For each edge, a later one whose rows are worth fetching.
    later: &'a [InEdge],
    bundles: &'a [InEdge],
}

/// A sender's rows, and those of a later one.
#[derive(Clone, Copy)]
pub(crate) struct Sender<'a, S, const BACKWARD: bool> {
    simd: S,
    state: *mut f32,
    later_state: *mut f32,
    d_state: *mut f32,
    later_d_state: *mut f32,
    width: usize,
    borrow: PhantomData<&'a [f32]>,
}

/// One edge.
#[derive(Clone, Copy)]
pub(crate) struct Link<'a, S, const BACKWARD: bool> {
    pub sender: Sender<'a, S, BACKWARD>,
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

/// Starts to fetch some floats of a table, if it has them.
#[inline(always)]
pub(crate) fn fetch_ahead(table: &[f32], floats: std::ops::Range<usize>) {
    let floats = table.get(floats).unwrap_or_default();
    prefetch(floats.as_ptr(), floats.len());
}

/// Finds a slot's row in a pair of tables: those of the states, or of their gradients.
#[derive(Clone, Copy)]
struct RowFinder {
    starts: [*mut f32; 2],
    /// The offsets from which no whole row is left.
    ends: [usize; 2],
    spare: *mut f32,
    width: usize,
}

impl RowFinder {
    #[inline(always)]
    fn find(&self, slot: Slot) -> *mut f32 {
        let (table, at) = slot.locate(self.width);
        if at < self.ends[table] { self.starts[table].wrapping_add(at) } else { self.spare }
    }
}

/// The first `len` places of a list that only ever grows.
fn places<T: Clone>(list: &mut Vec<T>, len: usize, filler: T) -> &mut [T] {
    if list.len() < len {
        list.resize(len, filler);
    }
    &mut list[..len]
}

impl LinkRoom {
    pub fn forward<'a>(&'a mut self, width: usize, inputs: &'a Inputs, nodes: &[u32]) -> Linker<'a, false> {
        Linker::new(self, width, inputs, nodes, [std::ptr::null_mut(); 2])
    }

    pub fn backward<'a>(
        &'a mut self,
        width: usize,
        inputs: &'a Inputs,
        nodes: &[u32],
        d_states: &'a mut StateGradients,
    ) -> Linker<'a, true> {
        assert!(d_states.0.iter().zip(inputs.states.tables).all(|(gradients, states)| gradients.len() == states.len()));
        Linker::new(self, width, inputs, nodes, d_states.0.each_mut().map(|table| table.as_mut_ptr()))
    }
}

impl<'a, const BACKWARD: bool> Linker<'a, BACKWARD> {
    fn new(room: &'a mut LinkRoom, width: usize, inputs: &'a Inputs, nodes: &[u32], d_tables: [*mut f32; 2]) -> Self {
        let Inputs { adjacency, states, .. } = inputs;
        assert!(adjacency.kinds() * width <= inputs.edge_vectors.len());
        assert!(adjacency.sources().max(adjacency.nodes()) <= states.slots.len());
        room.spare.resize(width, f32::NAN);
        let mut linker =
            Self { room, inputs, width, lookup: Lookup::Listed, whole_table: None, d_tables, borrow: PhantomData };
        let read = |&node: &u32| if inputs.is_corrected(node) { 0 } else { adjacency.row(node).len() };
        let edges: usize = nodes.iter().map(read).sum();
        let edges_per_slot = edges / states.slots.len().max(1);
        // Fetching ahead runs on into the next row, so short rows are listed unless most of them are wanted.
        let is_patchy = 4 * nodes.len() < 3 * states.slots.len() && edges < SHORT_ROW * nodes.len();
        if inputs.only_source_sends || edges_per_slot < EDGES_PER_ADDRESS || is_patchy {
            return linker;
        }
        // Going back is bound by its stores, and gains nothing from a whole table.
        linker.whole_table = if BACKWARD { None } else { states.whole_table(width) };
        // Where many nodes share a row, the rows stay in cache as they are.
        let is_scattered = states.tables[0].len() + states.tables[1].len() >= states.slots.len() * width;
        if linker.whole_table.is_some() {
            linker.lookup = Lookup::WholeTable;
        } else if !BACKWARD && is_scattered && edges_per_slot >= EDGES_PER_COPY {
            linker.lookup = Lookup::WholeTable;
            states.copy_in_order(width, linker.room.whole_copy.reuse(states.slots.len() * width));
        } else {
            linker.lookup = Lookup::ByNode;
            linker.find_all();
        }
        linker
    }

    /// Nothing is written through the addresses of states.
    fn state_finder(&mut self) -> RowFinder {
        let tables = self.inputs.states.tables;
        RowFinder {
            starts: tables.map(|table| table.as_ptr().cast_mut()),
            ends: tables.map(|table| (table.len() + 1).saturating_sub(self.width)),
            spare: self.room.spare.as_mut_ptr(),
            width: self.width,
        }
    }

    fn find_all(&mut self) {
        let slots = self.inputs.states.slots;
        let finder = self.state_finder();
        self.room.states.clear();
        self.room.states.extend(slots.iter().map(|&slot| finder.find(slot)));
        if BACKWARD {
            let finder = RowFinder { starts: self.d_tables, ..finder };
            self.room.d_states.clear();
            self.room.d_states.extend(slots.iter().map(|&slot| finder.find(slot)));
        }
    }

    /// Lists the edges that `row` gives for each position among the nodes.
    #[inline(always)]
    fn list_rows<'b>(&mut self, nodes: &[u32], row: impl Fn(usize) -> &'b [InEdge]) {
        let slots = self.inputs.states.slots;
        let finder = self.state_finder();
        let d_finder = RowFinder { starts: self.d_tables, ..finder };
        let LinkRoom { states, d_states, listed, bounds, .. } = self.room;
        bounds.clear();
        let mut len = 0;
        for position in 0..nodes.len() {
            bounds.push(len);
            prefetch(row(position).as_ptr().cast(), LINE_FLOATS);
            len += 1 + row(position).len();
        }
        bounds.push(len);
        let states = places(states, len, std::ptr::null_mut());
        let d_states = places(d_states, if BACKWARD { len } else { 0 }, std::ptr::null_mut());
        let (listed, after) = places(listed, len + AHEAD, InEdge { kind: 0, source: 0 }).split_at_mut(len);
        after.fill(InEdge { kind: 0, source: 0 });
        let mut at = 0;
        let mut append = |InEdge { kind, source }| {
            let slot = slots[source as usize];
            listed[at] = InEdge { kind, source: at as u32 };
            states[at] = finder.find(slot);
            if BACKWARD {
                d_states[at] = d_finder.find(slot);
            }
            at += 1;
        };
        for (position, &node) in nodes.iter().enumerate() {
            append(InEdge { kind: 0, source: node });
            row(position).iter().copied().for_each(&mut append);
        }
        states.iter().take(AHEAD).chain(d_states.iter().take(AHEAD)).for_each(|&row| prefetch(row, self.width));
    }

    fn list(&mut self, nodes: &[u32]) {
        let Inputs { adjacency, source, only_source_sends, .. } = *self.inputs;
        if !only_source_sends {
            return self.list_rows(nodes, |position| adjacency.row(nodes[position]));
        }
        let mut edges = Vec::new();
        let mut bounds = vec![0];
        for &node in nodes {
            match source {
                Some(source) if source.node == node => adjacency.list_edges(node, |_| true, &mut edges),
                // This node's boundary is zero, and so stands for its silent messages in a maximum.
                Some(source) => adjacency.list_edges(node, |sender| sender == source.node, &mut edges),
                None => {}
            }
            bounds.push(edges.len());
        }
        self.list_rows(nodes, |position| &edges[bounds[position]..bounds[position + 1]]);
    }

    /// The gradients of the states, for work that needs no links.
    pub fn d_states(&mut self) -> StateGradients<'_> {
        assert!(BACKWARD);
        let table = |index: usize| {
            // SAFETY: the linker borrows both tables exclusively, and lends no links while these slices live.
            unsafe { std::slice::from_raw_parts_mut(self.d_tables[index], self.inputs.states.tables[index].len()) }
        };
        StateGradients([table(0), table(1)])
    }

    /// The links of some of the layer's nodes.
    pub fn block(&mut self, nodes: &[u32]) -> Links<'_, BACKWARD> {
        if self.lookup == Lookup::Listed {
            self.list(nodes);
        }
        let LinkRoom { states, d_states, listed, bounds, .. } = &*self.room;
        let Inputs { adjacency, edge_vectors: vectors, .. } = *self.inputs;
        let Self { lookup, width, .. } = *self;
        let whole_table = self.whole_table.unwrap_or(&self.room.whole_copy);
        Links { lookup, whole_table, states, d_states, listed, bounds, adjacency, vectors, width }
    }
}

impl<'a, const BACKWARD: bool> Links<'a, BACKWARD> {
    pub fn read_only(self) -> Links<'a, false> {
        let Self { lookup, whole_table, states, d_states, listed, bounds, adjacency, vectors, width } = self;
        Links { lookup, whole_table, states, d_states, listed, bounds, adjacency, vectors, width }
    }

    /// Whether its sources are the rows of one table.
    #[inline(always)]
    pub fn reads_whole_table(self) -> bool {
        self.lookup == Lookup::WholeTable
    }

    /// The links of the block's node at `row`. The caller repeats `width` and whether it
    /// [reads a whole table](Self::reads_whole_table), as constants that its loops are compiled for.
    #[inline(always)]
    pub fn of<S: Lanes>(
        self,
        simd: S,
        nodes: &[u32],
        row: usize,
        width: usize,
        is_whole: bool,
    ) -> NodeLinks<'a, S, BACKWARD> {
        assert!(width == self.width && is_whole == self.reads_whole_table());
        let (own, onward, len) = if self.lookup == Lookup::Listed {
            let first_edge = self.bounds[row] + 1;
            (self.bounds[row] as u32, &self.listed[first_edge..], self.bounds[row + 1] - first_edge)
        } else {
            if let Some(&soon) = nodes.get(row + 2) {
                prefetch(self.adjacency.row(soon).as_ptr().cast(), 2 * LINE_FLOATS);
            }
            (nodes[row], self.adjacency.onward(nodes[row]), self.adjacency.row(nodes[row]).len())
        };
        let (edges, bundles) = self.adjacency.split_off_bundles(&onward[..len]);
        let later = onward.get(AHEAD..AHEAD + edges.len()).unwrap_or(edges);
        NodeLinks { simd, links: Self { width, ..self }, is_whole, own, edges, later, bundles }
    }
}

impl<'a, S: Lanes, const BACKWARD: bool> NodeLinks<'a, S, BACKWARD> {
    /// Its single edges, `N` at a time, and those that are left over.
    #[inline(always)]
    pub fn groups<const N: usize>(self) -> (impl Iterator<Item = Self>, Self) {
        let (groups, rest) = self.edges.as_chunks::<N>();
        let (later_groups, later_rest) = self.later.as_chunks::<N>();
        let groups = groups.iter().zip(later_groups).map(move |(edges, later)| Self { edges, later, ..self });
        (groups, Self { edges: rest, later: later_rest, ..self })
    }

    /// The number of single edges.
    #[inline(always)]
    pub fn len(self) -> usize {
        self.edges.len().min(self.later.len())
    }

    #[inline(always)]
    pub fn edge(self, index: usize) -> Link<'a, S, BACKWARD> {
        let InEdge { kind, source } = self.edges[index];
        let sender = self.sender(source, self.later[index].source);
        Link { sender, vectors: self.links.vectors, vector_at: kind as usize * self.links.width }
    }

    /// The number of bundles.
    #[inline(always)]
    pub fn bundles(self) -> usize {
        self.bundles.len()
    }

    /// A bundle's number in the adjacency, and its sender.
    #[inline(always)]
    pub fn bundle(self, index: usize) -> (usize, Sender<'a, S, BACKWARD>) {
        let entry = self.bundles[index];
        (self.links.adjacency.bundle_number(entry), self.sender(entry.source, entry.source))
    }

    /// The node's own rows.
    #[inline(always)]
    pub fn itself(self) -> Sender<'a, S, BACKWARD> {
        let Links { lookup, listed, .. } = self.links;
        let later = if lookup == Lookup::Listed { listed[self.own as usize + AHEAD].source } else { self.own };
        self.sender(self.own, later)
    }

    #[inline(always)]
    fn sender(self, source: u32, later: u32) -> Sender<'a, S, BACKWARD> {
        let Links { whole_table, states, d_states, width, .. } = self.links;
        // SAFETY: there is an address for each entry of a list, and else one for each slot. `Linker::new` checked
        // that every node and source has a slot.
        let address = |addresses: &[*mut f32], index: u32| unsafe { *addresses.get_unchecked(index as usize) };
        let in_table = |index: u32| whole_table.as_ptr().cast_mut().wrapping_add(index as usize * width);
        let state = |index: u32| if self.is_whole { in_table(index) } else { address(states, index) };
        let d_state = |index: u32| if BACKWARD { address(d_states, index) } else { std::ptr::null_mut() };
        Sender {
            simd: self.simd,
            state: state(source),
            later_state: state(later),
            d_state: d_state(source),
            later_d_state: d_state(later),
            width,
            borrow: PhantomData,
        }
    }
}

impl<S: Lanes, const BACKWARD: bool> Sender<'_, S, BACKWARD> {
    #[inline(always)]
    fn strip(self, row: *mut f32, lane: usize) -> *mut f32 {
        assert!(lane + S::STRIP <= self.width);
        row.wrapping_add(lane)
    }

    /// A strip of the state. It also starts to fetch the later sender's.
    #[inline(always)]
    pub fn state(self, lane: usize) -> Strip<S> {
        prefetch(self.later_state.wrapping_add(lane), S::STRIP);
        // SAFETY: the row lies in a table that is borrowed, and `strip` checks that the strip lies in the row.
        self.simd.load(unsafe { std::slice::from_raw_parts(self.strip(self.state, lane), S::STRIP) }, 0)
    }
}

impl<S: Lanes> Sender<'_, S, true> {
    /// A strip of the state's gradient so far. It also starts to fetch the later sender's.
    #[inline(always)]
    pub fn d_state(self, lane: usize) -> Strip<S> {
        prefetch(self.later_d_state.wrapping_add(lane), S::STRIP);
        // SAFETY: the gradients' tables are as long as the states', and are borrowed exclusively by the linker.
        self.simd.load(unsafe { std::slice::from_raw_parts(self.strip(self.d_state, lane), S::STRIP) }, 0)
    }

    #[inline(always)]
    pub fn set_d_state(self, lane: usize, gradient: Strip<S>) {
        // SAFETY: as for reading it. Links stay on one thread, and no other reference to the row outlives its call.
        let strip = unsafe { std::slice::from_raw_parts_mut(self.strip(self.d_state, lane), S::STRIP) };
        self.simd.store(strip, 0, gradient);
    }
}

impl<S: Lanes, const BACKWARD: bool> Link<'_, S, BACKWARD> {
    #[inline(always)]
    fn vector_strip(self, lane: usize) -> std::ops::Range<usize> {
        assert!(lane + S::STRIP <= self.sender.width);
        self.vector_at + lane..self.vector_at + lane + S::STRIP
    }

    #[inline(always)]
    pub fn vector(self, lane: usize) -> Strip<S> {
        // SAFETY: `Linker::new` checked that the table has a row for every kind of single edge.
        self.sender.simd.load(unsafe { self.vectors.get_unchecked(self.vector_strip(lane)) }, 0)
    }

    /// A strip's place in a table that is laid out like the edge vectors.
    #[inline(always)]
    pub fn d_vector(self, lane: usize, d_vectors: &mut [f32]) -> &mut [f32] {
        assert_eq!(d_vectors.len(), self.vectors.len());
        // SAFETY: as for the vector.
        unsafe { d_vectors.get_unchecked_mut(self.vector_strip(lane)) }
    }
}
