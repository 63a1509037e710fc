//! One graph's part in a training run: the triples to learn, the triples to validate on, and what to hide.

use linkwise_graph::split::{HoldOut, hold_out};
use linkwise_graph::{Dataset, EntityId, Graph, RelationId, Side, Triple, printable};
use rand::seq::SliceRandom;

use super::TaskKind;
use super::hiding::Companions;
use super::recipe::Recipe;
use super::rivals::Rivals;
use super::strata::{Sampling, Strata};
use crate::known::Known;
use crate::random::{Purpose, stream};
use crate::rank::{self, Ties, Watch};
use crate::{Error, Model, Predictor, Result};

/// The share of a lone file's triples that is held out for validation.
const VALID_SHARE: f64 = 0.05;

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
    kind: TaskKind,
    /// The triples that are predicted in training.
    pub examples: Examples,
    pub targets: Vec<RelationId>,
    /// The relations of the examples, in rising order.
    pub relations: Vec<RelationId>,
    /// The validation triples, shuffled, so that any prefix is a sample.
    pub valid: Vec<Triple>,
    pub companions: Companions,
    /// What may not be drawn as a negative. It must not reveal validation triples.
    pub stated: Known,
    /// The entities that negatives are drawn from, in rising order.
    pub drawable: Vec<EntityId>,
    /// None if negatives are drawn uniformly.
    pub strata: Option<Strata>,
    /// What validation filters out.
    known: Known,
    /// What validation ranks against, if not all entities.
    pub rivals: Option<Rivals>,
}

impl Task {
    pub fn new(data: &Dataset, recipe: &Recipe, undirected: bool, notes: &mut Vec<String>) -> Result<Self> {
        let targets = recipe.target.iter().map(|text| data.labels.find_relation(&data.train, text));
        let targets = targets.collect::<Result<Vec<_>, _>>()?;
        let is_target = |triple: &Triple| targets.is_empty() || targets.contains(&triple.relation);
        let in_graph = Known::new(&data.train, vec![], undirected);
        let mut valid: Vec<Triple> =
            data.valid.iter().filter(|triple| is_target(triple) && !in_graph.contains(**triple)).copied().collect();
        let mut graph = data.train.clone();
        let ranks_entities = recipe.validation_triples > 0 && !undirected && recipe.task.is_entity();
        let rivals = Rivals::choose(data, !valid.is_empty(), recipe).filter(|_| ranks_entities);
        notes.extend(rivals.as_ref().map(Rivals::note));
        if recipe.validation_triples == 0 {
            valid.clear();
        } else if valid.is_empty() {
            let (share, at_most, seed) = (VALID_SHARE, recipe.validation_triples, recipe.seed);
            let parts = hold_out(&graph, &HoldOut { share, at_most, targets: targets.clone(), undirected, seed });
            notes.push(format!(
                "held out {} of the {} triples for validation",
                parts.held.len(),
                graph.triples().len()
            ));
            notes.extend(parts.shortfall);
            (graph, valid) = (graph.with_triples(parts.rest), parts.held);
        }
        let chosen = || Examples::Chosen(graph.triples().iter().copied().filter(is_target).collect());
        let examples = if targets.is_empty() { Examples::All(graph.clone()) } else { chosen() };
        if examples.is_empty() {
            let of = recipe.target.first().map(|text| format!(" of '{}'", printable(text))).unwrap_or_default();
            return Err(Error::Unsuitable(format!("the training graph has no triples{of} to learn from")));
        }
        let mut relations: Vec<_> = graph.relations().iter().map(|entry| entry.0).collect();
        relations.retain(|&id| graph.relation_size(id) > 0 && (targets.is_empty() || targets.contains(&id)));
        if recipe.task == TaskKind::Relation && relations.len() < 2 {
            return Err(Error::Unsuitable("predicting the relation needs at least two to choose from".into()));
        }
        let mut companions = Companions::default();
        if let Some(rule) = recipe.hide {
            let hidden_share;
            (companions, hidden_share) = Companions::decide(rule, &graph, &valid);
            notes.push(hidden_share.map_or("each triple is hidden while it is predicted".to_owned(), |share| {
                format!(
                    "each triple is hidden while it is predicted, with {:.0}% of the other edges between its ends",
                    100.0 * share
                )
            }));
        }
        let mut drawable: Vec<EntityId> = graph.entities().iter().map(|entry| entry.0).collect();
        if recipe.model.has_vectors() {
            drawable.retain(|&entity| !graph.edges(entity).is_empty());
        }
        // Test triples stay out of this filter: no part of training may depend on them.
        let known = Known::new(&graph, [&valid[..], &data.valid].concat(), undirected);
        // A target's twins are held out with it, but are not asked for.
        valid.retain(is_target);
        valid.sort_unstable();
        valid.dedup();
        valid.shuffle(&mut stream(recipe.seed, Purpose::Sample, [0, 0]));
        Ok(Self {
            stated: Known::new(&graph, vec![], undirected),
            strata: (recipe.sampling == Sampling::Stratified).then(|| Strata::new(&graph)),
            drawable,
            known,
            rivals,
            graph,
            examples,
            kind: recipe.task,
            targets,
            relations,
            valid,
            companions,
        })
    }

    /// MRR, or AUROC for an undirected model, on at most this many of the validation triples.
    pub fn validate(&self, model: &Model, at_most: usize, watch: Watch) -> Result<f64> {
        // Room for validation was found when the run began, and what others take meanwhile must not end it.
        let (triples, mut predictor) =
            (&self.valid[..at_most.min(self.valid.len())], Predictor::new(model, &self.graph)?);
        if model.is_undirected() && self.kind.is_entity() {
            let false_triples = rank::sample_false(&self.known, triples, 0)?;
            return Ok(rank::separate(&mut predictor, triples, &false_triples, watch)?.auroc);
        }
        let asked: Vec<_> = triples.iter().flat_map(|&triple| Side::BOTH.map(|side| (triple, side))).collect();
        let ranks = match (self.kind, &self.rivals) {
            (TaskKind::Entity, Some(rivals)) => {
                let of = |triple, side| rivals.of(&self.known, triple, side);
                rank::rank_fixed(&mut predictor, (rivals.per_side(), &of), &asked, watch)?
            }
            (TaskKind::Entity, None) => rank::rank_all(&mut predictor, &self.known, &asked, None, watch)?,
            (TaskKind::Relation, _) => {
                rank::rank_relations(&mut predictor, &self.known, triples, &self.relations, watch)?
            }
        };
        Ok(ranks.iter().map(|rank| rank.value(Ties::Realistic).recip()).sum::<f64>() / ranks.len() as f64)
    }

    /// Fails if the model's score for a training triple is not finite.
    pub fn check_scores(&self, model: &Model) -> Result<()> {
        Predictor::new(model, &self.graph)?.score(&self.examples[..1], Side::Tail).map(drop)
    }

    /// Adds what a resumed run must find unchanged.
    pub fn fingerprint(&self, hasher: &mut crc32fast::Hasher) {
        let texts =
            self.graph.entities().iter().map(|entry| entry.1).chain(self.graph.relations().iter().map(|entry| entry.1));
        texts.for_each(|text| hasher.update(text.as_bytes()));
        [self.graph.triples(), &self.valid]
            .into_iter()
            .for_each(|triples| hasher.update(bytemuck::cast_slice(triples)));
    }
}
