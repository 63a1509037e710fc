//! What a split may replace in its folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use linkwise_graph::split::{SplitFolder, SplitOptions, split};
use linkwise_graph::{Dataset, ReadOptions, Result};
use tempfile::TempDir;

use crate::common::*;
use crate::hold_out::ring;

const PLAIN_SPLIT: [&str; 4] = ["linkwise-split.json", "test.tsv", "train.tsv", "valid.tsv"];

/// Each entry's name and text. A folder has no text.
fn contents(folder: impl AsRef<Path>) -> BTreeMap<String, String> {
    let entries = folder.as_ref().read_dir().unwrap().map(|entry| entry.unwrap());
    let text = |path| fs::read_to_string(path).unwrap_or_default();
    entries.map(|entry| (entry.file_name().into_string().unwrap(), text(entry.path()))).collect()
}

fn names(folder: impl AsRef<Path>) -> Vec<String> {
    contents(folder).into_keys().collect()
}

fn write(data: &Dataset, seed: u64, folder: impl AsRef<Path>, force: bool) -> Result<()> {
    let parts = split(data, &SplitOptions { seed, ..Default::default() })?;
    parts.write_into(&SplitFolder::claim(folder)?.force(force)).map(drop)
}

fn unnamed() -> Dataset {
    Dataset::from_graph(ring())
}

fn named() -> Dataset {
    let mut data = unnamed();
    data.labels.set_entity_name("e1", "Ada");
    data.labels.set_relation_name("sees", "looks at");
    data
}

#[test]
fn a_users_files_are_replaced_only_by_force() {
    for name in ["train.tsv", "test.tsv", "inference.tsv", "entities.tsv", "relations.tsv", "linkwise-split.json"] {
        let folder = folder(&[(name, "mine")]);
        assert_mentions(write(&unnamed(), 0, &folder, false).unwrap_err(), &[name, "`force = true`"]);
        assert_eq!(contents(&folder), BTreeMap::from([(name.into(), "mine".into())]));
        write(&unnamed(), 0, &folder, true).unwrap();
        assert_eq!(names(&folder), PLAIN_SPLIT);
        write(&unnamed(), 1, &folder, false).unwrap();
    }
}

#[test]
fn an_edited_file_is_the_users() {
    let folder = TempDir::new().unwrap();
    write(&unnamed(), 0, &folder, false).unwrap();
    let test = folder.path().join("test.tsv");
    fs::write(&test, fs::read_to_string(&test).unwrap().replacen('e', "E", 1)).unwrap();
    let before = contents(&folder);
    assert_mentions(write(&unnamed(), 1, &folder, false).unwrap_err(), &["remove test.tsv, and"]);
    assert_eq!(contents(&folder), before);
}

#[test]
fn the_last_splits_names_go_with_it() {
    let folder = folder(&[("unused.tsv", "mine")]);
    write(&named(), 0, &folder, false).unwrap();
    assert_eq!(read(&folder).labels.entity_name("e1"), Some("Ada"));
    write(&unnamed(), 0, &folder, false).unwrap();
    let labels = read(&folder).labels;
    assert_eq!((labels.entity_name("e1"), labels.relation_name("sees")), (None, None));
    assert_eq!(contents(&folder)["unused.tsv"], "mine");
}

#[test]
fn the_file_that_the_names_came_from_stays() {
    let folder = folder(&[("facts.txt", "a r b\nb r c\nc r a\na r d\nd r c\n"), ("entities.tsv", "a\tAda\nz\tZoe\n")]);
    let options = ReadOptions { nodes: Some(folder.path().join("entities.tsv")), ..Default::default() };
    let data = Dataset::read(folder.path().join("facts.txt"), &options).unwrap();
    for force in [false, true] {
        write(&data, 0, &folder, force).unwrap();
        assert_eq!(contents(&folder)["entities.tsv"], "a\tAda\nz\tZoe\n");
    }
}

#[test]
fn a_stored_split_of_version_1_is_recognised() {
    let stored = contents(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/split-version-1"));
    let folder = folder(&Vec::from_iter(stored.iter().map(|(name, text)| (name.as_str(), text))));
    assert!(stored.contains_key("entities.tsv"));
    write(&unnamed(), 0, &folder, false).unwrap();
    assert_eq!(names(&folder), PLAIN_SPLIT);
}

#[test]
fn a_failed_run_leaves_no_new_folder() {
    let parent = TempDir::new().unwrap();
    drop(SplitFolder::claim(parent.path().join("a/b")).unwrap());
    assert_eq!(names(&parent), [""; 0]);
}

/// The files move one at a time. This stops after each move, as a kill would, and leaves the lock's file behind.
#[test]
fn a_kill_at_any_step_leaves_the_old_split_or_the_new() {
    let [old, new] = [(named(), 0), (unnamed(), 1)].map(|(data, seed)| {
        let folder = TempDir::new().unwrap();
        write(&data, seed, &folder, false).unwrap();
        contents(&folder)
    });
    let stage = ".linkwise-00000000.1.part";
    let mut moves: Vec<_> = old.keys().map(|name| (name.clone(), format!("{stage}/old/{name}"))).collect();
    moves.push((format!("{stage}/new"), format!("{stage}/ready")));
    moves.extend(new.keys().map(|name| (format!("{stage}/ready/{name}"), name.clone())));
    for done in 0..=moves.len() {
        let folder = folder(&[(".linkwise-00000000.lock", "")]);
        let path = |name: &str| folder.path().join(name);
        ["old", "new"].iter().for_each(|part| fs::create_dir_all(path(stage).join(part)).unwrap());
        old.iter().for_each(|(name, text)| fs::write(path(name), text).unwrap());
        new.iter().for_each(|(name, text)| fs::write(path(stage).join("new").join(name), text).unwrap());
        moves[..done].iter().for_each(|(from, to)| fs::rename(path(from), path(to)).unwrap());

        read(&folder);
        assert_eq!(&contents(&folder), if done <= old.len() { &old } else { &new }, "after {done} moves");
    }
}

/// A folder whose old `train.tsv` has moved to the stage, and the path at which it lies.
fn half_replaced() -> (TempDir, std::path::PathBuf) {
    let folder = TempDir::new().unwrap();
    write(&unnamed(), 0, &folder, false).unwrap();
    let stage = folder.path().join(".linkwise-00000000.1.part");
    ["old", "new"].iter().for_each(|part| fs::create_dir_all(stage.join(part)).unwrap());
    fs::rename(folder.path().join("train.tsv"), stage.join("old/train.tsv")).unwrap();
    (folder, stage.join("old"))
}

#[test]
fn a_killed_split_is_recovered_without_its_lock_file() {
    let (folder, _) = half_replaced();
    read(&folder);
    assert_eq!(names(&folder), PLAIN_SPLIT);
}

#[test]
fn a_stage_whose_run_may_be_alive_is_named_and_left() {
    let (folder, old) = half_replaced();
    let lock = fs::File::create(folder.path().join(".linkwise-00000000.lock")).unwrap();
    lock.lock().unwrap();
    let refusal = Dataset::read(&folder, &ReadOptions::default()).map(drop).unwrap_err();
    assert_mentions(refusal, &["move the files in", &old.to_string_lossy()]);
    assert_eq!(names(old), ["train.tsv"]);
}

#[test]
fn a_file_is_in_the_way_just_if_it_would_be_read_as_names() {
    let mut refused = 0;
    for stem in [
        "entities",
        "Nodes",
        "kg_nodes",
        "kg-nodes",
        "nodes-00000-of-00001",
        "nodes/part-0",
        "relations",
        "prefixes",
        "mapping/nodeidx2name",
        "notes",
    ] {
        for extension in [".csv", ".txt", ".csv.gz", "", ".py"] {
            let name = format!("{stem}{extension}");
            if stem.starts_with("mapping") && !extension.starts_with(".csv") {
                continue;
            }
            let folder = TempDir::new().unwrap();
            write(&unnamed(), 0, &folder, false).unwrap();
            fs::create_dir_all(folder.path().join(&name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(&name), "id,name\ne1,Other\n").unwrap();
            let data = Dataset::read(&folder, &ReadOptions::default());
            let is_read = !data.is_ok_and(|data| data.paths().all(|path| !path.ends_with(&name)));
            let outcome = write(&unnamed(), 1, &folder, true);
            assert_eq!(outcome.is_err(), is_read, "{name}");
            if let Err(refusal) = outcome {
                assert_mentions(refusal, &["would take its names", "move it"]);
                refused += 1;
            }
        }
    }
    assert_eq!(refused, 34);
}

#[test]
fn an_input_of_names_in_another_format_leaves_a_readable_folder() {
    for name in ["entities.csv", "nodes.csv"] {
        let folder = folder(&[("facts.txt", "a r b\nb r c\nc r a\na r d\nd r c\n"), (name, "id,name\na,Ada\n")]);
        let options = ReadOptions { nodes: Some(folder.path().join(name)), ..Default::default() };
        write(&Dataset::read(folder.path().join("facts.txt"), &options).unwrap(), 0, &folder, false).unwrap();
        assert_eq!(read(&folder).labels.entity_name("a"), Some("Ada"));
    }
}

#[test]
fn a_users_relation_names_can_be_kept_as_advised() {
    let folder = folder(&[("relations.tsv", "sees\tlooks at\n")]);
    assert_mentions(write(&unnamed(), 0, &folder, false).unwrap_err(), &["move it away (and back afterwards"]);
    let (place, away) = (folder.path().join("relations.tsv"), folder.path().join("away"));
    fs::rename(&place, &away).unwrap();
    write(&unnamed(), 0, &folder, false).unwrap();
    fs::rename(&away, &place).unwrap();
    assert_eq!(read(&folder).labels.relation_name("sees"), Some("looks at"));
}

#[test]
fn a_read_only_file_is_never_replaced() {
    let folder = TempDir::new().unwrap();
    write(&unnamed(), 0, &folder, false).unwrap();
    let test = folder.path().join("test.tsv");
    let mut permissions = test.metadata().unwrap().permissions();
    permissions.set_readonly(true);
    fs::set_permissions(test, permissions).unwrap();
    let before = contents(&folder);
    for force in [false, true] {
        assert_mentions(write(&unnamed(), 1, &folder, force).unwrap_err(), &["test.tsv", "read-only"]);
    }
    assert_eq!(contents(&folder), before);
}
