use anyhow::Result;
use linkwise::graph::printable;
use linkwise::train::TaskKind;
use serde_json::Value;

use crate::args::{Global, ModelArg};
use crate::members::members_table;
use crate::output::{count, print, print_json, table};

/// Describe a model file
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise info facts.model")]
pub struct Info {
    #[command(flatten)]
    model: ModelArg,
}

/// A classifier's lists are too long for a line.
fn shown(name: &str, value: &Value) -> String {
    let texts =
        |list: &Value| list.as_array().into_iter().flatten().filter_map(Value::as_str).map(str::to_owned).collect();
    match name {
        "classes" => count(value.as_array().map_or(0, Vec::len)).to_string(),
        "giveaways" => [&value["stating"], &value["whole"]].map::<_, Vec<String>>(texts).concat().join(", "),
        _ => value.to_string().trim_matches('"').to_owned(),
    }
}

impl Info {
    pub fn run(self, global: &Global) -> Result<()> {
        let model = self.model.open(global)?;
        if global.json {
            return Ok(print_json(&model.info())?);
        }
        let history = model.history();
        let parameters = model.parameter_count();
        let parts = model.part_sizes();
        let shape = model.shape();
        let mut lines = vec![("parameters".to_owned(), count(parameters).to_string())];
        lines.extend(parts.iter().map(|(part, size)| (format!("  {part}"), count(*size).to_string())));
        if let Some(table) = model.table_parameters().filter(|&table| table != parameters) {
            let ratio = table as f64 / parameters as f64;
            lines.push(("a table would need".to_owned(), format!("{} ({ratio:.2} times as many)", count(table))));
        }
        lines.extend(shape.iter().map(|(name, value)| (name.clone(), shown(name, value))));
        let above_zero = |number: u64| if number > 0 { count(number).to_string() } else { String::new() };
        let sources = model.sources();
        let learned = [
            ("entities", above_zero(model.entities().map_or(0, |entities| entities.len() as u64))),
            ("relations", above_zero(model.relations().len() as u64)),
            ("text encoder", sources.and_then(|own| Some(own.text.as_ref()?.name.clone())).unwrap_or_default()),
            ("features", above_zero(sources.and_then(|own| own.features).unwrap_or(0) as u64)),
            ("trained on", history.trained_on.join(", ")),
            ("task", if history.task == TaskKind::Entity { String::new() } else { history.task.to_string() }),
            ("targets", history.targets.join(", ")),
            ("steps", above_zero(history.steps)),
            ("hidden pairs of relations", above_zero(history.hiding.pairs().count() as u64)),
            ("relations that hide every edge", above_zero(history.hiding.whole().count() as u64)),
            (
                "validation",
                history.validation.as_ref().map(|(metric, result)| format!("{metric} {result:.4}")).unwrap_or_default(),
            ),
            ("probabilities", if model.has_probabilities() { "fitted on validation" } else { "" }.to_owned()),
            ("format version", model.format_version().to_string()),
        ];
        lines.extend(
            learned.into_iter().filter(|line| !line.1.is_empty()).map(|(name, value)| (name.to_owned(), value)),
        );
        let rows = lines.into_iter().map(|(name, value)| vec![name, printable(&value).into_owned()]);
        print(table(&["model", model.architecture().name()], rows, |_| false))?;
        Ok(model.blend().map_or(Ok(()), |blend| print(format_args!("\n{}", members_table(blend))))?)
    }
}
