use anyhow::{Result, ensure};
use linkwise::graph::{Cell, TableFormat};
use linkwise::memory::Room;
use linkwise::named::{Names, Reached, RowSink};
use linkwise::paths::{Method, Options};
use linkwise::train::choice;

use crate::args::{DataArg, Global};
use crate::output::note;
use crate::rows::{RowArgs, Style};

/// An aligned table is built whole, so a larger one is printed row by row instead, with tabs.
const MOST_ALIGNED_BYTES: usize = 256 << 20;
/// What aligning takes for each row, and the copies that it makes of each row at the width of the widest.
const BYTES_PER_ALIGNED_ROW: usize = 1024;
const COPIES_OF_ALIGNED_TEXT: usize = 4;

/// Measure how every entity is joined to one. Choose distance, PageRank, Katz, or the widest or most reliable path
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
        let names = Names::of(&data);
        let Self { undirected, beta, alpha, max_hops, .. } = self;
        let (options, k) = (Options { undirected, beta, alpha, max_hops }, self.k.map(|k| k as usize));
        let reached = names.reach((&self.from, self.to.as_deref()), self.method, &options, k)?;
        reached.notes.iter().for_each(note);
        let usual = if can_align(&reached) { Style::Aligned } else { Style::Table(TableFormat::Tsv) };
        let destination = self.rows.destination(global, usual, data.paths())?;
        let destination = destination.with_prefixes(&data.labels);
        destination.write(&reached.columns(), |rows| {
            if destination.is_json() {
                Ok(reached.json().try_for_each(|row| rows.push_json(&row))?)
            } else {
                reached.rows(rows)
            }
        })
    }
}

fn can_align(reached: &Reached) -> bool {
    let mut size = AlignedSize::default();
    reached.rows(&mut size).is_ok() && Room::if_short_of(size.bytes() as f64).is_none()
}

/// Measures rows, and stops at the first that makes the table too large.
#[derive(Default)]
struct AlignedSize {
    rows: usize,
    widest: usize,
}

impl AlignedSize {
    fn bytes(&self) -> usize {
        self.rows * (BYTES_PER_ALIGNED_ROW + COPIES_OF_ALIGNED_TEXT * self.widest)
    }
}

impl RowSink for AlignedSize {
    type Error = anyhow::Error;

    fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> Result<()> {
        let width = cells.into_iter().map(|cell| if let Cell::Text(text) = cell { text.len() } else { 0 }).sum();
        self.rows += 1;
        self.widest = self.widest.max(width);
        ensure!(self.bytes() <= MOST_ALIGNED_BYTES, "the table is too large to align");
        Ok(())
    }
}
