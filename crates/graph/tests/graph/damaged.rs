//! No bytes make a reader panic, and every refusal names the file in printable text.

use std::cell::Cell;
use std::panic;

use linkwise_graph::{
    Dataset, ReadOptions, inspect, panic_becomes_error, read_classes, read_columns, read_entities, read_queries,
};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::common::*;
use crate::containers::{sheet, tar, workbook, zip};
use crate::documents::{GRAPHML, OBO};
use crate::formats::{TURTLE, XML, compressed, parquet};

fn read_in_every_way(name: &str, bytes: &[u8]) {
    let (folder, options) = (folder(&[(name, bytes)]), ReadOptions::default());
    let path = folder.path().join(name);
    let with_nodes = ReadOptions { nodes: Some(path.clone()), ..Default::default() };
    let outcomes = [
        Dataset::read(&path, &options).map(|data| assert!(inspect(&data).triples > 0)),
        Dataset::read(case("kgtk.tsv"), &with_nodes).map(drop),
        read_classes(&path, &options).and_then(|mut rows| rows.try_for_each(|row| row.map(drop))),
        read_queries(&path, &options).and_then(|mut rows| rows.try_for_each(|row| row.map(drop))),
        read_entities(&path, &options).and_then(|mut rows| rows.try_for_each(|row| row.map(drop))),
        read_columns(&path, &["a", "b"], &options).and_then(|mut rows| rows.try_for_each(|row| row.map(drop))),
    ];
    for message in outcomes.iter().filter_map(|outcome| Some(outcome.as_ref().err()?.to_string())) {
        assert!(message.contains(name) && !message.contains(char::is_control), "{message:?}");
    }
}

fn samples() -> Vec<(&'static str, Vec<u8>)> {
    let exported = |name| (name, std::fs::read(export(name)).unwrap());
    let apoc = r#"{"type":"relationship","label":"R","start":{"id":"0","labels":["A"]},"end":{"id":"1"}}"#;
    vec![
        ("graph.graphml", GRAPHML.into()),
        ("graph.obo", OBO.into()),
        ("apoc.json", apoc.into()),
        ("graph.xlsx", workbook(&[("Links", sheet("head,tail\na,7"))])),
        ("graph.tar", tar(&[("train.tsv", "a r b\n")])),
        ("graph.zip", zip(&[("train.tsv", "a r b\n")])),
        exported("apoc.csv"),
        exported("dict-data-column.edgelist"),
        exported("graph.jsonld"),
        exported("kgtk-literals.tsv"),
        exported("kgx.tar.gz"),
        exported("named-graph.trig"),
        exported("node-link.json"),
        exported("real.mtx"),
        exported("several-targets.sif"),
        exported("sparql-result.tsv"),
        exported("two-id-spaces.csv"),
        ("graph.csv", b"Title\nhead,relation,tail,weight\n\"a,\"\"\",r,b,1\r\nb,r,c,2\n".into()),
        ("graph.jsonl", br#"{"head":"\u00e9","relation":"r","tail":1} {"head":"a","relation":"r","tail":2}"#.into()),
        ("graph.nq", b"<a:a> <a:r> _:b <a:g> .\n<a:a> <a:r> \"\\u00e9\"@en .\n".into()),
        ("graph.ttl", TURTLE.into()),
        ("graph.rdf", XML.into()),
        ("graph.parquet", parquet([Some("r"); 2])),
        ("graph.gz", compressed("gzip", "a r b\n")),
    ]
}

#[test]
fn a_parser_s_panic_is_an_error_and_the_hook_stays_the_program_s() {
    thread_local!(static CAUGHT_PANICS: Cell<usize> = const { Cell::new(0) });
    let earlier = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if panic_becomes_error() { CAUGHT_PANICS.set(CAUGHT_PANICS.get() + 1) } else { earlier(panic) }
    }));
    assert_mentions(refusal("g.parquet", std::fs::read(case("panics.parquet")).unwrap()), &["g.parquet", "damaged"]);
    assert_eq!(CAUGHT_PANICS.get(), 1);
    assert!(!panic_becomes_error());
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn arbitrary_bytes((name, sample) in select(samples()), kept: Index, bytes: Vec<u8>) {
        // The start of a sample leads the bytes to its reader.
        read_in_every_way(name, &[&sample[..kept.index(sample.len())], &bytes].concat());
        read_in_every_way(name, &bytes);
        read_in_every_way("graph", &bytes);
    }

    #[test]
    fn damaged_sheets(edits in prop::collection::vec((any::<Index>(), 32..127u8), 1..4)) {
        // Damage inside a workbook that has the right checksums.
        let mut rows = sheet("head,tail\na,7\nb,#N/A").into_bytes();
        edits.iter().for_each(|(at, byte)| *at.get_mut(&mut rows) = *byte);
        read_in_every_way("graph.xlsx", &workbook(&[("Links", String::from_utf8(rows).unwrap())]));
    }

    #[test]
    fn arbitrary_text(name in select(vec!["graph", "graph.csv", "graph.sif"]), pieces in prop::collection::vec(awkward_text(), 0..12)) {
        read_in_every_way(name, pieces.concat().as_bytes());
    }

    #[test]
    fn damaged_samples((name, mut bytes) in select(samples()), edits in prop::collection::vec((any::<Index>(), 0..128u8), 1..4)) {
        edits.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        read_in_every_way(name, &bytes);
    }
}
