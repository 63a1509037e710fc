//! Files in the shapes that other tools export, each with its right reading.

use linkwise_graph::split::split;
use linkwise_graph::{Dataset, Latest, ReadOptions, SplitOptions, inspect, read_false_triples};

use crate::common::*;

fn notes(data: &Dataset) -> String {
    joined(data.notes())
}

fn weights(data: &Dataset) -> Vec<f64> {
    data.weighted_rows().iter().map(|row| row.weight).collect()
}

#[test]
fn each_has_its_counts_and_its_first_triple() {
    const MILL: [&str; 3] = ["mill", "supplies", "yard"];
    const IRIS: [&str; 3] = ["http://example.org/mill", "http://example.org/supplies", "http://example.org/yard"];
    for (name, expected, triple) in [
        ("weighted-whole-numbers.edgelist", (16, 12, 1), ["1", "edge", "2"]),
        ("empty-data-column.edgelist", (16, 12, 1), ["1", "edge", "2"]),
        ("dict-data-column.edgelist", (2, 3, 1), ["1", "edge", "2"]),
        ("real.mtx", (3, 4, 1), ["1", "edge", "2"]),
        ("hash-header.txt", (3, 3, 1), ["1", "edge", "2"]),
        ("quoted-comment.txt", (3, 3, 1), ["1", "edge", "2"]),
        ("comment-mid-file.txt", (3, 3, 1), ["mill", "edge", "yard"]),
        ("titled.tsv", (4, 3, 2), MILL),
        ("header-like-fact.tsv", (3, 3, 1), ["start", "precedes", "end"]),
        ("float-ids.parquet", (3, 3, 1), ["1", "next", "2"]),
        ("float-ids.csv", (3, 6, 1), ["1.0", "next", "2"]),
        ("parts", (2, 3, 1), ["mill0", "supplies", "yard"]),
        ("gephi-label.csv", (2, 3, 2), MILL),
        ("gephi-undirected.csv", (5, 5, 1), ["ash", "edge", "oak"]),
        ("neo4j-no-type.csv", (3, 4, 1), ["ada", "edge", "play1"]),
        ("kgx-type", (3, 5, 1), ["G:1", "biolink:causes", "D:1"]),
        ("kgx.tar.gz", (3, 5, 1), ["G:1", "biolink:causes", "D:1"]),
        ("negated.tsv", (2, 3, 1), ["D:1", "has_sign", "S:1"]),
        ("label-0-1.csv", (2, 3, 1), MILL),
        ("kgtk-literals.tsv", (1, 2, 1), MILL),
        ("sparql-result.tsv", (1, 2, 1), IRIS),
        ("two-id-spaces.csv", (3, 4, 1), ["Reader:1", "read", "Book:1"]),
        ("neo4j-id-groups.csv", (3, 4, 1), ["Reader:1", "READ", "Book:1"]),
        ("rag", (2, 3, 1), ["MILL", "edge", "YARD"]),
        ("dict-folder", (2, 3, 1), ["0", "0", "1"]),
        ("case-only.csv", (2, 4, 1), ["OLD MILL", "owns", "yard"]),
        ("toy.graphml", (1, 2, 1), ["mill", "edge", "yard"]),
        ("node-link.json", (1, 2, 1), ["mill", "edge", "yard"]),
        ("apoc.csv", (1, 2, 1), ["0", "SUPPLIES", "1"]),
        ("toy.obo", (1, 2, 1), ["T:2", "is_a", "T:1"]),
        ("several-targets.sif", (4, 4, 2), MILL),
        ("book.xlsx", (1, 2, 1), MILL),
        ("relative-prefix.ttl", (1, 2, 1), ["#mill", "#supplies", "#yard"]),
        ("named-graph.trig", (1, 2, 1), IRIS),
        ("graph.jsonld", (1, 2, 1), IRIS),
        ("bad-iri.nt", (1, 2, 1), ["http://example.org/old mill", "supplies", "http://example.org/yard"]),
        ("dated.tsv", (16, 12, 1), ["n1", "meets", "n2"]),
    ] {
        let data = read(export(name));
        assert_eq!(counts(&data), expected, "{name}");
        assert_eq!(data.train.triples()[0].texts(data.train.entities(), data.train.relations()), triple, "{name}");
    }
    assert_eq!(counts(&read(export("filtered-frame.parquet"))), (3, 4, 1));
}

#[test]
fn edge_lists_have_their_weights() {
    assert_eq!(weights(&read(export("weighted-whole-numbers.edgelist")))[..3], [3.0, 1.0, 3.0]);
    assert_eq!(weights(&read(export("dict-data-column.edgelist"))), [3.0, 1.0]);
    assert_eq!(weights(&read(export("real.mtx"))), [0.5, 1.5, 2.5]);
    for name in ["empty-data-column.edgelist", "dated.tsv"] {
        assert_eq!(read(export(name)).train.weights(), None, "{name}");
    }
}

#[test]
fn whole_weights_under_another_name_stop_with_both_readings() {
    let text = std::fs::read_to_string(export("weighted-whole-numbers.edgelist")).unwrap();
    for (name, text) in [("graph.txt", text.clone()), ("graph.csv", text.replace(' ', ","))] {
        let as_weights = "`columns = 1,-,2,3` to read head \"1\", tail \"2\", weight \"3\"";
        let as_triples = "`columns = 1,2,3` to read head \"1\", relation \"2\", tail \"3\"";
        assert_mentions(refusal(name, &text), &[name, "line 1", as_weights, as_triples]);
        assert_eq!(counts(&read_bytes_with(name, text, &columns("1,-,2,3")).unwrap()), (16, 12, 1));
    }
}

#[test]
fn a_column_that_counts_the_rows_stops_with_both_readings() {
    let path = export("pandas-index-edge-list.csv");
    let error = Dataset::read(&path, &ReadOptions::default()).unwrap_err();
    assert_mentions(error, &["`columns = 2,3` to read head \"mill\", tail \"yard\"", "`columns = 1,2,3`"]);
    assert_eq!(counts(&Dataset::read(&path, &columns("2,3")).unwrap()), (5, 3, 1));
}

#[test]
fn what_is_left_out_or_doubtful_is_noted() {
    for (name, note) in [
        ("comment-mid-file.txt", "line 3: skipped a comment"),
        ("titled.tsv", "skipped 1 line above the table"),
        ("float-ids.csv", "the same number are read as different: 3 pairs, such as \"1.0\" and \"1\""),
        ("case-only.csv", "differ only in case are read as different: 1 pair, such as \"OLD MILL\" and \"Old Mill\""),
        ("negated.tsv", "left out 1 row marked as false"),
        ("label-0-1.csv", "left out 1 row marked as false"),
        ("kgtk-literals.tsv", "left out 1 statement whose object is a literal"),
        ("neo4j-no-type.csv", "`columns = :START_ID,role,:END_ID`"),
        ("two-id-spaces.csv", "`id_sets = shared`"),
        ("bad-iri.nt", "line 1: an IRI is not valid"),
        ("dated.tsv", "`split` with `time = 4`"),
    ] {
        assert_mentions(notes(&read(export(name))), &[note]);
    }
}

#[test]
fn names_and_types_come_along() {
    for (name, id, expected_name, expected_types) in [
        ("kgx-type", "V:1", Some("variant one"), &["biolink:SequenceVariant"][..]),
        ("kgx.tar.gz", "G:1", Some("gene one"), &["biolink:Gene"]),
        ("kgtk-literals.tsv", "mill", Some("Old Mill"), &[]),
        ("sparql-result.tsv", "http://example.org/mill", Some("Old Mill"), &[]),
        ("rag", "MILL", None, &["SITE"]),
        ("dict-folder", "2", Some("forge"), &[]),
        ("apoc.csv", "1", Some("Yard"), &["Site"]),
        ("toy.obo", "T:2", Some("handcart"), &[]),
        ("two-id-spaces.csv", "Book:2", None, &["Book"]),
        ("neo4j-id-groups.csv", "Reader:2", None, &["Reader"]),
    ] {
        let labels = read(export(name)).labels;
        assert_eq!(labels.entity_name(id), expected_name, "{name}");
        assert_eq!(labels.entity_types(id).collect::<Vec<_>>(), expected_types, "{name}");
    }
    assert_eq!(read(export("dict-folder")).labels.relation_name("0"), Some("supplies"));
    let Dataset { train, labels, .. } = read(export("kgx-type"));
    assert_eq!(labels.entities_of_type(&train, "gene").unwrap().len(), 2);
}

#[test]
fn a_description_is_never_a_type() {
    let text = std::fs::read_to_string(export("sparql-names.tsv")).unwrap();
    let files = folder(&[("bare.tsv", text.split_once('\n').unwrap().1)]);
    for nodes in [export("sparql-names.tsv"), files.path().join("bare.tsv")] {
        let options = ReadOptions { nodes: Some(nodes), ..Default::default() };
        let labels = Dataset::read(export("edges.tsv"), &options).unwrap().labels;
        assert_eq!(labels.entity_name("yard"), Some("Timber Yard"));
        assert_eq!(labels.entity_types("yard").count(), 0);
    }
}

#[test]
fn gephis_undirected_edges_are_known_as_such() {
    assert!(read(export("gephi-undirected.csv")).labels.is_undirected("edge"));
    assert!(!read(export("gephi-label.csv")).labels.is_undirected("supplies"));
}

#[test]
fn the_false_rows_can_be_read_by_themselves() {
    for (name, expected) in [("negated.tsv", "D:1 S:2"), ("label-0-1.csv", "mill forge")] {
        let rows = read_false_triples(export(name), &ReadOptions::default()).unwrap().map(Result::unwrap);
        assert_eq!(rows.map(|row| format!("{} {}", row.head, row.tail)).collect::<Vec<_>>(), [expected]);
    }
    assert_eq!(read_false_triples(export("edges.tsv"), &ReadOptions::default()).unwrap().count(), 4);
}

#[test]
fn ratings_have_two_sets_of_ids_once_the_user_says_so() {
    let merged = Dataset::read(export("ratings.csv"), &columns("reader,book")).unwrap();
    assert_mentions(notes(&merged), &["pass `id_sets = reader,book`"]);
    let options = ReadOptions { id_sets: Some(vec!["reader".into(), "book".into()]), ..columns("reader,book") };
    let apart = Dataset::read(export("ratings.csv"), &options).unwrap();
    assert_eq!(counts(&apart), (4, 5, 1));
    assert_eq!(notes(&apart), "");
}

#[test]
fn a_split_leaves_the_ladder_in_one_piece() {
    let data = read(export("ladder.tsv"));
    for seed in 0..5 {
        let parts = split(&data, &SplitOptions { seed, ..Default::default() }).unwrap();
        assert_eq!(inspect(&parts.to_dataset()).components, 1);
    }
}

#[test]
fn the_fourth_column_can_be_a_time_to_split_by() {
    let data =
        Dataset::read(export("dated.tsv"), &ReadOptions { time: Some("4".into()), ..Default::default() }).unwrap();
    let parts = split(&data, &SplitOptions { time: Some(Latest::Overall), ..Default::default() }).unwrap();
    assert_eq!(texts(&data.train, &parts.valid), [["n2", "meets", "n9"]]);
    assert_eq!(texts(&data.train, &parts.test), [["n3", "meets", "n11"], ["n4", "meets", "n12"]]);
    assert_eq!(data.train.weights(), None);
}
