//! Packed data sets: they hold everything, stay readable, and refuse to open when damaged.

use std::fs;
use std::path::{Path, PathBuf};

use linkwise_graph::split::split;
use linkwise_graph::{Dataset, Graph, Latest, ReadOptions, Result, Side, SplitOptions, Triple, inspect};
use proptest::prelude::*;

use crate::common::*;
use crate::formats::compressed;

/// `version-1.pack` was packed from `source`, and is never made again.
pub fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

fn graph_contents(data: &Dataset, graph: &Graph) -> String {
    let entity = |(entity, id)| {
        let (name, types) = (data.labels.entity_name(id), data.labels.entity_types(id).collect::<Vec<_>>());
        let by_name = name.map(|name| data.labels.find_entity(graph, name).map_err(|error| error.to_string()));
        format!("{:?}", (id, graph.entities().get(id), name, by_name, types, graph.edges(entity)))
    };
    let relations =
        graph.relations().iter().map(|(at, id)| (id, data.labels.relation_name(id), graph.relation_size(at)));
    let (entities, relations): (Vec<_>, Vec<_>) = (graph.entities().iter().map(entity).collect(), relations.collect());
    format!("{:?}", (entities, relations, graph.triples(), graph.weights(), graph.weighted_rows()))
}

/// All that can be asked of a data set.
pub fn contents(data: &Dataset) -> Result<String> {
    let mut parts = vec![graph_contents(data, &data.train), format!("{:?}", (&data.valid, &data.test))];
    parts.extend(data.inference.iter().map(|other| graph_contents(data, &other.graph) + &format!("{:?}", other.valid)));
    for (triples, negatives) in [(&data.valid, data.valid_negatives()), (&data.test, data.test_negatives())] {
        for (&triple, side) in triples.iter().flat_map(|triple| Side::BOTH.map(|side| (triple, side))) {
            parts.push(format!("{:?}", negatives.map(|negatives| negatives.of(triple, side)).transpose()?));
        }
    }
    Ok(parts.join("\n"))
}

fn packed(data: &Dataset) -> Vec<u8> {
    let folder = folder::<&str>(&[]);
    data.pack(folder.path().join("data.pack")).unwrap();
    fs::read(folder.path().join("data.pack")).unwrap()
}

#[test]
fn the_stored_sample_holds_all_of_its_source() {
    let (source, sample) = (read(stored("source")), read(stored("version-1.pack")));
    assert_eq!(contents(&sample).unwrap(), contents(&source).unwrap());
    assert_eq!(contents(&read_bytes("any name", packed(&source))).unwrap(), contents(&source).unwrap());
    assert_eq!(packed(&sample), packed(&source));
    assert_eq!(sample.labels.entities_of_type(&sample.train, "city").unwrap().len(), 2);
    assert_eq!(sample.train.weight_location(&sample.train.weighted_rows()[2]).to_string(), "train.tsv, line 4");
    assert_eq!(sample.paths().collect::<Vec<_>>(), [stored("version-1.pack")]);
}

/// `version-2.pack` was packed from these rows, and is never made again.
fn source_of_version_2() -> Dataset {
    let text = "Source,Target,Type,source_type,target_type,when\n\
        1,1,Undirected,user,film,5\n2,1,Undirected,user,film,3\n";
    let mut data =
        read_bytes_with("g.csv", text, &ReadOptions { time: Some("when".into()), ..Default::default() }).unwrap();
    data.labels.add_prefix("e", "http://x/");
    data
}

#[test]
fn the_second_version_holds_sets_prefixes_directions_and_times() {
    let sample = read(stored("version-2.pack"));
    assert_eq!(contents(&sample).unwrap(), contents(&source_of_version_2()).unwrap());
    assert_eq!(sample.labels.entity_set("film:1"), Some("film"));
    assert_eq!(sample.labels.entity_caption("http://x/a"), "e:a");
    assert!(sample.labels.is_undirected("edge"));
    let options = SplitOptions { time: Some(Latest::Overall), valid: 0.0, test: 0.5, ..Default::default() };
    assert_eq!(texts(&sample.train, &split(&sample, &options).unwrap().test), [["user:1", "edge", "film:1"]]);
}

#[test]
fn any_changed_byte_and_any_cut_is_an_error() {
    let (bytes, folder) = (fs::read(stored("version-1.pack")).unwrap(), folder::<&str>(&[]));
    let path = folder.path().join("data.pack");
    // This would turn version 1 into version 3, which reads the same bytes alike.
    let changed = (0..bytes.len())
        .filter(|&at| at != 8)
        .map(|at| [&bytes[..at], &[bytes[at] ^ 1 << (at % 7)], &bytes[at + 1..]].concat());
    let cut = (0..bytes.len()).step_by(7).map(|at| bytes[..at].to_vec());
    for damaged in changed.chain(cut).chain([[&bytes[..], &[0; 8]].concat()]) {
        // Some file systems wait for the disk when a file is written over.
        _ = fs::remove_file(&path);
        fs::write(&path, damaged).unwrap();
        let outcome = Dataset::read(&path, &ReadOptions::default()).and_then(|data| contents(&data));
        assert_mentions(outcome.unwrap_err(), &["data.pack"]);
    }
    assert_mentions(refusal("data.pack", [&bytes[..8], &[4], &bytes[9..]].concat()), &["version 4", "upgrade"]);
}

#[test]
fn numbers_out_of_range_are_refused_even_under_a_right_checksum() {
    let data = Dataset::from_graph(Graph::from_named([("a", "r", "b"), ("b", "r", "c")]));
    let (bytes, mut start, mut refused) = (packed(&data), 16, 0);
    while start < bytes.len() {
        let length = u64::from_le_bytes(bytes[start..][..8].try_into().unwrap()) as usize;
        for at in 0..length {
            let mut forged = bytes.clone();
            forged[start + 16 + at] ^= 0x80;
            let sum = crc32fast::hash(&[&forged[start..][..8], &forged[start + 16..][..length]].concat());
            forged[start + 8..][..4].copy_from_slice(&sum.to_le_bytes());
            match read_bytes_with("data.pack", forged, &ReadOptions::default()) {
                Ok(data) => assert!(contents(&data).is_ok() && inspect(&data).triples == 2),
                Err(error) => refused += usize::from(!error.to_string().contains("checksum")),
            }
        }
        start += 16 + length.next_multiple_of(8);
    }
    assert!(refused > 200, "{refused}");
}

#[test]
fn names_and_validation_triples_can_be_added() {
    let files =
        folder(&[("nodes.tsv", "id\tname\ttype\n10\tChristiania\tport|city\n"), ("v.tsv", "new\tbeside\t10\n")]);
    let options = ReadOptions { nodes: Some(files.path().join("nodes.tsv")), ..ReadOptions::default() };
    let data = Dataset::read_with_valid(stored("version-1.pack"), files.path().join("v.tsv"), &options).unwrap();
    let find = |name| data.train.entities().text(data.labels.find_entity(&data.train, name).unwrap());
    assert_eq!([find("Christiania"), find("Oslo"), find("norway")], ["10", "12", "20"]);
    assert_eq!(data.labels.entity_types("10").collect::<Vec<_>>(), ["city", "capital", "port"]);
    assert_eq!(texts(&data.train, &data.valid), [["new", "beside", "10"]]);
    let Triple { head, relation, .. } = data.valid[0];
    assert!(data.train.edges(head).is_empty() && data.answering_graph().relation_size(relation) == 0);
    assert!(data.valid_negatives().is_none() && data.test_negatives().is_some());
}

#[test]
fn a_compressed_one_is_named_as_such() {
    let bytes = compressed("gzip", fs::read(stored("version-1.pack")).unwrap());
    assert_mentions(refusal("data.pack.gz", bytes), &["packed data set", "not compressed"]);
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_ids_come_back(rows in prop::collection::vec((awkward_text(), awkward_text(), awkward_text()), 0..30)) {
        let data = Dataset::from_graph(Graph::from_named(rows));
        let again = read_bytes("data.pack", packed(&data));
        prop_assert_eq!(contents(&again).unwrap(), contents(&data).unwrap());
        prop_assert!(again.train.entities().get("absent").is_none());
    }
}
