//! No bytes make a reader panic, and every refusal names the file in printable text.

use linkwise_graph::{Dataset, ReadOptions, inspect, read_columns, read_entities, read_queries};
use proptest::prelude::*;
use proptest::sample::{Index, select};

use crate::common::*;
use crate::formats::{TURTLE, XML, compressed, parquet};

fn read_in_every_way(name: &str, bytes: &[u8]) {
    let (folder, options) = (folder(&[(name, bytes)]), ReadOptions::default());
    let path = folder.path().join(name);
    let with_nodes = ReadOptions { nodes: Some(path.clone()), ..Default::default() };
    let outcomes = [
        Dataset::read(&path, &options).map(|data| assert!(inspect(&data).triples > 0)),
        Dataset::read(case("kgtk.tsv"), &with_nodes).map(drop),
        read_queries(&path, &options).and_then(|mut rows| rows.try_for_each(|row| row.map(drop))),
        read_entities(&path, &options).and_then(|mut rows| rows.try_for_each(|row| row.map(drop))),
        read_columns(&path, &["a", "b"], &options).and_then(|mut rows| rows.try_for_each(|row| row.map(drop))),
    ];
    for message in outcomes.iter().filter_map(|outcome| Some(outcome.as_ref().err()?.to_string())) {
        assert!(message.contains(name) && !message.contains(char::is_control), "{message:?}");
    }
}

fn samples() -> Vec<(&'static str, Vec<u8>)> {
    vec![
        ("graph.csv", b"Title\nhead,relation,tail,weight\n\"a,\"\"\",r,b,1\r\nb,r,c,2\n".into()),
        ("graph.jsonl", br#"{"head":"\u00e9","relation":"r","tail":1} {"head":"a","relation":"r","tail":2}"#.into()),
        ("graph.nq", b"<a:a> <a:r> _:b <a:g> .\n<a:a> <a:r> \"\\u00e9\"@en .\n".into()),
        ("graph.ttl", TURTLE.into()),
        ("graph.rdf", XML.into()),
        ("graph.parquet", parquet([Some("r"); 2])),
        ("graph.gz", compressed("gzip", "a r b\n")),
    ]
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn arbitrary_bytes(name in select(vec!["graph", "graph.jsonl", "graph.nt", "graph.ttl"]), bytes: Vec<u8>) {
        read_in_every_way(name, &bytes);
    }

    #[test]
    fn arbitrary_text(name in select(vec!["graph", "graph.csv"]), pieces in prop::collection::vec(awkward_text(), 0..12)) {
        read_in_every_way(name, pieces.concat().as_bytes());
    }

    #[test]
    fn damaged_samples((name, mut bytes) in select(samples()), edits in prop::collection::vec((any::<Index>(), 0..128u8), 1..4)) {
        edits.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
        read_in_every_way(name, &bytes);
    }
}
