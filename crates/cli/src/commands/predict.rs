use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use linkwise::graph::{ArrivingQueries, TableFormat, read_queries};
use linkwise::named::Names;
use linkwise::session::{AnswerOptions, NamedQuery};
use linkwise::{Session, unwatched};

use crate::args::{CandidateArgs, DataArg, Global, ModelArg, session, usage};
use crate::output::{count, note, tell};
use crate::rows::{Destination, RowArgs, Style};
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
    /// A table of triples, each with one part empty or ?. With -, each line is answered as it arrives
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
    /// Add the descriptions of each head and tail
    #[arg(long)]
    descriptions: bool,
    #[command(flatten)]
    rows: RowArgs,
}

const TWO_PARTS: &str = "give two of --head, --relation and --tail, or --queries FILE";

impl Predict {
    pub fn run(self, global: &Global) -> Result<()> {
        let ends = usize::from(self.head.is_some()) + usize::from(self.tail.is_some());
        if self.queries.is_none() && (ends == 0 || ends == 2 && self.relation.is_some()) {
            return Err(usage(format!("{TWO_PARTS}; `linkwise score` and `linkwise explain` take whole triples")));
        }
        let model = self.model.open(global)?;
        let data = self.data.read()?;
        let others = [Some(&self.model.model), self.candidates.candidates.as_ref(), self.queries.as_ref()];
        let usual = if self.queries.is_some() { Style::Table(TableFormat::Tsv) } else { Style::Aligned };
        let destination = self.rows.destination(
            global,
            usual,
            data.paths().chain(others.into_iter().flatten().map(PathBuf::as_path)),
        )?;
        let destination = destination.with_prefixes(&data.labels);
        // An entity that has text and no edge can be a candidate too.
        let widened = model.with_unlinked_entities(&data);
        let options = AnswerOptions {
            k: self.k as usize,
            include_known: self.include_known,
            candidates: self.candidates.find(Names::of(widened.as_ref().unwrap_or(&data)), &self.data.reading)?,
            explain: self.explain,
            descriptions: self.descriptions,
        };
        let session = session(&model, widened.unwrap_or(data), self.explain)?;
        session.prediction_notes().iter().for_each(note);
        if let Some(path) = &self.queries {
            return self.answer_file(&session, path, &options, &destination);
        }
        let query = NamedQuery { head: self.head, relation: self.relation, tail: self.tail, ..NamedQuery::default() };
        let query = session.check(query, &options)?;
        destination.write(&session.prediction_columns(&options, false), |rows| {
            session.write_predictions([Ok(query)], &options, rows, &mut unwatched)
        })
    }

    /// Each row that cannot be answered is reported, and the others are still answered.
    fn answer_file(
        &self,
        session: &Session,
        path: &Path,
        options: &AnswerOptions,
        destination: &Destination,
    ) -> Result<()> {
        let mut failed = 0_usize;
        let mut reject = |location, error: linkwise::Error| {
            tell(format_args!("error: {location}: {}", worded(&error)));
            failed += 1;
            Ok(())
        };
        destination.write(&session.prediction_columns(options, true), |rows| {
            let mut answer = |listed| {
                let queries = session.check_file(listed, options, &mut reject, |remark| note(remark));
                session.write_predictions(queries, options, rows, &mut unwatched)?;
                Ok(rows.flush()?)
            };
            let reading = self.data.reading.other_file();
            if path == Path::new("-") {
                ArrivingQueries::new(std::io::stdin(), &reading).try_for_each(|listed| answer(listed?))
            } else {
                answer(read_queries(path, &reading)?)
            }
        })?;
        if failed > 0 {
            bail!("{} of the queries could not be answered; the answers to the others were written", count(failed));
        }
        Ok(())
    }
}
