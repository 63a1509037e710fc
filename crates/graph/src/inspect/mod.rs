//! What a data set holds, and what would make its results misleading.

mod figures;
mod report;

pub use figures::{Degrees, InferenceSummary, Inspection, Leakage, RelationPair, RelationSummary, TypeCount};
use hashbrown::{HashMap, HashSet};

use crate::twins::{Pairing, Twins, sorted_by_pair};
use crate::{Dataset, EntityId, Graph, Id, Query, Triple};

/// Measures a data set. The result prints as a report and serialises to JSON.
pub fn inspect(data: &Dataset) -> Inspection {
    let graph = &data.train;
    let twins = Twins::count(&sorted_by_pair(graph), graph.relations().len());
    let self_loops = graph.triples().iter().filter(|triple| triple.head == triple.tail).count();
    let is_mirrored = |triple: &&Triple| triple.head != triple.tail && graph.contains(triple.mirror());
    let mut mirrored = vec![0; graph.relations().len()];
    graph.triples().iter().filter(is_mirrored).for_each(|triple| mirrored[triple.relation.index()] += 1);
    let summarise = |((_, id), (&triples, &mirrored)): ((_, &str), (&usize, &usize))| RelationSummary {
        relation: id.to_owned(),
        name: data.labels.relation_name(id).map(str::to_owned),
        triples,
        mirrored_share: mirrored as f64 / triples.max(1) as f64,
    };
    let mut by_relation: Vec<_> =
        graph.relations().iter().zip(twins.sizes.iter().zip(&mirrored)).map(summarise).collect();
    by_relation.sort_by_key(|relation| std::cmp::Reverse(relation.triples));
    let symmetric = by_relation.iter().filter(|relation| relation.is_symmetric());
    let (mirrored, components) = (mirrored.iter().sum(), component_sizes(graph));
    let train_file = data.reading.files.first();
    Inspection {
        triples: graph.triples().len(),
        entities: graph.entities().len(),
        relations: graph.relations().len(),
        duplicates: train_file.map_or(0, |file| file.duplicates),
        self_loops,
        mirrored,
        fully_mirrored: mirrored > 0 && mirrored + self_loops == graph.triples().len(),
        literals: train_file.map_or(0, |file| file.literals),
        weighted: graph.weights().is_some(),
        degrees: degrees(graph),
        components: components.len(),
        largest_component: components.into_iter().max().unwrap_or(0),
        named_entities: graph.entities().iter().filter(|(_, id)| data.labels.entity_name(id).is_some()).count(),
        types: types(data),
        symmetric_relations: symmetric.map(|relation| relation.relation.clone()).collect(),
        by_relation,
        inverse_relations: twin_relations(graph, &twins, true),
        duplicate_relations: twin_relations(graph, &twins, false),
        inference: data.inference.as_ref().map(|inference| InferenceSummary {
            triples: inference.graph.triples().len(),
            entities: inference.graph.entities().len(),
            shared_entities: inference.graph.entities().iter().filter_map(|(_, id)| graph.entities().get(id)).count(),
        }),
        leakage: leakage(data, &twins),
        files: data.reading.files.clone(),
        notes: data.notes().to_vec(),
    }
}

fn degrees(graph: &Graph) -> Degrees {
    let degree = |(entity, _): &(EntityId, &str)| graph.edges(*entity).len();
    let mut sorted: Vec<_> = graph.entities().iter().map(|entity| degree(&entity)).collect();
    sorted.sort_unstable();
    let (Some(&min), Some(&max)) = (sorted.first(), sorted.last()) else { return Degrees::default() };
    Degrees {
        min,
        median: sorted[sorted.len() / 2],
        mean: 2.0 * graph.triples().len() as f64 / sorted.len() as f64,
        max,
        hub: graph.entities().iter().find(|entity| degree(entity) == max).map(|(_, id)| id.to_owned()),
        isolated: sorted.partition_point(|&degree| degree == 0),
    }
}

fn component_sizes(graph: &Graph) -> Vec<usize> {
    let (mut is_reached, mut sizes) = (vec![false; graph.entities().len()], Vec::new());
    let mut reach = |entity: &EntityId| !std::mem::replace(&mut is_reached[entity.index()], true);
    for (start, _) in graph.entities().iter() {
        let (mut stack, mut size) = (Vec::from_iter(Some(start).filter(&mut reach)), 0);
        while let Some(entity) = stack.pop() {
            size += 1;
            stack.extend(graph.edges(entity).iter().map(|edge| edge.target).filter(&mut reach));
        }
        sizes.extend((size > 0).then_some(size));
    }
    sizes
}

fn types(data: &Dataset) -> Vec<TypeCount> {
    let mut counts = HashMap::<&str, usize>::new();
    let all = data.train.entities().iter().flat_map(|(_, id)| data.labels.entity_types(id));
    all.for_each(|name| *counts.entry(name).or_default() += 1);
    let mut types: Vec<_> =
        counts.into_iter().map(|(name, entities)| TypeCount { name: name.into(), entities }).collect();
    types.sort_by(|a, b| b.entities.cmp(&a.entities).then_with(|| a.name.cmp(&b.name)));
    types
}

fn twin_relations(graph: &Graph, twins: &Twins, opposite: bool) -> Vec<RelationPair> {
    let is_wanted = |pairing: &Pairing| pairing.opposite == opposite && pairing.relations[0] != pairing.relations[1];
    let mut found: Vec<_> =
        twins.shared.keys().copied().filter(|pairing| is_wanted(pairing) && twins.are_twins(*pairing)).collect();
    // Rare relations coincide by chance.
    found.retain(|&pairing| twins.shared[&pairing] >= 5 || twins.shares(pairing).iter().all(|&share| share >= 0.8));
    found.sort_by_key(|pairing| (std::cmp::Reverse(twins.shared[pairing]), *pairing));
    let ids = |pairing: Pairing| pairing.relations.map(|relation| graph.relations().text(relation).to_owned());
    found.into_iter().map(|pairing| RelationPair { relations: ids(pairing), shares: twins.shares(pairing) }).collect()
}

fn leakage(data: &Dataset, twins: &Twins) -> Vec<Leakage> {
    let inference_valid = data.inference.as_ref().map(|inference| &inference.valid[..]);
    let splits: [(_, &[Triple], _, &[Triple]); 3] = [
        ("valid", &data.valid, &data.train, &[]),
        ("inference-valid", inference_valid.unwrap_or_default(), data.answering_graph(), &[]),
        ("test", &data.test, data.answering_graph(), inference_valid.unwrap_or(&data.valid)),
    ];
    let measure = |(split, triples, graph, valid): (_, &[Triple], &Graph, &[Triple])| {
        let count = |is_counted: &dyn Fn(Triple) -> bool| triples.iter().filter(|&&triple| is_counted(triple)).count();
        let valid: HashSet<_> = valid.iter().copied().collect();
        let has_twin = |held: Triple| {
            let stated = |kind| Query { source: held.head, kind }.triple(held.tail);
            let mut others = graph.kinds_between(held.head, held.tail).map(stated);
            others.any(|other| other.relation != held.relation && twins.give_away(&held, &other))
        };
        Leakage {
            split,
            triples: triples.len(),
            in_graph: count(&|triple| graph.contains(triple)),
            in_valid: count(&|triple| valid.contains(&triple)),
            mirrored: count(&|triple| triple.head != triple.tail && graph.contains(triple.mirror())),
            inverse_or_duplicate: count(&has_twin),
            unseen_entity: count(&|triple| graph.edges(triple.head).is_empty() || graph.edges(triple.tail).is_empty()),
            unseen_relation: count(&|triple| twins.sizes[triple.relation.index()] == 0),
        }
    };
    splits.into_iter().filter(|(_, triples, ..)| !triples.is_empty()).map(measure).collect()
}
