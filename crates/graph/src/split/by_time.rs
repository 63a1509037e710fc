//! Holding out the latest facts.

use hashbrown::{HashMap, HashSet};

use super::SplitOptions;
use crate::dataset::TimedRow;
use crate::message::{Job, Message, message, setting};
use crate::text::counted;
use crate::{Dataset, Error, Id, Result, Triple};

/// Among which facts the latest are taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Latest {
    /// All of them, so that training sees nothing that is later than a held-out fact.
    Overall,
    /// Those of each head, as when each user's next choices are to be predicted.
    PerHead,
}

#[derive(Default)]
pub(super) struct Periods {
    pub train: Vec<Triple>,
    pub valid: Vec<Triple>,
    pub test: Vec<Triple>,
    /// Too late for training, and not to be held out.
    pub unused: Vec<Triple>,
}

pub(super) fn divide(
    source: &Dataset,
    latest: Latest,
    options: &SplitOptions,
    notes: &mut Vec<Message>,
) -> Result<Periods> {
    let mut rows = source.reading.times.clone();
    if rows.is_empty() {
        return Err(Error::Invalid(message!(
            "the data has no times; read its own file, and name their column with ",
            setting("time")
        )));
    }
    // A fact dates from its first row.
    rows.sort_by(|a, b| a.time.total_cmp(&b.time));
    let mut seen = HashSet::new();
    rows.retain(|row| seen.insert(row.triple));
    let is_new = mark_new(source, &rows, options);
    let is_target = |triple: &Triple| options.targets.is_empty() || options.targets.contains(&triple.relation);
    let mut facts: Vec<_> = rows
        .into_iter()
        .zip(is_new)
        .map(|(row, is_new)| Fact { row, can_be_held: is_new && is_target(&row.triple) })
        .collect();

    let mut periods = Periods::default();
    if latest == Latest::PerHead {
        facts.sort_by_key(|fact| fact.row.triple.head);
    }
    for group in facts.chunk_by(|a, b| latest == Latest::Overall || a.row.triple.head == b.row.triple.head) {
        periods.add(group, options);
    }
    if latest == Latest::PerHead {
        periods.set_mirrors_aside(&facts, options);
    }
    if periods.test.is_empty() {
        let whose = if latest == Latest::PerHead { "each head has" } else { "there are" };
        let problem = format!("no triple can be held out for testing: {whose} too few different times");
        let remedy = message!("raise ", setting("test"), ", or split without ", setting("time"));
        return Err(Error::Invalid(message!("{problem}; ", remedy)));
    }
    notes.extend(periods.notes(source, options));
    Ok(periods)
}

struct Fact {
    row: TimedRow,
    can_be_held: bool,
}

/// For each row in order of time, whether it says something new. The other way along an undirected edge does not.
fn mark_new(source: &Dataset, rows: &[TimedRow], options: &SplitOptions) -> Vec<bool> {
    let relations = source.train.relations();
    let mut edges = HashSet::new();
    let mut is_new = Vec::with_capacity(rows.len());
    let edge = |triple: Triple| {
        let ends = [triple.head.min(triple.tail), triple.head.max(triple.tail)];
        if options.undirected {
            return Some((ends, None));
        }
        source.labels.is_undirected(relations.text(triple.relation)).then_some((ends, Some(triple.relation)))
    };
    // Of the rows of one time, none is before another.
    for at_once in rows.chunk_by(|a, b| a.time == b.time) {
        is_new.extend(at_once.iter().map(|row| edge(row.triple).is_none_or(|edge| !edges.contains(&edge))));
        edges.extend(at_once.iter().filter_map(|row| edge(row.triple)));
    }
    is_new
}

/// The position, from 1 to the end, at which the time changes and which leaves the nearest to this share after it.
fn cut(times: &[f64], share: f64, end: usize) -> usize {
    let ideal = times.len() as f64 * (1.0 - share);
    let changes = (1..end).filter(|&at| times[at - 1] < times[at]).chain([end]);
    changes.min_by(|&a, &b| (a as f64 - ideal).abs().total_cmp(&(b as f64 - ideal).abs())).unwrap_or(end)
}

impl Periods {
    /// Divides facts that are in order of time.
    fn add(&mut self, facts: &[Fact], options: &SplitOptions) {
        let times: Vec<_> = facts.iter().filter(|fact| fact.can_be_held).map(|fact| fact.row.time).collect();
        let first_test = cut(&times, options.test, times.len());
        let first_valid =
            if options.valid > 0.0 { cut(&times, options.test + options.valid, first_test) } else { first_test };
        let [valid_from, test_from] =
            [first_valid, first_test].map(|at| times.get(at).copied().unwrap_or(f64::INFINITY));
        for &Fact { row: TimedRow { triple, time }, can_be_held } in facts {
            let part = match can_be_held {
                _ if time < valid_from => &mut self.train,
                false => &mut self.unused,
                true if time < test_from => &mut self.valid,
                true => &mut self.test,
            };
            part.push(triple);
        }
    }

    /// Each head has cuts of its own, so a held-out fact's mirror image can be in an earlier part though it is no older.
    fn set_mirrors_aside(&mut self, facts: &[Fact], options: &SplitOptions) {
        let time_of: HashMap<_, _> = facts.iter().map(|fact| (fact.row.triple, fact.row.time)).collect();
        let edge = |triple: &Triple| {
            let ends = [triple.head.min(triple.tail), triple.head.max(triple.tail)];
            (ends, (!options.undirected).then_some(triple.relation))
        };
        let mut held_since = HashMap::new();
        let mut set_aside = |later: &[Triple], earlier: &mut Vec<Triple>| {
            for triple in later {
                let since = held_since.entry(edge(triple)).or_insert(f64::INFINITY);
                *since = since.min(time_of[triple]);
            }
            let gives_away =
                |triple: &mut Triple| held_since.get(&edge(triple)).is_some_and(|&since| time_of[&*triple] >= since);
            self.unused.extend(earlier.extract_if(.., gives_away));
        };
        set_aside(&self.test, &mut self.valid);
        set_aside(&self.valid, &mut self.train);
    }

    fn notes(&self, source: &Dataset, options: &SplitOptions) -> Vec<Message> {
        let mut notes = Vec::new();
        let mut has_edge = vec![false; source.train.entities().len()];
        self.train.iter().flat_map(|triple| [triple.head, triple.tail]).for_each(|end| has_edge[end.index()] = true);
        let is_unseen = |triple: &&Triple| !has_edge[triple.head.index()] || !has_edge[triple.tail.index()];
        let unseen = self.test.iter().filter(is_unseen).count();
        if unseen > 0 {
            let count = format!("{unseen} of {}", counted(self.test.len(), "test triple"));
            let seen_only = Job::Evaluate.with(setting("seen_only").on()).briefly();
            notes.push(message!("{count} have an entity that training lacks; ", seen_only, " leaves those out"));
        }
        if 2 * unseen > self.test.len() && options.time == Some(Latest::Overall) {
            let per_head = setting("per_head").on();
            notes.push(message!("with ", per_head, ", every head would keep its earlier facts in training"));
        }
        if self.valid.is_empty() && options.valid > 0.0 {
            notes.push("no triple is held out for validation, because there are too few different times".into());
        }
        if !self.unused.is_empty() {
            let reason = "they are too late for training, and are no target or repeat another edge between their ends";
            notes.push(message!("left ", counted(self.unused.len(), "triple"), " unused: {reason}"));
        }
        notes
    }
}
