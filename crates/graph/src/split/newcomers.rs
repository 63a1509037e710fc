//! Holding out entities with their edges, as if they had arrived after training.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use crate::message::{Message, message};
use crate::text::counted;
use crate::{Edge, EntityId, Graph, Id, Side};

/// [`choose`] for a share of the entities, with a note on how many that gave.
pub(super) fn choose_share(graph: &Graph, share: f64, seed: u64, notes: &mut Vec<Message>) -> Vec<bool> {
    let entities = graph.entities().len();
    let wanted = ((share * entities as f64).round() as usize).max(1);
    let is_new = choose(graph, wanted, seed);
    let found = is_new.iter().filter(|&&is_new| is_new).count();
    let why_no_more =
        if found < wanted { "; any other would leave an entity or a relation without an edge" } else { "" };
    let all = counted(entities, "entity");
    notes.push(message!("{found} of {all} are new to the training graph{why_no_more}"));
    is_new
}

/// Whether each entity is new. Up to `wanted` are, at random; every other entity and every relation keeps an edge
/// among the others.
fn choose(graph: &Graph, wanted: usize, seed: u64) -> Vec<bool> {
    let mut order: Vec<_> = graph.entities().iter().map(|(entity, _)| entity).collect();
    // A self-loop connects an entity to nothing, so it does not count.
    let degree = |&entity: &EntityId| graph.edges(entity).iter().filter(|edge| edge.target != entity).count() as isize;
    let mut degrees: Vec<isize> = order.iter().map(degree).collect();
    let mut sizes: Vec<isize> = graph.relations().iter().map(|(id, _)| graph.relation_size(id) as isize).collect();
    order.shuffle(&mut ChaCha8Rng::seed_from_u64(seed));
    let (mut is_new, mut taken) = (vec![false; order.len()], 0);
    for entity in order {
        if taken == wanted {
            break;
        }
        let is_second_end = |edge: &Edge| edge.target == entity && edge.kind.toward() == Side::Head;
        let edges: Vec<_> =
            graph.edges(entity).iter().filter(|edge| !is_new[edge.target.index()] && !is_second_end(edge)).collect();
        let links = || edges.iter().map(|edge| edge.target.index()).filter(|&other| other != entity.index());
        let change = |degrees: &mut [isize], sizes: &mut [isize], by: isize| {
            links().for_each(|other| degrees[other] += by);
            edges.iter().for_each(|edge| sizes[edge.kind.relation().index()] += by);
        };
        change(&mut degrees, &mut sizes, -1);
        let strands = links().any(|other| degrees[other] == 0)
            || edges.iter().any(|edge| sizes[edge.kind.relation().index()] == 0);
        if strands || links().next().is_none() {
            change(&mut degrees, &mut sizes, 1);
        } else {
            (is_new[entity.index()], taken) = (true, taken + 1);
        }
    }
    is_new
}
