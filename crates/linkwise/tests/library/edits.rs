//! Editing a graph under a session, the file that keeps the edits, and searching among names.

use std::collections::BTreeSet;
use std::path::Path;

use linkwise::edit::{Edit, EditableSession, Fact, NewEntity, Snapshot};
use linkwise::graph::{Cell, Inference};
use linkwise::named::RowSink;
use linkwise::session::{AnswerOptions, NamedQuery};
use linkwise::{Dataset, Error, Graph, Model, ReadOptions, Result, Session, Triple, unwatched};
use rand::RngExt;

use crate::storage::stored;
use crate::support::*;

fn facts() -> Dataset {
    Dataset::read(stored("facts.tsv"), &ReadOptions::default()).unwrap()
}

fn open(data: Dataset, file: Option<&Path>) -> Result<EditableSession> {
    EditableSession::open(&Model::method("degree").unwrap(), data, file, &mut unwatched)
}

fn add(head: &str, relation: &str, tail: &str) -> Edit {
    Edit::AddFact(Fact::new(head, relation, tail))
}

fn entity(id: &str, name: Option<&str>, entity_type: Option<&str>) -> Edit {
    let [name, entity_type] = [name, entity_type].map(|text| text.map(str::to_owned));
    Edit::AddEntity(NewEntity { id: id.into(), name, entity_type, ..NewEntity::default() })
}

fn apply(editable: &EditableSession, edits: &[Edit]) -> Result<usize> {
    Ok(editable.apply(edits, &mut unwatched)?.changed)
}

fn texts(graph: &Graph, triples: &[Triple]) -> Vec<[String; 3]> {
    triples.iter().map(|triple| triple.texts(graph.entities(), graph.relations()).map(str::to_owned)).collect()
}

fn stated(editable: &EditableSession) -> Vec<[String; 3]> {
    let snapshot = editable.snapshot();
    let graph = snapshot.session().names().graph;
    texts(graph, graph.triples())
}

fn states(editable: &EditableSession, fact: [&str; 3]) -> bool {
    stated(editable).contains(&fact.map(str::to_owned))
}

fn answers(session: &Session, head: &str) -> Vec<(String, f32)> {
    let options = AnswerOptions { k: 1000, ..AnswerOptions::default() };
    let found = session.predict(NamedQuery::tails(head, "citizen"), &options).unwrap();
    let mut answers: Vec<_> = found.iter().map(|answer| (answer.tail.to_owned(), answer.score)).collect();
    answers.sort_by(|a, b| a.0.cmp(&b.0));
    answers
}

#[test]
fn an_edited_graph_scores_as_one_that_was_read_so() {
    let edits = [
        entity("p99", None, None),
        add("p99", "born", "c1"),
        add("p1", "born", "c4"),
        Edit::RemoveFact(Fact::new("p1", "born", "c1")),
        Edit::RemoveEntity { id: "p2".into() },
    ];
    let mut rows = texts(&facts().train, facts().train.triples());
    rows.retain(|row| *row != ["p1", "born", "c1"] && !row.contains(&"p2".into()));
    rows.extend([["p99", "born", "c1"], ["p1", "born", "c4"]].map(|row| row.map(str::to_owned)));
    let as_read = Dataset::from_graph(Graph::from_named(rows.into_iter().map(<(String, String, String)>::from)));
    for name in ["nbfnet.model", "ultra.model", "nodepiece.model", "nodepiece-gnn-version-2.model", "pruned.model"] {
        let model = Model::open(stored(name)).unwrap();
        let editable = EditableSession::open(&model, facts(), None, &mut unwatched).unwrap();
        let earlier = editable.snapshot();
        let before = answers(earlier.session(), "p1");
        assert_eq!(apply(&editable, &edits).unwrap(), edits.len());
        let fresh = Session::new(&model, as_read.clone()).unwrap();
        for head in ["p1", "p99"] {
            let (tails, scores): (Vec<_>, Vec<_>) = answers(editable.snapshot().session(), head).into_iter().unzip();
            let (read_tails, read_scores): (Vec<_>, Vec<_>) =
                answers(&fresh, head).into_iter().map(|(tail, score)| (tail, f64::from(score))).unzip();
            assert_eq!(tails, read_tails, "{name}");
            assert!(relative_error(&scores, &read_scores) < 1e-4, "{name}");
        }
        assert_eq!(answers(earlier.session(), "p1"), before, "{name}");
    }
}

#[test]
fn edits_are_made_wholly_or_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("edits.jsonl");
    let editable = open(facts(), Some(&file)).unwrap();
    let before = stated(&editable);
    let everything = facts().train.entities().iter().map(|(_, id)| Edit::RemoveEntity { id: id.into() }).collect();
    let mistakes = [
        (vec![add("p1", "born", "c4"), add("p1", "born", "c44")], "unknown entity \"c44\"; did you mean"),
        (vec![add("p1", "bore", "c4")], "unknown relation"),
        (vec![Edit::RemoveEntity { id: "c4".into() }, add("p1", "born", "c4")], "unknown entity"),
        (vec![entity(" ", None, None)], "cannot be empty"),
        (vec![entity("p1", Some("Pia"), None)], "has 'p1' already"),
        (everything, "without a fact"),
    ];
    for (edits, problem) in mistakes {
        let error = apply(&editable, &edits).unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
    assert_eq!(apply(&editable, &[add("p1", "born", "c1"), entity("p1", None, None)]).unwrap(), 0);
    let supposed = editable.snapshot().supposing(&[add("p1", "born", "c4")], &mut unwatched).unwrap();
    assert_eq!(supposed.names().graph.triples().len(), before.len() + 1);
    assert!(stated(&editable) == before && editable.snapshot().version() == 0 && !file.exists());
}

#[test]
fn random_edits_match_a_plain_set_and_replay_to_the_same_graph() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("edits.jsonl");
    let graph = random_graph(12, 2, 60, 0);
    let data = Dataset::new(graph.clone(), vec![], (0..12).map(|head| triple(head, 0, 11 - head)).collect());
    let editable = open(data.clone(), Some(&file)).unwrap();
    let mut plain = BTreeSet::from_iter(texts(&graph, graph.triples()));
    let mut test = texts(&graph, &data.test);
    let mut random = random(1);
    for _ in 0..60 {
        let [head, tail] = [(); 2].map(|()| format!("e{}", random.random_range(0..15)));
        let row = [head.clone(), "r01".into(), tail.clone()];
        let mut edits = vec![entity(&head, None, None), entity(&tail, None, None)];
        match random.random_range(0..10) {
            0 => {
                plain.retain(|row| !row.contains(&head));
                test.retain(|row| !row.contains(&head));
                edits.push(Edit::RemoveEntity { id: head });
            }
            1..4 => {
                plain.remove(&row);
                edits.push(Edit::RemoveFact(Fact::new(head, "r01", tail)));
            }
            _ => {
                plain.insert(row);
                edits.push(add(&head, "r01", &tail));
            }
        }
        apply(&editable, &edits).unwrap();
        assert_eq!(BTreeSet::from_iter(stated(&editable)), plain);
        let edited = editable.snapshot().session().names().graph.clone();
        let rebuilt = edited.with_triples(edited.triples().to_vec());
        assert_eq!(edited.triples(), rebuilt.triples());
        assert!(edited.entities().iter().all(|(entity, _)| edited.edges(entity) == rebuilt.edges(entity)));
        assert!(edited.relations().iter().all(|(id, _)| edited.relation_size(id) == rebuilt.relation_size(id)));
    }
    let in_order = stated(&editable);
    let last = editable.snapshot();
    drop(editable);
    let replayed = open(data, Some(&file)).unwrap();
    assert!(replayed.notes().is_empty() && replayed.snapshot().version() == last.version());
    assert_eq!(stated(&replayed), in_order);
    for snapshot in [last, replayed.snapshot()] {
        let data = snapshot.session().data();
        assert_eq!(texts(&data.train, &data.test), test);
    }
}

struct Lines(Vec<String>);

impl RowSink for Lines {
    type Error = Error;

    fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> Result<()> {
        let words = cells.into_iter().filter_map(|cell| if let Cell::Text(text) = cell { Some(text) } else { None });
        self.0.push(words.collect::<Vec<_>>().join(" "));
        Ok(())
    }
}

#[test]
fn the_stored_edits_still_replay_wherever_they_are_cut_off() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("edits.jsonl");
    let whole = std::fs::read(stored("edits-version-1.jsonl")).unwrap();
    std::fs::write(&file, &whole).unwrap();
    let editable = open(facts(), Some(&file)).unwrap();
    let snapshot = editable.snapshot();
    let names = snapshot.session().names();
    assert!(states(&editable, ["p99", "born", "c1"]) && !states(&editable, ["p0", "born", "c0"]));
    assert_eq!(names.description(names.entity("Zoë").unwrap()), Some("A newcomer"));
    assert!(names.entity("p2").is_err());
    let mut decisions = Lines(Vec::new());
    snapshot.write_decisions(&mut decisions).unwrap();
    assert_eq!(decisions.0, ["p1 born c1 accepted graph", "p1 born c2 rejected"]);
    let changes = snapshot.changes(10);
    assert_eq!(changes["added"]["facts"][0]["head_name"], "Zoë");
    assert_eq!(changes["removed"]["entities"][0]["id"], "p2");
    drop(editable);

    for length in 0..300 {
        std::fs::write(&file, &whole[..length]).unwrap();
        // A line that lacks only its line break is whole.
        let whole_entries = whole[..=length].iter().filter(|&&byte| byte == b'\n').count().saturating_sub(1) as u64;
        let editable = open(facts(), Some(&file)).unwrap();
        assert_eq!(editable.snapshot().version(), whole_entries, "{length}");
        apply(&editable, &[add("p1", "born", "c4")]).unwrap();
        drop(editable);
        let again = open(facts(), Some(&file)).unwrap();
        assert!(again.notes().is_empty() && again.snapshot().version() == whole_entries + 1, "{length}");
    }
}

#[test]
fn a_file_that_is_foreign_damaged_newer_or_in_use_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("edits.jsonl");
    let refusals = [
        ("a\tr\tb", "not a file of edits"),
        ("{\"linkwise_edits\":2}\n", "version 2"),
        ("{\"linkwise_edits\":1}\n{\"edits\":[\n{\"edits\":[]}\n", "line 2: cannot read this edit"),
    ];
    for (text, problem) in refusals {
        std::fs::write(&file, text).unwrap();
        let error = open(facts(), Some(&file)).err().unwrap().to_string();
        assert!(error.contains(problem) && std::fs::read_to_string(&file).unwrap() == text, "{error}");
    }

    std::fs::remove_file(&file).unwrap();
    let [first, second] = [(); 2].map(|()| open(facts(), Some(&file)).unwrap());
    apply(&first, &[add("p1", "born", "c4")]).unwrap();
    for error in [apply(&second, &[add("p1", "born", "c5")]).err(), open(facts(), Some(&file)).err()] {
        assert!(error.unwrap().to_string().contains("another program"));
    }
    assert!(!states(&second, ["p1", "born", "c5"]));

    let own_lines = std::fs::read_to_string(&file).unwrap();
    let added_by_hand = own_lines.clone() + "{\"edits\":[]}\n";
    let written = std::fs::write(&file, &added_by_hand);
    // Windows lets nobody else write to the file.
    assert_eq!(written.is_err(), cfg!(windows));
    if written.is_ok() {
        assert!(apply(&first, &[add("p1", "born", "c5")]).is_err());
        assert_eq!(std::fs::read_to_string(&file).unwrap(), added_by_hand);
    }

    let moved = folder.path().join("moved.jsonl");
    std::fs::rename(&file, &moved).unwrap();
    assert!(apply(&first, &[add("p1", "born", "c5")]).unwrap_err().to_string().contains("removed or changed"));
    drop(first);
    let other_data = Dataset::from_graph(Graph::from_named([("a", "r", "b")]));
    assert!(open(other_data, Some(&moved)).unwrap().notes()[0].to_string().contains("1, the first on line 2"));
}

#[test]
fn sets_of_ids_and_weights_outlast_edits() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("ratings.tsv");
    std::fs::write(&file, "head\trelation\ttail\tweight\n1\tlikes\t1\t2\n2\tlikes\t1\t3\n2\tlikes\t7\t4\n").unwrap();
    let options = ReadOptions { id_sets: Some(vec!["user".into(), "film".into()]), ..ReadOptions::default() };
    let editable = open(Dataset::read(&file, &options).unwrap(), None).unwrap();
    assert!(apply(&editable, &[entity("7", None, None)]).unwrap_err().to_string().contains("separate sets"));
    let edits = [entity("7", None, Some("user")), add("7", "likes", "7"), Edit::RemoveEntity { id: "user:1".into() }];
    apply(&editable, &edits).unwrap();
    let snapshot = editable.snapshot();
    let names = snapshot.session().names();
    let weight = |head, tail| names.graph.weight(names.triple(head, "likes", tail).unwrap());
    assert_eq!([weight("2", "1"), weight("2", "7"), weight("7", "7")], [Some(3.0), Some(4.0), Some(1.0)]);
    assert!(states(&editable, ["user:7", "likes", "film:7"]) && stated(&editable).len() == 3);
}

#[test]
fn an_inductive_split_is_edited_where_it_is_answered() {
    let graph = random_graph(6, 2, 20, 1);
    let inference = Inference { graph: graph.clone(), valid: vec![triple(0, 0, 1), triple(4, 0, 5)] };
    let train = random_graph(9, 2, 30, 0);
    let data = Dataset { inference: Some(inference), ..Dataset::new(train.clone(), vec![triple(0, 0, 8)], vec![]) };
    let editable = open(data, None).unwrap();
    apply(&editable, &[Edit::RemoveEntity { id: "e0".into() }]).unwrap();
    let edited = editable.snapshot().session().data().clone();
    assert!(edited.train.triples() == train.triples() && edited.valid == [triple(0, 0, 8)]);
    let Inference { graph, valid } = edited.inference.as_ref().unwrap();
    assert_eq!(texts(graph, valid), [["e4", "r00", "e5"]]);
}

#[test]
fn an_entity_with_only_features_can_be_linked_and_stays_away_once_removed() {
    let model = Model::open(stored("features-version-4.model")).unwrap();
    let mut data = Dataset::from_graph(random_graph(9, 1, 20, 0));
    let ids: Vec<String> = (0..11).map(|number| format!("e{number}")).collect();
    data.set_features(&ids, &Vec::from_iter((0..11 * 12).map(|at| (at % 7) as f32))).unwrap();
    let editable = EditableSession::open(&model, data, None, &mut unwatched).unwrap();
    assert_eq!(found(&editable.snapshot(), "e10", None), "e10");
    apply(&editable, &[add("e9", "r00", "e1"), Edit::RemoveEntity { id: "e10".into() }]).unwrap();
    assert!(states(&editable, ["e9", "r00", "e1"]) && editable.snapshot().session().names().entity("e10").is_err());
    assert_eq!(found(&editable.snapshot(), "e10", None), "");
}

fn found(snapshot: &Snapshot, text: &str, entity_type: Option<&str>) -> String {
    let ids = snapshot.search(text, entity_type, 5).into_iter().map(|entity| snapshot.session().names().id(entity));
    ids.collect::<Vec<_>>().join(" ")
}

#[test]
fn a_search_gives_closer_matches_first_and_follows_edits() {
    let edges = [("a", "r", "b"), ("a", "r", "c"), ("a", "r", "d"), ("e", "r", "b"), ("f", "r", "f2")];
    let mut data = Dataset::from_graph(Graph::from_named(edges));
    let named = [("a", "Scolding"), ("b", "Common-cold"), ("c", "Cöld sore"), ("d", "COLD"), ("e", "Cold"), ("f", "+")];
    named.into_iter().for_each(|(id, name)| data.labels.set_entity_name(id, name));
    data.labels.add_entity_type("e", "weather");
    let editable = open(data, None).unwrap();
    let snapshot = editable.snapshot();
    let cases =
        [("cold", "d e c b a"), ("common cold", "b"), ("sore, cold", "c"), ("+", "f"), ("F2", "f2"), ("xq", "")];
    cases.into_iter().for_each(|(text, ids)| assert_eq!(found(&snapshot, text, None), ids, "{text}"));
    assert_eq!([found(&snapshot, "cold", Some("weather")), found(&snapshot, "", Some("weather"))], ["e", "e"]);
    assert!(found(&snapshot, "", None).starts_with("a b"));

    apply(&editable, &[Edit::RemoveEntity { id: "d".into() }, entity("g", Some("Colder"), None)]).unwrap();
    assert_eq!(found(&editable.snapshot(), "cold", None), "e c g b a");
}
