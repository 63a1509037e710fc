use std::path::PathBuf;

use anyhow::Result;
use linkwise::Side;
use linkwise::graph::{TableFormat, read_triples};
use linkwise::named::Names;

use crate::args::{DataArg, Global, ModelArg, side};
use crate::output::note;
use crate::rows::{RowArgs, Style};

/// The triples whose scores are held at a time.
const CHUNK: usize = 1 << 16;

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
    #[command(flatten)]
    rows: RowArgs,
}

impl Score {
    pub fn run(self, global: &Global) -> Result<()> {
        let (model, data) = (self.model.open(global)?, self.data.read()?);
        let inputs = data.paths().chain([self.model.model.as_path(), &self.triples]);
        let destination = self.rows.destination(global, Style::Table(TableFormat::Tsv), inputs)?;
        let (names, mut predictor) = (Names::of(&data), model.prepare(data.answering_graph())?);
        let listed = read_triples(&self.triples, &self.data.reading.other_file())?;
        let triples = names.scorable(&predictor, listed, |remark| note(remark))?;
        destination.write(&names.score_columns(), |rows| {
            triples
                .chunks(CHUNK)
                .try_for_each(|chunk| names.score_rows(chunk, &predictor.score(chunk, self.side)?, rows))
        })
    }
}
