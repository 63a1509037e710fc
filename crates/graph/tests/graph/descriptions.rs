//! What files say about entities beside their names, and the entities that are in no triple.

use linkwise_graph::split::{SplitOptions, split};
use linkwise_graph::{Dataset, Graph, ReadOptions};

use crate::common::*;

fn orchard() -> Dataset {
    let nodes = "id,name,type,description\na,apple,Fruit,\"red, round\"\nb,,,a long fruit\nz,zest,Peel,of a lemon\n";
    read(folder(&[("train.tsv", "a\tnear\tb\nb\tnear\tc\n"), ("entities.csv", nodes)]).path())
}

fn descriptions(data: &Dataset, ids: [&str; 3]) -> [Option<String>; 3] {
    ids.map(|id| data.labels.entity_description(id).map(str::to_owned))
}

#[test]
fn a_table_of_nodes_gives_descriptions_which_packing_keeps() {
    let data = orchard();
    let expected = [Some("red, round".to_owned()), Some("a long fruit".to_owned()), None];
    assert_eq!(descriptions(&data, ["a", "b", "c"]), expected);
    assert_eq!(descriptions(&Dataset::from_bytes(&data.to_bytes().unwrap()).unwrap(), ["a", "b", "c"]), expected);
}

#[test]
fn a_description_alone_also_names_what_has_no_name() {
    let files = [
        ("train.tsv", "a\tr\tb\n"),
        ("entities.tsv", "id\tname\nb\tboat\n"),
        ("relations.tsv", "id\tdescription\nr\tnear\n"),
        ("more.tsv", "id\ttext\na\tWater\nb\tit floats\n"),
    ];
    let place = folder(&files);
    let options = ReadOptions { nodes: Some(place.path().join("more.tsv")), ..Default::default() };
    let labels = Dataset::read(place.path(), &options).unwrap().labels;
    let found =
        [labels.entity_name("a"), labels.entity_name("b"), labels.entity_description("b"), labels.relation_name("r")];
    assert_eq!(found, ["Water", "boat", "it floats", "near"].map(Some));
}

#[test]
fn rdf_gives_the_english_definition_before_a_comment_in_any_order() {
    let statements = [
        "<x:a> <http://www.w3.org/2000/01/rdf-schema#comment> \"a remark\" .\n",
        "<x:a> <http://www.w3.org/2004/02/skos/core#definition> \"a fruit\"@en .\n",
        "<x:a> <http://www.w3.org/2004/02/skos/core#definition> \"une pomme\"@fr .\n",
        "<x:a> <x:near> <x:b> .\n",
    ];
    for first in 0..statements.len() {
        let data = read_bytes("g.nt", [&statements[first..], &statements[..first]].concat().concat());
        assert_eq!(data.labels.entity_description("x:a"), Some("a fruit"));
        assert_eq!(counts(&data), (1, 2, 1));
    }
}

#[test]
fn obo_gives_a_definition_without_its_sources() {
    let text = "format-version: 1.2\n\n[Term]\nid: T:1\ndef: \"Say \\\"hi\\\" ! now.\" [PMID:1]\nis_a: T:2\n";
    assert_eq!(read_bytes("g.obo", text).labels.entity_description("T:1"), Some("Say \"hi\" ! now."));
}

#[test]
fn an_entity_in_no_triple_joins_the_graph_only_when_it_is_asked_for() {
    let data = orchard();
    for data in [Dataset::from_bytes(&data.to_bytes().unwrap()).unwrap(), data] {
        assert!(data.train.entities().get("z").is_none() && data.with_unlinked(false, true).is_none());
        let wider = data.with_unlinked(true, false).unwrap();
        let zest = wider.labels.find_entity(&wider.train, "zest").unwrap();
        assert!(wider.train.edges(zest).is_empty() && wider.train.triples() == data.train.triples());
        assert_eq!(wider.labels.entities_of_type(&wider.train, "Peel").unwrap(), [zest]);
        assert_eq!(wider.labels.entity_description("z"), Some("of a lemon"));
        assert!(wider.with_unlinked(true, true).is_none());
    }
}

#[test]
fn cold_entities_lose_all_their_edges_to_the_test_and_keep_their_text() {
    let pairs = (0..100).flat_map(|from| [1, 2, 7].map(|step| (from, (from + step) % 100)));
    let facts = pairs.map(|(from, to)| (format!("e{from}"), "r".to_owned(), format!("e{to}")));
    let mut source = Dataset::from_graph(Graph::from_named(facts));
    (0..100).for_each(|number| source.labels.set_entity_description(&format!("e{number}"), &format!("text\t{number}")));
    let place = folder::<&str>(&[]);
    split(&source, &SplitOptions { cold_entities: 0.1, ..Default::default() }).unwrap().write(place.path()).unwrap();

    let data = read(place.path());
    let is_cold = |entity| data.train.edges(entity).is_empty();
    assert_eq!(data.train.entities().iter().filter(|&(entity, _)| is_cold(entity)).count(), 10);
    assert!(data.test.iter().all(|fact| is_cold(fact.head) || is_cold(fact.tail)));
    assert!(data.valid.iter().all(|fact| !is_cold(fact.head) && !is_cold(fact.tail)));
    assert_eq!(data.train.triples().len() + data.valid.len() + data.test.len(), 300);
    for (_, id) in data.train.entities().iter() {
        assert_eq!(data.labels.entity_description(id).unwrap(), format!("text\t{}", &id[1..]));
    }
}
