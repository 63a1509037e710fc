//! The paths behind a triple's score.

use linkwise_graph::{Cell, Side, Triple};

use super::{Purpose, Session};
use crate::Result;
use crate::explain::Explanation;
use crate::named::{RowSink, chosen_by};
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

    /// Fails, with the reason, unless the model has paths to show.
    pub fn check_explains(&self) -> Result<()> {
        self.pool.lend(Purpose::Scoring)?.tracer().map(drop)
    }

    /// For a fact that was scored from both ends: with the tail predicted or, if only that has paths, with the head.
    pub(crate) fn explain_from_either_end(&self, triple: Triple, k: usize, watch: Watch) -> Result<Explanation> {
        let for_tail = self.explain_triple(triple, Side::Tail, k, watch)?;
        if !for_tail.paths.is_empty() {
            return Ok(for_tail);
        }
        let for_head = self.explain_triple(triple, Side::Head, k, watch)?;
        Ok(if for_head.paths.is_empty() { for_tail } else { for_head })
    }

    /// The columns of [`write_explanations`](Self::write_explanations).
    pub fn explanation_columns(&self) -> Vec<&'static str> {
        let own = ["head", "relation", "tail", "score", "rank", "weight", "score_without", "path", "mark"];
        [&own, self.names().name_columns()].concat()
    }

    /// Writes a row for each of up to `k` paths of each triple, and one row for a triple that has none. The mark says if
    /// a blend's paths are not its main reason.
    pub fn write_explanations<S: RowSink>(
        &self,
        triples: &[Triple],
        side: Side,
        k: usize,
        rows: &mut S,
        watch: Watch,
    ) -> Result<(), S::Error> {
        let names = self.names();
        for (done, &triple) in triples.iter().enumerate() {
            let explanation = self.explain_triple(triple, side, k, &mut |_, _| watch(done, triples.len()))?;
            let mark = explanation.chosen_without_paths().map(chosen_by);
            let mut write = |of_path: [Cell; 4]| {
                let cells = names.ids(triple).map(Cell::Text).into_iter().chain([Cell::Single(explanation.score)]);
                let cells = cells.collect::<Vec<_>>();
                let after = Vec::from_iter([mark.as_deref().into()].into_iter().chain(names.name_cells(triple)));
                rows.row([&cells[..], &of_path, &after].concat())
            };
            if explanation.paths.is_empty() {
                write([Cell::Empty; 4])?;
            }
            for (rank, path) in (1..).zip(&explanation.paths) {
                let line = names.path_line(path);
                write([
                    Cell::Integer(rank),
                    Cell::Single(path.weight),
                    Cell::Single(path.score_without),
                    Cell::Text(&line),
                ])?;
            }
        }
        Ok(())
    }
}
