//! The entities' own vectors.

use std::path::Path;

use linkwise_graph::{Dataset, ReadOptions, Result, VectorFile};

use crate::common::*;
use crate::packing::stored;

const FACTS: &str = "a\tr\t=b\n=b\tr\t7\n";
const IDS: [&str; 4] = ["7", "a", "=b", "new"];
const VALUES: [f32; 8] = [0.1, -2.0, 1e-30, 3.5, 0.0, 1e9, 4.0, 5.0];

fn read_with(folder: &Path, name: &str) -> Result<Dataset> {
    Dataset::read(folder.join("g.tsv"), &ReadOptions { features: Some(folder.join(name)), ..Default::default() })
}

fn read_text(name: &str, text: &str) -> Result<Dataset> {
    read_with(folder(&[("g.tsv", FACTS), (name, text)]).path(), name)
}

fn values(data: &Dataset) -> Vec<f32> {
    IDS.map(|id| data.labels.features().unwrap().of(id).unwrap()).concat()
}

#[test]
fn every_format_that_vectors_are_written_in_is_read_back() {
    let place = folder(&[("g.tsv", FACTS)]);
    for name in ["v.npy", "v.parquet", "v.tsv", "v.csv", "v.jsonl", "v.xlsx"] {
        let file = VectorFile::new(place.path().join(name)).unwrap();
        file.write(&IDS, 2, &mut |rows| VALUES[2 * rows.start..2 * rows.end].to_vec()).unwrap();
        let data = read_with(place.path(), name).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(values(&data), VALUES, "{name}");
        assert_eq!(data.with_unlinked(false, true).unwrap().train.entities().len(), 4);
    }
}

#[test]
fn tables_are_read_as_pandas_and_people_write_them() {
    let rows = "7,0.1,-2\na,1e-30,3.5\n=b,0,1e9\nnew,4,5\n";
    for header in ["", ",0,1\n", "id,0,1\n", "drug,weight,charge\n", "drug,0,1\n"] {
        assert_eq!(values(&read_text("v.csv", &format!("{header}{rows}")).unwrap()), VALUES, "{header}");
    }
}

#[test]
fn the_numbers_of_the_rows_are_no_feature_and_a_first_row_of_0_and_1_is_no_header() {
    let numbered = read_text("v.csv", ",id,x,y\n0,7,0.1,-2\n1,a,1e-30,3.5\n2,=b,0,1e9\n3,new,4,5\n").unwrap();
    assert_eq!(values(&numbered), VALUES);
    assert_eq!(read_text("v.csv", "a,0,1\n7,1,0\n").unwrap().labels.features().unwrap().of("a").unwrap(), [0.0, 1.0]);
}

#[test]
fn among_separate_sets_a_new_id_joins_the_set_of_its_column_or_none() {
    let keys = |table: &str| {
        let place = folder(&[("g.tsv", "userId\tmovieId\n1\t1\n2\t5\n"), ("v.csv", table)]);
        read_with(place.path(), "v.csv").unwrap().labels.features().unwrap().keys().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(keys("movieId,x\n1,0.5\n9,0.7\n"), "movie:1 movie:9");
    assert_eq!(keys("id,x\n5,0.5\n9,0.7\nuser:9,1\n"), "movie:5 user:9");
}

#[test]
fn a_bad_table_is_refused_with_its_line_and_the_cause() {
    for (text, parts) in [
        ("id,x,y\na,1,2\n7,NaN,2\n", &["v.csv", "3", "number 1 of \"7\"", "NaN"][..]),
        ("id,x,y\na,1,2\n7,1,\n", &["number 2 of \"7\"", "missing"]),
        ("id,x,y\na,1,2\n7,1\n", &["1 number", "above have 2"]),
        ("id,x,y\na,1,2\n7,1,red\n", &["\"red\" is not a number"]),
        ("id,x\na,1\na,2\n", &["has a row already"]),
        ("id,x\nA1,1\nB2,2\n", &["none of its ids is in the graph", "\"A1\"", "\"a\""]),
        ("id,x\n", &["no features"]),
    ] {
        assert_mentions(read_text("v.csv", text).map(drop).unwrap_err(), parts);
    }
}

#[test]
fn a_matrix_needs_an_id_for_each_row() {
    let place = folder(&[("g.tsv", FACTS)]);
    VectorFile::new(place.path().join("v.npy")).unwrap().write(&IDS, 2, &mut |_| VALUES.to_vec()).unwrap();
    std::fs::write(place.path().join("v.ids.tsv"), "a\n7\n").unwrap();
    assert_mentions(read_with(place.path(), "v.npy").map(drop).unwrap_err(), &["4 rows", "2 ids"]);
    std::fs::remove_file(place.path().join("v.ids.tsv")).unwrap();
    assert_mentions(read_with(place.path(), "v.npy").map(drop).unwrap_err(), &["no ids", "v.ids.tsv"]);
}

/// `version-3.pack` is never made again.
#[test]
fn the_third_version_of_a_pack_holds_descriptions_features_and_entities_in_no_triple() {
    let sample = read(stored("version-3.pack"));
    assert_eq!(train_texts(&sample), [["=b", "r", "7"], ["a", "r", "=b"]]);
    assert_eq!(values(&sample), VALUES);
    assert_eq!(sample.labels.entity_description("a"), Some("a red fruit"));
    assert_eq!(sample.with_unlinked(true, false).unwrap().labels.entity_name("z"), Some("zest"));
}
