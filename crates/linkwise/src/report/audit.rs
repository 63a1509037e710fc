//! The page of doubtful facts.

use maud::html;

use super::from_data;
use super::reasons::row_number;
use crate::audit::Audit;
use crate::named::grouped;
use crate::progress::Watch;
use crate::{Result, Session, Triple};

impl Session {
    /// Like [`discovery_page`](Self::discovery_page), for an audit.
    pub fn audit_page(&self, audit: &Audit, data_name: &str, watch: Watch) -> Result<String> {
        let names = self.names();
        let triples: Vec<Triple> = audit.doubts.iter().map(|doubt| doubt.triple).collect();
        // The page must describe the model that judged, which lacks the members that know facts by heart.
        let judge =
            Session::new(&self.model().forgetful().unwrap_or_else(|| self.model().clone()), self.data().clone())?;
        let reasons = judge.reasons(&triples, watch)?;
        let body = html! {
            p.lead {
                "The graph states these facts, but the rest of it gives them little support. Each may be a mistake, or "
                "may be true and unusual."
            }
            div.figures {
                p { strong { (grouped(audit.audited)) } "facts were checked, each while it was hidden from the model" }
                @if audit.without_evidence > 0 {
                    p { strong { (grouped(audit.without_evidence)) } "are all that is known about something, and cannot be judged" }
                }
            }
            div.wide { table {
                thead { tr {
                    th.number { "No." } th { "Subject" } th { "Relation" } th { "Object" } th.number { "Support" }
                    th { "Likelier subject" } th { "Likelier object" }
                } }
                tbody {
                    @for (index, doubt) in audit.doubts.iter().enumerate() {
                        tr {
                            td.number { (row_number(index, &reasons)) }
                            @for caption in names.captions(doubt.triple) { td { (from_data(&caption)) } }
                            @if doubt.has_evidence {
                                td.number { (format!("{:.1}", doubt.score)) }
                                @for end in [doubt.better_head, doubt.better_tail] {
                                    td.faint { @if let Some(entity) = end { (from_data(&names.caption(entity))) } }
                                }
                            } @else {
                                td.faint colspan="3" { "No evidence either way" }
                            }
                        }
                    }
                }
            } }
            h2 { "What the support means" }
            p {
                "With a fact hidden, the model was asked to fill in its object, and then its subject. The support is its "
                "mean score for the stated answers. It only orders the facts, and is not the chance of a mistake. "
                "The last two columns have what the model would put there instead."
            }
            (judge.track_record(&audit.relations, watch)?)
            (self.reasons_section("What still speaks for each", &reasons, triples.len()))
        };
        Ok(judge.page(&format!("Doubtful facts: {}", self.relations_in_words(&audit.relations)), data_name, body))
    }
}
