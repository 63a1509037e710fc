//! The rows and the remarks of an evaluation.

use linkwise_graph::Cell;
use linkwise_graph::message::{Job, Message, message};

use super::{Names, RowSink, counted};
use crate::rank::{BaselineComparison, Figures, POPULARITY};
use crate::{EvalOptions, Evaluation, Model};

impl Names<'_> {
    /// The columns of [`rank_rows`](Self::rank_rows).
    pub fn rank_columns(self) -> Vec<&'static str> {
        [&["head", "relation", "tail", "side", "rank", "score", "rivals", "tied"], self.name_columns()].concat()
    }

    /// Writes each query's rank.
    pub fn rank_rows<S: RowSink>(self, evaluation: &Evaluation, rows: &mut S) -> Result<(), S::Error> {
        for rank in &evaluation.ranks {
            let figures = [
                Cell::Text(if evaluation.task.is_entity() { rank.side.name() } else { "relation" }),
                Cell::Number(rank.value(evaluation.ties)),
                rank.score.map_or(Cell::Empty, Cell::Single),
                Cell::Integer(rank.rivals.into()),
                Cell::Integer(rank.tied.into()),
            ];
            let ids = self.ids(rank.triple).map(Cell::Text).into_iter();
            rows.row(ids.chain(figures).chain(self.name_cells(rank.triple)))?;
        }
        Ok(())
    }
}

impl Evaluation {
    /// What a reader of the figures should know, given the model and the options that they came from.
    pub fn notes(&self, model: &Model, options: &EvalOptions) -> Vec<Message> {
        let counts = &self.counts;
        let unseen = if options.seen_only { "further triples, left out because they" } else { "ranked triples that" };
        let remarks = [
            (counts.in_graph, "further triples, left out because the graph states them"),
            (counts.off_target, "further triples, left out because their relation is not a target of the model"),
            (counts.not_candidates, "further queries, left out because their answer is not a candidate"),
            (counts.unseen_entity, &format!("{unseen} have an entity with no edge in the graph")),
            (counts.new_entity, "queries with a new entity, which the model has spelled from its edges"),
            (counts.unlearned_relation, "queries ranked as ties because the model has not learned their relation"),
            (counts.unlearned_entity, "queries ranked last or as ties because the model has no vector for an entity"),
        ];
        let mut notes = counted(remarks);
        if model.is_undirected() && self.task.is_entity() {
            notes.push("ranks come from the given end alone; AUROC and average precision use both ends".into());
        }
        if model.abilities().favours_source && self.task.is_entity() {
            notes.push(message!(
                "the asked entity is nearest to itself, and the standard protocol counts it as a rival, ",
                "which lowers Hits@1; ",
                Job::Predict,
                " leaves it out"
            ));
        }
        notes.extend(self.remarks.iter().cloned());
        notes.extend(self.trained_on_share.map(|share| {
            format!(
                "the model was trained on about {:.0}% of these triples, so the figures flatter it",
                (100.0 * share).ceil()
            )
            .into()
        }));
        let is_baseline = model.is_popularity() && self.figures.metrics == self.baseline.metrics;
        notes.extend(self.comparison_with(&self.baseline).warning(POPULARITY).filter(|_| !is_baseline));
        if let Some(best) = self.best_simple.as_ref().filter(|best| best.method.name() != model.architecture().name()) {
            notes.extend(self.comparison_with(&best.figures).warning_about_simple(best.method.name()));
        }
        if !self.skipped_simple.is_empty() {
            let names: Vec<_> = self.skipped_simple.iter().map(|method| method.name()).collect();
            notes.push(
                format!("simple methods that would take too much time or memory to compare: {}", names.join(", "))
                    .into(),
            );
        }
        notes
    }

    fn comparison_with(&self, other: &Figures) -> BaselineComparison<'static> {
        let own = &self.figures.metrics;
        BaselineComparison {
            metric: "MRR",
            value: own.means.mrr,
            least: own.intervals.mrr[0],
            baseline: other.metrics.means.mrr,
        }
    }
}
