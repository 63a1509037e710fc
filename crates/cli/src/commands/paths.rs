use anyhow::Result;
use linkwise::named::Names;
use linkwise::paths::{Method, Options};
use linkwise::train::choice;

use crate::args::{DataArg, Global};
use crate::output::note;
use crate::rows::{RowArgs, Style};

/// Measure how every entity is joined to one: by distance, PageRank, Katz, or the widest or most reliable path
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  linkwise paths roads.csv --from Oslo --to Bergen --method distance --undirected
  linkwise paths facts.tsv --from Aspirin --method ppr -k 20"
)]
pub struct Paths {
    #[command(flatten)]
    data: DataArg,
    /// The id or name of the entity to start from
    #[arg(long, value_name = "ENTITY")]
    from: String,
    /// What to measure. Weights come from a weight column, or are 1
    #[arg(long, value_parser = choice::<Method>())]
    method: Method,
    /// Give only this entity
    #[arg(long, value_name = "ENTITY")]
    to: Option<String>,
    /// Give only the first K entities [default: all that are reached]
    #[arg(short, value_parser = crate::args::positive)]
    k: Option<u32>,
    /// Also walk facts from tail to head
    #[arg(long)]
    undirected: bool,
    /// Katz's damping per edge [default: one that converges on the graph]
    #[arg(long)]
    beta: Option<f64>,
    /// The chance that PageRank's walker goes on [default: 0.85]
    #[arg(long)]
    alpha: Option<f64>,
    /// Count only walks of at most this many edges
    #[arg(long, value_name = "N")]
    max_hops: Option<usize>,
    #[command(flatten)]
    rows: RowArgs,
}

impl Paths {
    pub fn run(self, global: &Global) -> Result<()> {
        global.device()?.require_cpu("paths")?;
        let data = self.data.read()?;
        let (names, destination) = (Names::of(&data), self.rows.destination(global, Style::Aligned, data.paths())?);
        let Self { undirected, beta, alpha, max_hops, .. } = self;
        let (options, k) = (Options { undirected, beta, alpha, max_hops }, self.k.map(|k| k as usize));
        let reached = names.reach((&self.from, self.to.as_deref()), self.method, &options, k)?;
        reached.notes.iter().for_each(note);
        destination.write(&reached.columns(), |rows| {
            if destination.is_json() {
                Ok(reached.json().try_for_each(|row| rows.push_json(&row))?)
            } else {
                reached.rows(rows)
            }
        })
    }
}
