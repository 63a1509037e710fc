use std::path::PathBuf;

use anyhow::Result;
use linkwise::graph::{Cell, Labels};
use linkwise::model::rules::{Coverage, Rule};
use linkwise::{Dataset, Model, Side};
use serde_json::{Value, json};

use crate::args::{Global, ReadArgs, side};
use crate::output::note;
use crate::rows::{RowArgs, Style};

/// Show the rules that Neural LP or DRUM has learned
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise rules family.model family.tsv --relation aunt")]
pub struct Rules {
    /// A model file from `train --model drum` or `--model neurallp`
    #[arg(value_name = "MODEL")]
    model: PathBuf,
    /// A graph on which to count each rule's support and precision. Rules that it cannot follow are left out
    #[arg(value_name = "DATA")]
    data: Option<PathBuf>,
    /// Show only the rules that conclude this relation
    #[arg(long, allow_negative_numbers = true)]
    relation: Option<String>,
    /// The end that the rules were learned to predict
    #[arg(long, default_value = "tail", value_parser = side())]
    side: Side,
    /// How many rules to show for each relation
    #[arg(short, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    k: u32,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    rows: RowArgs,
}

/// Such as `aunt(X, Y) <- sister(X, A), parent(A, Y)`.
fn spelled(rule: &Rule, labels: &Labels) -> String {
    let fact =
        |relation: &str, head, tail| format!("{}({head}, {tail})", labels.relation_name(relation).unwrap_or(relation));
    let variables: Vec<char> = ['X'].into_iter().chain(('A'..).take(rule.body.len() - 1)).chain(['Y']).collect();
    let body = rule.body.iter().zip(variables.windows(2)).map(|(atom, ends)| match atom.toward {
        Side::Tail => fact(&atom.relation, ends[0], ends[1]),
        Side::Head => fact(&atom.relation, ends[1], ends[0]),
    });
    format!("{} <- {}", fact(&rule.relation, 'X', 'Y'), body.collect::<Vec<_>>().join(", "))
}

fn to_json(rule: &Rule, text: &str, coverage: Option<Coverage>) -> Value {
    let body = rule.body.iter().map(|atom| json!({ "relation": atom.relation, "toward": atom.toward }));
    json!({
        "relation": rule.relation,
        "body": body.collect::<Value>(),
        "rule": text,
        "confidence": rule.confidence,
        "support": coverage.map(|coverage| coverage.support),
        "pairs": coverage.map(|coverage| coverage.pairs),
        "precision": coverage.and_then(Coverage::precision),
    })
}

impl Rules {
    pub fn run(self, global: &Global) -> Result<()> {
        let model = Model::open(&self.model)?.on(global.device()?);
        let mut relations = model.rule_relations()?;
        let data = self.data.as_ref().map(|path| Dataset::read(path, &self.reading.options())).transpose()?;
        data.iter().flat_map(Dataset::notes).for_each(note);
        let inputs = data.iter().flat_map(Dataset::paths).chain([self.model.as_path()]);
        let destination = self.rows.destination(global, Style::Aligned, inputs)?;
        let labels = data.as_ref().map(|data| data.labels.clone()).unwrap_or_default();
        if let Some(text) = &self.relation {
            relations = vec![model.relations().text(labels.find_relation_among(model.relations(), text)?)];
        }
        let columns: &[&str] = if data.is_some() {
            &["confidence", "support", "precision", "rule"]
        } else {
            note("give DATA after MODEL to count support and precision, and to leave out rules that never apply");
            &["confidence", "rule"]
        };
        let graph = data.as_ref().map(Dataset::answering_graph);
        destination.write(columns, |rows| {
            for relation in relations {
                for rule in model.rules(relation, self.side, self.k as usize, graph)? {
                    let text = spelled(&rule, &labels);
                    let coverage = graph.map(|graph| rule.coverage(graph));
                    if destination.is_json() {
                        rows.push_json(&to_json(&rule, &text, coverage))?;
                    } else {
                        let counts = coverage.into_iter().flat_map(|coverage| {
                            [Cell::Integer(coverage.support), coverage.precision().map_or(Cell::Empty, Cell::Number)]
                        });
                        rows.push(
                            [Cell::Number(rule.confidence)].into_iter().chain(counts).chain([Cell::Text(&text)]),
                        )?;
                    }
                }
            }
            Ok(())
        })
    }
}
