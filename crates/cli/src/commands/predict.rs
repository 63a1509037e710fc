use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use linkwise::graph::{Cell, QueryRow, TableFormat, read_queries};
use linkwise::{Answer, Dataset, EntityId, Kind, PredictOptions, Predictor, Query, Side, Triple};

use super::explain::path_line;
use crate::args::{CandidateArgs, DataArg, Global, ModelArg, usage};
use crate::names::Names;
use crate::output::{count, note, tell};
use crate::rows::{RowArgs, Rows, Style};

/// The most queries, and the most answers, that are held at a time.
const CHUNK: (usize, usize) = (4096, 1 << 20);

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
    #[arg(short, default_value_t = 10, value_parser = clap::value_parser!(u32).range(1..))]
    k: u32,
    #[command(flatten)]
    candidates: CandidateArgs,
    /// Also give facts that the graph states
    #[arg(long)]
    include_known: bool,
    /// Add the path that matters most to each answer
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    rows: RowArgs,
}

#[derive(Clone, Copy)]
enum Asked {
    End(Query),
    Relation(EntityId, EntityId),
}

struct Answerer<'a> {
    predictor: Predictor,
    names: Names<'a>,
    options: PredictOptions,
    /// The split of each triple that is held out of the graph.
    held_out: HashMap<Triple, &'static str>,
    explains: bool,
}

fn held_out(data: &Dataset) -> HashMap<Triple, &'static str> {
    let valid = data.inference.as_ref().map_or(&data.valid, |inference| &inference.valid);
    valid.iter().map(|&triple| (triple, "valid")).chain(data.test.iter().map(|&triple| (triple, "test"))).collect()
}

impl Answerer<'_> {
    fn entity(&self, text: &str) -> Result<EntityId> {
        let entity = self.names.entity(text)?;
        self.predictor.check_entities([entity])?;
        Ok(entity)
    }

    fn find(&self, head: Option<&str>, relation: Option<&str>, tail: Option<&str>) -> Result<Asked> {
        let relations = self.names.graph.relations();
        let only_relation = relations.iter().next().filter(|_| relations.len() == 1).map(|entry| entry.1);
        let (source, toward) = match (head, relation, tail) {
            (Some(head), None, Some(tail)) => {
                return Ok(Asked::Relation(self.entity(head)?, self.entity(tail)?));
            }
            (Some(head), _, None) => (head, Side::Tail),
            (None, _, Some(tail)) => (tail, Side::Head),
            _ => return Err(usage(TWO_PARTS)),
        };
        let relation = self.names.relation(relation.or(only_relation).ok_or_else(|| usage(TWO_PARTS))?)?;
        self.predictor.check_predicts_entities()?;
        self.predictor.check(relation)?;
        Ok(Asked::End(Query { source: self.entity(source)?, kind: Kind::new(relation, toward) }))
    }

    /// Writes the answers, each after its query's line if it has one.
    fn answer(&mut self, asked: &[(Option<u64>, Asked)], rows: &mut Rows) -> Result<()> {
        let ends: Vec<Query> = asked
            .iter()
            .filter_map(|(_, asked)| if let Asked::End(query) = asked { Some(*query) } else { None })
            .collect();
        let mut lists = self.predictor.predict(&ends, &self.options)?.into_iter();
        for &(line, asked) in asked {
            let (answers, side) = match asked {
                Asked::End(query) => (lists.next().unwrap_or_default(), query.kind.toward()),
                Asked::Relation(head, tail) => {
                    (self.predictor.predict_relation(head, tail, &self.options)?, Side::Tail)
                }
            };
            for (rank, Answer { triple, score, known }) in (1..).zip(answers) {
                let explanation = self.explains.then(|| self.predictor.explain(triple, side, 1)).transpose()?;
                let path =
                    explanation.map(|explanation| explanation.paths.first().map(|path| path_line(self.names, path)));
                let known = known.then_some("graph").or(self.held_out.get(&triple).copied());
                let cells =
                    line.into_iter().chain([rank]).map(Cell::Integer).chain(self.names.ids(triple).map(Cell::Text));
                let cells = cells.chain([Cell::Single(score), known.into()]).chain(self.names.name_cells(triple));
                rows.push(cells.chain(path.as_ref().map(|path| path.as_deref().into())))?;
            }
        }
        Ok(())
    }

    /// Returns how many rows could not be answered. Each is reported, and the others are still answered.
    fn answer_file(&mut self, path: &Path, data: &DataArg, rows: &mut Rows) -> Result<usize> {
        let (mut queries, mut chunk, mut failed) = (read_queries(path, &data.reading.other_file())?, Vec::new(), 0);
        while let Some(row) = queries.next() {
            let QueryRow { line, head, relation, tail } = row?;
            match self.find(head.as_deref(), relation.as_deref(), tail.as_deref()) {
                Ok(asked) => chunk.push((Some(line), asked)),
                Err(error) => {
                    tell(format_args!("error: {}: {error}", queries.location(line)));
                    failed += 1;
                }
            }
            if chunk.len() >= CHUNK.0.min(CHUNK.1 / self.options.k.min(self.names.graph.entities().len())) {
                self.answer(&std::mem::take(&mut chunk), rows)?;
            }
        }
        queries.notes().iter().for_each(note);
        self.answer(&chunk, rows).map(|()| failed)
    }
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
        let candidates = self.candidates.find(names, &self.data.reading)?;
        let options = PredictOptions { k: self.k as usize, include_known: self.include_known, candidates };
        let predictor = model.prepare(names.graph)?;
        let lacking = names.graph.entities().iter().filter(|(entity, _)| !predictor.knows(*entity)).count();
        if lacking > 0 {
            note(format_args!(
                "entities that cannot be answers because the model was not trained on them: {}",
                count(lacking)
            ));
        }
        let mut answerer = Answerer { predictor, names, options, held_out: held_out(&data), explains: self.explain };
        let mut columns: Vec<&str> = self.queries.iter().map(|_| "line").collect();
        columns.extend(["rank", "head", "relation", "tail", "score", "known"].iter().chain(names.name_columns()));
        columns.extend(self.explain.then_some("path"));
        let Some(path) = &self.queries else {
            let asked = answerer.find(self.head.as_deref(), self.relation.as_deref(), self.tail.as_deref())?;
            return destination.write(&columns, |rows| answerer.answer(&[(None, asked)], rows));
        };
        let mut failed = 0;
        destination
            .write(&columns, |rows| answerer.answer_file(path, &self.data, rows).map(|number| failed = number))?;
        if failed > 0 {
            bail!("{} of the queries could not be answered; the answers to the others were written", count(failed));
        }
        Ok(())
    }
}
