//! What a data set holds, and what would make its results misleading.

mod figures;
mod report;

pub use figures::{Degrees, InferenceSummary, Inspection, Leakage, RelationPair, RelationSummary, TypeCount};
use hashbrown::{HashMap, HashSet};

use crate::components::Components;
use crate::twins::{Overlap, Pairing, Pairs};
use crate::{Dataset, EntityId, Graph, Id, RelationId, Triple};

/// Measures a data set. The result prints as a report and serialises to JSON.
pub fn inspect(data: &Dataset) -> Inspection {
    let graph = &data.train;
    let pairs = Pairs::new(graph);
    let mut twins = Vec::new();
    pairs.for_each_relation(|_, found| twins.extend_from_slice(found));
    let self_loops = graph.triples().iter().filter(|triple| triple.head == triple.tail).count();
    let is_mirrored = |triple: &&Triple| triple.head != triple.tail && graph.contains(triple.mirror());
    let mut mirrored = vec![0; graph.relations().len()];
    graph.triples().iter().filter(is_mirrored).for_each(|triple| mirrored[triple.relation.index()] += 1);
    let summarise = |(relation, id): (RelationId, &str)| RelationSummary {
        relation: id.to_owned(),
        name: data.labels.relation_name(id).map(str::to_owned),
        triples: graph.relation_size(relation),
        mirrored_share: mirrored[relation.index()] as f64 / graph.relation_size(relation).max(1) as f64,
    };
    let mut by_relation: Vec<_> = graph.relations().iter().map(summarise).collect();
    by_relation.sort_by_key(|relation| std::cmp::Reverse(relation.triples));
    let symmetric = by_relation.iter().filter(|relation| relation.is_symmetric());
    let mirrored: usize = mirrored.iter().sum();
    let components = Components::of_entities(graph.entities().len(), graph.triples()).sizes();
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
        leakage: leakage(data, &pairs, &twins),
        files: data.reading.files.clone(),
        prefixes: data.labels.prefixes().clone(),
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

fn types(data: &Dataset) -> Vec<TypeCount> {
    let mut counts = HashMap::<&str, usize>::new();
    let all = data.train.entities().iter().flat_map(|(_, id)| data.labels.entity_types(id));
    all.for_each(|name| *counts.entry(name).or_default() += 1);
    let mut types: Vec<_> =
        counts.into_iter().map(|(name, entities)| TypeCount { name: name.into(), entities }).collect();
    types.sort_by(|a, b| b.entities.cmp(&a.entities).then_with(|| a.name.cmp(&b.name)));
    types
}

fn twin_relations(graph: &Graph, twins: &[Overlap], opposite: bool) -> Vec<RelationPair> {
    let mut found: Vec<_> = twins.iter().filter(|twin| twin.pairing.opposite == opposite).collect();
    // Rare relations coincide by chance.
    found.retain(|twin| twin.shared >= 5 || twin.shares(graph).iter().all(|&share| share >= 0.8));
    found.sort_by_key(|twin| (std::cmp::Reverse(twin.shared), twin.pairing));
    let ids = |pairing: Pairing| pairing.relations.map(|relation| graph.relations().text(relation).to_owned());
    found.into_iter().map(|twin| RelationPair { relations: ids(twin.pairing), shares: twin.shares(graph) }).collect()
}

fn leakage(data: &Dataset, train_pairs: &Pairs, twins: &[Overlap]) -> Vec<Leakage> {
    let known_twins: HashSet<Pairing> = twins.iter().map(|twin| twin.pairing).collect();
    let inference_pairs = data.inference.as_ref().map(|inference| Pairs::new(&inference.graph));
    let answering_pairs = inference_pairs.as_ref().unwrap_or(train_pairs);
    let inference_valid = data.inference.as_ref().map(|inference| &inference.valid[..]);
    let splits: [(_, &[Triple], _, &[Triple]); 3] = [
        ("valid", &data.valid, train_pairs, &[]),
        ("inference-valid", inference_valid.unwrap_or_default(), answering_pairs, &[]),
        ("test", &data.test, answering_pairs, inference_valid.unwrap_or(&data.valid)),
    ];
    let measure = |(split, triples, pairs, valid): (_, &[Triple], &Pairs, &[Triple])| {
        let graph = pairs.graph();
        let mut components = Components::of_entities(graph.entities().len(), graph.triples());
        let count = |is_counted: &dyn Fn(Triple) -> bool| triples.iter().filter(|&&triple| is_counted(triple)).count();
        let valid: HashSet<_> = valid.iter().copied().collect();
        let has_twin = |held: Triple| {
            let others = pairs.beside(&held).iter().filter(|other| other.relation != held.relation);
            others
                .map(|other| Pairing::of(&held, other))
                .any(|pairing| known_twins.contains(&pairing) || train_pairs.are_twins_in_crowds(pairing))
        };
        Leakage {
            split,
            triples: triples.len(),
            in_graph: count(&|triple| graph.contains(triple)),
            in_valid: count(&|triple| valid.contains(&triple)),
            mirrored: count(&|triple| triple.head != triple.tail && graph.contains(triple.mirror())),
            inverse_or_duplicate: count(&has_twin),
            unseen_entity: count(&|triple| graph.edges(triple.head).is_empty() || graph.edges(triple.tail).is_empty()),
            unseen_relation: count(&|triple| data.train.relation_size(triple.relation) == 0),
            no_path: triples.iter().filter(|triple| !components.has_path(triple)).count(),
        }
    };
    splits.into_iter().filter(|(_, triples, ..)| !triples.is_empty()).map(measure).collect()
}
