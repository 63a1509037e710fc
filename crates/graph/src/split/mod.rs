//! Holding triples out of a graph without leaving their answers in it.
//!
//! [`hold_out`] takes out one set of triples. [`split`] uses it to make a whole data set, which can be written as a
//! folder or used in memory.

mod by_time;
mod first_hold_out;
mod folder;
mod forest;
mod hold_out;
mod inductive;
mod manifest;
mod newcomers;
mod write;

use std::sync::Arc;

pub use by_time::Latest;
use by_time::Periods;
#[doc(hidden)]
pub use first_hold_out::first_hold_out;
pub use folder::SplitFolder;
pub use hold_out::{HeldOut, HoldOut, hold_out};
use hold_out::{choose, note_on_cuts};

use crate::message::{Message, message, setting};
use crate::text::{counted, listed, quoted};
use crate::{Dataset, Error, Graph, Id, Inference, RelationId, Result, Triple, Vocabulary};

/// How to split a graph.
#[derive(Clone, Debug)]
pub struct SplitOptions {
    /// The share of the target relations' triples for validation.
    pub valid: f64,
    /// The share for testing. In an inductive split it is a share of the inference graph.
    pub test: f64,
    /// The relations to hold out, or none for all. Their inverses and duplicates go with them.
    pub targets: Vec<RelationId>,
    /// Whether to test on a graph of entities that training never sees.
    pub inductive: bool,
    /// The share of the entities to leave out of training, with their edges, or 0. `test` is then a share of those edges.
    pub new_entities: f64,
    /// The share of the entities to hold out with all their edges, or 0. Those edges are the test, whatever `test` says.
    pub cold_entities: f64,
    /// Whether all triples between two entities are one edge.
    pub undirected: bool,
    /// Whether to hold out the latest facts in place of random ones. The data must have been read
    /// [with their times](crate::ReadOptions::time).
    pub time: Option<Latest>,
    /// The same seed gives the same split.
    pub seed: u64,
}

impl Default for SplitOptions {
    fn default() -> Self {
        Self {
            valid: 0.1,
            test: 0.1,
            targets: Vec::new(),
            inductive: false,
            new_entities: 0.0,
            cold_entities: 0.0,
            undirected: false,
            time: None,
            seed: 0,
        }
    }
}

impl SplitOptions {
    /// Fails if the shares cannot be met by any graph.
    pub fn check(&self) -> Result<()> {
        let Self { valid, test, .. } = *self;
        if !(valid >= 0.0 && test > 0.0 && valid + test < 1.0) {
            let rule = "the test share must be above 0, the validation share at least 0, and their sum below 1";
            return Err(Error::Invalid(message!(
                "cannot hold out {valid} for validation and {test} for testing: {rule}"
            )));
        }
        if !(0.0..1.0).contains(&self.new_entities) || self.inductive && self.new_entities > 0.0 {
            return Err(Error::Invalid(message!(
                "the share of new entities must be below 1, and not go with ",
                setting("inductive")
            )));
        }
        let has_other_way = self.inductive || self.new_entities > 0.0 || self.time.is_some();
        if !(0.0..1.0).contains(&self.cold_entities) || self.cold_entities > 0.0 && has_other_way {
            let others = message!(setting("inductive"), ", ", setting("new_entities"), " or ", setting("time"));
            return Err(Error::Invalid(message!(
                setting("cold_entities"),
                " must be below 1, and not go with ",
                others
            )));
        }
        if self.time.is_some() && (self.inductive || self.new_entities > 0.0) {
            let others = message!(setting("inductive"), " or ", setting("new_entities"));
            return Err(Error::Invalid(message!(setting("time"), " does not go with ", others)));
        }
        Ok(())
    }
}

/// Every triple of a graph, all in that graph's ids. Each is in one part, unless there are new entities.
#[derive(Clone, Debug)]
pub struct Split<'a> {
    source: &'a Dataset,
    /// The graph to learn from.
    pub train: Vec<Triple>,
    /// Held out of `train`.
    pub valid: Vec<Triple>,
    /// Held out of `inference` if there is such a graph, else of `train`.
    pub test: Vec<Triple>,
    /// In an inductive split, a graph that shares no entity with `train`. With new entities, every triple but those of
    /// `test`. Otherwise empty.
    pub inference: Vec<Triple>,
    /// Held out of `inference`.
    pub inference_valid: Vec<Triple>,
    /// What an inductive split cannot use: triples between the two graphs, or of relations that `train` lacks.
    /// In a split by time, the late triples that are not held out. Of cold entities, the edges that are no targets.
    pub unused: Vec<Triple>,
    /// What a user should be told, such as why fewer triples were held out than asked.
    pub notes: Vec<Message>,
}

/// Splits a data set that has no held-out triples yet.
pub fn split<'a>(source: &'a Dataset, options: &SplitOptions) -> Result<Split<'a>> {
    let (graph, test) = (&source.train, options.test);
    options.check()?;
    if !source.valid.is_empty() || !source.test.is_empty() || source.inference.is_some() {
        return Err(Error::Invalid("the data is already split; pass one file that holds all of its triples".into()));
    }
    // The triples are sorted into parts, and the largest part is indexed again.
    crate::memory::check("splitting", 2.0 * Graph::footprint(graph.entities().len(), graph.triples().len()))?;
    let mut unused = Vec::new();
    let mut notes = Vec::from_iter(source.labels.features().map(|_| {
        message!("a split's folder does not hold the features, so give ", setting("features"), " when it is read")
    }));
    if let Some(latest) = options.time {
        let Periods { train, valid, test, unused } = by_time::divide(source, latest, options, &mut notes)?;
        return Ok(Split { source, train, valid, test, inference: vec![], inference_valid: vec![], unused, notes });
    }
    if options.cold_entities > 0.0 {
        return hold_out_cold(source, options, notes);
    }
    let mut hold = |graph: &Graph, test| hold_out_two(graph, test, options, &mut notes);
    let [train, valid, inference, inference_valid, test] = if options.inductive {
        let parts = inductive::divide(graph, options.seed)?;
        unused = parts.unused;
        let [train, valid, _] = hold(&graph.with_triples(parts.train), 0.0);
        let [inference, inference_valid, test] = hold(&graph.with_triples(parts.inference), test);
        [train, valid, inference, inference_valid, test]
    } else if options.new_entities > 0.0 {
        let [train, valid, inference, test] = hold_out_entities(graph, options, &mut notes);
        [train, valid, inference, Vec::new(), test]
    } else {
        let [train, valid, test] = hold(graph, test);
        [train, valid, Vec::new(), Vec::new(), test]
    };
    if test.is_empty() {
        let reason = notes.pop().unwrap_or_default();
        return Err(Error::Invalid(message!("no triple can be held out for testing: ", reason, "; add more triples")));
    }
    let mut companions: Vec<_> =
        [&valid, &inference_valid, &test].into_iter().flatten().map(|held| held.relation).collect();
    companions.retain(|relation| !options.targets.is_empty() && !options.targets.contains(relation));
    companions.sort_unstable();
    companions.dedup();
    if !companions.is_empty() {
        let names = listed(companions.iter().map(|&relation| quoted(graph.relations().text(relation))));
        notes.push(message!("triples of {names} were held out with the target triples that they would give away"));
    }
    if !unused.is_empty() {
        let reason = "they join the training graph to the inference graph, or have a relation that training lacks";
        notes.push(message!("left ", counted(unused.len(), "triple"), " unused: {reason}"));
    }
    Ok(Split { source, train, valid, test, inference, inference_valid, unused, notes })
}

/// The triples that stay, those for validation and those for testing.
fn hold_out_two(graph: &Graph, test_share: f64, options: &SplitOptions, notes: &mut Vec<Message>) -> [Vec<Triple>; 3] {
    let SplitOptions { valid: valid_share, undirected, seed, .. } = *options;
    let share = valid_share + test_share;
    let chosen = choose(
        graph,
        &HoldOut { share, at_most: usize::MAX, targets: options.targets.clone(), undirected, seed },
        |_| true,
    );
    notes.extend(chosen.notes);
    let size = |groups: &[Vec<Triple>]| groups.iter().map(Vec::len).sum::<usize>() as f64;
    let test_part = if test_share > 0.0 { test_share / share } else { 0.0 };
    // The test is served first with triples whose ends stay connected, but validation keeps half of its part of them.
    let whole_test = test_part * (size(&chosen.connected) + size(&chosen.cutting)) / size(&chosen.connected).max(1.0);
    let test_part_of_connected = whole_test.min(test_part + (1.0 - test_part) / 2.0);

    let (mut valid, mut test) = (Vec::new(), Vec::new());
    // A self-loop needs no path, so the test has no first claim on it.
    let (loops, connected) = chosen.connected.into_iter().partition(|group| group[0].head == group[0].tail);
    deal(loops, test_part, &mut valid, &mut test);
    deal(connected, test_part_of_connected, &mut valid, &mut test);
    let (connected_valid, connected_test) = (valid.len(), test.len());
    deal(chosen.cutting, test_part, &mut valid, &mut test);
    notes.extend(note_on_cuts(valid.len() - connected_valid, "validation triple"));
    notes.extend(note_on_cuts(test.len() - connected_test, "test triple"));
    notes.extend(chosen.shortfall);
    [chosen.rest, valid, test]
}

/// Adds each group to `valid` or to `test`, so that `test` comes to have this part of their triples.
fn deal(groups: Vec<Vec<Triple>>, test_part: f64, valid: &mut Vec<Triple>, test: &mut Vec<Triple>) {
    for group in groups {
        let test_is_behind = test_part > 0.0 && test.len() as f64 <= test_part * (valid.len() + test.len()) as f64;
        if test_is_behind { test.extend(group) } else { valid.extend(group) }
    }
}

/// The triples for training and for validation, the later graph that has the new entities, and triples of theirs to test.
fn hold_out_entities(graph: &Graph, options: &SplitOptions, notes: &mut Vec<Message>) -> [Vec<Triple>; 4] {
    let &SplitOptions { test, undirected, seed, .. } = options;
    let is_new = newcomers::choose_share(graph, options.new_entities, seed, notes);
    let is_later = |triple: &Triple| is_new[triple.head.index()] || is_new[triple.tail.index()];
    let earlier = graph.with_triples(graph.triples().iter().copied().filter(|triple| !is_later(triple)).collect());
    let [train, valid, _] = hold_out_two(&earlier, 0.0, options, notes);
    let asked = HoldOut { share: test, at_most: usize::MAX, targets: options.targets.clone(), undirected, seed };
    let chosen = choose(graph, &asked, is_later);
    notes.extend(chosen.notes);
    notes.extend(note_on_cuts(chosen.cutting.iter().map(Vec::len).sum(), "test triple"));
    notes.extend(chosen.shortfall);
    [train, valid, chosen.rest, [chosen.connected.concat(), chosen.cutting.concat()].concat()]
}

/// Some entities lose all their edges to the test, so that only their text or features can tell anything about them.
fn hold_out_cold<'a>(source: &'a Dataset, options: &SplitOptions, mut notes: Vec<Message>) -> Result<Split<'a>> {
    let graph = &source.train;
    let is_cold = newcomers::choose_share(graph, options.cold_entities, options.seed, &mut notes);
    let touches_cold = |triple: &Triple| is_cold[triple.head.index()] || is_cold[triple.tail.index()];
    let (theirs, others): (Vec<_>, _) = graph.triples().iter().copied().partition(touches_cold);
    let is_target = |triple: &Triple| options.targets.is_empty() || options.targets.contains(&triple.relation);
    let (test, unused): (Vec<_>, Vec<_>) = theirs.into_iter().partition(is_target);
    if test.is_empty() {
        let remedy = message!("raise ", setting("cold_entities"), ", or add more triples");
        return Err(Error::Invalid(message!("no entity that can be held out has a triple to test; ", remedy)));
    }
    let [train, valid, _] = hold_out_two(&graph.with_triples(others), 0.0, options, &mut notes);
    Ok(Split { source, train, valid, test, inference: Vec::new(), inference_valid: Vec::new(), unused, notes })
}

impl Split<'_> {
    /// The split as a data set, with the source's names, types and weights.
    pub fn to_dataset(&self) -> Dataset {
        let (graph, labels) = (&self.source.train, self.source.labels.clone());
        if self.inference.is_empty() {
            let train = graph.with_triples(self.train.clone());
            return Dataset { labels, ..Dataset::new(train, self.valid.clone(), self.test.clone()) };
        }
        let (train, [valid]) = renumber(graph, &self.train, [&self.valid]);
        let (graph, [inference_valid, test]) = renumber(graph, &self.inference, [&self.inference_valid, &self.test]);
        let inference = Some(Inference { graph, valid: inference_valid });
        Dataset { inference, labels, ..Dataset::new(train, valid, test) }
    }
}

/// A graph of only the entities in `triples`, and held-out triples in its ids.
fn renumber<const N: usize>(source: &Graph, triples: &[Triple], held: [&[Triple]; N]) -> (Graph, [Vec<Triple>; N]) {
    let mut entities = Vocabulary::default();
    let mut number = |triples: &[Triple]| -> Vec<_> {
        let mut id = |entity| entities.insert(source.entities().text(entity));
        triples.iter().map(|old| Triple { head: id(old.head), relation: old.relation, tail: id(old.tail) }).collect()
    };
    let (numbered, held) = (number(triples), held.map(&mut number));
    let graph = Graph::new(Arc::new(entities), Arc::new(source.relations().clone()), numbered.clone());
    if source.weights().is_none() {
        return (graph, held);
    }
    (graph.with_weights(numbered.into_iter().zip(triples.iter().filter_map(|&old| source.weight(old)))), held)
}
