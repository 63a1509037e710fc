use std::path::PathBuf;

use anyhow::Result;
use linkwise::Settings;
use linkwise::named::Tokenized;

use crate::args::{DataArg, Global};
use crate::output::{count, print, print_json, table};
use crate::rows::{Destination, Style};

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
    #[arg(long, value_name = "ENTITY", allow_negative_numbers = true)]
    entity: Option<String>,
    /// Write the tokens, one to a row, to this .tsv, .csv, .xlsx or .jsonl file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Tokenize {
    pub fn run(self, global: &Global) -> Result<()> {
        global.device()?.require_cpu("tokenize")?;
        let data = self.data.read()?;
        let file = self.output.as_ref().map(|path| Destination::file(path, None, data.paths())).transpose()?;
        let (Self { anchors, anchors_per_node, relations_per_node, anchor_shares, entity, .. }, seed) =
            (self, global.seed);
        let chosen =
            Settings { anchors, anchors_per_node, relations_per_node, anchor_shares, seed, ..Settings::default() };
        let tokenized = Tokenized::new(&data, &chosen, entity.as_deref())?;
        let shown = Destination::standard_output(if global.json { Style::Json } else { Style::Aligned });
        if let Some(destination) = file.or(entity.is_some().then_some(shown)) {
            destination.with_prefixes(&data.labels).write(&tokenized.columns(), |rows| tokenized.rows(rows))?;
        }
        if entity.is_some() { Ok(()) } else { report(global, &tokenized) }
    }
}

fn report(global: &Global, tokenized: &Tokenized) -> Result<()> {
    if global.json {
        return Ok(print_json(&tokenized.report())?);
    }
    let (tokenizer, summary) = (&tokenized.tokenizer, tokenized.spelling.summary());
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
