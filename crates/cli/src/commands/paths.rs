use anyhow::Result;
use linkwise::EntityId;
use linkwise::graph::{Cell, printable};
use linkwise::paths::{Link, Method, Options, Search};
use linkwise::train::choice;
use serde_json::{Value, json};

use super::explain::{fact, walk_line};
use crate::args::{DataArg, Global};
use crate::names::Names;
use crate::output::note;
use crate::rows::{RowArgs, Style};

/// Measure how every entity is joined to one: by distance, PageRank, Katz, or the widest or most reliable path
#[derive(clap::Args)]
#[command(
    allow_negative_numbers = true,
    after_help = "Examples:
  linkwise paths roads.csv --from Oslo --to Bergen --method distance --undirected
  linkwise paths facts.tsv --from Aspirin --method ppr -k 20"
)]
pub struct Paths {
    #[command(flatten)]
    data: DataArg,
    /// The id or name of the entity to start from
    #[arg(long, value_name = "ENTITY")]
    from: String,
    /// What to measure. Weights come from a weight column, or are 1
    #[arg(long, value_parser = choice::<Method>())]
    method: Method,
    /// Give only this entity
    #[arg(long, value_name = "ENTITY")]
    to: Option<String>,
    /// Give only the first K entities [default: all that are reached]
    #[arg(short, value_parser = clap::value_parser!(u32).range(1..))]
    k: Option<u32>,
    /// Also walk facts from tail to head
    #[arg(long)]
    undirected: bool,
    /// Katz's damping per edge [default: one that converges on the graph]
    #[arg(long)]
    beta: Option<f64>,
    /// The chance that PageRank's walker goes on [default: 0.85]
    #[arg(long)]
    alpha: Option<f64>,
    /// Count only walks of at most this many edges
    #[arg(long, value_name = "N")]
    max_hops: Option<usize>,
    #[command(flatten)]
    rows: RowArgs,
}

fn to_json(names: Names, source: EntityId, (entity, value): (EntityId, f64), path: Option<&[Link]>) -> Value {
    let id = |entity| names.graph.entities().text(entity);
    let edge = |link: &Link| {
        let mut edge = fact(names, link.triple);
        (edge["toward"], edge["weight"]) = (json!(link.toward), json!(link.weight));
        edge
    };
    let entities =
        |path: &[Link]| [source].into_iter().chain(path.iter().map(Link::arrival)).map(id).collect::<Value>();
    let edges = path.map(|path| path.iter().map(edge).collect::<Value>());
    let mut row = json!({ "entity": id(entity), "value": value, "path": path.map(entities), "edges": edges });
    if names.labels.has_names() {
        row["entity_name"] = json!(names.labels.entity_name(id(entity)));
    }
    row
}

impl Paths {
    pub fn run(self, global: &Global) -> Result<()> {
        global.device()?;
        let data = self.data.read()?;
        let (names, destination) = (Names::of(&data), self.rows.destination(global, Style::Aligned, data.paths())?);
        let (source, goal) = (names.entity(&self.from)?, self.to.as_ref().map(|to| names.entity(to)).transpose()?);
        let Self { undirected, beta, alpha, max_hops, .. } = self;
        let search = Search::new(names.graph, self.method, &Options { undirected, beta, alpha, max_hops })?;
        if let Some(beta) = search.beta().filter(|_| beta.is_none()) {
            note(format_args!("beta is {beta:.3e}"));
        }
        let solution = search.run(source)?;
        let mut reached = search.ranking(&solution);
        reached.retain(|(entity, _)| goal.is_none_or(|goal| goal == *entity));
        reached.truncate(self.k.map_or(usize::MAX, |k| k as usize));
        if let Some(to) = self.to.filter(|_| reached.is_empty()) {
            let hint = if undirected { "" } else { "; --undirected also walks facts backwards" };
            note(format_args!("'{}' is not reached from '{}'{hint}", printable(&to), printable(&self.from)));
        }
        let name_column = names.labels.has_names().then_some("entity_name");
        let columns: Vec<&str> = ["entity", "value", "path"].into_iter().chain(name_column).collect();
        destination.write(&columns, |rows| {
            for (entity, value) in reached {
                let (id, path) = (names.graph.entities().text(entity), solution.path(entity));
                if destination.is_json() {
                    rows.push_json(&to_json(names, source, (entity, value), path.as_deref()))?;
                } else {
                    let line = path.map(|path| walk_line(names, path.iter().map(|link| (link.triple, link.toward))));
                    let name = name_column.map(|_| names.labels.entity_name(id).into());
                    rows.push([Cell::Text(id), Cell::Number(value), line.as_deref().into()].into_iter().chain(name))?;
                }
            }
            Ok(())
        })
    }
}
