use std::path::PathBuf;

use anyhow::Result;
use linkwise::explain::{Explanation, Path};
use linkwise::graph::{TableFormat, printable, read_triples, write_atomically};
use linkwise::named::Names;
use linkwise::{Dataset, Model, Side, unwatched};

use crate::args::{DataArg, Global, ModelArg, check_output, session, side, usage};
use crate::output::{note, print, print_json, table};
use crate::progress::watching_rows;
use crate::rows::{RowArgs, Style};

/// Show the paths that raise a triple's score most, and the score without each
#[derive(clap::Args)]
#[command(
    mut_args(ModelArg::limited_to("An NBFNet, ULTRA, DRUM or Neural LP model file, or a downloaded checkpoint")),
    allow_negative_numbers = true,
    after_help = "Examples:
  linkwise explain facts.model facts.tsv Aspirin treats migraine --svg why.svg
  linkwise explain facts.model facts.tsv --triples guesses.tsv -o paths.xlsx"
)]
pub struct Explain {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    data: DataArg,
    /// The head's id or name
    #[arg(required_unless_present = "triples")]
    head: Option<String>,
    /// The relation's id or name
    #[arg(required_unless_present = "triples")]
    relation: Option<String>,
    /// The tail's id or name
    #[arg(required_unless_present = "triples")]
    tail: Option<String>,
    /// Explain each triple in this file, with a row for each path
    #[arg(long, value_name = "FILE", conflicts_with_all = ["head", "svg"])]
    triples: Option<PathBuf>,
    /// The end that is predicted
    #[arg(long, default_value = "tail", value_parser = side())]
    side: Side,
    /// How many paths to show, up to 1000; 0 gives only the score
    #[arg(short, default_value_t = 5)]
    k: usize,
    /// Also draw the paths, in this SVG file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
    #[command(flatten)]
    rows: RowArgs,
}

pub fn describe(names: Names, explanation: &Explanation) -> String {
    let heading = names.explanation_heading(explanation);
    if explanation.shown().is_empty() {
        return heading;
    }
    let row = |path: &Path| {
        vec![
            format!("{:.4}", path.weight),
            format!("{:.4}", path.score_without),
            printable(&names.path_line(path)).into_owned(),
        ]
    };
    let paths = table(&["weight", "score without", "path"], explanation.shown().iter().map(row), |column| column < 2);
    format!("{heading}\n\n{paths}")
}

impl Explain {
    fn explain_file(&self, global: &Global, model: &Model, data: Dataset, file: &std::path::Path) -> Result<()> {
        let inputs = data.paths().chain([self.model.model.as_path(), file]);
        let destination = self.rows.destination(global, Style::Table(TableFormat::Tsv), inputs)?;
        let session = session(model, data, true)?;
        session.check_explains()?;
        let mut watch = watching_rows("explaining");
        let triples =
            session.find_triples(read_triples(file, &self.data.reading.other_file())?, |remark| note(remark))?;
        destination.write(&session.explanation_columns(), |rows| {
            if !destination.is_json() {
                return session.write_explanations(&triples, self.side, self.k, rows, &mut watch);
            }
            triples.iter().enumerate().try_for_each(|(done, &triple)| {
                let explanation =
                    session.explain_triple(triple, self.side, self.k, &mut |_, _| watch(done, triples.len()))?;
                Ok(rows.push_json(&session.names().explanation(&explanation))?)
            })
        })
    }

    pub fn run(self, global: &Global) -> Result<()> {
        if self.triples.is_none() && self.rows.is_given() {
            return Err(usage("-o and --format go with --triples FILE; for one triple there are --json and --svg"));
        }
        let model = self.model.open(global)?;
        let data = self.data.read()?;
        if let Some(file) = &self.triples {
            return self.explain_file(global, &model, data, file);
        }
        let data = model.with_unlinked_entities(&data).unwrap_or(data);
        let inputs = data.paths().chain([self.model.model.as_path()]);
        self.svg.as_ref().map_or(Ok(()), |path| check_output(path, inputs))?;
        // A wrong name is reported before the model is prepared, which can take long.
        let [head, relation, tail] =
            [&self.head, &self.relation, &self.tail].map(|part| part.as_deref().unwrap_or_default());
        let triple = Names::of(&data).triple(head, relation, tail)?;
        let session = session(&model, data, true)?;
        let explanation = session.explain_triple(triple, self.side, self.k, &mut unwatched)?;
        session.model_notes().iter().for_each(note);
        let names = session.names();
        if let Some(path) = &self.svg {
            write_atomically(path, |file| file.write_all(explanation.to_svg(names.graph, names.labels).as_bytes()))?;
        }
        Ok(if global.json {
            print_json(&names.explanation(&explanation))
        } else {
            print(describe(names, &explanation))
        }?)
    }
}
