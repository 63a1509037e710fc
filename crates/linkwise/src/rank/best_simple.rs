//! The simple method that stands beside a model: whichever does best in a trial on validation triples.

use linkwise_graph::split::{HoldOut, hold_out};
use linkwise_graph::{Dataset, Graph, Query, Triple};
use serde::Serialize;

use super::ranking::Ranking;
use super::{Figures, Metrics, Split, Watch};
use crate::model::simple::SimpleMethod;
use crate::{Model, Predictor, Result, memory};

/// The most triples in a trial.
const TRIAL_TRIPLES: usize = 1000;
/// The fewest, where the rivals are so many that more would be slow.
const FEWEST_TRIAL_TRIPLES: usize = 100;
/// The steps of [work](SimpleMethod::preparing_work) that comparing answers with their rivals should take in a trial.
const TRIAL_COMPARING_STEPS: f64 = 1e8;
/// The steps that a method may always take, which are a few seconds. It may take more in a long evaluation.
const ALLOWED_STEPS: f64 = 4e9;
/// What holding triples out of a graph takes for each of its triples.
const HOLD_OUT_STEPS: f64 = 500.0;
const HOLD_OUT_BYTES: f64 = 150.0;

/// The best simple method's figures.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BestSimple {
    /// The method, which had the highest MRR on a sample of validation triples.
    #[serde(rename = "name")]
    pub method: SimpleMethod,
    /// On the same queries as the model's.
    #[serde(flatten)]
    pub figures: Figures,
}

/// A method that has won its trial, ready for the evaluation's graph.
pub(super) struct Winner {
    pub method: SimpleMethod,
    pub predictor: Predictor,
}

/// The outcome of a trial.
#[derive(Default)]
pub(super) struct Choice {
    /// None if no method could be tried.
    pub winner: Option<Winner>,
    /// The methods that would have taken too much time or memory.
    pub skipped: Vec<SimpleMethod>,
}

/// Validation triples, to be ranked as the evaluation ranks its own.
struct Trial {
    ranking: Ranking,
    /// Whether they were taken out of the evaluation's graph, so that the trial's graph is another.
    is_held_out: bool,
}

impl Trial {
    fn size(evaluation: &Ranking) -> usize {
        let affordable = TRIAL_COMPARING_STEPS / (2.0 * evaluation.comparing_steps_per_rank());
        (affordable as usize).clamp(FEWEST_TRIAL_TRIPLES, TRIAL_TRIPLES)
    }

    /// On the validation triples of the evaluation's graph. None if it has none that can be ranked.
    fn on_validation(evaluation: &Ranking, data: &Dataset) -> Option<Self> {
        let inference = data.inference.as_ref().filter(|_| evaluation.split() == Split::Test);
        let valid = inference.map_or(&data.valid, |inference| &inference.valid);
        let negatives = data.valid_negatives().filter(|_| inference.is_none());
        let ranking = evaluation.of_other_triples(evaluation.graph(), valid.clone(), negatives, Self::size(evaluation));
        Some(Self { ranking: ranking?, is_held_out: false })
    }

    fn can_hold_out(graph: &Graph) -> bool {
        let triples = graph.triples().len() as f64;
        HOLD_OUT_STEPS * triples <= ALLOWED_STEPS && memory::Room::if_short_of(HOLD_OUT_BYTES * triples).is_none()
    }

    /// On triples that are taken out of the graph. None if it can spare none that can be ranked.
    fn on_held_out(evaluation: &Ranking) -> Option<Self> {
        let graph = evaluation.graph();
        let model = evaluation.model();
        let size = Self::size(evaluation);
        let targets = model.history.targets.iter().filter_map(|target| graph.relations().get(target)).collect();
        let wanted = HoldOut { at_most: size, targets, undirected: model.is_undirected(), ..HoldOut::default() };
        let parts = hold_out(graph, &wanted);
        let ranking = evaluation.of_other_triples(&graph.with_triples(parts.rest), parts.held, None, size);
        Some(Self { ranking: ranking?, is_held_out: true })
    }
}

/// The steps that a method takes to score what a ranking asks, once it is prepared.
fn asking_work(method: SimpleMethod, ranking: &Ranking) -> f64 {
    if ranking.task().is_entity() {
        let mut queries: Vec<Query> = ranking.asked().iter().map(|(triple, side)| triple.query(*side).0).collect();
        // Among all entities, equal queries are scored once.
        if !ranking.has_fixed_negatives() {
            queries.sort_unstable();
            queries.dedup();
        }
        method.asking_work(ranking.graph(), &queries)
    } else {
        let triples: Vec<Triple> = ranking.asked().iter().map(|(triple, _)| *triple).collect();
        method.relation_work(ranking.graph(), &triples)
    }
}

/// Whether a method is worth waiting for: its own work is small, or no more than twice that of comparing its scores.
fn is_quick(method: SimpleMethod, ranking: &Ranking) -> bool {
    let allowed = ALLOWED_STEPS + 2.0 * ranking.asked().len() as f64 * ranking.comparing_steps_per_rank();
    method.preparing_work(ranking.graph()) + asking_work(method, ranking) <= allowed
}

/// Whether there is time and memory to prepare a method. It is asked first, since it is the cheaper to find out.
fn can_prepare(method: SimpleMethod, graph: &Graph) -> bool {
    method.preparing_work(graph) <= ALLOWED_STEPS && memory::Room::if_short_of(method.memory(graph)).is_none()
}

/// Tries each method that suits the evaluation. No test triple has a part in the trial, not even in its filter.
pub(super) fn choose(evaluation: &Ranking, data: &Dataset, watch: Watch) -> Result<Choice> {
    let graph = evaluation.graph();
    let suits_task = |method: &SimpleMethod| evaluation.task().is_entity() || method.tells_relations_apart();
    let suitable: Vec<SimpleMethod> = SimpleMethod::ALL.iter().copied().filter(suits_task).collect();
    let (affordable, mut skipped): (Vec<_>, Vec<_>) =
        suitable.iter().partition(|&&method| can_prepare(method, graph) && is_quick(method, evaluation));
    let all_skipped = Choice { winner: None, skipped: suitable };
    if affordable.is_empty() {
        return Ok(all_skipped);
    }
    let trial = match Trial::on_validation(evaluation, data) {
        None if !Trial::can_hold_out(graph) => return Ok(all_skipped),
        on_validation => on_validation.or_else(|| Trial::on_held_out(evaluation)),
    };
    let Some(trial) = trial else { return Ok(Choice::default()) };

    let mut best_mrr = 0.0;
    let mut winner = None;
    for method in affordable {
        // Preparing fails only for lack of memory, of which the best method so far holds some.
        let prepared = is_quick(method, &trial.ranking).then(|| Model::from(method).prepare(trial.ranking.graph()));
        let Some(Ok(mut predictor)) = prepared else {
            skipped.push(method);
            continue;
        };
        let ranks = trial.ranking.rank(&mut predictor, trial.ranking.asked(), watch)?;
        // Under optimistic ties, a method that knows nothing would win.
        let mrr = Metrics::new(&ranks, super::Ties::Realistic).means.mrr;
        if mrr > best_mrr {
            best_mrr = mrr;
            winner = Some(Winner { method, predictor });
        }
    }
    if trial.is_held_out
        && let Some(method) = winner.take().map(|winner| winner.method)
    {
        drop(trial);
        winner = Model::from(method).prepare(graph).ok().map(|predictor| Winner { method, predictor });
        skipped.extend(winner.is_none().then_some(method));
    }
    Ok(Choice { winner, skipped })
}
