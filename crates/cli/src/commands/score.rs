use std::path::PathBuf;

use anyhow::Result;
use linkwise::graph::{Cell, TableFormat, read_triples};
use linkwise::{Side, Triple};

use crate::args::{DataArg, Global, ModelArg, side};
use crate::names::{Names, resolve_all};
use crate::output::{count, note};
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
        let triples = resolve_all(read_triples(&self.triples, &self.data.reading.other_file())?, |row| {
            let (line, triple) = names.row(row);
            let check = |triple: Triple| {
                predictor.check(triple.relation)?;
                predictor.check_entities([triple.head, triple.tail]).map(|()| triple)
            };
            (line, triple.and_then(check))
        })?;
        let stated = triples.iter().filter(|triple| names.graph.contains(**triple)).count();
        // A model with vectors does not look at the graph, so there is nothing to hide from it.
        if stated > 0 && model.entities().is_none() {
            note(format_args!(
                "the graph states {} of these triples, and the model sees them; `linkwise explain` hides one first",
                count(stated)
            ));
        }
        destination.write(&[&["head", "relation", "tail", "score"], names.name_columns()].concat(), |rows| {
            for chunk in triples.chunks(CHUNK) {
                for (&triple, score) in chunk.iter().zip(predictor.score(chunk, self.side)?) {
                    rows.push(
                        names
                            .ids(triple)
                            .map(Cell::Text)
                            .into_iter()
                            .chain([Cell::Single(score)])
                            .chain(names.name_cells(triple)),
                    )?;
                }
            }
            Ok(())
        })
    }
}
