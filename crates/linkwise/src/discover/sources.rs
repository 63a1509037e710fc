//! Which entities to ask about, for each end of each relation.
//!
//! If asking about all that are allowed is quick, all are asked. Otherwise those that should lack the most facts come
//! first, until the budget is spent.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use linkwise_graph::{EntityId, Graph, Id, Kind, Labels, Query, RelationId, Side, Triple};

use super::DiscoverOptions;
use crate::Predictor;
use crate::leaders::Leaders;
use crate::model::Architecture;
use crate::predict::Symmetric;

/// Everything is asked if that takes no longer than this.
const QUICK_SECONDS: f64 = 15.0;
/// An entity with this many facts of a kind is taken to lack them in proportion.
const MANY_FACTS: usize = 3;
/// An entity without such a fact is plausible if this share of those with one of its kinds of edge have one.
const LEAST_AFFINITY: f64 = 0.02;

// Rough seconds of two cores, for one query.
const SECONDS_PER_TRIPLE_AND_LAYER: f64 = 5e-9;
const SECONDS_PER_ENTITY: f64 = 1.5e-8;
const SECONDS_PER_PRUNED_SEARCH: f64 = 2e-3;
const SECONDS_PER_QUERY: f64 = 2e-5;
/// For weighing an entity as a source for both ends of a relation.
const SECONDS_PER_PLANNED: f64 = 1e-7;
/// So many relations are searched under any budget.
const FEWEST_RELATIONS: usize = 100;
/// ULTRA's states are twice as wide.
const COST_OF_ULTRA: f64 = 2.5;
/// A model for any graph makes vectors for all relations, for each kind of query.
const SECONDS_PER_PAIR_OF_RELATIONS: f64 = 5e-6;
const MOST_LAYERS: usize = 6;

/// The facts that may be proposed.
pub(super) struct Scope {
    /// In rising order.
    pub relations: Vec<RelationId>,
    /// The user's lists, by [`Side`].
    listed: [Option<BTreeSet<EntityId>>; 2],
    /// Each entity's types, as numbers.
    types: Vec<Vec<u32>>,
    /// The types of the answers that the graph has for each kind of query.
    answer_types: HashMap<Kind, BTreeSet<u32>>,
    pub symmetric: Symmetric,
}

impl Scope {
    pub fn new(predictor: &Predictor, labels: &Labels, relations: Vec<RelationId>, options: &DiscoverOptions) -> Self {
        let graph = predictor.graph();
        let mut numbers = HashMap::new();
        let mut number = |name| {
            let next = numbers.len() as u32;
            *numbers.entry(name).or_insert(next)
        };
        // Where ids come in separate sets, no other type is as telling.
        let own_types =
            |key| labels.entity_types(key).filter(move |&one| labels.entity_set(key).is_none_or(|set| set == one));
        let types: Vec<Vec<u32>> =
            graph.entities().iter().map(|(_, key)| own_types(key).map(&mut number).collect()).collect();
        let mut answer_types = HashMap::<_, BTreeSet<u32>>::new();
        for (entity, own) in (0..).map(EntityId).zip(&types).filter(|(_, own)| !own.is_empty()) {
            kinds_of(graph, entity).for_each(|(kind, _)| answer_types.entry(kind.inverse()).or_default().extend(own));
        }
        let listed = Side::BOTH.map(|side| {
            let list = if side == Side::Head { &options.heads } else { &options.tails };
            list.as_ref().map(|list| list.iter().copied().collect())
        });
        Self {
            relations,
            listed,
            types,
            answer_types,
            symmetric: Symmetric::new(&predictor.scope.model, graph, labels),
        }
    }

    /// None if nothing is known that would allow the entity as an answer to this kind of query, or forbid it.
    fn verdict(&self, entity: EntityId, kind: Kind) -> Option<bool> {
        if let Some(listed) = &self.listed[kind.toward() as usize] {
            return Some(listed.contains(&entity));
        }
        let own = Some(&self.types[entity.index()]).filter(|own| !own.is_empty())?;
        let usual = self.answer_types.get(&kind)?;
        Some(own.iter().any(|one| usual.contains(one)))
    }

    pub fn has(&self, fact: Triple) -> bool {
        let allows =
            |form: Triple, side| self.verdict(form.query(side).1, Kind::new(form.relation, side)) != Some(false);
        self.relations.binary_search(&fact.relation).is_ok()
            && self.symmetric.forms(fact).any(|form| Side::BOTH.into_iter().all(|side| allows(form, side)))
    }

    /// How many queries the user's list of the sources of this kind makes in all relations, if there is such a list.
    fn listed_queries(&self, kind: Kind) -> Option<usize> {
        Some(self.listed[kind.inverse().toward() as usize].as_ref()?.len() * self.relations.len())
    }
}

/// The kinds of an entity's edges, each with their number.
fn kinds_of(graph: &Graph, entity: EntityId) -> impl Iterator<Item = (Kind, usize)> {
    graph.edges(entity).chunk_by(|a, b| a.kind == b.kind).map(|run| (run[0].kind, run.len()))
}

fn seconds_per_query(predictor: &Predictor) -> f64 {
    let model = &predictor.scope.model;
    let graph = predictor.graph();
    let abilities = model.abilities();
    if abilities.is_pruned {
        return SECONDS_PER_PRUNED_SEARCH + SECONDS_PER_ENTITY * graph.entities().len() as f64;
    }
    let is_learned = model.parameter_count() > 0;
    let layers = abilities.longest_path.map_or(0, |layers| if is_learned { layers.min(MOST_LAYERS) } else { 1 });
    let width = if matches!(model.architecture(), Architecture::Ultra(_)) { COST_OF_ULTRA } else { 1.0 };
    let following = SECONDS_PER_TRIPLE_AND_LAYER * width * (layers * graph.triples().len()) as f64;
    SECONDS_PER_QUERY + following + SECONDS_PER_ENTITY * graph.entities().len() as f64
}

/// What asking about one more relation costs, however few its queries are.
fn seconds_per_relation(predictor: &Predictor) -> f64 {
    let model = &predictor.scope.model;
    let makes_vectors = model.parameter_count() > 0 && !model.abilities().is_tied_to_relations;
    if makes_vectors { SECONDS_PER_PAIR_OF_RELATIONS * predictor.graph().relations().len() as f64 } else { 0.0 }
}

/// The entities' kinds of edge, from both sides.
struct Habits {
    kinds: Vec<Vec<(Kind, usize)>>,
    holders: HashMap<Kind, Vec<EntityId>>,
}

impl Habits {
    fn new(graph: &Graph) -> Self {
        let kinds: Vec<Vec<_>> = graph.entities().iter().map(|(entity, _)| kinds_of(graph, entity).collect()).collect();
        let mut holders = HashMap::<_, Vec<_>>::new();
        for (entity, own) in (0..).map(EntityId).zip(&kinds) {
            own.iter().for_each(|&(kind, _)| holders.entry(kind).or_default().push(entity));
        }
        Self { kinds, holders }
    }

    /// For each other kind of edge, the share of the entities with one that also have one of this kind.
    fn affinities(&self, kind: Kind) -> HashMap<Kind, f64> {
        let mut shared = HashMap::<Kind, f64>::new();
        for holder in self.holders.get(&kind).into_iter().flatten() {
            self.kinds[holder.index()].iter().for_each(|&(other, _)| *shared.entry(other).or_default() += 1.0);
        }
        shared.iter_mut().for_each(|(other, count)| *count /= self.holders[other].len() as f64);
        shared
    }

    /// For each of the `allowed` sources, about how many answers to its query of this kind are missing, up to a factor
    /// that all kinds share. Good and Turing's argument gives it: had a fact been lost, an entity with two would have one.
    fn missing(&self, graph: &Graph, kind: Kind, allowed: &[(EntityId, bool)]) -> Vec<f64> {
        let stated = |source| graph.answers(Query { source, kind }).len();
        // How many entities have each small number of such facts, and one more, so that no share is 0.
        let mut entities_with = [1.0; MANY_FACTS + 1];
        for &holder in self.holders.get(&kind).into_iter().flatten() {
            entities_with.get_mut(stated(holder)).into_iter().for_each(|entities| *entities += 1.0);
        }

        // Those that have none divide the facts that the entities with one stand for, by how much they resemble holders.
        let affinities = self.affinities(kind);
        let claim = |&(entity, is_vouched_for): &(EntityId, bool)| {
            let own = self.kinds[entity.index()].iter().filter_map(|(other, _)| affinities.get(other).copied());
            let affinity = own.fold(if is_vouched_for { LEAST_AFFINITY } else { 0.0 }, f64::max);
            if stated(entity) == 0 && affinity >= LEAST_AFFINITY { affinity * affinity } else { 0.0 }
        };
        let claims: Vec<f64> = allowed.iter().map(claim).collect();
        let per_claim = entities_with[1] / claims.iter().sum::<f64>().max(1e-9);

        let missing = |(&(entity, _), claim): (&(EntityId, bool), f64)| match stated(entity) {
            0 => (per_claim * claim).min(1.0),
            few @ ..MANY_FACTS => (few + 1) as f64 * (entities_with[few + 1] / entities_with[few]).min(1.0),
            many => many as f64,
        };
        allowed.iter().zip(claims).map(missing).collect()
    }
}

/// The queries of a search.
pub(super) struct Plan {
    /// For each kind of query, its sources in rising order.
    sources: BTreeMap<Kind, Vec<EntityId>>,
    /// See [`Discovery::coverage`](super::Discovery::coverage).
    pub coverage: f64,
    pub is_budget_spent: bool,
}

impl Plan {
    pub fn new(predictor: &Predictor, scope: &Scope, seconds: f64) -> Self {
        let graph = predictor.graph();
        // Half of the budget may go to starting on relations, the largest first.
        let per_relation = seconds_per_relation(predictor) + SECONDS_PER_PLANNED * graph.entities().len() as f64;
        let mut relations = scope.relations.clone();
        relations.sort_by_key(|&id| (Reverse(graph.relation_size(id)), graph.relations().text(id)));
        relations.truncate(((seconds / 2.0 / per_relation) as usize).max(FEWEST_RELATIONS));
        relations.sort_unstable();
        let has_all_relations = relations.len() == scope.relations.len();
        let kinds = || relations.iter().flat_map(|&relation| Side::BOTH.map(|side| Kind::new(relation, side)));
        // Each comes with whether a list or a type speaks for it.
        let allowed = |kind: Kind| -> Vec<(EntityId, bool)> {
            let known = graph.entities().iter().map(|(entity, _)| entity).filter(|&entity| predictor.knows(entity));
            let judged = known.map(|entity| (entity, scope.verdict(entity, kind.inverse())));
            judged
                .filter(|(_, verdict)| *verdict != Some(false))
                .map(|(entity, verdict)| (entity, verdict.is_some()))
                .collect()
        };
        let each = seconds_per_query(predictor);
        let quick = (seconds.min(QUICK_SECONDS) / each) as usize;
        if has_all_relations && kinds().try_fold(quick, |left, kind| left.checked_sub(allowed(kind).len())).is_some() {
            let all = |kind| (kind, allowed(kind).into_iter().map(|(entity, _)| entity).collect());
            return Self { sources: kinds().map(all).collect(), coverage: 1.0, is_budget_spent: false };
        }

        let habits = Habits::new(graph);
        let affordable = (seconds / each).min(u32::MAX.into()) as usize;
        let mut neediest = Leaders::new(affordable);
        let mut all_missing = BTreeMap::new();
        for kind in kinds() {
            let allowed = allowed(kind);
            let missing = habits.missing(graph, kind, &allowed);
            all_missing.insert(kind, missing.iter().sum::<f64>());
            let valued = allowed.iter().zip(missing).filter(|&(_, missing)| missing > 0.0);
            // A short list of the user's comes first, since the other end is of no use without it.
            let is_first = scope.listed_queries(kind).is_some_and(|queries| 2 * queries <= affordable);
            let ranked = |(&(entity, _), missing): (&(EntityId, bool), f64)| {
                ((kind, entity, missing.to_bits()), if is_first { f32::MAX } else { missing as f32 })
            };
            neediest.extend(valued.map(ranked), |_| true);
        }
        let mut sources = BTreeMap::<Kind, Vec<EntityId>>::new();
        let mut covered = BTreeMap::<Kind, f64>::new();
        let chosen = neediest.finish();
        let is_budget_spent = !has_all_relations || chosen.len() == affordable;
        for ((kind, entity, missing), _) in chosen {
            sources.entry(kind).or_default().push(entity);
            *covered.entry(kind).or_default() += f64::from_bits(missing) / all_missing[&kind];
        }
        sources.values_mut().for_each(|entities| entities.sort_unstable());
        let size = |&relation: &RelationId| graph.relation_size(relation) as f64;
        let covered_size = |relation: &RelationId| {
            let shares = Side::BOTH.map(|side| covered.get(&Kind::new(*relation, side)).copied().unwrap_or(0.0));
            size(relation) * shares[0] * shares[1]
        };
        let coverage = scope.relations.iter().map(covered_size).sum::<f64>()
            / scope.relations.iter().map(size).sum::<f64>().max(1.0);
        // Entities that were thought implausible were not asked, so some may be missed.
        Self { sources, coverage: coverage.min(0.99), is_budget_spent }
    }

    pub fn sources(&self, kind: Kind) -> &[EntityId] {
        self.sources.get(&kind).map_or(&[], Vec::as_slice)
    }

    pub fn queries(&self) -> usize {
        self.sources.values().map(Vec::len).sum()
    }
}
