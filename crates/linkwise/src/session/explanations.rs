//! The paths behind a triple's score.

use linkwise_graph::{Side, Triple};

use super::{Purpose, Session};
use crate::Result;
use crate::explain::Explanation;
use crate::progress::{Watch, unwatched};

impl Session {
    /// Up to `k` paths that most raise the score of the triple with these ids or names, when `side` is the end that is
    /// predicted. A triple that the graph states is hidden first, from this call alone.
    pub fn explain(&self, head: &str, relation: &str, tail: &str, side: Side, k: usize) -> Result<Explanation> {
        self.explain_triple(self.names().triple(head, relation, tail)?, side, k, &mut unwatched)
    }

    /// Like [`explain`](Self::explain), for a triple from [`names`](Self::names) or from a prediction.
    pub fn explain_triple(&self, triple: Triple, side: Side, k: usize, watch: Watch) -> Result<Explanation> {
        self.pool.lend(Purpose::Explaining)?.explain_watched(triple, side, k, watch)
    }
}
