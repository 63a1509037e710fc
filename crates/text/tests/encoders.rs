//! Vectors against those of the `transformers` package, which `scripts/encoder_graphs.py` has stored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use linkwise_text::{Encoder, Files, built_in_graph};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

fn tiny() -> Files {
    Files { tokenizer: stored("tiny/tokenizer.json"), weights: stored("tiny/model.onnx"), graph: None }
}

fn assert_agrees(files: Files, name: &str) {
    let expected: BTreeMap<String, Vec<f32>> =
        serde_json::from_slice(&std::fs::read(stored(&format!("{name}.json"))).unwrap()).unwrap();
    let texts: Vec<&str> = expected.keys().map(String::as_str).collect();
    let found = Encoder::load(files).unwrap().encode(&texts).unwrap();
    assert_eq!(found.len(), 5);
    for ((text, expected), found) in expected.iter().zip(found) {
        let cosine: f32 = expected.iter().zip(&found).map(|(a, b)| a * b).sum();
        assert!(expected.len() == found.len() && (cosine - 1.0).abs() < 1e-4, "{text}: {cosine}");
    }
}

#[test]
fn a_tiny_encoder_gives_the_vectors_of_transformers() {
    assert_agrees(tiny(), "tiny");
}

#[test]
#[ignore = "needs the folder of a downloaded encoder in LINKWISE_ENCODER"]
fn a_downloaded_encoder_gives_the_vectors_of_transformers() {
    let folder = PathBuf::from(std::env::var_os("LINKWISE_ENCODER").unwrap());
    let name = folder.file_name().unwrap().to_str().unwrap();
    let tokenizer = folder.join("tokenizer.json");
    assert_agrees(Files { tokenizer, weights: folder.join("model.safetensors"), graph: built_in_graph(name) }, name);
}

#[test]
fn a_file_that_is_no_network_is_named_in_the_error() {
    let error = Encoder::load(Files { weights: stored("tiny.json"), ..tiny() }).err().unwrap();
    assert!(error.to_string().contains("tiny.json"), "{error}");
}
