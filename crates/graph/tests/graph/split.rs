use std::collections::HashSet;

use linkwise_graph::split::{SplitOptions, split};
use linkwise_graph::{Dataset, Graph, inspect};
use proptest::prelude::*;
use tempfile::TempDir;

use crate::common::*;
use crate::hold_out::ring;

fn inductive() -> SplitOptions {
    SplitOptions { inductive: true, ..Default::default() }
}

fn file_names(folder: &TempDir) -> Vec<String> {
    let mut names: Vec<_> =
        folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[track_caller]
fn assert_no_leakage(data: &Dataset) {
    for leak in inspect(data).leakage {
        assert_eq!(
            [
                leak.in_graph,
                leak.in_valid,
                leak.mirrored,
                leak.inverse_or_duplicate,
                leak.unseen_entity,
                leak.unseen_relation
            ],
            [0; 6]
        );
    }
}

#[test]
fn a_split_has_its_shares_and_no_leakage() {
    let data = Dataset::from_graph(ring());
    let parts = split(&data, &SplitOptions { valid: 0.1, test: 0.2, ..Default::default() }).unwrap();
    assert!(parts.valid.len().abs_diff(42) <= 2 && parts.test.len().abs_diff(84) <= 2);
    assert_eq!(texts(&data.train, &[&parts.train[..], &parts.valid, &parts.test].concat()), train_texts(&data));
    assert!(!parts.test.iter().any(|triple| parts.valid.contains(&triple.mirror())));
    assert_no_leakage(&parts.to_dataset());
}

#[test]
fn an_inductive_split_shares_no_entity_and_loses_no_triple() {
    let (data, folder) = (Dataset::from_graph(ring()), TempDir::new().unwrap());
    let parts = split(&data, &inductive()).unwrap();
    let all =
        [&parts.train[..], &parts.valid, &parts.test, &parts.inference, &parts.inference_valid, &parts.unused].concat();
    assert_eq!(texts(&data.train, &all), train_texts(&data));
    assert!(parts.unused.len() < 60 && parts.inference.len() > 60 && parts.train.len() > 2 * parts.inference.len());
    parts.write(&folder).unwrap();
    for result in [parts.to_dataset(), read(&folder)] {
        assert_eq!(inspect(&result).inference.unwrap().shared_entities, 0);
        assert_eq!(texts(result.answering_graph(), &result.test), texts(&data.train, &parts.test));
        assert_no_leakage(&result);
    }
}

/// A binary tree of 300 entities, with this many further edges that each close a cycle.
fn tree_with_cycles(cycles: usize) -> Dataset {
    let branches = (1..300).map(|at| (at, (at - 1) / 2));
    let siblings = (0..cycles).map(|at| (297 - 2 * at, 298 - 2 * at));
    let rows = branches.chain(siblings).map(|(head, tail)| (head.to_string(), "binds".to_owned(), tail.to_string()));
    Dataset::from_graph(Graph::from_named(rows))
}

#[test]
fn held_out_triples_keep_a_path_while_the_graph_has_cycles() {
    for seed in 0..10 {
        let data = tree_with_cycles(80);
        let parts = split(&data, &SplitOptions { seed, ..Default::default() }).unwrap();
        assert_eq!((parts.valid.len(), parts.test.len(), &parts.notes[..]), (38, 38, &[][..]));
        let report = inspect(&parts.to_dataset());
        assert_eq!((report.components, report.leakage[0].no_path, report.leakage[1].no_path), (1, 0, 0));
    }
}

#[test]
fn with_too_few_cycles_the_test_is_served_first_and_a_note_counts_the_rest() {
    for seed in 0..10 {
        let data = tree_with_cycles(52);
        let parts = split(&data, &SplitOptions { seed, ..Default::default() }).unwrap();
        assert_eq!((parts.valid.len(), parts.test.len()), (35, 35));
        let leakage = inspect(&parts.to_dataset()).leakage;
        assert_eq!((leakage[0].no_path, leakage[1].no_path), (18, 0));
        assert_mentions(joined(&parts.notes), &["no path joins the ends of 18 validation triples"]);
    }
}

#[test]
fn impossible_splits_are_refused() {
    let star = Dataset::from_graph(Graph::from_named([("a", "r", "b"), ("a", "r", "c")]));
    assert_mentions(split(&star, &SplitOptions::default()).unwrap_err(), &["too sparse"]);
    assert_mentions(split(&star, &inductive()).unwrap_err(), &["`inductive`"]);
    assert_mentions(split(&star, &SplitOptions { valid: f64::NAN, ..Default::default() }).unwrap_err(), &["share"]);
    let done = Dataset::new(ring(), vec![], vec![ring().triples()[0]]);
    assert_mentions(split(&done, &SplitOptions::default()).unwrap_err(), &["already split"]);
}

#[test]
fn a_new_split_replaces_the_old_one_whole() {
    let (data, folder) = (Dataset::from_graph(ring()), folder(&[("notes.md", "mine")]));
    split(&data, &inductive()).unwrap().write(&folder).unwrap();
    let parts = split(&data, &SplitOptions::default()).unwrap();
    parts.write(&folder).unwrap();
    assert_eq!(file_names(&folder), ["linkwise-split.json", "notes.md", "test.tsv", "train.tsv", "valid.tsv"]);
    assert_eq!(std::fs::read_to_string(folder.path().join("test.tsv")).unwrap().lines().count(), parts.test.len());

    let again = read(folder.path().join("train.tsv"));
    let refusal = split(&again, &SplitOptions::default()).unwrap().write(folder.path().join(".")).unwrap_err();
    assert_mentions(refusal, &["its own input"]);
    std::fs::write(folder.path().join("valid.csv"), "a,r,b\n").unwrap();
    assert_mentions(parts.write(&folder).unwrap_err(), &["valid.csv", "mixed"]);
}

#[test]
fn weights_names_and_types_are_carried_over() {
    let rows: String = (0..30).map(|i| format!("{},r,{},{i}.5\n", i % 5, 5 + i % 4)).collect();
    let (mut data, folder) =
        (read_bytes("g.csv", format!("head,relation,tail,weight\n{rows}")), TempDir::new().unwrap());
    data.labels.set_entity_name("0", "zero\tor none");
    data.labels.set_relation_name("r", "relates");
    ["even", "small"].iter().for_each(|kind| data.labels.add_entity_type("2", kind));
    split(&data, &SplitOptions::default()).unwrap().write(&folder).unwrap();
    let weights = |name: &&str| {
        read(folder.path().join(name)).weighted_rows().iter().map(|row| row.weight.to_string()).collect::<Vec<_>>()
    };
    let found: HashSet<_> = ["train.tsv", "valid.tsv", "test.tsv"].iter().flat_map(weights).collect();
    assert_eq!(found, (0..30).map(|i| format!("{i}.5")).collect());
    let labels = read(&folder).labels;
    assert_eq!((labels.entity_name("0"), labels.relation_name("r")), (Some("zero\tor none"), Some("relates")));
    assert_eq!(labels.entity_types("2").collect::<Vec<_>>(), ["even", "small"]);
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn real_graphs_give_useful_splits() {
    let sets = reference("data");
    let hetionet = read(sets.join("hetionet"));
    let treats = hetionet.train.relations().get("CtD").unwrap();
    let parts = split(&hetionet, &SplitOptions { targets: vec![treats], ..Default::default() }).unwrap();
    assert!(parts.test.len() > 50 && parts.test.iter().all(|triple| triple.relation == treats));
    for name in ["codex-s", "wn18rr", "family", "umls"] {
        let data = read(sets.join(name).join("train.tsv"));
        let parts = split(&data, &inductive()).unwrap();
        let share = |part: &[_]| part.len() as f64 / data.train.triples().len() as f64;
        assert!(share(&parts.train) > 0.25 && share(&parts.inference) > 0.1, "{name}");
    }
}

proptest! {
    #![proptest_config(seeded(150))]

    #[test]
    fn any_ids_read_back_unchanged(ids in prop::collection::btree_set(awkward_text(), 5), turn in 0..5usize) {
        let mut ids = Vec::from_iter(ids);
        ids.rotate_left(turn);
        let pairs = [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)];
        let mut data = Dataset::from_graph(Graph::from_named(pairs.map(|(head, tail)| (&ids[head], &ids[4], &ids[tail]))));
        data.labels.set_entity_name(&ids[0], &ids[1]);
        let (parts, folder) = (split(&data, &SplitOptions { valid: 0.2, test: 0.2, ..Default::default() })?, TempDir::new()?);
        parts.write(&folder)?;
        let back = read(&folder);
        for (read, written) in [(back.train.triples(), &parts.train), (&back.valid, &parts.valid), (&back.test, &parts.test)] {
            prop_assert_eq!(texts(&back.train, read), texts(&data.train, written));
        }
        prop_assert_eq!(back.labels.entity_name(&ids[0]), Some(&*ids[1]));
    }
}

#[test]
fn new_entities_leave_training_with_their_edges() {
    let rows = (0..300).flat_map(|at| {
        [1, 7, 31].map(|step| [format!("e{at}"), format!("r{step}"), format!("e{}", (at + step) % 300)])
    });
    let rare = [["leaf", "r1", "e0"], ["e5", "rare", "e6"], ["e9", "r1", "e9"]].map(|row| row.map(str::to_owned));
    let source = Dataset::from_graph(Graph::from_named(rows.chain(rare).map(|[h, r, t]| (h, r, t))));
    for seed in 0..8 {
        let parts = split(&source, &SplitOptions { new_entities: 0.2, seed, ..Default::default() }).unwrap();
        let folder = TempDir::new().unwrap();
        parts.write(folder.path()).unwrap();
        let data = read(folder.path());
        assert_no_leakage(&data);
        let later = data.answering_graph();
        assert_eq!(
            [data.train.entities().len(), later.entities().len(), inspect(&data).degrees.isolated],
            [241, 301, 0]
        );
        assert_eq!(texts(later, &[later.triples(), &data.test].concat()), train_texts(&source));
        let is_new =
            |[head, _, tail]: &[&str; 3]| [head, tail].iter().any(|id| data.train.entities().get(id).is_none());
        let (new, old): (Vec<_>, Vec<_>) = train_texts(&source).into_iter().partition(is_new);
        assert_eq!(texts(&data.train, &[data.train.triples(), &data.valid].concat()), old);
        assert!(texts(later, &data.test).iter().all(is_new) && data.test.len().abs_diff(new.len() / 10) <= 1);
        assert!(data.train.relations().iter().all(|(relation, _)| data.train.relation_size(relation) > 0));
    }
    assert!(SplitOptions { new_entities: 0.2, ..inductive() }.check().is_err());
}
