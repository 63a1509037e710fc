use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use linkwise::graph::{Cell, printable};
use linkwise::model::nodepiece::{Spelling, Summary, Tokenizer};
use linkwise::{Dataset, EntityId, Settings, Side};
use serde_json::json;

use crate::args::{DataArg, Global};
use crate::output::{count, print, print_json, table};
use crate::rows::{Destination, Rows, Style};

/// Spell entities as NodePiece does, and show how well the tokens tell them apart
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise tokenize facts.tsv --anchors 500
  linkwise tokenize facts.tsv --entity Aspirin")]
pub struct Tokenize {
    #[command(flatten)]
    data: DataArg,
    /// How many entities become anchors [default: suited to the graph]
    #[arg(long, value_name = "N")]
    anchors: Option<usize>,
    /// The nearest anchors that spell an entity
    #[arg(long, value_name = "N")]
    anchors_per_node: Option<usize>,
    /// The most kinds of edge that spell an entity
    #[arg(long, value_name = "N")]
    relations_per_node: Option<usize>,
    /// The proportions of anchors chosen by degree, by PageRank and at random [default: 40,40,20]
    #[arg(long, value_name = "D,P,R", value_delimiter = ',')]
    anchor_shares: Option<Vec<f64>>,
    /// Show this entity's tokens instead of the summary
    #[arg(long, value_name = "NAME", allow_negative_numbers = true)]
    entity: Option<String>,
    /// Write the tokens, one to a row, to this .tsv, .csv or .jsonl file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Tokenize {
    pub fn run(self, global: &Global) -> Result<()> {
        let data = self.data.read()?;
        let file = self.output.as_ref().map(|path| Destination::file(path, None, data.paths())).transpose()?;
        let entity = self.entity.as_ref().map(|text| data.labels.find_entity(&data.train, text)).transpose()?;
        if let Some(entity) = entity.filter(|&entity| data.train.edges(entity).is_empty()) {
            bail!("'{}' is in no training triple, so it has no tokens", printable(data.train.entities().text(entity)));
        }
        let Self { anchors, anchors_per_node, relations_per_node, anchor_shares, .. } = self;
        let chosen = Settings { anchors, anchors_per_node, relations_per_node, anchor_shares, ..Settings::default() };
        let (started, tokenizer) = (Instant::now(), Tokenizer::suited(&data.train, &chosen));
        let spelling = tokenizer.tokenize(&data.train, global.seed.unwrap_or(0))?;
        let seconds = started.elapsed().as_secs_f64();
        let names = data.labels.has_names().then_some("token_name");
        let columns: Vec<_> = ["entity", "kind", "token", "hops"].into_iter().chain(names).collect();
        if let Some(entity) = entity {
            let shown = Destination::standard_output(if global.json { Style::Json } else { Style::Aligned });
            return file.unwrap_or(shown).write(&columns, |rows| list(&data, &spelling, entity, rows));
        }
        if let Some(file) = file {
            let mut entities = data.train.entities().iter();
            file.write(&columns, |rows| entities.try_for_each(|(entity, _)| list(&data, &spelling, entity, rows)))?;
        }
        report(global, &tokenizer, &spelling.summary(), seconds)
    }
}

fn list(data: &Dataset, spelling: &Spelling, entity: EntityId, rows: &mut Rows) -> Result<()> {
    let (graph, labels) = (&data.train, &data.labels);
    let mut push = |kind, token, hops, name: Option<&str>| {
        let cells = [Cell::Text(graph.entities().text(entity)), Cell::Text(kind), Cell::Text(token), hops];
        rows.push(cells.into_iter().chain(labels.has_names().then_some(name.into())))
    };
    for (anchor, hops) in spelling.nearest(entity) {
        let id = graph.entities().text(anchor);
        push("anchor", id, Cell::Integer(hops.into()), labels.entity_name(id))?;
    }
    for kind in spelling.kinds(entity) {
        let id = graph.relations().text(kind.relation());
        push(
            if kind.toward() == Side::Tail { "head of" } else { "tail of" },
            id,
            Cell::Empty,
            labels.relation_name(id),
        )?;
    }
    Ok(())
}

fn report(global: &Global, tokenizer: &Tokenizer, summary: &Summary, seconds: f64) -> Result<()> {
    if global.json {
        let mut report = json!(summary);
        report["anchors_per_node"] = tokenizer.anchors_per_node.into();
        report["relations_per_node"] = tokenizer.relations_per_node.into();
        report["seconds"] = seconds.into();
        return Ok(print_json(&report)?);
    }
    let of_all = |number: usize| format!("{} ({:.1}%)", count(number), 100.0 * number as f64 / summary.entities as f64);
    let tokens: usize = summary.distances.iter().sum();
    let hops: usize = summary.distances.iter().enumerate().map(|(hops, tokens)| hops * tokens).sum();
    let lines = [
        ("anchors", count(summary.anchors).to_string()),
        ("anchors per entity", tokenizer.anchors_per_node.to_string()),
        ("relations per entity", tokenizer.relations_per_node.to_string()),
        ("mean hops to them", format!("{:.2}", hops as f64 / tokens.max(1) as f64)),
        ("reach no anchor", of_all(summary.unreached)),
        ("share all their tokens", of_all(summary.ambiguous)),
        ("most with one spelling", count(summary.largest_group).to_string()),
    ];
    let rows = lines.map(|(name, value)| vec![name.to_owned(), value]);
    Ok(print(table(&["entities", &count(summary.entities).to_string()], rows, |_| false))?)
}
