use linkwise_graph::{Dataset, ReadOptions};

use crate::common::*;

#[test]
fn held_out_entities_are_isolated_nodes_and_names_add_none() {
    let folder = folder(&[
        ("train.tsv", "b\tr\ta\n"),
        ("train.py", "not data"),
        ("valid.csv", "c,s,a\n"),
        ("test.jsonl", "[\"d\",\"r\",\"a\"]\n[\"b\",\"r\",\"a\"]\n[\"d\",\"r\",\"a\"]"),
        ("entities.tsv", "z\tZed\na\tAnn\n"),
    ]);
    let data = read(&folder);
    assert_eq!(data.train.entities().iter().map(|(_, id)| id).collect::<Vec<_>>(), ["b", "a", "c", "d"]);
    assert_eq!((counts(&data), data.valid.len(), data.test.len()), ((1, 4, 2), 1, 2));
    assert_eq!(data.labels.entity_name("a"), Some("Ann"));
    assert_mentions(joined(data.notes()), &["test.jsonl: 1 of 2 triples overlap with the graph", "1 duplicate row"]);
}

#[test]
fn an_inference_graph_has_its_own_entities_and_the_same_relations() {
    let data = read(folder(&[
        ("train.txt", "a r b\n"),
        ("valid.txt", "b r c\n"),
        ("inference.txt", "x s y\n"),
        ("inference-valid.txt", "y r w\n"),
        ("test.txt", "y r z\n"),
    ]));
    let graph = data.answering_graph();
    assert_eq!((counts(&data), graph.entities().len(), graph.relations().len()), ((1, 3, 2), 4, 2));
    assert_eq!(texts(&data.train, &data.valid), [["b", "r", "c"]]);
    assert_eq!(texts(graph, &data.test), [["y", "r", "z"]]);
    assert_eq!(texts(graph, &data.inference.as_ref().unwrap().valid), [["y", "r", "w"]]);
}

#[test]
fn a_given_validation_file_replaces_the_folders() {
    let folder = folder(&[("train.txt", "a r b\n"), ("valid.txt", "b r c\n"), ("other.txt", "b r d\n")]);
    let data = Dataset::read_with_valid(&folder, folder.path().join("other.txt"), &ReadOptions::default()).unwrap();
    assert_eq!((texts(&data.train, &data.valid), counts(&data)), (vec![["b", "r", "d"]], (1, 3, 1)));
}

#[test]
fn unclear_folders_are_refused() {
    for (names, cause) in [
        (["train.tsv", "train.csv"], "train.csv, train.tsv could each be train"),
        (["a.tsv", "test.tsv"], "no train file (found a.tsv, test.tsv)"),
        (["train.tsv", "inference-valid.tsv"], "no inference file"),
    ] {
        let folder = folder(&names.map(|name| (name, "a r b\n")));
        assert_mentions(Dataset::read(&folder, &ReadOptions::default()).unwrap_err(), &[cause]);
    }
}

#[test]
fn ogbs_raw_files_are_read_side_by_side() {
    let files = folder::<&str>(&[]);
    std::fs::create_dir(files.path().join("raw")).unwrap();
    let with = |name: &str, text: &str| {
        std::fs::write(files.path().join("raw").join(name), text).unwrap();
        linkwise_graph::Dataset::read(files.path(), &Default::default())
    };
    assert_mentions(with("triplet-type-list.csv", "drug,treats,disease\n").unwrap_err(), &["each type of node"]);
    assert_eq!(train_texts(&with("edge.csv", "0,1\n2,0\n").unwrap()), [["0", "edge", "1"], ["2", "edge", "0"]]);
    assert_eq!(train_texts(&with("edge_reltype.csv", "5\r\n3").unwrap()), [["0", "5", "1"], ["2", "3", "0"]]);
    assert_mentions(with("edge_reltype.csv", "5\n").unwrap_err(), &["edge_reltype.csv", "fewer rows"]);
    assert_mentions(with("edge_reltype.csv", "5\n3\n4\n").unwrap_err(), &["edge_reltype.csv", "more rows"]);
    assert_mentions(with("edge.csv", "head,tail\n0,1\n2,0\n").unwrap_err(), &["line 1", "not a whole number"]);
}
