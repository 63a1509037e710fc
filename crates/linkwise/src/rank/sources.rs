//! Whether a graph comes from a source that the built-in model, or a checkpoint of ULTRA, was trained on.
//!
//! Those models say only which data sets they have seen, so a source is known by how it writes its relations.

use linkwise_graph::Graph;
use linkwise_graph::message::Message;
use linkwise_graph::message::message;

use crate::Model;

const WORDNET: [&str; 11] = [
    "_also_see",
    "_derivationally_related_form",
    "_has_part",
    "_hypernym",
    "_instance_hypernym",
    "_member_meronym",
    "_member_of_domain_region",
    "_member_of_domain_usage",
    "_similar_to",
    "_synset_domain_topic_of",
    "_verb_group",
];
const HETIONET: [&str; 24] = [
    "AdG", "AeG", "AuG", "CbG", "CcSE", "CdG", "CpD", "CrC", "CtD", "CuG", "DaG", "DdG", "DlA", "DpS", "DrD", "DuG",
    "GcG", "GiG", "GpBP", "GpCC", "GpMF", "GpPW", "Gr>G", "PCiC",
];

struct Source {
    name: &'static str,
    /// The data sets that were taken from it, as a model's history names them.
    data_sets: &'static [&'static str],
    /// Whether a relation's id and an entity's are written as the source writes them.
    writes: fn(&str, &str) -> bool,
}

const SOURCES: [Source; 5] = [
    Source {
        name: "Freebase",
        data_sets: &["FB15k-237"],
        writes: |relation, entity| relation.starts_with('/') && entity.starts_with("/m/"),
    },
    Source { name: "WordNet", data_sets: &["WN18RR"], writes: |relation, _| WORDNET.contains(&relation) },
    Source {
        name: "Wikidata",
        data_sets: &["CoDEx-M", "WD50K"],
        writes: |relation, entity| is_numbered(relation, 'P') && is_numbered(entity, 'Q'),
    },
    Source { name: "NELL", data_sets: &["NELL-995"], writes: |relation, _| relation.starts_with("concept:") },
    Source { name: "Hetionet", data_sets: &["Hetionet"], writes: |relation, _| HETIONET.contains(&relation) },
];
/// How the history of `ultra_50g` begins. It has seen graphs from all the sources.
const ALL_SOURCES: &str = "50 graphs";
/// The triples that are looked at.
const SAMPLE: usize = 200;

/// Whether an id, or the last part of an IRI, is this letter and a number.
fn is_numbered(id: &str, letter: char) -> bool {
    let number = id.rsplit(['/', ':']).next().and_then(|last| last.strip_prefix(letter));
    number.is_some_and(|number| number.parse::<u64>().is_ok())
}

impl Source {
    fn wrote_most_of(&self, graph: &Graph) -> bool {
        let sample = graph.triples().iter().step_by(graph.triples().len().div_ceil(SAMPLE).max(1));
        let size = sample.len();
        let own = sample.filter(|triple| {
            (self.writes)(graph.relations().text(triple.relation), graph.entities().text(triple.head))
        });
        2 * own.count() > size
    }
}

/// A warning, if the model answers on any graph, and was trained on data from the graph's source.
pub(super) fn shared_source(model: &Model, graph: &Graph) -> Option<Message> {
    if model.abilities().is_tied_to_relations {
        return None;
    }
    SOURCES.iter().find_map(|source| {
        let mut data_sets = model.history.trained_on.iter();
        let seen = data_sets.find(|name| source.data_sets.contains(&name.as_str()) || name.starts_with(ALL_SOURCES))?;
        source.wrote_most_of(graph).then(|| {
            let name = source.name;
            message!(
                "this graph's ids are those of {name}, and the model was trained on data from there ({seen}): ",
                "it may have seen these triples, so the figures are not zero-shot"
            )
        })
    })
}
