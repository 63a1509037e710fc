//! The triples of a generated graph: edges to a few huge hubs, planted rules, and ordinary relations.

use hashbrown::HashMap;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::world::{Member, Skew, World};
use super::{GenerateOptions, Purpose, stream};
use crate::{RelationId, Triple, Vocabulary};

pub(super) const INSTANCE_OF: RelationId = RelationId(0);
const TAGGED: RelationId = RelationId(1);
/// The premises of each rule. One premise implies its inverse, and several imply their composition.
const RULES: [usize; 6] = [2, 2, 2, 3, 1, 1];
/// The relations that are not ordinary: the two above, and each rule's premises and conclusion.
pub(super) const NAMED_RELATIONS: usize = 2 + 11 + RULES.len();
/// How often each rule's first premise is drawn, as a share of all triples.
const RULE_SHARE: f64 = 0.012;
/// The share of a rule's conclusions that are stated.
const CONFIDENCE: f64 = 0.9;
/// The share of edges that stay within a community.
const LOYALTY: f64 = 0.9;
/// The ordinary triples that come from one stream of random numbers.
const BLOCK: usize = 1 << 16;

pub(super) fn relations(count: usize) -> Vocabulary<RelationId> {
    let mut names = vec!["instance_of".to_owned(), "tagged".to_owned()];
    for (rule, premises) in RULES.into_iter().enumerate() {
        let letters = &["a", "b", "c"][..premises];
        names.extend(letters.iter().map(|letter| format!("rule{rule}_{letter}")));
        let conclusion = if premises == 1 { "inverse_of_a".to_owned() } else { letters.join("_then_") };
        names.push(format!("rule{rule}_{conclusion}"));
    }
    names.into_iter().chain((0..count - NAMED_RELATIONS).map(|number| format!("r{number}"))).collect()
}

fn fact(world: &World, head: Member, relation: RelationId, tail: Member) -> Triple {
    Triple { head: world.id(head), relation, tail: world.id(tail) }
}

/// Every entity is an instance of its type's class, and those of the two commonest types have one of two tags.
fn add_hubs(world: &World, seed: u64, triples: &mut Vec<Triple>) {
    let mut random = stream(seed, Purpose::Hubs, [0, 0]);
    for (member, kind) in world.members() {
        triples.push(fact(world, member, INSTANCE_OF, world.first(0, kind)));
        if kind < 2 {
            let tag = world.first(if random.random_bool(0.75) { 1 } else { 2 }, world.type_count() - 1);
            triples.push(fact(world, member, TAGGED, tag));
        }
    }
}

/// A member of a type, usually from the same community as `near`.
fn neighbour(world: &World, near: Member, kind: usize, skew: Skew, random: &mut impl Rng) -> Member {
    let stays = random.random_bool(LOYALTY);
    let community = if stays { near.community } else { random.random_range(0..world.communities) };
    world.draw(community, kind, skew, random)
}

/// Each premise leads from an entity to one other, so a conclusion has one answer, which only the path reveals.
fn add_rules(world: &World, options: &GenerateOptions, triples: &mut Vec<Triple>) {
    let mut first = TAGGED.0 + 1;
    for (rule, premises) in RULES.into_iter().enumerate() {
        let (mut random, mut next) = (stream(options.seed, Purpose::Rule, [rule, 0]), HashMap::new());
        let kind = |step: usize| if step == 0 { 0 } else { 1 + (rule + step) % (world.type_count() - 1) };
        for _ in 0..(RULE_SHARE * options.triples as f64) as usize {
            let start = world.draw(random.random_range(0..world.communities), kind(0), Skew::Mild, &mut random);
            if next.contains_key(&(0, start)) {
                continue;
            }
            let end = (0..premises).fold(start, |from, step| {
                *next.entry((step, from)).or_insert_with(|| {
                    let to = neighbour(world, from, kind(step + 1), Skew::Mild, &mut random);
                    triples.push(fact(world, from, RelationId(first + step as u32), to));
                    to
                })
            });
            let conclusion = fact(world, start, RelationId(first + premises as u32), end);
            if random.random_bool(CONFIDENCE) {
                triples.push(if premises == 1 { conclusion.mirror() } else { conclusion });
            }
        }
        first += premises as u32 + 1;
    }
}

/// Appends `count` triples of relations that each lead from one type to the popular members of another. Every fourth
/// relation ignores where its head lives, which makes hubs of middling size.
fn add_ordinary(world: &World, options: &GenerateOptions, (round, count): (usize, usize), triples: &mut Vec<Triple>) {
    let (mut random, relations) = (stream(options.seed, Purpose::World, [1, 0]), options.relations - NAMED_RELATIONS);
    let types: Vec<_> = (0..relations).map(|_| [(); 2].map(|()| world.draw_type(&mut random))).collect();
    let start = triples.len();
    triples.resize(start + count, bytemuck::Zeroable::zeroed());
    triples[start..].par_chunks_mut(BLOCK).enumerate().for_each(|(block, triples)| {
        let random = &mut stream(options.seed, Purpose::Ordinary, [round, block]);
        for triple in triples {
            let number = Skew::Zipf.draw(relations as u32, random);
            let [from, to] = types[number as usize];
            let head = world.draw(random.random_range(0..world.communities), from, Skew::Mild, random);
            let tail = match number % 4 {
                3 => world.draw(Skew::Zipf.draw(world.communities, random), to, Skew::Zipf, random),
                _ => neighbour(world, head, to, Skew::Zipf, random),
            };
            *triple = fact(world, head, RelationId(NAMED_RELATIONS as u32 + number), tail);
        }
    });
}

/// Exactly `count` distinct triples, none of them a loop.
pub(super) fn draw(world: &World, options: &GenerateOptions, count: usize) -> Vec<Triple> {
    let tidy = |triples: &mut Vec<Triple>| {
        triples.retain(|triple| triple.head != triple.tail);
        triples.par_sort_unstable_by_key(Triple::key);
        triples.dedup();
    };
    let mut triples = Vec::with_capacity(count);
    add_hubs(world, options.seed, &mut triples);
    add_rules(world, options, &mut triples);
    add_ordinary(world, options, (0, count - triples.len()), &mut triples);
    tidy(&mut triples);
    // Each later round replaces the repeats of the one before.
    let (mut rounds, mut missing) = (Vec::<Vec<Triple>>::new(), count - triples.len());
    while missing > 0 {
        let mut more = Vec::new();
        add_ordinary(world, options, (1 + rounds.len(), missing), &mut more);
        tidy(&mut more);
        more.retain(|new| [&triples].into_iter().chain(&rounds).all(|old| old.binary_search(new).is_err()));
        missing -= more.len();
        rounds.push(more);
    }
    triples.extend(rounds.into_iter().flatten());
    triples
}
