//! Model files: what is refused, and that what was stored by any release still opens.

use linkwise::model::Question;
use linkwise::train::{Control, Optimizer, Sampling, Start, Trained, Trainer};
use linkwise::{Dataset, Model, ReadOptions, Settings, Side};

use crate::support::*;

const STORED_SCORES: [(&str, f32); 11] = [
    ("nbfnet.model", 0.32915),
    ("nbfnet-variants-version-3.model", -1.17876),
    ("nbfnet-ends-version-4.model", -0.63327),
    ("ultra.model", -0.10244),
    ("rulenet-version-4.model", -0.24688),
    ("nodepiece.model", -1.73133),
    ("nodepiece-sum-version-4.model", 0.03106),
    ("complex.model", 0.15324),
    ("pruned.model", 0.34402),
    ("nodepiece-gnn.model", -2.67259),
    ("nodepiece-gnn-version-2.model", -4.06357),
];

pub fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn a_model_reads_back_as_it_was_written() {
    let model = nbfnet(small(), &random_graph(9, 3, 20, 0), 0);
    let read = Model::from_bytes(&model.to_bytes()).unwrap();
    assert!(read.parameters() == model.parameters() && read.architecture() == model.architecture());
}

#[test]
fn cut_off_foreign_altered_and_newer_files_are_named_as_such() {
    let bytes = nbfnet(small(), &random_graph(9, 3, 20, 0), 0).to_bytes();
    let problem = |bytes: &[u8]| Model::from_bytes(bytes).unwrap_err().to_string();
    for len in [100, bytes.len() / 2, bytes.len() - 1] {
        assert!(problem(&bytes[..len]).contains("cut off"));
    }
    assert!(problem(b"head\trelation\ttail\n").contains("not a linkwise model"));
    assert!(problem(&replaced(&bytes, "linkwise", "otherlib")).contains("not a linkwise model"));
    assert!(problem(&[&bytes[..bytes.len() - 4], b"oops"].concat()).contains("checksum"));
    assert!(problem(&replaced(&bytes, r#"dim\":8"#, r#"dim\":9"#)).contains("damaged"));
    assert!(problem(&replaced(&bytes, r#"layers\":3"#, r#"layers\":0"#)).contains("damaged"));
    assert!(problem(&replaced(&bytes, r#"version\":1"#, r#"version\":9"#)).contains("upgrade linkwise"));
}

pub fn stored(name: &str) -> std::path::PathBuf {
    std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored").join(name)
}

/// The files in `tests/stored` are never made again: they stand for what users have on their disks.
#[test]
fn stored_models_give_the_scores_that_they_gave() {
    let data = Dataset::read(stored("facts.tsv"), &ReadOptions::default()).unwrap();
    for (name, expected) in STORED_SCORES {
        let mut predictor = Model::load(stored(name)).unwrap().prepare(&data.train).unwrap();
        let (query, answer) = data.train.triples()[0].query(Side::Head);
        let found = predictor.answer(&[Question { query, candidates: vec![answer] }]).unwrap()[0][0];
        assert!((found - expected).abs() < 1e-4, "{name}: {found}");
    }
}

/// `nodepiece-version-2.model` is the sample of version 1, written again with compact tokens.
#[test]
fn tokens_are_the_same_in_both_versions() {
    let [old, new] = ["nodepiece.model", "nodepiece-version-2.model"].map(|name| Model::load(stored(name)).unwrap());
    assert_eq!([&old, &new, &Model::from_bytes(&old.to_bytes()).unwrap()].map(Model::format_version), [1, 2, 2]);
    let graph = Dataset::read(stored("facts.tsv"), &ReadOptions::default()).unwrap().train;
    let scores = |model: &Model| model.prepare(&graph).unwrap().score(graph.triples(), Side::Head).unwrap();
    assert_eq!(scores(&old), scores(&new));
}

#[test]
fn a_stored_checkpoint_goes_on_to_the_weights_that_it_would_have_reached() {
    let (data, settings) = (
        Dataset::read(stored("facts.tsv"), &ReadOptions::default()).unwrap(),
        Settings { max_steps: Some(30), ..Settings::default() },
    );
    let trainer = Trainer::new(&[data], &settings, Start::Resume(&stored("nbfnet-20-steps.checkpoint"))).unwrap();
    // Workers are made from these, and would take today's defaults for any that were missing.
    let Settings { sampling, answers, optimizer, .. } = *trainer.settings();
    assert_eq!((sampling, answers, optimizer), (Some(Sampling::Uniform), Some(1), Some(Optimizer::Adam)));
    let resumed = trainer.run(None, &mut |_| Control::Continue).unwrap().model;
    let whole = Model::load(stored("nbfnet.model")).unwrap();
    let expected: Vec<f64> = whole.parameters().values().iter().map(|&value| f64::from(value)).collect();
    assert!(relative_error(resumed.parameters().values(), &expected) < 1e-4);
    assert_eq!(resumed.history(), whole.history());
}

/// The run held out its own validation triples, and today's choice on this graph is another.
#[test]
fn a_stored_checkpoint_finds_the_validation_triples_that_it_had() {
    let data = [Dataset::read(stored("sparse.tsv"), &ReadOptions::default()).unwrap()];
    let (folder, settings) = (tempfile::tempdir().unwrap(), Settings { max_steps: Some(8), ..Settings::default() });
    let trainer = Trainer::new(&data, &settings, Start::Resume(&stored("sparse-4-steps.checkpoint"))).unwrap();
    trainer.save(&folder.path().join("again")).unwrap();
    let trainer = Trainer::new(&data, &settings, Start::Resume(&folder.path().join("again"))).unwrap();
    let resumed = trainer.run(None, &mut |_| Control::Continue).unwrap().model;
    let whole = Model::load(stored("sparse-8-steps.model")).unwrap();
    let expected: Vec<f64> = whole.parameters().values().iter().map(|&value| f64::from(value)).collect();
    // Under a softmax the last bias has only rounding for its gradient, which Adam scales up to whole steps.
    assert!(relative_error(resumed.parameters().values(), &expected) < 3e-3);
}

#[test]
fn going_on_from_a_stored_model_validates_on_the_triples_that_it_did() {
    let data = [Dataset::read(stored("sparse.tsv"), &ReadOptions::default()).unwrap()];
    let run = |start: Start| {
        let settings = Settings { max_steps: Some(0), ..Settings::default() };
        Trainer::new(&data, &settings, start).unwrap().run(None, &mut |_| Control::Continue).unwrap()
    };
    // The baseline's figure tells one set of triples from another, and rounding has no part in it.
    let baseline = |trained: &Trained| trained.validation.as_ref().unwrap().baseline;
    let expected = baseline(&run(Start::Resume(&stored("sparse-4-steps.checkpoint"))));
    assert_ne!(baseline(&run(Start::Fresh)), expected);
    let mut model = Model::load(stored("sparse-8-steps.model")).unwrap();
    for _ in 0..2 {
        let trained = run(Start::From(Box::new(model)));
        assert_eq!(baseline(&trained), expected);
        model = Model::from_bytes(&trained.model.to_bytes()).unwrap();
    }
}
