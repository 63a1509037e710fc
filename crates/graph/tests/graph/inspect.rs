use linkwise_graph::{Dataset, inspect};

use crate::common::*;
use crate::hold_out::ring;

#[test]
fn counts_degrees_and_components() {
    let report = inspect(&read_bytes("g.tsv", "a\tr\tb\na\tr\tc\na\tr\tb\nx\ts\tx\n"));
    let json = serde_json::to_value(&report).unwrap();
    let expected =
        [("triples", 3), ("entities", 4), ("relations", 2), ("duplicates", 1), ("self_loops", 1), ("components", 2)];
    expected.iter().for_each(|(name, value)| assert_eq!(json[name], *value, "{name}"));
    assert_eq!((report.degrees.min, report.degrees.mean, report.degrees.max, report.largest_component), (1, 1.5, 2, 3));
    assert_mentions(report, &["tab-separated text, UTF-8", "head = column 1", "\"a\"  \"r\"  \"c\"", "self-loops  1"]);
}

#[test]
fn symmetric_inverse_and_duplicate_relations() {
    let report = inspect(&Dataset::from_graph(ring()));
    assert_eq!(report.symmetric_relations, ["knows"]);
    assert_eq!(report.inverse_relations.iter().map(|pair| &pair.relations).collect::<Vec<_>>(), [&["parent", "child"]]);
    assert_eq!(
        report.duplicate_relations.iter().map(|pair| &pair.relations).collect::<Vec<_>>(),
        [&["likes", "fond of"]]
    );
    assert_eq!((report.mirrored, report.fully_mirrored), (120, false));
}

#[test]
fn primekg_is_fully_mirrored() {
    assert_mentions(inspect(&read(case("primekg.csv"))), &["fully mirrored", "(PrimeKG)", "2  gene/protein"]);
}

#[test]
fn leakage_counts_each_kind() {
    let report = inspect(&read(folder(&[
        ("train.txt", "a r b\na up c\nc down a\nb up c\nc down b\nb up d\n"),
        ("valid.txt", "a r d\n"),
        ("test.txt", "a r b\nb r a\nd down b\na r d\na r z\na new c\n"),
    ])));
    let test = &report.leakage[1];
    assert_eq!((test.split, test.triples), ("test", 6));
    assert_eq!(
        [
            test.in_graph,
            test.in_valid,
            test.mirrored,
            test.inverse_or_duplicate,
            test.unseen_entity,
            test.unseen_relation
        ],
        [1; 6]
    );
    assert_mentions(report, &["valid, 1 triple\n  none found", "1 (16.7%) are in the graph the other way round"]);
}

#[test]
fn pairs_that_no_path_joins_are_counted() {
    let report =
        inspect(&read(folder(&[("train.txt", "a r b\nc r b\nx r y\n"), ("test.txt", "a r c\na r x\ny r c\nc r z\n")])));
    assert_eq!(serde_json::to_value(&report).unwrap()["leakage"][0]["no_path"], 3);
    assert_mentions(report, &["3 (75.0%) have entities that no path in the graph joins"]);
}

#[test]
fn the_report_cannot_steer_a_terminal() {
    let report = inspect(&read_bytes("g.tsv", "a\x1b[2J\tr\x07\tb\n")).to_string();
    assert!(!report.contains(['\x1b', '\x07']) && report.contains("\\u{1b}[2J"));
}
