//! A build without the default features: `cargo test -p linkwise --no-default-features --test lean`.

#![cfg(not(any(
    feature = "archives",
    feature = "compression",
    feature = "download",
    feature = "parquet",
    feature = "pytorch",
    feature = "rdf",
    feature = "text",
    feature = "xlsx"
)))]

use std::fmt::Display;
use std::path::{Path, PathBuf};

use linkwise::download::Download;
use linkwise::graph::{TableFormat, TableWriter, VectorFile};
use linkwise::{Dataset, Model, ReadOptions, Settings, families, train};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

#[track_caller]
fn assert_needs<T>(feature: &str, outcome: Result<T, impl Display>) {
    let problem = outcome.err().expect("it is refused").to_string();
    assert!(problem.contains(&format!("needs the Cargo feature \"{feature}\"")), "{problem}");
}

#[test]
fn a_file_of_a_left_out_format_names_its_feature() {
    let folder = tempfile::tempdir().unwrap();
    let files: [(&str, &str, &[u8]); 8] = [
        ("archives", "facts.zip", b"PK\x03\x04"),
        ("compression", "facts.tsv.bz2", b"BZh91AY&"),
        ("compression", "facts.tsv.xz", b"\xfd7zXZ\0"),
        ("compression", "facts.tsv.zst", b"\x28\xb5\x2f\xfd"),
        ("parquet", "facts.parquet", b"PAR1\x15"),
        ("rdf", "facts.nt", b"<x:a> <x:r> <x:b> .\n"),
        ("rdf", "facts.json", br#"{"@context": {}}"#),
        ("xlsx", "facts.xlsx", b"PK\x03\x04"),
    ];
    for (feature, name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        assert_needs(feature, Dataset::read(path, &ReadOptions::default()));
    }
    assert_needs("pytorch", Model::open(stored("other-shape.pth")));
}

#[test]
fn an_output_of_a_left_out_format_is_refused_before_any_work() {
    assert_needs("parquet", VectorFile::new("vectors.parquet"));
    assert_needs("xlsx", VectorFile::new("vectors.xlsx"));
    assert_needs("xlsx", TableFormat::of_path("answers.xlsx"));
    assert_needs("xlsx", TableWriter::new(Vec::new(), TableFormat::Xlsx, &["id"]));
}

#[test]
fn text_and_downloads_name_their_features() {
    assert_needs("text", train(&families(0..5, 0), &Settings { text: Some("minilm".into()), ..Settings::default() }));
    let cache = tempfile::tempdir().unwrap();
    assert_needs("download", Download::named("minilm").unwrap().fetch("no-server", cache.path(), &mut |_, _, _| {}));
}

#[test]
fn every_stored_model_opens() {
    let files = std::fs::read_dir(stored("")).unwrap().map(|entry| entry.unwrap().path());
    let models: Vec<_> = files.filter(|path| path.extension() == Some("model".as_ref())).collect();
    assert!(!models.is_empty());
    for path in models {
        Model::open(&path).unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn a_plain_table_trains_a_model() {
    let data = Dataset::read(stored("facts.tsv"), &ReadOptions::default()).unwrap();
    let model = train(&data, &Settings { dim: Some(8), max_steps: Some(2), ..Settings::default() }).unwrap();
    assert!(model.parameter_count() > 0);
}
