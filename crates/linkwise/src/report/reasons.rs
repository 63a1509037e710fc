//! The paths behind a page's rows, drawn.

use maud::{Markup, PreEscaped, html};

use super::from_data;
use crate::explain::Explanation;
use crate::model::blend::Role;
use crate::named::grouped;
use crate::progress::Watch;
use crate::{Result, Session, Triple};

/// More pictures would make the page too large to mail.
const MOST_DRAWN: usize = 200;
const PATHS_PER_ROW: usize = 3;

/// A row's number, which leads to its picture if it has one.
pub(super) fn row_number(index: usize, reasons: &[Explanation]) -> Markup {
    let number = index + 1;
    html! { @if index < reasons.len() { a href={ "#why-" (number) } id={ "row-" (number) } { (number) } } @else { (number) } }
}

fn other_reason(role: Role) -> &'static str {
    match role {
        Role::Vectors => "The main reason is no single chain: these two resemble other pairs that have this relation.",
        Role::Counts => "The main reason is no single chain, but how common such facts are around these two.",
        Role::Text => "The main reason is no chain of facts, but the names, descriptions or features of these two.",
        Role::Paths => "",
    }
}

impl Session {
    /// Those of the first rows, or none if the model follows no paths.
    pub(super) fn reasons(&self, triples: &[Triple], watch: Watch) -> Result<Vec<Explanation>> {
        let drawn = &triples[..if self.check_explains().is_ok() { triples.len().min(MOST_DRAWN) } else { 0 }];
        let explain =
            |(done, &triple)| self.explain_from_either_end(triple, PATHS_PER_ROW, &mut |_, _| watch(done, drawn.len()));
        drawn.iter().enumerate().map(explain).collect()
    }

    fn reason(&self, number: usize, explanation: &Explanation) -> Markup {
        let names = self.names();
        let [head, relation, tail] = names.captions(explanation.triple);
        let lines: Vec<String> = explanation.paths.iter().map(|path| names.path_line(path)).collect();
        html! {
            section.reason id={ "why-" (number) } {
                h3 {
                    a href={ "#row-" (number) } { (number) } " " (from_data(&head)) " "
                    span.faint { (from_data(&relation)) } " " (from_data(&tail))
                }
                @if let Some(member) = explanation.chosen_without_paths() { p { (other_reason(member.role)) } }
                @if lines.is_empty() {
                    p { "No chain of facts speaks for it." }
                } @else {
                    div role="img" aria-label=(lines.join("; ")) {
                        (PreEscaped(explanation.to_bare_svg(names.graph, names.labels)))
                    }
                }
            }
        }
    }

    pub(super) fn reasons_section(&self, heading: &str, reasons: &[Explanation], rows: usize) -> Markup {
        html! {
            @if !reasons.is_empty() {
                h2.pictures { (heading) }
                p {
                    "Each picture has up to three chains of stated facts between the two dark boxes. Without any one of "
                    "them the model would be less sure, and chain 1 matters most. An arrow points from a fact's subject "
                    "to its object."
                    @if reasons.len() < rows { " Only the first " (grouped(reasons.len())) " rows are drawn." }
                }
                div.reasons { @for (index, explanation) in reasons.iter().enumerate() { (self.reason(index + 1, explanation)) } }
            }
        }
    }
}
