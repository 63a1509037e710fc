//! A list of facts as one web page that can be mailed. It has no script, and loads nothing.
//!
//! `maud` escapes whatever is put into a template. Only the style sheet and the pictures, which escape their own text,
//! go in as they are.

mod audit;
mod discovery;
mod reasons;
mod track_record;

use linkwise_graph::{RelationId, printable};
use maud::{DOCTYPE, Markup, PreEscaped, html};

use crate::Session;
use crate::named::grouped;

/// Should any text get past the escaping, it still cannot run or fetch anything.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
/// The most relations that a title names.
const NAMED_RELATIONS: usize = 3;

/// Text from the data. It is kept from changing the direction of the text around it.
fn from_data(text: &str) -> Markup {
    html! { bdi { (printable(text)) } }
}

fn percent(share: f64) -> String {
    match 100.0 * share {
        tiny if tiny > 0.0 && tiny < 0.1 => "under 0.1%".to_owned(),
        small if small > 0.0 && small < 9.5 => format!("{small:.1}%"),
        other => format!("{other:.0}%"),
    }
}

impl Session {
    /// Such as `treats and causes`, or `12 relations`.
    fn relations_in_words(&self, relations: &[RelationId]) -> String {
        let names = self.names();
        if relations.len() > NAMED_RELATIONS {
            return format!("{} relations", grouped(relations.len()));
        }
        let caption =
            |&id: &RelationId| format!("“{}”", names.labels.relation_caption(names.graph.relations().text(id)));
        relations.iter().map(caption).collect::<Vec<_>>().join(" and ")
    }

    /// `data_name` is what the graph is called, and may be empty.
    fn page(&self, title: &str, data_name: &str, body: Markup) -> String {
        let graph = self.names().graph;
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (printable(title)) }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    header {
                        h1 { (printable(title)) }
                        p.source {
                            "From "
                            @if !data_name.is_empty() { b { (from_data(data_name)) } ", " }
                            "a graph of " (grouped(graph.triples().len())) " facts about "
                            (grouped(graph.entities().len())) " things."
                        }
                    }
                    main { (body) }
                    footer {
                        "Made with linkwise " (env!("CARGO_PKG_VERSION")) ", which learns the patterns in a graph of facts. "
                        "Model: " (self.model_in_words()) "."
                    }
                }
            }
        };
        page.into_string()
    }

    fn model_in_words(&self) -> String {
        let Some(blend) = self.model().blend() else { return self.model().architecture().name().to_owned() };
        let kept = blend.members.iter().filter(|member| member.is_kept());
        format!("a blend of {}", kept.map(|member| member.architecture.name()).collect::<Vec<_>>().join(", "))
    }
}
