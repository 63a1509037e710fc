//! A recipe that suits the graph. Where three hops reach most of a large graph, each further layer costs a pass over
//! all of it, so there are few. In a large sparse one the background is the main cost, and a large batch shares it.
//! In a small graph depth costs little, and it helps on graphs that are sparser than the one trained on.
//!
//! Beyond that, the [work](super::work) decides: layers are dropped while they cost too much, and the search is pruned
//! only if that costs less than the fewest exact layers would.

use std::cell::LazyCell;
use std::ops::RangeInclusive;

use linkwise_graph::{Dataset, EntityId, Graph, Triple};

use super::{Beam, Message, Nbfnet, work};
use crate::Result;
use crate::model::plan::{Usual, VALIDATION_TRIPLES, relations_by_propagation};
use crate::model::{Architecture, Choices, ModelKind, Plan, Planner, Settings, Situation};
use crate::nearby::{FAR, Neighbours};
use crate::propagate::pruned::Budget;
use crate::recipe::{LossKind, Optimizer, Pool, Recipe, Sampling, Stepping};

const SAMPLED_SOURCES: usize = 32;
/// The share of entities within three hops from which a graph counts as dense.
const DENSE_REACH: f64 = 0.5;
/// The triples from which six layers are too slow on a dense graph.
const LARGE_IF_DENSE: usize = 15_000;
/// The triples from which a sparse graph has enough steps to an epoch for a large batch.
const LARGE_IF_SPARSE: usize = 50_000;
/// The triples from which a graph is large for a pruned search.
const LARGE_IF_PRUNED: usize = 1_000_000;
/// The most work for each triple that further layers may bring.
const AFFORDABLE_WORK: f64 = 8e5;
/// Two layers can do if this share of the triples has another path of two edges between its ends.
const MOSTLY_TWO_HOPS: f64 = 0.9;
/// The negatives that the gradient goes back from, where cones are costly.
const BACKWARD_NEGATIVES: usize = 64;
/// The entities that each layer of a pruned search expands. With far fewer, an untrained search seldom comes upon a rule
/// of three hops.
pub(super) const DEFAULT_BEAM: Beam = Beam::Entities(512);
/// A pruned search draws one in this many of all entities as negatives. Most are never reached, and cost one lookup.
const ENTITIES_PER_PRUNED_NEGATIVE: usize = 16;
const PRUNED_NEGATIVES: RangeInclusive<usize> = 256..=1 << 16;
/// The share of validation triples with an end that has no edge, above which an undirected model learns from such ends.
const OFTEN_ISOLATED: f64 = 0.02;
/// Muon's own work grows with the cube of the width.
const WIDEST_FOR_MUON: usize = 64;

/// The mean share of the entities that lie within three hops of a triple's end.
fn reach(graph: &Graph) -> f64 {
    let stride = graph.triples().len().div_ceil(SAMPLED_SOURCES).max(1);
    let neighbours = Neighbours::of(graph);
    let within_three = |source: EntityId| {
        neighbours.distances(source, 1.0).iter().filter(|&&distance| distance < FAR).count() as f64
            / graph.entities().len() as f64
    };
    let shares: Vec<f64> = graph.triples().iter().step_by(stride).map(|triple| within_three(triple.head)).collect();
    shares.iter().sum::<f64>() / shares.len() as f64
}

/// Whether an undirected model learns as in the paper, from each pair's features at both ends. Each negative then
/// costs a propagation of its own, so there are too few for a softmax, and the model ranks far worse.
fn learns_from_both_ends(given: &Settings) -> bool {
    let has_other_loss = given.loss.is_some_and(|loss| loss != LossKind::Softmax);
    given.undirected == Some(true) && given.both_ends.unwrap_or(has_other_loss)
}

/// Whether held-out edges often end at an entity that has no other, as after a random split. A model that never learned
/// from such answers would give them the lowest scores of all. Triples that training holds out itself have no such end.
fn has_isolated_answers(data: &Dataset) -> bool {
    let has_isolated_end =
        |triple: &&Triple| [triple.head, triple.tail].iter().any(|&end| data.train.edges(end).is_empty());
    data.valid.iter().filter(has_isolated_end).count() as f64 > OFTEN_ISOLATED * data.valid.len() as f64
}

/// What the exact model can afford on a graph.
#[derive(Clone, Copy)]
struct Affordable {
    /// Never fewer than the answers need.
    layers: usize,
    /// Whether even those cost more than a pruned search.
    should_prune: bool,
}

impl Affordable {
    fn on(graph: &Graph, message: Message) -> Self {
        let fewest = if work::share_within_two_hops(graph) >= MOSTLY_TWO_HOPS { 2 } else { 3 };
        let limit = DEFAULT_BEAM.on(graph).map_or(0.0, work::pruned).max(AFFORDABLE_WORK);
        let Some(exact) = work::Exact::within(graph, message, fewest, limit) else {
            return Self { layers: fewest, should_prune: true };
        };
        let deepest = (fewest..=work::MOST_LAYERS).rfind(|&layers| exact.of(layers) <= AFFORDABLE_WORK);
        Self { layers: deepest.unwrap_or(fewest), should_prune: false }
    }
}

/// The depth and the steps that suit a graph.
struct Suited {
    layers: usize,
    loss: LossKind,
    negatives: usize,
    batch_size: usize,
    is_large: bool,
    /// Whether a query reaches so much that steps and validation are slow.
    is_costly: bool,
    reason: String,
}

impl Suited {
    fn exact(graph: &Graph, given: &Settings, affordable: Affordable) -> Self {
        let reach = reach(graph);
        let is_dense = reach >= DENSE_REACH;
        let is_large = graph.triples().len() >= if is_dense { LARGE_IF_DENSE } else { LARGE_IF_SPARSE };
        let mut reason = format!(
            "three hops reach {:.1}% of the entities, and the graph counts as {} and {}",
            100.0 * reach,
            if is_large { "large" } else { "small" },
            if is_dense { "dense" } else { "sparse" },
        );
        let usual_layers = if is_large && is_dense { 3 } else { 6 };
        let layers = usual_layers.min(affordable.layers);
        if layers < usual_layers {
            reason += &format!("; more than {layers} layers would be slow");
        }
        let is_costly = layers < 6;
        let small =
            Self { layers, loss: LossKind::Softmax, negatives: 64, batch_size: 32, is_large, is_costly, reason };
        match (is_large, is_dense) {
            _ if learns_from_both_ends(given) => {
                Self { loss: LossKind::Adversarial, negatives: 1, batch_size: 64, ..small }
            }
            (true, true) => Self { negatives: 512, ..small },
            (true, false) if given.loss == Some(LossKind::Adversarial) => {
                Self { loss: LossKind::Adversarial, negatives: 32, batch_size: 128, ..small }
            }
            (true, false) => Self { negatives: 512, batch_size: 64, ..small },
            (false, _) => small,
        }
    }

    fn pruned(graph: &Graph, given: &Settings, budget: Budget) -> Self {
        let negatives = graph.entities().len() / ENTITIES_PER_PRUNED_NEGATIVE;
        let is_large = graph.triples().len() >= LARGE_IF_PRUNED;
        let why = if given.prune.is_none() { "searching the whole graph would take longer, so " } else { "" };
        Self {
            layers: 6,
            loss: LossKind::Softmax,
            negatives: negatives.clamp(*PRUNED_NEGATIVES.start(), *PRUNED_NEGATIVES.end()),
            batch_size: 32,
            is_large,
            is_costly: is_large,
            reason: format!("{why}each layer expands up to {} entities along {} edges", budget.nodes, budget.edges),
        }
    }
}

fn recipe(shape: &Nbfnet, suited: &Suited, choices: &mut Choices, situation: Situation) -> Recipe {
    let loss = choices.loss().or(suited.loss);
    // What speeds learning up was tuned for the exact model under a softmax. All else keeps the published optimiser.
    let is_tuned = shape.prune == Beam::Unpruned && loss == LossKind::Softmax;
    let suits_muon = is_tuned && shape.dim <= WIDEST_FOR_MUON;
    let optimizer = choices.optimizer().or(if suits_muon { Optimizer::Muon } else { Optimizer::Adam });
    let rate = match optimizer {
        Optimizer::Adam => 5e-3,
        Optimizer::Muon if suited.is_large => 0.01,
        Optimizer::Muon => 0.02,
    };
    let plain = choices.plain_recipe(Usual {
        batch_size: situation.hidden_batch(suited.batch_size),
        learning_rate: if situation.start.is_some() { rate / 5.0 } else { rate },
        weight_decay: 0.0,
        epochs: None,
        validation_triples: if suited.is_costly { 500 } else { VALIDATION_TRIPLES },
        hides_edges: true,
    });
    let from_both_ends = learns_from_both_ends(choices.given());
    let backward_negatives = if is_tuned && suited.is_costly { Pool::Drawn(BACKWARD_NEGATIVES) } else { Pool::All };
    Recipe {
        stepping: Stepping { optimizer, ..plain.stepping },
        loss,
        negatives: Some(choices.negatives().or(suited.negatives)),
        sampling: choices.sampling().or(if is_tuned { Sampling::Stratified } else { Sampling::Uniform }),
        backward_negatives: choices.backward_negatives().or(backward_negatives),
        answers: choices.answers().or(if is_tuned { 8 } else { 1 }),
        skip_isolated: choices
            .skip_isolated()
            .or(is_tuned && !(shape.undirected && has_isolated_answers(situation.data))),
        both_ends: choices.both_ends().or(from_both_ends),
        edge_dropout: choices.edge_dropout().or(0.0),
        ..plain
    }
}

impl Planner for Nbfnet {
    fn plan(_: ModelKind, choices: &mut Choices, situation: Situation) -> Result<Plan> {
        let graph = situation.graph();
        let published = Self::default();
        let mut shape = Self {
            dim: choices.dim().or(published.dim),
            message: choices.message().or(published.message),
            aggregate: choices.aggregate().or(published.aggregate),
            edge_vectors: choices.edge_vectors().or(published.edge_vectors),
            readout: choices.readout().or(published.readout),
            undirected: choices.undirected().or(published.undirected),
            relation_start: choices.relation_start().or(published.relation_start),
            entity_bias: choices.entity_bias().or(published.entity_bias),
            ..published
        };
        let message = shape.message;
        let affordable = LazyCell::new(|| Affordable::on(graph, message));
        let may_prune = choices.given().prune.is_none() && shape.against_pruning().is_none();
        let should_prune = may_prune && affordable.should_prune;
        shape.prune = choices.prune().or(if should_prune { DEFAULT_BEAM } else { Beam::Unpruned });
        let suited = match shape.prune.on(graph) {
            None => Suited::exact(graph, choices.given(), *affordable),
            Some(budget) => Suited::pruned(graph, choices.given(), budget),
        };
        shape.layers = choices.layers().or(suited.layers);
        let recipe = recipe(&shape, &suited, choices, situation);
        Ok(Plan::new(Architecture::Nbfnet(shape), recipe, suited.reason))
    }

    fn for_relations(situation: Situation) -> Option<Settings> {
        // A step computes the background twice, so it should serve many questions.
        Some(Settings { batch_size: Some(situation.hidden_batch(64)), ..relations_by_propagation(situation.graph()) })
    }

    fn migrate(stored: &Settings) -> Settings {
        stored.or(&Settings {
            sampling: Some(Sampling::Uniform),
            backward_negatives: Some(Pool::All),
            answers: Some(1),
            both_ends: stored.undirected,
            skip_isolated: Some(false),
            edge_dropout: Some(0.0),
            optimizer: Some(Optimizer::Adam),
            ..Settings::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use linkwise_graph::{RelationId, Triple};

    use super::*;

    /// Each entity has an edge to each of the tails that `tails` gives for it.
    fn graph<T: IntoIterator<Item = u32>>(entities: u32, tails: impl Fn(u32) -> T) -> Graph {
        let from = |head: u32| {
            let triple = move |tail| Triple { head: EntityId(head), relation: RelationId(0), tail: EntityId(tail) };
            tails(head).into_iter().map(triple)
        };
        let names = (0..entities).map(|id| id.to_string()).collect();
        Graph::new(
            Arc::new(names),
            Arc::new(["r".to_owned()].into_iter().collect()),
            (0..entities).flat_map(from).collect(),
        )
    }

    fn scattered(key: u32, below: u32) -> u32 {
        ((u64::from(key) * u64::from(key) % 1_000_003 * 7919) % u64::from(below)) as u32
    }

    #[test]
    fn a_million_triples_are_no_threshold() {
        const ITEMS: u32 = 4000;
        let [under, over] = [9_900, 10_400].map(|users| {
            let liked =
                |user: u32| (0..if user < ITEMS { 0 } else { 100 }).map(move |at| scattered(100 * user + at, ITEMS));
            let graph = graph(ITEMS + users, liked);
            assert_eq!(graph.triples().len() > 1_000_000, users > 10_000);
            Affordable::on(&graph, Message::DistMult)
        });
        assert!(!under.should_prune && !over.should_prune);
        // No path of two edges leads from a user to an item.
        assert!(under.layers == over.layers && under.layers >= 3);
    }

    #[test]
    fn layers_go_by_what_a_query_reaches_and_not_by_the_graphs_size() {
        const ENTITIES: u32 = 60_000;
        let ring = graph(ENTITIES, |entity| [1, 2, 3].map(|step| (entity + step) % ENTITIES));
        assert!(matches!(Affordable::on(&ring, Message::DistMult), Affordable { layers: 6, should_prune: false }));
        let tangle = graph(ENTITIES, |entity| (0..10).map(move |at| scattered(10 * entity + at, ENTITIES)));
        assert!(matches!(Affordable::on(&tangle, Message::DistMult), Affordable { layers: 3..6, should_prune: false }));
    }

    #[test]
    fn a_hub_is_found_though_every_second_row_leads_to_it() {
        const HUB: u32 = 200_000;
        let typed_chain = graph(HUB + 1, |entity| [(entity + 1) % HUB, HUB].into_iter().filter(move |_| entity < HUB));
        let Affordable { layers, should_prune } = Affordable::on(&typed_chain, Message::DistMult);
        assert!(should_prune || layers < 3);
    }

    #[test]
    fn a_graph_whose_hubs_lead_everywhere_is_pruned() {
        let stars = graph(200_000, |entity| [entity % 3, 3 + entity % 5]);
        assert!(Affordable::on(&stars, Message::DistMult).should_prune);
    }
}
