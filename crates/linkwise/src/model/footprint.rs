//! The memory that a model's work takes, in bytes, known from its shape and the graph before anything is built.
//!
//! Each estimate supposes that a query reaches every entity. `benchmarks/memory.py` sets them beside real peaks.

use linkwise_graph::Graph;

use super::nbfnet::{DEFAULT_BEAM, EdgeVectors, Nbfnet};
use super::nodepiece::gnn::TRANSFORMER_LAYERS;
use super::nodepiece::{EncoderKind, NodePiece, TRANSFORMER_BLOCK, Tokenizer};
use super::table::Table;
use super::{Architecture, Device, Model};
use crate::{Result, memory};

const FLOAT: f64 = 4.0;
/// The fewest entities that an encoder takes at a time.
pub(crate) const SMALLEST_BLOCK: usize = 256;
/// Cones are planned for a whole batch, but so many that each holds the whole graph would take too long to be asked for.
const FULL_CONES: f64 = 64.0;

/// What a model is to do on a graph.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Work {
    Scoring,
    Explaining,
    /// Steps of this many questions, with this many candidates of their own and this many shared.
    Learning {
        questions: f64,
        own: f64,
        shared: f64,
    },
}

/// A graph's counts.
#[derive(Clone, Copy)]
struct Size {
    entities: f64,
    edges: f64,
    kinds: f64,
    threads: f64,
}

impl Size {
    fn of(graph: &Graph) -> Self {
        let [entities, edges, kinds, threads] = [
            graph.entities().len(),
            2 * graph.triples().len(),
            2 * graph.relations().len(),
            rayon::current_num_threads(),
        ]
        .map(|count| count as f64);
        Self { entities, edges, kinds, threads }
    }
}

/// The bytes in a padded row, on any instruction set.
fn row(dim: usize) -> f64 {
    (dim as f64 / 32.0).ceil() * 32.0 * FLOAT
}

/// The engine's states, with this many threads that each follow a query.
pub(crate) fn propagation(entities: usize, dim: usize, layers: usize, threads: usize, goes_back: bool) -> f64 {
    // Going back adds what the norm keeps, and in each thread the gradients of the cone and of the background.
    let (background, cone) = if goes_back { (2.0, 4.0) } else { (1.0, 1.0) };
    let indices = 12.0 * (1.0 + threads as f64);
    entities as f64 * layers as f64 * (row(dim) * (background + cone * threads as f64) + indices)
}

fn exact(size: Size, dim: usize, layers: usize, work: Work) -> f64 {
    let topology = 8.0 * size.edges + 64.0 * size.entities;
    let states = |goes_back| propagation(size.entities as usize, dim, layers, 1, goes_back);
    topology
        + match work {
            Work::Scoring => states(false),
            Work::Explaining => states(true) + 12.0 * size.edges * layers as f64,
            Work::Learning { questions, .. } => {
                states(true) + questions.min(FULL_CONES) * FLOAT * size.entities * layers as f64
            }
        }
}

fn nbfnet(shape: &Nbfnet, graph: &Graph, work: Work) -> f64 {
    let (size, layers) = (Size::of(graph), shape.layers as f64);
    // Starts take as much as one more layer.
    let sheets = shape.layers + usize::from(shape.relation_start);
    let Some(budget) = shape.prune.on(graph) else { return exact(size, shape.dim, sheets, work) };
    let (edges, tables) = (budget.edges as f64, if matches!(work, Work::Scoring) { 1.0 } else { 4.0 });
    let states = layers * edges.min(size.entities) * (tables * row(shape.dim) + 64.0);
    size.threads * (states + (8.0 * layers + 256.0) * edges)
}

/// The links from both ends with their weights, and each thread's values.
pub(crate) fn classical(graph: &Graph) -> f64 {
    let size = Size::of(graph);
    24.0 * size.edges + size.entities * (32.0 + 48.0 * size.threads)
}

impl Tokenizer {
    fn slots(&self) -> f64 {
        self.anchors_per_node as f64 + self.relations_per_node as f64
    }

    /// Tokens are found as whole words, and then packed.
    pub(crate) fn footprint(&self, graph: &Graph) -> f64 {
        graph.entities().len() as f64 * (7.0 * self.slots() + 48.0)
    }
}

/// An MLP multiplies each distinct pair of a slot and a token once.
fn mlp(tokenizer: &Tokenizer, [dim, hidden]: [f64; 2], kinds: f64, entities: f64) -> f64 {
    let pairs = tokenizer.anchors_per_node as f64 * entities.min(tokenizer.anchors as f64)
        + tokenizer.relations_per_node as f64 * entities.min(kinds);
    FLOAT * (pairs * (dim + hidden) + entities * (hidden + 2.0 * tokenizer.slots()))
}

impl NodePiece {
    /// The encoder's buffers for this many entities at a time.
    fn encoding(&self, kinds: f64, entities: f64) -> f64 {
        let (slots, [dim, hidden]) = (self.tokenizer.slots(), [self.dim, self.hidden].map(|count| count as f64));
        match self.encoder {
            EncoderKind::Mlp => mlp(&self.tokenizer, [dim, hidden], kinds, entities),
            EncoderKind::Transformer => {
                let layers = if self.has_gnn() { TRANSFORMER_LAYERS } else { self.layers.unwrap_or(1) } as f64;
                let attention = self.heads.unwrap_or(1) as f64 * slots;
                // Each thread takes a few entities at a time, and sums its own gradient of the tokens that they use.
                let block = TRANSFORMER_BLOCK as f64 * slots * (layers + 1.0) * (8.0 * dim + hidden + attention);
                let tokens = (entities * slots).min(self.tokenizer.anchors as f64 + kinds) * dim;
                FLOAT * (2.0 * entities * slots + rayon::current_num_threads() as f64 * (block + tokens))
            }
        }
    }
}

/// Tokens, states and two lists of edges for the whole graph.
fn gnn(size: Size, tokenizer: &Tokenizer, dim: usize, layers: usize) -> f64 {
    let per_entity = 11.0 * tokenizer.slots() + 96.0 + (3.0 * layers as f64 + 6.0) * row(dim);
    size.entities * per_entity + 8.0 * size.edges
}

/// What any model with a vector per entity takes. `encoding` gives the buffers of its encoder.
fn vectors(size: Size, dim: usize, work: Work, encoding: impl Fn(f64) -> f64) -> f64 {
    let (vector, lookups) = (FLOAT * dim as f64, 16.0 * size.entities);
    let Work::Learning { questions, own, shared } = work else {
        let (kept, scores) = ((size.entities * vector).min(64e6), (size.entities * 512.0).min(32e6));
        return lookups + kept + size.threads * scores + encoding(SMALLEST_BLOCK as f64);
    };
    let distinct = (questions * (own + 1.0) + shared).min(size.entities);
    let comparing = 24.0 * questions * own + shared * (vector + size.threads * (vector + 1024.0));
    lookups + 3.0 * vector * (distinct + questions) + encoding(distinct) + comparing
}

impl Model {
    /// Fails unless there is memory to score or explain on the graph. A training run checks its own.
    pub(crate) fn check_room(&self, graph: &Graph, work: Work) -> Result<()> {
        self.check_room_for(graph, &[work])
    }

    /// Fails unless there is memory to [prepare](Self::prepare) the model and then explain with it. Each of those checks
    /// its own share, but only this one can advise a limit that suits both.
    pub fn check_room_to_explain(&self, graph: &Graph) -> Result<()> {
        self.check_room_for(graph, &[Work::Scoring, Work::Explaining])
    }

    fn check_room_for(&self, graph: &Graph, works: &[Work]) -> Result<()> {
        let explains = works.iter().any(|work| matches!(work, Work::Explaining));
        let job = if explains { "explaining on this graph" } else { "answering on this graph" };
        let need = |architecture: &Architecture| -> f64 {
            works.iter().map(|&work| architecture.footprint(graph, work, self.device)).sum()
        };
        let bytes = need(&self.architecture);
        let Some(room) = memory::Room::if_short_of(bytes) else { return Ok(()) };
        let is_exact =
            matches!(self.architecture, Architecture::Nbfnet(_) | Architecture::Ultra(_)) && !self.is_pruned();
        let pruned = Architecture::Nbfnet(Nbfnet { prune: DEFAULT_BEAM, ..Nbfnet::default() });
        let change = (is_exact && room.holds(need(&pruned))).then(|| "an nbfnet trained with --prune".into());
        Err(room.refuse_first_step(job, bytes, afterwards(graph), change).into())
    }
}

/// What later checks may count beside a model's work: the pages of a packed graph that have not been read yet, and the
/// baseline's scores.
fn afterwards(graph: &Graph) -> f64 {
    let size = Size::of(graph);
    Graph::footprint(graph.entities().len(), graph.triples().len()) + size.entities * (32.0 + 12.0 * size.threads)
}

impl Architecture {
    fn as_table(&self) -> Option<&Table> {
        use Architecture::{Autosf, Complex, Distmult, Pairre, Rotate, Transe};
        match self {
            Transe(table) | Distmult(table) | Complex(table) | Rotate(table) | Pairre(table) | Autosf(table) => {
                Some(table)
            }
            _ => None,
        }
    }

    /// The encoder's buffers for this many entities at a time.
    pub(crate) fn encoding_footprint(&self, relations: usize, entities: usize) -> f64 {
        if let Self::Nodepiece(shape) = self { shape.encoding(2.0 * relations as f64, entities as f64) } else { 0.0 }
    }

    /// The parameters of a new model, counting only the tensors that can be large.
    pub(crate) fn rough_parameters(&self, graph: &Graph) -> f64 {
        let size = Size::of(graph);
        match self {
            Self::Nbfnet(Nbfnet { dim, layers, edge_vectors, .. }) => {
                let inputs = if *edge_vectors == EdgeVectors::Query { *dim as f64 } else { 1.0 };
                *layers as f64 * *dim as f64 * (13.0 * *dim as f64 + size.kinds * inputs)
            }
            Self::Nodepiece(NodePiece { dim, hidden, tokenizer, .. }) => {
                let anchors = size.entities.min(tokenizer.anchors as f64);
                *dim as f64 * (anchors + size.kinds + tokenizer.slots() * *hidden as f64)
            }
            _ => self.as_table().map_or(0.0, |table| (size.entities + size.kinds) * table.dim as f64),
        }
    }

    /// What a new model keeps of the entities, and what making that takes.
    pub(crate) fn entities_footprint(&self, graph: &Graph) -> f64 {
        let ids = 48.0 * graph.entities().len() as f64;
        match self {
            Self::Nodepiece(shape) => ids + shape.tokenizer.footprint(graph),
            Self::Nbfnet(Nbfnet { entity_bias: true, .. }) => ids,
            _ => self.as_table().map_or(0.0, |_| ids),
        }
    }

    /// The least that the work takes beside the model and the graph. With more room, blocks and threads take more.
    pub(crate) fn footprint(&self, graph: &Graph, work: Work, device: Device) -> f64 {
        let size = Size::of(graph);
        let scores = size.threads * 12.0 * size.entities;
        let rules = |layers: usize, chains: f64| {
            8.0 * size.edges + size.entities * (32.0 + size.threads * 24.0 * chains * layers as f64)
        };
        let own = match self {
            // The host keeps the edges from both ends, to find those that a batch hides.
            Self::Nbfnet(_) | Self::Ultra(_) if !matches!(device, Device::Cpu(_)) => {
                32.0 * size.edges + 64.0 * size.entities
            }
            Self::Nbfnet(shape) => nbfnet(shape, graph, work),
            Self::Ultra(shape) => exact(size, shape.dim, shape.layers, work),
            Self::Nodepiece(shape) if shape.has_gnn() => {
                let network = gnn(size, &shape.tokenizer, shape.dim, shape.layers.unwrap_or(0));
                network + shape.encoding(size.kinds, size.entities) + vectors(size, shape.dim, work, |_| 0.0)
            }
            Self::Nodepiece(shape) => vectors(size, shape.dim, work, |count| shape.encoding(size.kinds, count)),
            Self::Classifier(shape) => {
                let (shape, widths) = (&shape.network, [shape.network.dim, shape.network.hidden].map(|it| it as f64));
                gnn(size, &shape.tokenizer, shape.dim, shape.layers)
                    + mlp(&shape.tokenizer, widths, size.kinds, size.entities)
            }
            Self::NeuralLp(shape) => rules(shape.layers, 1.0),
            Self::Drum(shape) => rules(shape.layers, 3.0),
            Self::Degree(_) => 0.0,
            Self::Katz | Self::Ppr | Self::Distance | Self::Widest | Self::Reliable => classical(graph),
            _ => self.as_table().map_or(0.0, |table| vectors(size, table.dim, work, |_| 0.0)),
        };
        own + if let Work::Learning { questions, own, .. } = work { FLOAT * questions * own } else { scores }
    }
}
