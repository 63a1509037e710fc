//! The scores of given triples, as values or as the rows of a table.

use std::collections::{BTreeSet, HashMap};

use linkwise_graph::message::{message, setting};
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

    /// Like [`score_many`](Self::score_many), with each triple that the graph states hidden while it is scored. A blend
    /// does without its vectors and text, for all the triples, since those cannot forget a fact.
    pub fn score_hidden(&self, triples: &[Triple], side: Side, watch: Watch) -> Result<Vec<f32>> {
        let hider = self.hider()?;
        let distinct = BTreeSet::from_iter(triples.iter().copied());
        let (stated, others): (Vec<Triple>, Vec<Triple>) =
            distinct.into_iter().partition(|&triple| hider.stated(triple).is_some());
        let mut scores =
            hider.ask(&stated, watch, &|predictor, facts, watch| predictor.score_watched(facts, side, watch))?;
        if !others.is_empty() {
            scores.extend(hider.without(&[])?.score_watched(&others, side, watch)?);
        }
        let by_triple: HashMap<Triple, f32> = stated.into_iter().chain(others).zip(scores).collect();
        Ok(triples.iter().map(|triple| by_triple[triple]).collect())
    }

    /// The triples of a file, all of which the model must be able to score. `note` is told what the reader has to say.
    pub fn find_triples(&self, rows: Records<TripleRow>, mut note: impl FnMut(&Message)) -> Result<Vec<Triple>> {
        let find_scorable = |row: &TripleRow| {
            let (line, found) = self.names().row(row);
            (line, found.and_then(|triple| self.scope.check_triple(triple).map(|()| triple)))
        };
        let triples = resolve_all(rows, find_scorable, &mut note)?;
        self.model_notes.iter().for_each(&mut note);
        Ok(triples)
    }

    /// Like [`find_triples`](Self::find_triples), for scores with nothing hidden, with a note if that matters.
    pub fn check_triples(&self, rows: Records<TripleRow>, mut note: impl FnMut(&Message)) -> Result<Vec<Triple>> {
        let triples = self.find_triples(rows, &mut note)?;
        let stated = triples.iter().filter(|triple| self.scope.stated.contains(**triple)).count();
        // A model with vectors does not look at the graph, so there is nothing to hide from it.
        if stated > 0 && self.model().forgetful().is_some() {
            let count = grouped(stated);
            note(&message!(
                "the graph states {count} of these triples, and the model sees them; ",
                setting("hide").on(),
                " hides each first"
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
        for (number, batch) in triples.chunks(MOST_SCORES_HELD).enumerate() {
            let mut watch_all = |done, _| watch(number * MOST_SCORES_HELD + done, triples.len());
            self.write_scored(batch, &self.score_many(batch, side, &mut watch_all)?, rows)?;
        }
        Ok(())
    }

    /// The same rows, for scores that are at hand.
    pub fn write_scored<S: RowSink>(&self, triples: &[Triple], scores: &[f32], rows: &mut S) -> Result<(), S::Error> {
        let names = self.names();
        triples.iter().zip(scores).try_for_each(|(&triple, &score)| {
            let ids = names.ids(triple).map(Cell::Text).into_iter();
            rows.row(ids.chain([Cell::Single(score)]).chain(names.name_cells(triple)))
        })
    }
}
