use std::path::PathBuf;

use anyhow::Result;
use linkwise::graph::Cell;
use linkwise::{Dataset, Model, Side};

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
    /// How many rules to show for each relation, up to 1000
    #[arg(short, default_value_t = 5, value_parser = crate::args::positive)]
    k: u32,
    #[command(flatten)]
    reading: ReadArgs,
    #[command(flatten)]
    rows: RowArgs,
}

impl Rules {
    pub fn run(self, global: &Global) -> Result<()> {
        let model = Model::open(&self.model)?.on(global.device()?);
        let data = self.data.as_ref().map(|path| Dataset::read(path, &self.reading.options())).transpose()?;
        data.iter().flat_map(Dataset::notes).for_each(note);
        let inputs = data.iter().flat_map(Dataset::paths).chain([self.model.as_path()]);
        let destination = self.rows.destination(global, Style::Aligned, inputs)?;
        let labels = data.as_ref().map(|data| data.labels.clone()).unwrap_or_default();
        let relations = model.find_rule_relations(self.relation.as_deref(), &labels)?;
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
                    let text = rule.spelled(&labels);
                    let coverage = graph.map(|graph| rule.coverage(graph));
                    if destination.is_json() {
                        rows.push_json(&rule.to_json(&labels, coverage))?;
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
