use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use linkwise::graph::{printable, read_false_triples, write_atomically};
use linkwise::named::{Names, resolve_all};
use linkwise::rank::{By, FalseTriples, Figures, Group, Split, Ties, evaluate_watched};
use linkwise::train::{TaskKind, choice};
use linkwise::{EvalOptions, Evaluation, Side};
use serde::Serialize;

use crate::args::{CandidateArgs, DataArg, Global, ModelArg, check_output, side};
use crate::output::{count, note, note_hidden_file, print, print_json, table};
use crate::progress::Status;
use crate::rows::Destination;

/// Measure a model on held-out triples, beside simple methods. Each is ranked against all entities, or the data's
/// fixed negatives
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise eval facts.model facts --by relation,side")]
pub struct Eval {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    data: DataArg,
    /// The triples to rank. Choose settings on valid, and rank test once
    #[arg(long, default_value = "test", value_parser = choice::<Split>())]
    split: Split,
    /// Rank each triple's ends among all entities, or its relation among all relations [default: as trained]
    #[arg(long, value_parser = choice::<TaskKind>())]
    task: Option<TaskKind>,
    /// Where an answer is placed among equal scores: in the middle, first or last
    #[arg(long, default_value = "realistic", value_parser = choice::<Ties>())]
    ties: Ties,
    /// Also give the metrics for each of these
    #[arg(long, value_delimiter = ',', value_parser = choice::<By>())]
    by: Vec<By>,
    /// Ask only for this end; without it, both are ranked
    #[arg(long, value_parser = side())]
    side: Option<Side>,
    #[command(flatten)]
    candidates: CandidateArgs,
    /// Rank against all entities, even if the data has fixed negatives
    #[arg(long)]
    all_entities: bool,
    /// Leave out triples with an entity that has no edge in the graph, as NodePiece's paper does
    #[arg(long)]
    seen_only: bool,
    /// Rank only this many triples, drawn at random
    #[arg(long, value_name = "N", value_parser = crate::args::positive)]
    sample: Option<u32>,
    /// Add AUROC (ROC-AUC) and average precision against these false triples, or against as many random ones
    #[arg(long, value_name = "FILE|sample")]
    false_triples: Option<PathBuf>,
    /// Measure the model even if it was trained on some of the triples
    #[arg(long)]
    allow_leak: bool,
    /// Leave out the best simple method, and save the time of choosing it
    #[arg(long)]
    without_simple: bool,
    /// Write each query's rank to this .tsv, .csv, .jsonl or .xlsx file
    #[arg(long, value_name = "FILE")]
    ranks: Option<PathBuf>,
    /// Draw how often the answers with each probability are right, in this SVG file
    #[arg(long, value_name = "FILE")]
    reliability: Option<PathBuf>,
}

/// The share of tied answers from which ties move the figures enough to mention.
const NOTABLE_TIES: f64 = 0.01;

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    evaluation: &'a Evaluation,
    seconds: f64,
}

impl Eval {
    pub fn run(self, global: &Global) -> Result<()> {
        let model = self.model.open(global)?;
        let data = self.data.read()?;
        let data = if self.all_entities { data.with_negatives(None, None) } else { data };
        let names = Names { graph: self.split.graph(&data), labels: &data.labels };
        let others = [Some(&self.model.model), self.candidates.candidates.as_ref(), self.false_triples.as_ref()];
        let inputs = || data.paths().chain(others.into_iter().flatten().map(PathBuf::as_path));
        self.reliability.as_ref().map_or(Ok(()), |path| check_output(path, inputs()))?;
        if self.reliability.is_some() && !model.has_probabilities() {
            bail!("the model has no probabilities to draw: train it with validation");
        }
        let ranks_file = self.ranks.as_ref().map(|path| Destination::file(path, None, inputs())).transpose()?;
        let false_triples = match &self.false_triples {
            None => FalseTriples::Auto,
            Some(word) if word == "sample" => {
                note_hidden_file(word);
                FalseTriples::Sampled
            }
            Some(path) => {
                let rows = read_false_triples(path, &self.data.reading.other_file())?;
                FalseTriples::Given(resolve_all(rows, |row| names.row(row), |remark| note(remark))?)
            }
        };
        let options = EvalOptions {
            split: self.split,
            task: self.task,
            ties: self.ties,
            by: self.by,
            side: self.side,
            candidates: self.candidates.find(names, &self.data.reading)?,
            seen_only: self.seen_only,
            sample: self.sample.map(|triples| triples as usize),
            false_triples,
            allow_leak: self.allow_leak,
            without_simple: self.without_simple,
            seed: global.seed.unwrap_or(0),
        };
        let mut status = Status::new();
        let started = Instant::now();
        let evaluation = evaluate_watched(&model, &data, &options, &mut move |done, total| status.watch(done, total))?;
        let seconds = started.elapsed().as_secs_f64();
        if let Some(file) = ranks_file {
            file.write(&names.rank_columns(), |rows| names.rank_rows(&evaluation, rows))?;
        }
        if global.json {
            print_json(&Report { evaluation: &evaluation, seconds })?;
        } else {
            print(summary(model.architecture().name(), &evaluation, global.verbose))?;
            for (by, groups) in &evaluation.by {
                print(format_args!("\n{}", breakdown(names, *by, groups)))?;
            }
        }
        // They come last, where a reader of the figures looks next.
        evaluation.notes(&model, &options).iter().for_each(note);
        let Some(path) = &self.reliability else { return Ok(()) };
        let Some(reliability) = &evaluation.reliability else {
            bail!(
                "no probabilities were measured, so none are drawn: they need entities ranked among all of them, on a graph that the fit carries to"
            );
        };
        Ok(write_atomically(path, |file| file.write_all(reliability.to_svg().as_bytes()))?)
    }
}

fn figure(metric: &str, value: f64) -> String {
    if metric == "mr" { format!("{value:.1}") } else { format!("{value:.4}") }
}

/// One row of one method's column.
struct Measured {
    metric: &'static str,
    value: f64,
    interval: Option<[f64; 2]>,
}

/// The same metrics, in the same order, for every method of an evaluation.
fn measured(Figures { metrics, lists, separation, .. }: &Figures) -> Vec<Measured> {
    let with_interval = |((metric, value), (_, interval))| Measured { metric, value, interval: Some(interval) };
    let mut all: Vec<_> = metrics.means.named().into_iter().zip(metrics.intervals.named()).map(with_interval).collect();
    if let Some(lists) = lists {
        all.extend(lists.means.named().into_iter().zip(lists.intervals.named()).map(with_interval));
    }
    if let Some(separation) = separation {
        all.push(Measured { metric: "auroc", value: separation.auroc, interval: None });
        all.push(Measured { metric: "average precision", value: separation.average_precision, interval: None });
    }
    all
}

fn summary(model: &str, evaluation: &Evaluation, is_verbose: bool) -> String {
    let Evaluation { figures, baseline, best_simple, split, task, fixed_negatives, .. } = evaluation;
    let metrics = &figures.metrics;
    let best_simple = best_simple.as_ref().filter(|best| best.method.name() != model);
    let mut header = vec!["", model, "95% interval", "degree"];
    let mut other_columns = vec![measured(baseline)];
    if let Some(best) = best_simple {
        header.push(best.method.name());
        other_columns.push(measured(&best.figures));
    }
    let rows = measured(figures).into_iter().enumerate().map(|(row, Measured { metric, value, interval })| {
        let interval = interval.map(|[low, high]| format!("{} to {}", figure(metric, low), figure(metric, high)));
        let mut cells = vec![metric.to_owned(), figure(metric, value), interval.unwrap_or_default()];
        cells.extend(other_columns.iter().map(|column| figure(metric, column[row].value)));
        cells
    });
    let asked = match fixed_negatives {
        Some(number) => format!(", each against {number} fixed negatives"),
        None => if *task == TaskKind::Relation { " for the relation" } else { "" }.to_owned(),
    };
    let mut heading = format!("{} {split} queries{asked}", count(metrics.queries));
    if is_verbose || metrics.tied >= NOTABLE_TIES {
        heading += &format!("; {:.1}% of the right answers have the same score as a wrong one", 100.0 * metrics.tied);
    }
    let error = evaluation.reliability.as_ref().map(|found| format!("{:.4}", found.calibration_error));
    let rows = rows.chain(error.map(|error| vec!["calibration error".to_owned(), error]));
    format!(
        "{heading}\n\n{}\n\n{}",
        table(&header, rows, |column| column > 0),
        legend(best_simple.map(|best| best.method.name()))
    )
}

fn legend(best_simple: Option<&str>) -> String {
    let measures =
        "1 is perfect: mrr is the mean of 1 / the right answer's rank, and hits@10 how often it is in the top ten";
    let simple = best_simple.map(|name| format!(", and {name} is the best simple method"));
    format!("{measures}\nfor comparison, degree guesses by popularity{}", simple.unwrap_or_default())
}

fn breakdown(names: Names, by: By, groups: &[Group]) -> String {
    let row = |Group { group, metrics, lists, .. }: &Group| {
        let label = if by == By::Relation { names.labels.relation_caption(group) } else { group.into() };
        let [low, high] = metrics.intervals.mrr;
        let means = metrics.means.named().map(|(name, mean)| figure(name, mean));
        let start = [
            printable(&label).into_owned(),
            count(metrics.queries).to_string(),
            means[0].clone(),
            format!("{low:.4} to {high:.4}"),
        ];
        let of_lists = lists.iter().flat_map(|lists| lists.means.named()).map(|(name, mean)| figure(name, mean));
        [&start, &means[1..5], &of_lists.collect::<Vec<_>>()].concat()
    };
    let division = by.to_string();
    let mut header = vec![&*division, "queries", "mrr", "95% interval", "mr", "hits@1", "hits@3", "hits@10"];
    if let Some(lists) = groups.first().and_then(|group| group.lists.as_ref()) {
        header.extend(lists.means.named().map(|(name, _)| name));
    }
    table(&header, groups.iter().map(row), |column| column > 0)
}
