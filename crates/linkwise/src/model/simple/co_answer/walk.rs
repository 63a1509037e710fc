//! The sparse form of co-answers: paths from the source to one of its answers, to a peer that has that answer too, and
//! on to the peer's answers. A path counts 1 / (the shared answer's sources × the peer's answers).
//!
//! Paths are merged at each peer, so a query reads each of the relation's triples at most twice.

use linkwise_graph::{Graph, Query, Side};

use super::matrix::{RelationMatrix, Shape};

/// Positive sums, of which few are set.
#[derive(Default)]
struct SparseSums {
    totals: Vec<f64>,
    /// The positions whose totals are not zero, in the order in which they were reached.
    reached: Vec<u32>,
}

impl SparseSums {
    fn make_room(&mut self, positions: usize) {
        if self.totals.len() < positions {
            self.totals = vec![0.0; positions];
        }
    }

    /// Shares the amount equally among the positions.
    fn spread(&mut self, amount: f64, positions: &[u32]) {
        let share = amount / positions.len() as f64;
        for &position in positions {
            let total = &mut self.totals[position as usize];
            if *total == 0.0 {
                self.reached.push(position);
            }
            *total += share;
        }
    }

    /// Gives each position with its total, and leaves all at zero.
    fn drain(&mut self, mut give: impl FnMut(usize, f64)) {
        for position in self.reached.drain(..) {
            give(position as usize, std::mem::take(&mut self.totals[position as usize]));
        }
    }
}

#[derive(Default)]
pub(super) struct Walker {
    peers: SparseSums,
    answers: SparseSums,
}

impl Walker {
    /// Calls `set` with the position and the score of every entity at the asked end that a path leads to.
    pub fn score(&mut self, matrix: &RelationMatrix, asked: Side, source: usize, mut set: impl FnMut(usize, f32)) {
        let answers_of = &matrix.opposite(asked).links;
        let sources_of = &matrix.end(asked).links;
        self.peers.make_room(answers_of.count());
        self.answers.make_room(sources_of.count());
        answers_of.get(source).iter().for_each(|&shared| self.peers.spread(1.0, sources_of.get(shared as usize)));
        self.peers.drain(|peer, amount| self.answers.spread(amount, answers_of.get(peer)));
        self.answers.drain(|answer, score| set(answer, score as f32));
    }
}

/// The queries whose peers are counted to estimate the work of all.
const SAMPLED_QUERIES: usize = 64;

/// The steps to answer these queries about one relation.
pub(super) fn work(graph: &Graph, shape: Shape, queries: &[Query]) -> f64 {
    let steps = |&query: &Query| {
        let sources_of = |answer| graph.edges_of_kind(Query { source: answer, kind: query.kind.inverse() }).len();
        let paths_to_peers = graph.answers(query).map(sources_of).sum::<usize>() as f64;
        let sources = if query.kind.toward() == Side::Tail { shape.heads } else { shape.tails };
        let share_of_sources = (paths_to_peers / sources.max(1) as f64).min(1.0);
        // Peers have more answers than the average source, and each takes a few steps.
        2.0 * paths_to_peers + 4.0 * share_of_sources * shape.triples as f64
    };
    let sample = queries.iter().step_by(queries.len().div_ceil(SAMPLED_QUERIES));
    queries.len() as f64 / sample.len() as f64 * sample.map(steps).sum::<f64>()
}
