//! The scores of given triples, as values or as the rows of a table.

use linkwise_graph::message::{Job, message};
use linkwise_graph::{Cell, Records, Side, Triple, TripleRow};

use super::{Purpose, Session};
use crate::named::{RowSink, grouped, resolve_all};
use crate::progress::{Watch, unwatched};
use crate::{Message, Result};

/// The most triples whose scores are held at a time.
const MOST_SCORES_HELD: usize = 1 << 16;

impl Session {
    /// The score of the triple with these ids or names, when `side` is the end that is predicted. Nothing is hidden
    /// from the graph.
    pub fn score(&self, head: &str, relation: &str, tail: &str, side: Side) -> Result<f32> {
        let triple = self.names().triple(head, relation, tail)?;
        Ok(self.score_many(&[triple], side, &mut unwatched)?[0])
    }

    /// Like [`score`](Self::score), for triples from [`names`](Self::names) or [`check_triples`](Self::check_triples).
    pub fn score_many(&self, triples: &[Triple], side: Side, watch: Watch) -> Result<Vec<f32>> {
        self.pool.lend(Purpose::Scoring)?.score_watched(triples, side, watch)
    }

    /// The triples of a file, all of which the model must be able to score. `note` is told what a reader of their
    /// scores should know.
    pub fn check_triples(&self, rows: Records<TripleRow>, mut note: impl FnMut(&Message)) -> Result<Vec<Triple>> {
        let find_scorable = |row: &TripleRow| {
            let (line, found) = self.names().row(row);
            (line, found.and_then(|triple| self.scope.check_triple(triple).map(|()| triple)))
        };
        let triples = resolve_all(rows, find_scorable, &mut note)?;
        self.model_notes.iter().for_each(&mut note);
        let stated = triples.iter().filter(|triple| self.scope.graph().contains(**triple)).count();
        // A model with vectors does not look at the graph, so there is nothing to hide from it.
        if stated > 0 && self.model().entities().is_none() {
            let count = grouped(stated);
            note(&message!(
                "the graph states {count} of these triples, and the model sees them; ",
                Job::Explain,
                " hides one first"
            ));
        }
        Ok(triples)
    }

    /// The columns of [`write_scores`](Self::write_scores).
    pub fn score_columns(&self) -> Vec<&'static str> {
        [&["head", "relation", "tail", "score"], self.names().name_columns()].concat()
    }

    /// Writes a row for each triple, with its score.
    pub fn write_scores<S: RowSink>(
        &self,
        triples: &[Triple],
        side: Side,
        rows: &mut S,
        watch: Watch,
    ) -> Result<(), S::Error> {
        let names = self.names();
        for (number, batch) in triples.chunks(MOST_SCORES_HELD).enumerate() {
            let mut watch_all = |done, _| watch(number * MOST_SCORES_HELD + done, triples.len());
            for (&triple, score) in batch.iter().zip(self.score_many(batch, side, &mut watch_all)?) {
                let ids = names.ids(triple).map(Cell::Text).into_iter();
                rows.row(ids.chain([Cell::Single(score)]).chain(names.name_cells(triple)))?;
            }
        }
        Ok(())
    }
}
