//! How the model does on held-out facts, beside simpler ways of guessing.

use linkwise_graph::{RelationId, Triple};
use maud::{Markup, html};

use super::percent;
use crate::named::grouped;
use crate::progress::Watch;
use crate::rank::{Figures, Split, evaluate_watched};
use crate::{Dataset, Error, EvalOptions, Evaluation, Result, Session};

/// The held-out facts that are ranked, which give each share to within a few points.
const SAMPLE: usize = 500;

fn row(name: &str, figures: &Figures) -> Markup {
    let means = &figures.metrics.means;
    html! {
        tr {
            td { (name) }
            @for share in [means.hits_at_1, means.hits_at_3, means.hits_at_10] { td.number { (percent(share)) } }
        }
    }
}

fn table(evaluation: &Evaluation) -> Markup {
    html! {
        p {
            "Known facts were kept from the model, and it was asked to fill in one side of each: "
            (grouped(evaluation.figures.metrics.queries)) " questions in all. This is how often the right answer was"
        }
        div.wide { table.record {
            thead { tr { th {} th.number { "first" } th.number { "in the first 3" } th.number { "in the first 10" } } }
            tbody {
                (row("This model", &evaluation.figures))
                @if let Some(simple) = &evaluation.best_simple {
                    (row(&format!("The best simple count ({})", simple.method.name()), &simple.figures))
                }
                (row("Guessing the commonest answers", &evaluation.baseline))
            }
        } }
        @if evaluation.split == Split::Valid {
            p.faint { "These facts also helped to choose the model, so it may do a little worse on others." }
        }
    }
}

impl Session {
    pub(super) fn track_record(&self, relations: &[RelationId], watch: Watch) -> Result<Markup> {
        let mut data = Dataset::clone(self.data());
        let is_listed = |triple: &Triple| relations.contains(&triple.relation);
        data.valid.retain(is_listed);
        data.test.retain(is_listed);
        let split = if data.test.is_empty() { Split::Valid } else { Split::Test };
        let options = EvalOptions { split, sample: Some(SAMPLE), ..EvalOptions::default() };
        let evaluation = match evaluate_watched(self.model(), &data.with_negatives(None, None), &options, watch) {
            // There are no held-out facts, or the model was trained on them.
            Err(Error::Unsuitable(_)) => None,
            other => Some(other?),
        };
        Ok(html! {
            h2 { "How well the model does" }
            @if let Some(evaluation) = evaluation {
                (table(&evaluation))
            } @else {
                p { "This data has no facts of this kind that were kept from the model, so it could not be tested here." }
            }
        })
    }
}
