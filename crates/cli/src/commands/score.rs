use std::path::PathBuf;

use anyhow::Result;
use linkwise::graph::{TableFormat, read_triples};
use linkwise::{Side, unwatched};

use crate::args::{DataArg, Global, ModelArg, session, side};
use crate::output::note;
use crate::progress::watching;
use crate::rows::{RowArgs, Style};

/// Score the triples in a file, in its order. Higher is better; a score is not a probability
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise score facts.model facts.tsv guesses.tsv --side head")]
pub struct Score {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    data: DataArg,
    /// The triples to score, by id or by name
    triples: PathBuf,
    /// The end that is predicted. A triple scores differently from each
    #[arg(long, default_value = "tail", value_parser = side())]
    side: Side,
    /// Hide each triple that the graph states while it is scored
    #[arg(long)]
    hide: bool,
    #[command(flatten)]
    rows: RowArgs,
}

impl Score {
    pub fn run(self, global: &Global) -> Result<()> {
        let model = self.model.open(global)?;
        let data = self.data.read()?;
        let inputs = data.paths().chain([self.model.model.as_path(), &self.triples]);
        let destination = self.rows.destination(global, Style::Table(TableFormat::Tsv), inputs)?;
        let session = session(&model, data, false)?;
        let listed = read_triples(&self.triples, &self.data.reading.other_file())?;
        if self.hide {
            let triples = session.find_triples(listed, |remark| note(remark))?;
            let scores = session.score_hidden(&triples, self.side, &mut watching("scoring"))?;
            return destination.write(&session.score_columns(), |rows| session.write_scored(&triples, &scores, rows));
        }
        let triples = session.check_triples(listed, |remark| note(remark))?;
        destination
            .write(&session.score_columns(), |rows| session.write_scores(&triples, self.side, rows, &mut unwatched))
    }
}
