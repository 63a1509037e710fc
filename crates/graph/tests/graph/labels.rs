use linkwise_graph::{Dataset, EntityId, ReadOptions};

use crate::common::*;

fn with_nodes(name: &str, nodes: &str) -> Dataset {
    let folder = folder(&[(name, nodes)]);
    let options = ReadOptions { nodes: Some(folder.path().join(name)), ..Default::default() };
    read_bytes_with("graph.tsv", "d1\ttreats\tm1\nd1\tcauses\ts1\n", &options).unwrap()
}

const NODES: &str = "kind,id,name\nDrug,d1,Aspirin\nDisease,m1,migraine\nSide Effect,s1,migraine\nDrug,d2,Other\n";

#[test]
fn entities_are_found_by_id_then_by_name() {
    let Dataset { train, labels, .. } = with_nodes("nodes.csv", NODES);
    for text in ["d1", "Aspirin", "aspirin"] {
        assert_eq!(labels.find_entity(&train, text).unwrap(), EntityId(0));
    }
    assert_mentions(
        labels.find_entity(&train, "migraine").unwrap_err(),
        &["\"m1\" (migraine, Disease)", "\"s1\" (migraine, Side Effect)"],
    );
    assert_mentions(labels.find_entity(&train, "Asprin").unwrap_err(), &["did you mean \"d1\" (Aspirin, Drug)?"]);
    assert_eq!(labels.find_entity(&train, "Other").unwrap_err().to_string(), "unknown entity \"Other\"");
    assert_mentions(labels.find_relation(&train, "treat").unwrap_err(), &["did you mean \"treats\"?"]);
}

#[test]
fn types_select_entities() {
    let Dataset { train, labels, .. } = with_nodes("nodes.csv", NODES);
    assert_eq!(labels.entities_of_type(&train, "side effect").unwrap(), [EntityId(2)]);
    assert_mentions(labels.entities_of_type(&train, "Drugs").unwrap_err(), &["unknown type", "did you mean \"Drug\""]);
    let bare = read(case("kgtk.tsv"));
    assert_mentions(bare.labels.entities_of_type(&bare.train, "Drug").unwrap_err(), &["`nodes`"]);
}

#[test]
fn node_files_come_in_several_layouts() {
    for (name, text) in [
        ("nodes.tsv", "d1\tAspirin\tDrug|Acid\n"),
        ("nodes.tsv", "id\tname\ttype\nd1\tAspirin\tDrug\nd1\t\tAcid\n"),
        ("nodes.csv", "drugId:ID(Drug),name:string,:LABEL\nd1,Aspirin,Drug;Acid\n"),
        ("nodes.jsonl", r#"{"id":"d1","name":"Aspirin","category":["Drug","Acid"]}"#),
    ] {
        let labels = with_nodes(name, text).labels;
        assert_eq!(labels.entity_name("d1"), Some("Aspirin"), "{text}");
        assert_eq!(labels.entity_types("d1").collect::<Vec<_>>(), ["Drug", "Acid"], "{text}");
    }
}

#[test]
fn doubtful_node_files_are_noted() {
    assert_mentions(joined(with_nodes("nodes.tsv", "Aspirin\td1\n").notes()), &["none of its ids is in the graph"]);
    assert_mentions(joined(with_nodes("nodes.tsv", "d1\tA\nd1\tB\n").notes()), &["line 2: an id has a second name"]);
}

#[test]
fn an_id_is_found_as_it_looks() {
    let Dataset { train, labels, .. } = read_bytes("g.tsv", "a\tlies\u{a0}on\tKo\u{308}ln\n");
    assert_eq!(train.entities().text(labels.find_entity(&train, "Köln").unwrap()), "Ko\u{308}ln");
    assert_eq!(train.relations().text(labels.find_relation(&train, "lies on").unwrap()), "lies\u{a0}on");
}
