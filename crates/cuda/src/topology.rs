//! A graph on the device, from both ends of its edges.
//!
//! Nodes are numbered by falling degree, so that neighbours in that order share their PNA weights and the threads of a
//! warp have as many edges. An *item* is a node under the caller's own number.

use std::cmp::Reverse;

use bytemuck::{Pod, Zeroable};

use crate::memory::{Buffer, Span};
use crate::{Error, Gpu, Result};

/// The most edges that one thread goes through. A node with more is a hub.
const SEGMENT: usize = 128;

/// An edge along which messages travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    /// The node that receives.
    pub target: u32,
    /// The row of the edge's vector.
    pub kind: u32,
    /// The node that sends.
    pub source: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Edge {
    node: u32,
    kind: u32,
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Segment {
    node: u32,
    first: u32,
    count: u32,
    is_partial: u32,
}

/// The twin of the struct in `graph.cuh`.
#[repr(C)]
#[derive(Clone, Copy)]
pub(crate) struct Links {
    pub segments: Span<Segment>,
    edges: Span<Edge>,
}

#[repr(C)]
struct Toggle {
    edges: Span<Edge>,
    positions: Span<u32>,
}

/// The edges that arrive at each node or, if the links were reversed, that leave it.
pub(crate) struct Side {
    /// Sorted, as on the device.
    links: Vec<Link>,
    hidden: Vec<u32>,
    segments: Buffer<Segment>,
    edges: Buffer<Edge>,
}

fn reversed(link: &Link) -> Link {
    Link { target: link.source, kind: link.kind, source: link.target }
}

fn degrees(nodes: usize, links: &[Link]) -> Vec<u32> {
    let mut degrees = vec![0; nodes];
    links.iter().for_each(|link| degrees[link.target as usize] += 1);
    degrees
}

impl Side {
    /// Also returns, for each hub, the range of its segments.
    fn new(gpu: Gpu, nodes: usize, mut links: Vec<Link>) -> Result<(Self, Vec<Segment>)> {
        links.sort_unstable();
        let (mut segments, mut hubs, mut first) = (Vec::new(), Vec::new(), 0);
        for (node, degree) in (0..).zip(degrees(nodes, &links)) {
            let count = degree.div_ceil(SEGMENT as u32).max(1);
            let is_partial = u32::from(count > 1);
            hubs.extend((count > 1).then_some(Segment { node, first: segments.len() as u32, count, is_partial }));
            let done = (0..count).map(|index| index * SEGMENT as u32);
            let count = |done: u32| (degree - done).min(SEGMENT as u32);
            segments.extend(done.map(|done| Segment { node, first: first + done, count: count(done), is_partial }));
            first += degree;
        }
        let edges: Vec<_> = links.iter().map(|link| Edge { node: link.source, kind: link.kind }).collect();
        let (segments, edges) = (gpu.store("the graph", &segments)?, gpu.store("the graph", &edges)?);
        Ok((Self { links, hidden: vec![], segments, edges }, hubs))
    }

    pub fn links(&self) -> Links {
        Links { segments: self.segments.span, edges: self.edges.span }
    }

    fn hide(&mut self, gpu: Gpu, links: impl Iterator<Item = Link>) -> Result<()> {
        let mut hidden: Vec<u32> =
            links.filter_map(|link| Some(self.links.binary_search(&link).ok()? as u32)).collect();
        hidden.sort_unstable();
        hidden.dedup();
        if hidden != self.hidden {
            let changes = [&self.hidden[..], &hidden].concat();
            gpu.run("hiding a batch", |pass| {
                let positions = pass.upload(&changes);
                pass.launch("toggle_edges", changes.len(), &Toggle { edges: self.edges.span, positions });
            })?;
            self.hidden = hidden;
        }
        Ok(())
    }
}

/// Nodes that follow each other and have one visible degree.
pub(crate) struct Run {
    pub nodes: usize,
    /// PNA's amplifying and attenuating factors.
    pub scalers: [f32; 2],
}

fn runs(degrees: &[u32]) -> Vec<Run> {
    let runs = degrees.chunk_by(|a, b| a == b);
    let log_sum: f64 = runs.clone().map(|run| run.len() as f64 * f64::from(run[0]).ln_1p()).sum();
    let mean_log_count = (log_sum / degrees.len() as f64) as f32;
    let run =
        |run: &[u32]| Run { nodes: run.len(), scalers: linkwise_kernels::scalers(run[0] as usize, mean_log_count) };
    runs.map(run).collect()
}

pub(crate) struct Topology {
    pub incoming: Side,
    pub outgoing: Side,
    /// For each hub of `incoming`, the range of its segments. They come before all others.
    pub hubs: Buffer<Segment>,
    pub hub_segments: usize,
    /// The visible edges that arrive at each node.
    pub degrees: Buffer<u32>,
    pub runs: Vec<Run>,
    pub nodes_of_items: Buffer<u32>,
    node_of: Vec<u32>,
    whole_degrees: Vec<u32>,
    gpu: Gpu,
}

impl Topology {
    /// Links that repeat count once. Their kinds are below `kinds`.
    pub fn new(gpu: Gpu, items: usize, kinds: usize, mut links: Vec<Link>) -> Result<Self> {
        links.sort_unstable();
        links.dedup();
        // The top bit of a kind hides its edge, and an undirected pair needs two rows a node.
        if items.max(kinds).max(links.len()) >= 1 << 31 {
            return Err(Error::Unsupported(format!("the graph has {items} nodes and {} edges", links.len())));
        }
        assert!(links.iter().all(|link| (link.kind as usize) < kinds));
        let (item_degrees, mut order) = (degrees(items, &links), Vec::from_iter(0..items));
        order.sort_by_key(|&item| Reverse(item_degrees[item]));
        let mut node_of = vec![0; items];
        (0..).zip(&order).for_each(|(node, &item)| node_of[item] = node);
        links.iter_mut().for_each(|link| *link = renumbered(&node_of, link));
        let whole_degrees = degrees(items, &links);
        let (outgoing, _) = Side::new(gpu, items, links.iter().map(reversed).collect())?;
        let (incoming, hubs) = Side::new(gpu, items, links)?;
        Ok(Self {
            incoming,
            outgoing,
            hub_segments: hubs.iter().map(|hub| hub.count as usize).sum(),
            hubs: gpu.store("the graph", &hubs)?,
            degrees: gpu.store("the graph", &whole_degrees)?,
            runs: runs(&whole_degrees),
            nodes_of_items: gpu.store("the graph", &node_of)?,
            node_of,
            whole_degrees,
            gpu,
        })
    }

    pub fn nodes(&self) -> usize {
        self.node_of.len()
    }

    pub fn node(&self, item: u32) -> u32 {
        self.node_of[item as usize]
    }

    /// The row of an item's state in one of so many queries.
    pub fn row(&self, item: u32, query: usize, queries: usize) -> u32 {
        self.node(item) * queries as u32 + query as u32
    }

    /// Hides exactly these links, and shows again whatever was hidden before.
    pub fn hide(&mut self, links: &[Link]) -> Result<()> {
        let links = links.iter().map(|link| renumbered(&self.node_of, link));
        self.outgoing.hide(self.gpu, links.clone().map(|link| reversed(&link)))?;
        self.incoming.hide(self.gpu, links)?;
        let (mut degrees, Side { links, hidden, .. }) = (self.whole_degrees.clone(), &self.incoming);
        hidden.iter().for_each(|&position| degrees[links[position as usize].target as usize] -= 1);
        self.runs = runs(&degrees);
        self.degrees.write(&degrees)
    }
}

fn renumbered(node_of: &[u32], link: &Link) -> Link {
    Link { target: node_of[link.target as usize], kind: link.kind, source: node_of[link.source as usize] }
}
