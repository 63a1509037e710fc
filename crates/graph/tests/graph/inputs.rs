//! Files as users bring them, and the public data sets.

use linkwise_graph::{Dataset, ReadOptions};

use crate::common::*;

#[test]
fn ids_stay_as_typed() {
    let data = read(case("opaque-ids.tsv"));
    assert_eq!(train_texts(&data), [["007", "r", "7"], ["1e3", "r", "7"], ["NA", "r", "null"], ["nan", "r", "None"]]);
    assert_eq!(counts(&data), (4, 7, 1));
    assert_eq!(joined(data.notes()), "");
}

#[test]
fn a_lone_quote_between_tabs_is_a_character() {
    let data = read(case("stray-quotes.tsv"));
    assert_eq!(train_texts(&data), [["\"A", "r", "B"], ["C", "r", "D"], ["E\"", "r", "F"], ["G", "r", "H"]]);
}

#[test]
fn duplicates_are_reported_and_self_loops_stay() {
    let data = read(case("inverse-name-loop-duplicate.tsv"));
    assert_eq!(train_texts(&data), [["a", "r", "b"], ["b", "r_inverse", "c"], ["c", "r", "c"]]);
    assert_mentions(joined(data.notes()), &["1 duplicate row"]);
}

#[test]
fn a_short_row_is_an_error_with_its_line() {
    let error = Dataset::read(case("short-row.tsv"), &ReadOptions::default()).unwrap_err();
    assert_mentions(error, &["short-row.tsv, line 2", "expected 3 columns but found 2"]);
}

#[test]
fn exports_are_read_by_their_headers() {
    for (name, expected, triple) in [
        ("pandas-index.csv", (3, 5, 2), ["Washington, D.C.", "capital of", "United States"]),
        ("spreadsheet-relation-last.csv", (3, 5, 1), ["Köln", "lies on", "Rhein"]),
        ("kgtk.tsv", (3, 3, 2), ["Q1", "P26", "Q2"]),
        ("neo4j-admin.csv", (3, 4, 2), ["p1", "ACTED_IN", "m2"]),
        ("primekg.csv", (4, 3, 2), ["2", "disease_protein", "0"]),
        ("openke", (3, 3, 2), ["1", "1", "2"]),
    ] {
        let data = read(case(name));
        assert_eq!(counts(&data), expected, "{name}");
        assert!(train_texts(&data).contains(&triple), "{name}");
        assert_eq!(joined(data.notes()), "", "{name}");
    }
}

#[test]
fn exports_give_names_and_types() {
    let primekg = read(case("primekg.csv")).labels;
    assert_eq!(primekg.entity_name("2"), Some("anemia, type 1"));
    assert_eq!(primekg.entity_types("1").collect::<Vec<_>>(), ["gene/protein"]);
    let openke = read(case("openke")).labels;
    assert_eq!((openke.entity_name("0"), openke.relation_name("1")), (Some("00260881"), Some("_also_see")));
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn libkge_has_names() {
    let path = reference("inputs/libkge");
    let data = read(path);
    assert_eq!((counts(&data), data.valid.len(), data.test.len()), ((4, 4, 3), 2, 2));
    assert_eq!((data.labels.entity_name("3"), data.labels.relation_name("1")), (Some("Debbie"), Some("loves")));
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn kgx_takes_the_predicate() {
    let folder = reference("inputs/kgx");
    assert_eq!(counts(&read(folder.join("graph_edges.tsv"))), (531, 511, 8));
    let data = read(folder);
    assert_eq!(counts(&data), (531, 511, 8));
    assert!(data.train.relations().get("biolink:interacts_with").is_some());
    let genes = data.labels.entities_of_type(&data.train, "gene").unwrap();
    assert!(genes.contains(&data.labels.find_entity(&data.train, "OLIG2").unwrap()));
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn hetionet_has_names_and_types() {
    let folder = reference("data/hetionet");
    let options = ReadOptions { nodes: Some(folder.join("nodes.tsv.gz")), ..Default::default() };
    let data = Dataset::read(folder.join("edges.sif.gz"), &options).unwrap();
    assert_eq!(counts(&data), (99_676, 26_574, 24));
    let error = data.labels.find_entity(&data.train, "uterine cervx").unwrap_err();
    assert_mentions(error, &["did you mean \"Anatomy::UBERON:0000002\" (uterine cervix, Anatomy)"]);
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn standard_sets_have_their_published_sizes() {
    for (name, expected) in [
        ("wn18rr", (86_835, 40_943, 11)),
        ("fb15k237", (272_115, 14_541, 237)),
        ("codex-s", (32_888, 2_034, 42)),
        ("family", (23_483, 3_007, 12)),
        ("cora", (4_488, 2_708, 1)),
        ("ilpc2022-small", (78_616, 10_230, 48)),
        ("fb237_v1", (4_245, 1_594, 180)),
    ] {
        let path = reference(&format!("data/{name}"));
        let data = read(path);
        assert_eq!(counts(&data), expected, "{name}");
        assert!(!data.notes().iter().any(|note| note.settings().count() > 0), "{:?}", data.notes());
    }
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn rdf_files_give_names_and_types_and_count_other_literals() {
    let folder = reference("inputs/rdf");
    let beatles = read(folder.join("beatles.ttl"));
    let band = "http://stardog.com/tutorial/The_Beatles";
    assert_eq!(beatles.labels.entity_types(band).collect::<Vec<_>>(), ["http://stardog.com/tutorial/Band"]);
    for path in
        ["beatles.ttl", "GettingStarted_Music_Data.ttl.gz", "mammographic.owl.gz", "../../data/aifb/train.nt.gz"]
    {
        let report = linkwise_graph::inspect(&read(folder.join(path)));
        assert!(report.triples > 0 && !report.types.is_empty(), "{path}");
        assert_mentions(joined(&report.notes), &[&format!("left out {} statements", report.literals)]);
    }
    let aifb = linkwise_graph::inspect(&read(folder.join("../../data/aifb")));
    assert_eq!(aifb.files[0].rows + aifb.literals, 29_043);
}
