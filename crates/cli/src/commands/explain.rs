use std::path::PathBuf;

use anyhow::Result;
use linkwise::explain::{Explanation, Path, Step};
use linkwise::graph::{printable, write_atomically};
use linkwise::{Side, Triple};
use serde_json::{Value, json};

use crate::args::{DataArg, Global, ModelArg, check_output, side};
use crate::names::Names;
use crate::output::{print, print_json, table};

/// Show the paths behind a triple's score, and the score without each
#[derive(clap::Args)]
#[command(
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
    /// How many paths to show
    #[arg(short, default_value_t = 5)]
    k: usize,
    /// Also draw the paths, in this SVG file
    #[arg(long, value_name = "FILE")]
    svg: Option<PathBuf>,
}

/// A path from its first entity, by name, with each arrow pointing from a fact's head to its tail.
pub fn path_line(names: Names, path: &Path) -> String {
    walk_line(names, path.steps.iter().map(|step| (step.triple, step.toward)))
}

/// Like [`path_line`], from each fact and the end that is walked to.
pub fn walk_line(names: Names, steps: impl Iterator<Item = (Triple, Side)>) -> String {
    let mut line = String::new();
    for (triple, toward) in steps {
        let (ids, known) = (names.ids(triple), names.names(triple));
        let [head, relation, tail] = std::array::from_fn(|part| known[part].unwrap_or(ids[part]));
        let (from, arrow, to) = match toward {
            Side::Tail => (head, format!("-[{relation}]->"), tail),
            Side::Head => (tail, format!("<-[{relation}]-"), head),
        };
        line += &format!("{} {arrow} {to}", if line.is_empty() { from } else { "" });
    }
    line
}

pub fn describe(names: Names, explanation: &Explanation) -> String {
    let Explanation { triple, side, score, hidden, reach, paths } = explanation;
    let [head, relation, tail] = names.shown(*triple);
    let mut text = format!("{head} -[{relation}]-> {tail} scores {score:.4}, with the {} predicted\n", side.name());
    if !hidden.is_empty() {
        text += "The graph states this fact, so it was hidden first, as in training.\n";
    }
    if paths.is_empty() {
        let predicted = if *side == Side::Tail { tail } else { head };
        return text
            + &format!(
                "No path of at most {reach} edges joins the two: the score rests on the neighbourhood of {predicted} alone."
            );
    }
    let row = |path: &Path| {
        vec![
            format!("{:.4}", path.weight),
            format!("{:.4}", path.score_without),
            printable(&path_line(names, path)).into_owned(),
        ]
    };
    text + "\n" + &table(&["weight", "score without", "path"], paths.iter().map(row), |column| column < 2)
}

pub fn fact(names: Names, triple: Triple) -> Value {
    let [head, relation, tail] = names.ids(triple);
    let mut fact = json!({ "head": head, "relation": relation, "tail": tail });
    names.name_columns().iter().zip(names.names(triple)).for_each(|(column, name)| fact[column] = json!(name));
    fact
}

fn to_json(names: Names, explanation: &Explanation) -> Value {
    let edge = |step: &Step| {
        let mut edge = fact(names, step.triple);
        (edge["toward"], edge["importance"]) = (json!(step.toward), json!(step.importance));
        edge
    };
    let path = |path: &Path| json!({ "weight": path.weight, "score_without": path.score_without, "edges": path.steps.iter().map(edge).collect::<Value>() });
    let mut whole = fact(names, explanation.triple);
    (whole["side"], whole["score"]) = (json!(explanation.side), json!(explanation.score));
    whole["hidden"] = explanation.hidden.iter().map(|&triple| fact(names, triple)).collect();
    whole["paths"] = explanation.paths.iter().map(path).collect();
    whole
}

impl Explain {
    pub fn run(self, global: &Global) -> Result<()> {
        let (model, data) = (self.model.open(global)?, self.data.read()?);
        let inputs = data.paths().chain([self.model.model.as_path()]);
        self.svg.as_ref().map_or(Ok(()), |path| check_output(path, inputs))?;
        let names = Names::of(&data);
        let triple = names.triple(&self.head, &self.relation, &self.tail)?;
        let explanation = model.prepare(names.graph)?.explain(triple, self.side, self.k)?;
        if let Some(path) = &self.svg {
            write_atomically(path, |file| file.write_all(explanation.to_svg(names.graph, names.labels).as_bytes()))?;
        }
        Ok(if global.json { print_json(&to_json(names, &explanation)) } else { print(describe(names, &explanation)) }?)
    }
}
