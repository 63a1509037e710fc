use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use linkwise::PredictOptions;
use linkwise::graph::{QueryRow, TableFormat, read_queries};
use linkwise::named::{Answerer, Names};

use crate::args::{CandidateArgs, DataArg, Global, ModelArg, usage};
use crate::output::{count, note, tell};
use crate::rows::{RowArgs, Rows, Style};
use crate::wording::worded;

/// Give the best answers to a query, or to a file of them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise predict facts.model facts.tsv --relation treats --tail migraine --type Compound
  linkwise predict facts.model facts.tsv --queries queries.tsv -k 100 -o answers.csv")]
pub struct Predict {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    data: DataArg,
    /// The head's id or name. Give two of head, relation and tail, and the third is predicted
    #[arg(long, allow_negative_numbers = true)]
    head: Option<String>,
    /// The relation's id or name
    #[arg(long, allow_negative_numbers = true)]
    relation: Option<String>,
    /// The tail's id or name
    #[arg(long, allow_negative_numbers = true)]
    tail: Option<String>,
    /// A table of triples, each with one part empty or ?
    #[arg(long, value_name = "FILE", conflicts_with_all = ["head", "relation", "tail"])]
    queries: Option<PathBuf>,
    /// How many answers to give to each query
    #[arg(short, default_value_t = 10, value_parser = crate::args::positive)]
    k: u32,
    #[command(flatten)]
    candidates: CandidateArgs,
    /// Also give answers that are not new: stated facts, their mirrors, and the asked entity
    #[arg(long)]
    include_known: bool,
    /// Add the path that raises each answer's score most
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    rows: RowArgs,
}

/// Returns how many rows could not be answered. Each is reported, and the others are still answered.
fn answer_file(answerer: &mut Answerer, path: &Path, data: &DataArg, rows: &mut Rows) -> Result<usize> {
    let (mut queries, mut chunk, mut failed) = (read_queries(path, &data.reading.other_file())?, Vec::new(), 0);
    while let Some(row) = queries.next() {
        let QueryRow { line, head, relation, tail, .. } = row?;
        match answerer.find(head.as_deref(), relation.as_deref(), tail.as_deref()) {
            Ok(asked) => chunk.push((Some(line), asked)),
            Err(error) => {
                tell(format_args!("error: {}: {}", queries.location(line), worded(&error)));
                failed += 1;
            }
        }
        if chunk.len() >= answerer.chunk() {
            answerer.answer(&std::mem::take(&mut chunk), rows)?;
        }
    }
    queries.notes().iter().for_each(note);
    answerer.answer(&chunk, rows).map(|()| failed)
}

const TWO_PARTS: &str = "give two of --head, --relation and --tail, or --queries FILE";

impl Predict {
    pub fn run(self, global: &Global) -> Result<()> {
        let ends = usize::from(self.head.is_some()) + usize::from(self.tail.is_some());
        if self.queries.is_none() && (ends == 0 || ends == 2 && self.relation.is_some()) {
            return Err(usage(format!("{TWO_PARTS}; `linkwise score` and `linkwise explain` take whole triples")));
        }
        let (model, data) = (self.model.open(global)?, self.data.read()?);
        let names = Names::of(&data);
        let others = [Some(&self.model.model), self.candidates.candidates.as_ref(), self.queries.as_ref()];
        let usual = if self.queries.is_some() { Style::Table(TableFormat::Tsv) } else { Style::Aligned };
        let destination = self.rows.destination(
            global,
            usual,
            data.paths().chain(others.into_iter().flatten().map(PathBuf::as_path)),
        )?;
        let destination = destination.with_prefixes(&data.labels);
        let candidates = self.candidates.find(names, &self.data.reading)?;
        let options = PredictOptions { k: self.k as usize, include_known: self.include_known, candidates };
        self.explain.then(|| model.check_room_to_explain(names.graph)).transpose()?;
        let mut predictor = model.prepare(names.graph)?;
        let mut answerer = Answerer::new(&mut predictor, &data, options, self.explain);
        answerer.notes().iter().for_each(note);
        let columns = answerer.columns(self.queries.is_some());
        let Some(path) = &self.queries else {
            let asked = answerer.find(self.head.as_deref(), self.relation.as_deref(), self.tail.as_deref())?;
            return destination.write(&columns, |rows| answerer.answer(&[(None, asked)], rows));
        };
        let mut failed = 0;
        destination
            .write(&columns, |rows| answer_file(&mut answerer, path, &self.data, rows).map(|number| failed = number))?;
        if failed > 0 {
            bail!("{} of the queries could not be answered; the answers to the others were written", count(failed));
        }
        Ok(())
    }
}
