//! The page of likely new facts.

use maud::{Markup, html};

use super::reasons::row_number;
use super::{from_data, percent};
use crate::discover::{Basis, Discovery, Expectation};
use crate::named::grouped;
use crate::progress::Watch;
use crate::{Result, Session, Triple};

fn outlook(discovery: &Discovery) -> Markup {
    let rows = grouped(discovery.facts.len());
    html! {
        p.lead {
            "The graph does not state these facts, but its patterns suggest them. They are leads to check, not findings."
        }
        div.figures {
            @if let Some(Expectation { count, interval: [low, high], basis }) = discovery.expected {
                @let (Basis::Validation(facts) | Basis::Hidden(facts)) = basis;
                p {
                    strong { (grouped(count.round() as usize)) " of " (rows) }
                    @if discovery.predicts_test() {
                        "are expected to be confirmed by the facts that were kept back as a test"
                    } @else {
                        "are expected to be true, if the graph lacks " (grouped(facts)) " facts of this kind"
                    }
                    " (likely " (grouped(low)) " to " (grouped(high)) ")"
                }
            }
            @if let Some(found) = discovery.in_test {
                p { strong { (grouped(found)) " of " (rows) } "are confirmed by test facts, which the model never saw" }
            }
            @if discovery.coverage < 1.0 {
                p { strong { (percent(discovery.coverage)) } "of the missing facts should lie in the part that was searched" }
            }
        }
    }
}

fn meaning(discovery: &Discovery) -> Markup {
    html! {
        h2 { "What the chance means" }
        @match discovery.expected.map(|expected| expected.basis) {
            None => p {
                "This list has no chances, because too few known facts of this kind could be kept back to measure them. "
                "It is in the order of the model's score, which only says that one row is likelier than another."
            },
            Some(Basis::Validation(facts) | Basis::Hidden(facts)) => {
                p {
                    (grouped(facts)) " known facts were hidden from the model, to see how often it proposed them at each "
                    "place in such a list. "
                    @if discovery.predicts_test() {
                        "Of a hundred rows with a chance of 20%, about twenty should be among the further facts that were "
                        "kept back as a test."
                    } @else {
                        "If the graph lacks as many facts again, then of a hundred rows with a chance of 20%, about twenty "
                        "should be among them."
                    }
                }
                p {
                    "A row can be true without being one of those facts, so more rows may be true than the chances say. "
                    "The model knows only this graph, and shares its gaps and its biases."
                }
            }
        }
    }
}

impl Session {
    /// The list as one web page, with each row's paths and the model's record on held-out facts. `data_name` is what the
    /// graph is called, and may be empty.
    pub fn discovery_page(&self, discovery: &Discovery, data_name: &str, watch: Watch) -> Result<String> {
        let names = self.names();
        let triples: Vec<Triple> = discovery.facts.iter().map(|fact| fact.triple).collect();
        let reasons = self.reasons(&triples, watch)?;
        let has_chances = discovery.expected.is_some();
        let body = html! {
            (outlook(discovery))
            div.wide { table {
                thead { tr {
                    th.number { "No." } th { "Subject" } th { "Relation" } th { "Object" }
                    th { @if has_chances { "Chance" } @else { "Score" } }
                    @if discovery.in_test.is_some() { th { "Test" } }
                } }
                tbody {
                    @for (index, fact) in discovery.facts.iter().enumerate() {
                        tr {
                            td.number { (row_number(index, &reasons)) }
                            @for caption in names.captions(fact.triple) { td { (from_data(&caption)) } }
                            td.chance {
                                @if let Some(chance) = fact.probability {
                                    span.bar { span style={ "width:" (format!("{:.0}%", 100.0 * chance)) } {} }
                                    (percent(chance.into()))
                                } @else { (format!("{:.3}", fact.score)) }
                            }
                            @if discovery.in_test.is_some() { td.confirmed { @if fact.is_test { "✓ confirmed" } } }
                        }
                    }
                }
            } }
            (meaning(discovery))
            (self.track_record(&discovery.relations, watch)?)
            (self.reasons_section("Why each was proposed", &reasons, triples.len()))
        };
        let title = format!("Likely new facts: {}", self.relations_in_words(&discovery.relations));
        Ok(self.page(&title, data_name, body))
    }
}
