//! A folder that says how many numbered entities it has.

use std::path::Path;

use linkwise_graph::{Dataset, ReadOptions};

use crate::common::*;

#[test]
fn entities_in_no_triple_are_kept() {
    let data = read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/numbered-version-1"));
    assert_eq!(data.train.entities().iter().map(|(_, id)| id).collect::<Vec<_>>(), ["0", "2", "3", "1", "4"]);
}

#[test]
fn a_count_that_does_not_fit_the_triples_is_refused() {
    for (text, problem) in [(r#"{"format_version": 1, "count": 2}"#, "the triples have \"2\""), ("5", "the form")] {
        let folder = folder(&[("train.tsv", "0\t2\n"), ("numbered-entities.json", text)]);
        let refusal = Dataset::read(&folder, &ReadOptions::default()).unwrap_err();
        assert_mentions(refusal, &["numbered-entities.json", problem]);
    }
}
