//! The memory that a model's work takes, in bytes, known from its shape and the graph before anything is built.
//!
//! Each model has its own estimate, in its folder. Each supposes that a query reaches every entity. `benchmarks/memory.py` sets them beside real peaks.

use linkwise_graph::Graph;
use linkwise_graph::message::setting;

use super::{Alternative, Architecture, Device, Model};
use crate::{Result, memory};

pub(super) const FLOAT: f64 = 4.0;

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
pub(super) struct Size {
    pub entities: f64,
    /// In both directions.
    pub edges: f64,
    /// The relations and their inverses.
    pub kinds: f64,
    pub threads: f64,
}

impl Size {
    pub fn of(graph: &Graph) -> Self {
        Self {
            entities: graph.entities().len() as f64,
            edges: 2.0 * graph.triples().len() as f64,
            kinds: 2.0 * graph.relations().len() as f64,
            threads: rayon::current_num_threads() as f64,
        }
    }

    /// The memory for the ids of all the entities.
    pub fn id_bytes(self) -> f64 {
        48.0 * self.entities
    }
}

/// The bytes in a padded row, on any instruction set.
pub(super) fn row(dim: usize) -> f64 {
    (dim as f64 / 32.0).ceil() * 32.0 * FLOAT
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
        let lighter = self.family().lighter_model().filter(|other| room.holds(need(&other.architecture)));
        let change = lighter.map(|other| other.advice);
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
    /// The least that the work takes beside the model and the graph. With more room, blocks and threads take more.
    pub(crate) fn footprint(&self, graph: &Graph, work: Work, device: Device) -> f64 {
        let size = Size::of(graph);
        let own = match device {
            Device::Cpu(_) => self.family().footprint(graph, work),
            // The host keeps the edges from both ends, to find those that a batch hides.
            Device::Cuda(_) => 32.0 * size.edges + 64.0 * size.entities,
        };
        let scores = match work {
            Work::Learning { questions, own, .. } => FLOAT * questions * own,
            Work::Scoring | Work::Explaining => size.threads * 12.0 * size.entities,
        };
        own + scores
    }
}

/// Ever smaller values of a setting, each half of the last, down to the least that is worth advising.
pub(crate) fn halves(value: usize, least: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(value / 2), |value| Some(value / 2)).take_while(move |&value| value >= least)
}

/// The shapes with ever narrower states or vectors.
pub(super) fn narrower(dim: usize, with_dim: impl Fn(usize) -> Architecture) -> Vec<Alternative> {
    halves(dim, 16)
        .map(|dim| Alternative { architecture: with_dim(dim), advice: setting("dim").number(dim).into() })
        .collect()
}

/// The shapes with ever fewer layers.
pub(super) fn shallower(layers: usize, with_layers: impl Fn(usize) -> Architecture) -> Vec<Alternative> {
    let alternative =
        |layers| Alternative { architecture: with_layers(layers), advice: setting("layers").number(layers).into() };
    halves(layers, 2).map(alternative).collect()
}
