//! One graph's part in a training run: the triples to learn, the triples to validate on, and what to hide.

use linkwise_graph::message::{Job, message, setting};
use linkwise_graph::split::{HoldOut, first_hold_out, hold_out};
use linkwise_graph::{Dataset, EntityId, Graph, RelationId, Triple, printable};
use rand::seq::SliceRandom;

use super::rivals::Rivals;
use super::strata::Strata;
use crate::hiding::{Evidence, HiddenEdges, Hiding};
use crate::known::Known;
use crate::model::Abilities;
use crate::random::{Purpose, stream};
use crate::recipe::{HideRule, Recipe, Sampling, TaskKind};
use crate::train::trainer::Decisions;
use crate::{Error, Result};

/// The share of a lone file's triples that is held out for validation.
const VALID_SHARE: f64 = 0.05;
/// What to hide is decided from at least this many triples, or from that share, even if validation has fewer.
const EVIDENCE_TRIPLES: usize = 500;

/// What was decided about hiding before this run.
#[derive(Clone, Copy)]
pub(super) enum Earlier<'a> {
    Nothing,
    /// For the model that the run starts from.
    Origin(&'a Hiding),
    /// For this very run, which is resumed or is shared among workers.
    Settled(&'a Hiding),
}

/// What a task must suit.
#[derive(Clone, Copy)]
pub(super) struct Demands<'a> {
    pub recipe: &'a Recipe,
    pub abilities: Abilities,
    /// Whether validation triples are held out as they were for the model that the run goes on from.
    pub first_hold_out: bool,
    pub earlier: Earlier<'a>,
}

/// Sorted triples. A large graph's own are not copied.
pub(super) enum Examples {
    All(Graph),
    Chosen(Vec<Triple>),
}

impl std::ops::Deref for Examples {
    type Target = [Triple];

    fn deref(&self) -> &[Triple] {
        match self {
            Self::All(graph) => graph.triples(),
            Self::Chosen(triples) => triples,
        }
    }
}

pub(super) struct Task {
    pub graph: Graph,
    pub kind: TaskKind,
    /// The triples that are predicted in training.
    pub examples: Examples,
    pub targets: Vec<RelationId>,
    /// The relations of the examples, in rising order.
    pub relations: Vec<RelationId>,
    /// The validation triples, shuffled, so that any prefix is a sample.
    pub valid: Vec<Triple>,
    pub hidden_edges: HiddenEdges,
    /// What may not be drawn as a negative. It must not reveal validation triples.
    pub stated: Known,
    /// The entities that negatives are drawn from, in rising order.
    pub drawable: Vec<EntityId>,
    /// None if negatives are drawn uniformly.
    pub strata: Option<Strata>,
    /// What validation filters out.
    pub known: Known,
    /// Whether the data has test triples that validation could filter out, and does not.
    pub ranks_against_test: bool,
    /// What validation ranks against, if not all entities.
    pub rivals: Option<Rivals>,
}

/// What `rule` hides, with a note on it. `asked` are triples like those that the model will be asked about.
fn decide_hiding(rule: HideRule, graph: &Graph, asked: Evidence, kept: Option<&Hiding>) -> (HiddenEdges, String) {
    let (mut hidden_edges, share) = HiddenEdges::decide(rule, graph, asked);
    let mut note = "the model does not see a triple while it learns to predict it".to_owned();
    if let Some(share) = share.filter(|&share| share >= 0.005) {
        note += &format!(
            ", nor the {:.0}% of other edges between the same entities that would give it away",
            100.0 * share
        );
    }
    if let Some(kept) = kept.filter(|kept| rule == HideRule::Auto && **kept != Hiding::default()) {
        hidden_edges.add(kept.on(graph));
        note += ", nor whatever the starting model hid";
    }
    (hidden_edges, note)
}

impl Task {
    /// A task for each data set, and what was decided about them.
    pub fn for_each(data: &[Dataset], demands: Demands) -> Result<(Vec<Self>, Decisions)> {
        // A model keeps what was decided for its first data set alone.
        let each = [demands].into_iter().chain(std::iter::repeat(Demands { earlier: Earlier::Nothing, ..demands }));
        let mut decisions = Decisions::default();
        let tasks = data.iter().zip(each).map(|(data, demands)| Self::new(data, demands, &mut decisions));
        Ok((tasks.collect::<Result<_>>()?, decisions))
    }

    fn new(data: &Dataset, demands: Demands, decisions: &mut Decisions) -> Result<Self> {
        let Decisions { notes, details } = decisions;
        let Demands { recipe, earlier, .. } = demands;
        let Abilities { is_undirected: undirected, has_vectors, .. } = demands.abilities;
        let seed = recipe.stepping.seed;
        let targets = recipe.target.iter().map(|text| data.labels.find_relation(&data.train, text));
        let targets = targets.collect::<Result<Vec<_>, _>>()?;
        let is_target = |triple: &Triple| targets.is_empty() || targets.contains(&triple.relation);
        let in_graph = Known::new(&data.train, vec![], undirected);
        let mut valid: Vec<Triple> =
            data.valid.iter().filter(|triple| is_target(triple) && !in_graph.contains(**triple)).copied().collect();
        let mut graph = data.train.clone();
        let ranks_entities = recipe.validation_triples > 0 && !undirected && recipe.task.is_entity();
        let rivals = Rivals::choose(data, !valid.is_empty(), has_vectors, seed).filter(|_| ranks_entities);
        notes.extend(rivals.as_ref().map(Rivals::note));
        let has_own_valid = !valid.is_empty();
        let held_out = |at_most| {
            let choose = if demands.first_hold_out { first_hold_out } else { hold_out };
            choose(&data.train, &HoldOut { share: VALID_SHARE, at_most, targets: targets.clone(), undirected, seed })
        };
        if !has_own_valid && recipe.validation_triples > 0 {
            let parts = held_out(recipe.validation_triples);
            notes.push(
                format!("held out {} of the {} triples for validation", parts.held.len(), graph.triples().len()).into(),
            );
            notes.extend(parts.shortfall.into_iter().chain(parts.notes));
            (graph, valid) = (graph.with_triples(parts.rest), parts.held);
        }
        let chosen = || Examples::Chosen(graph.triples().iter().copied().filter(is_target).collect());
        let examples = if targets.is_empty() { Examples::All(graph.clone()) } else { chosen() };
        if examples.is_empty() {
            let of = recipe.target.first().map(|text| format!(" of '{}'", printable(text))).unwrap_or_default();
            return Err(Error::Unsuitable(message!("the training graph has no triples{of} to learn from")));
        }
        let mut relations: Vec<_> = graph.relations().iter().map(|entry| entry.0).collect();
        relations.retain(|&id| graph.relation_size(id) > 0 && (targets.is_empty() || targets.contains(&id)));
        if recipe.task == TaskKind::Relation && relations.len() < 2 {
            return Err(Error::Unsuitable("predicting the relation needs at least two to choose from".into()));
        }
        let hidden_edges = match (recipe.hide, earlier) {
            (None, _) => HiddenEdges::default(),
            (Some(_), Earlier::Settled(hiding)) => hiding.on(&graph),
            (Some(rule), _) => {
                // Without the data's own validation triples, nothing can show that the starting model hid too much.
                let kept = if let Earlier::Origin(hiding) = earlier { Some(hiding) } else { None };
                let kept = kept.filter(|_| !has_own_valid);
                let (hidden_edges, note) = if has_own_valid || recipe.validation_triples >= EVIDENCE_TRIPLES {
                    decide_hiding(rule, &graph, Evidence::HeldOut(&valid), kept)
                } else {
                    let asked = if rule == HideRule::Auto { held_out(EVIDENCE_TRIPLES).held } else { Vec::new() };
                    decide_hiding(rule, &data.train, Evidence::AsIfHeldOut(&asked), kept)
                };
                details.push(note.into());
                hidden_edges
            }
        };
        if recipe.validation_triples == 0 {
            valid.clear();
        }
        let ranks_against_test =
            !valid.is_empty() && rivals.is_none() && data.inference.is_none() && !data.test.is_empty();
        if ranks_against_test {
            details.push(message!(
                "validation does not look at the test triples, so it counts them as wrong answers; ",
                Job::Evaluate.with(setting("split").word("valid")),
                " leaves them out, and so gives a higher figure"
            ));
        }
        let mut drawable: Vec<EntityId> = graph.entities().iter().map(|entry| entry.0).collect();
        if has_vectors {
            drawable.retain(|&entity| !graph.edges(entity).is_empty());
        }
        // Test triples stay out of this filter: no part of training may depend on them.
        let known = Known::new(&graph, [&valid[..], &data.valid].concat(), undirected);
        // A target's twins are held out with it, but are not asked for.
        valid.retain(is_target);
        valid.sort_unstable();
        valid.dedup();
        valid.shuffle(&mut stream(seed, Purpose::Sample, [0, 0]));
        Ok(Self {
            stated: Known::new(&graph, vec![], undirected),
            strata: (recipe.sampling == Sampling::Stratified).then(|| Strata::new(&graph)),
            drawable,
            known,
            ranks_against_test,
            rivals,
            graph,
            examples,
            kind: recipe.task,
            targets,
            relations,
            valid,
            hidden_edges,
        })
    }
}
