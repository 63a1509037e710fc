use std::path::PathBuf;

use anyhow::Result;
use linkwise::explain::{Explanation, Path};
use linkwise::graph::{printable, write_atomically};
use linkwise::named::Names;
use linkwise::{Session, Side, unwatched};

use crate::args::{DataArg, Global, ModelArg, check_output, side};
use crate::output::{note, print, print_json, table};

/// Show the paths that raise a triple's score most, and the score without each
#[derive(clap::Args)]
#[command(
    mut_args(ModelArg::limited_to("An NBFNet, ULTRA, DRUM or Neural LP model file, or a downloaded checkpoint")),
    allow_negative_numbers = true,
    after_help = "Example:\n  linkwise explain facts.model facts.tsv Aspirin treats migraine --svg why.svg"
)]
pub struct Explain {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    data: DataArg,
    /// The head's id or name
    head: String,
    /// The relation's id or name
    relation: String,
    /// The tail's id or name
    tail: String,
    /// The end that is predicted
    #[arg(long, default_value = "tail", value_parser = side())]
    side: Side,
    /// How many paths to show, up to 1000; 0 gives only the score
    #[arg(short, default_value_t = 5)]
    k: usize,
    /// Also draw the paths, in this SVG file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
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
    pub fn run(self, global: &Global) -> Result<()> {
        let model = self.model.open(global)?;
        let data = self.data.read()?;
        let inputs = data.paths().chain([self.model.model.as_path()]);
        self.svg.as_ref().map_or(Ok(()), |path| check_output(path, inputs))?;
        // A wrong name is reported before the model is prepared, which can take long.
        let triple = Names::of(&data).triple(&self.head, &self.relation, &self.tail)?;
        let session = Session::for_explaining(&model, data)?;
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
