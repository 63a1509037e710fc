use anyhow::Result;
use linkwise::classify::{ClassEvaluation, PerClass};
use linkwise::graph::printable;
use linkwise::named::Names;

use super::{ClassArgs, ClassifierArg};
use crate::args::{DataArg, Global};
use crate::output::{count, note, print, print_json, table};
use crate::progress::watching;

/// Measure a classifier on entities that it did not learn from, beside the commonest classes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise classify eval classes.model facts.tsv --labels held-out.tsv")]
pub struct Eval {
    #[command(flatten)]
    model: ClassifierArg,
    #[command(flatten)]
    data: DataArg,
    #[command(flatten)]
    classes: ClassArgs,
    /// Also give the figures of each class
    #[arg(long)]
    by_class: bool,
}

fn figure(value: Option<f64>) -> String {
    value.map(|value| format!("{value:.4}")).unwrap_or_default()
}

fn summary(
    ClassEvaluation { figures, baseline, accuracy_interval: [low, high], entities, .. }: &ClassEvaluation,
) -> String {
    let rows = [
        ("accuracy", Some(figures.accuracy), format!("{low:.4} to {high:.4}"), Some(baseline.accuracy)),
        ("roc-auc", figures.roc_auc, String::new(), baseline.roc_auc),
        ("average precision", figures.average_precision, String::new(), baseline.average_precision),
    ];
    let rows = rows.map(|(name, own, interval, common)| vec![name.to_owned(), figure(own), interval, figure(common)]);
    let figures = table(&["", "classifier", "95% interval", "commonest"], rows, |column| column > 0);
    format!("{} entities\n\n{figures}", count(*entities))
}

impl Eval {
    pub fn run(self, global: &Global) -> Result<()> {
        let classifier = self.model.open()?;
        let data = self.data.read()?;
        let classifier = classifier.for_data(&data, &mut watching("encoding texts"))?;
        let evaluation = classifier.evaluate(&data, &self.classes.read(&self.data, Names::of(&data), "test")?.0)?;
        classifier.notes_on(data.answering_graph()).iter().for_each(note);
        evaluation.notes().iter().for_each(note);
        if global.json {
            return Ok(print_json(&evaluation)?);
        }
        print(summary(&evaluation))?;
        if self.by_class {
            let row = |PerClass { class, entities, roc_auc, average_precision, .. }: &PerClass| {
                let name = printable(&data.labels.entity_caption(class)).into_owned();
                vec![name, count(*entities).to_string(), figure(*roc_auc), figure(*average_precision)]
            };
            let header = ["class", "entities", "roc-auc", "average precision"];
            print(format_args!("\n{}", table(&header, evaluation.classes.iter().map(row), |column| column > 0)))?;
        }
        Ok(())
    }
}
