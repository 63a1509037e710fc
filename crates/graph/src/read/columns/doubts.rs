//! What the values say against a reading that no header confirms.

use std::ops::Range;

use hashbrown::HashSet;

use super::readings::{Roles, unclear};
use super::{Columns, has_fraction, is_integer, is_number};
use crate::message::{Message, message, setting};
use crate::read::id_sets::without_sets;
use crate::read::layouts::{Layout, stem};
use crate::read::table::Table;
use crate::read::time::is_date;
use crate::text::{listed, quoted};
use crate::{EntityId, Error, Id, Location, RelationId, Triple, Vocabulary};

/// How many rows are searched for two with the same first two cells.
const PAIR_SAMPLE: usize = 10_000;
/// The seconds since 1970 of the years 1973 to 2286, and those milliseconds.
const TIMESTAMPS: Range<u64> = 100_000_000..10_000_000_000_000;

pub(in crate::read) enum Doubt {
    /// Another reading is as plausible.
    Serious(Error),
    /// Another reading is possible.
    Slight(Message),
}

/// What the three columns of a whole file have in common.
struct Profile {
    rows: usize,
    /// How many different values each column has.
    distinct: [usize; 3],
    /// The share of their values that two columns have in common, from 0 to 1.
    first_with_second: f64,
    first_with_third: f64,
    second_with_third: f64,
    are_numbers: [bool; 3],
    third_has_fractions: bool,
    /// Whether the third column holds times, and the first does not.
    third_has_times: bool,
    /// Whether the first column is a whole number that rises with each row, and whether it always rises by one.
    first_rises: bool,
    first_counts: bool,
    /// Whether the second column's numbers stay far below the first's, as those of relations do.
    second_stays_low: bool,
    /// Whether the first two cells tell the rows apart, as the ends of edges do.
    has_unique_pairs: bool,
}

impl Profile {
    fn of(triples: &[Triple], entities: &Vocabulary<EntityId>, relations: &Vocabulary<RelationId>) -> Self {
        let mut is_head = vec![false; entities.len()];
        let mut is_tail = vec![false; entities.len()];
        let mut is_relation = vec![false; relations.len()];
        for triple in triples {
            is_head[triple.head.index()] = true;
            is_relation[triple.relation.index()] = true;
            is_tail[triple.tail.index()] = true;
        }
        let heads = || entities.iter().filter(|(entity, _)| is_head[entity.index()]);
        let tails = || entities.iter().filter(|(entity, _)| is_tail[entity.index()]);
        let middles = || relations.iter().filter(|(relation, _)| is_relation[relation.index()]).map(|(_, text)| text);
        let middles_among =
            |is_end: &[bool]| middles().filter_map(|text| entities.get(text)).filter(|end| is_end[end.index()]).count();
        let distinct = [heads().count(), middles().count(), tails().count()];
        let share = |common: usize, a: usize, b: usize| common as f64 / (distinct[a] + distinct[b] - common) as f64;
        let number = |triple: &Triple| entities.text(triple.head).parse::<u64>().ok();
        let steps = || triples.windows(2).map(|two| number(&two[1])?.checked_sub(number(&two[0])?));
        let highest_head = heads().filter_map(|(_, text)| text.parse::<u64>().ok()).max();
        let highest_middle = middles().filter_map(|text| text.parse::<u64>().ok()).max();
        let is_time = |text: &str| text.parse().is_ok_and(|number| TIMESTAMPS.contains(&number)) || is_date(text);
        let mut pairs = HashSet::new();
        Self {
            rows: triples.len(),
            distinct,
            first_with_second: share(middles_among(&is_head), 0, 1),
            first_with_third: share(heads().filter(|(head, _)| is_tail[head.index()]).count(), 0, 2),
            second_with_third: share(middles_among(&is_tail), 1, 2),
            are_numbers: [
                heads().all(|(_, text)| is_number(text)),
                middles().all(is_number),
                tails().all(|(_, text)| is_number(text)),
            ],
            third_has_fractions: tails().any(|(_, text)| has_fraction(text)),
            third_has_times: tails().all(|(_, text)| is_time(text)) && !heads().any(|(_, text)| is_time(text)),
            first_rises: steps().all(|step| step.is_some_and(|step| step > 0)),
            first_counts: steps().all(|step| step == Some(1)),
            second_stays_low: highest_middle.zip(highest_head).is_some_and(|(middle, head)| middle < head / 2),
            has_unique_pairs: triples.iter().take(PAIR_SAMPLE).all(|it| pairs.insert((it.head, it.relation))),
        }
    }

    /// Relations are few beside the rows, and entities are not.
    fn second_is_varied(&self) -> bool {
        self.distinct[1].saturating_mul(self.distinct[1]) > self.rows
    }

    fn first_could_be_an_index(&self) -> bool {
        // The index of a filtered frame has gaps, but so have the heads of numbered triples.
        let is_index = self.first_counts || self.first_rises && !self.are_numbers[2];
        let others_share_ids = self.second_with_third > self.first_with_third && self.distinct[1] > 1;
        let others_are_varied = self.rows >= 10 && self.second_is_varied();
        self.rows > 2 && is_index && (others_share_ids || others_are_varied)
    }

    fn second_could_be_the_tail(&self) -> bool {
        let [firsts, seconds, thirds] = self.distinct;
        let third_is_apart = self.are_numbers[2] && self.first_with_third == 0.0;
        let is_weight = third_is_apart && !self.are_numbers[0] && self.first_with_second > 0.0;
        let is_measure = self.are_numbers[2] && self.third_has_fractions && self.first_with_third < 0.5;
        // A log of who used what, with a count or a time: no two columns share their ids.
        let is_log = seconds > 20 && (self.third_has_times || third_is_apart && !self.are_numbers[0]);
        if is_weight || (is_measure || is_log) && self.second_is_varied() {
            return true;
        }
        // Numbered relations share their numbers with entities, so a few common values mean nothing.
        let shares_with_heads = firsts.min(seconds) > 2 && 2 * seconds >= firsts && !self.second_stays_low;
        let links_heads = shares_with_heads && self.first_with_second > 2.0 * self.first_with_third;
        let is_edge_like = shares_with_heads && seconds >= 8 && self.first_with_second > 0.5 && self.has_unique_pairs;
        // Few graphs have more relations than tails, and in those the tails are the heads over again.
        let has_few_tails = if self.are_numbers[1] && self.are_numbers[2] {
            seconds > 2 * thirds && firsts > 2
        } else {
            seconds > 20.max(4 * thirds) && firsts > 2 * thirds
        };
        let outnumbers_tails = has_few_tails && self.first_with_third < 0.8;
        links_heads || is_edge_like || outnumbers_tails
    }
}

/// Tests three columns that were taken for head, relation and tail because of their order, on all of their triples.
pub(in crate::read) fn doubt_order(
    table: &Table,
    columns: &Columns,
    triples: &[Triple],
    entities: &Vocabulary<EntityId>,
    relations: &Vocabulary<RelationId>,
) -> Option<Doubt> {
    let Roles { head: first, relation: second, tail: third, .. } = columns.roles();
    let second = second.filter(|_| columns.rests_on_order && !triples.is_empty())?;
    // Most files are plainly triples, which shows without a pass over them.
    let has_number = [first, third].iter().any(|&column| is_number(table.first_row.cells.get(column)));
    let has_many_relations = relations.len().saturating_mul(relations.len()) > triples.len();
    if !has_number && !has_many_relations && relations.iter().all(|(_, text)| entities.get(text).is_none()) {
        return None;
    }
    let profile = if columns.sets.is_some() {
        let (triples, entities) = without_sets(triples, entities);
        Profile::of(&triples, &entities, relations)
    } else {
        Profile::of(triples, entities, relations)
    };
    let as_triples = Roles::triple(first, second, third);
    let as_weights = Roles::weighted_edge(first, second, third);
    let serious = |what, readings: &[Roles]| {
        Some(Doubt::Serious(unclear(table, what, readings.iter().map(|roles| roles.offer(table)))))
    };
    if profile.first_could_be_an_index() {
        return serious("whether the first column only counts the rows", &[Roles::edge(second, third), as_triples]);
    }
    if profile.second_could_be_the_tail() {
        let mut readings = Vec::from_iter(profile.are_numbers[2].then_some(as_weights));
        readings.extend((!profile.third_has_fractions).then_some(Roles::triple(first, third, second)));
        readings.extend([Roles::edge(first, second), as_triples]);
        return serious("whether the second column or the third is the tail", &readings);
    }
    (profile.are_numbers[2] && profile.third_has_fractions).then(|| {
        let remark =
            message!("the third column was read as the tail; if it is a weight, pass ", as_weights.option(table));
        Doubt::Slight(Location::file(&table.path).note(remark))
    })
}

/// A warning if the first row reads like a header: words that occur in no other row.
pub(in crate::read) fn doubt_first_row(table: &Table, columns: &Columns, triples: &[Triple]) -> Option<Message> {
    let (first, others) = triples.split_first().filter(|(_, others)| !others.is_empty())?;
    let words: Vec<_> =
        Roles { weight: None, ..columns.roles() }.used().map(|(_, at)| table.first_row.cells.get(at)).collect();
    let has_relation = columns.relation.is_some();
    let is_end = |entity| entity == first.head || entity == first.tail;
    let shares = |row: &Triple| is_end(row.head) || is_end(row.tail) || has_relation && row.relation == first.relation;
    (words.iter().all(|word| word.contains(char::is_alphabetic)) && !others.iter().any(shares)).then(|| {
        Location::line(&table.path, table.first_row.line).note(message!(
            listed(words.into_iter().map(quoted)),
            " was read as a triple, but these words occur in no other row; pass ",
            setting("header").on(),
            " if they are a header, or ",
            setting("header").off(),
            " if not"
        ))
    })
}

/// A warning if heads and tails are numbers that may count different things, as readers and books do.
pub(super) fn doubt_one_set(table: &Table, columns: &Columns, end_keys: [&str; 2]) -> Option<Message> {
    let ends = [columns.head, columns.tail];
    let names = end_keys.map(|key| stem(key.trim_end_matches(char::is_numeric)));
    let names = match table.header {
        Some(_) if names[0] != names[1] && !Layout::has_ends(end_keys) => names,
        // Logs of ratings have no header, and more columns than a list of edges.
        None if table.width > 3 && columns.relation.is_none() => ["head", "tail"],
        _ => return None,
    };
    let [head, tail] = names.map(|name| if name.is_empty() { "node" } else { name });
    ends.iter().all(|&end| table.all(end, is_integer)).then(|| {
        Location::file(&table.path).note(message!(
            "{head} 1 and {tail} 1 are read as one entity; if the columns number different things, pass ",
            setting("id_sets").word(format!("{head},{tail}"))
        ))
    })
}
