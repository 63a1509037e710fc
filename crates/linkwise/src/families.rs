//! Generated family trees: a graph whose rules are known, for trying the tool without a download.

use std::collections::HashSet;

use linkwise_graph::{Dataset, Graph, Triple};
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, RngExt};

use crate::random::{Purpose, stream};

const WOMEN: [&str; 24] = [
    "Ada", "Bea", "Cora", "Dina", "Edda", "Faye", "Gita", "Hana", "Ines", "June", "Kira", "Lena", "Mina", "Nora",
    "Olga", "Pia", "Rosa", "Sara", "Tess", "Uma", "Vera", "Wren", "Yara", "Zoe",
];
const MEN: [&str; 24] = [
    "Abel", "Ben", "Carl", "Dev", "Emil", "Finn", "Gus", "Hugo", "Ivan", "Jon", "Kai", "Leo", "Max", "Nils", "Omar",
    "Paul", "Ravi", "Sam", "Theo", "Uri", "Vic", "Walt", "Yuri", "Zane",
];
const SURNAMES: [[&str; 10]; 2] = [
    ["Ash", "Birch", "Clay", "Elm", "Fern", "Holly", "Marsh", "Oak", "Stone", "Thorn"],
    ["bank", "brook", "by", "dale", "field", "ford", "hill", "ley", "well", "wood"],
];
/// The share of all true facts that is held out of each graph.
const HELD_OUT: f64 = 0.15;

struct Person {
    name: String,
    is_woman: bool,
    /// The two parents, the one who was born into the family first.
    parents: Option<[usize; 2]>,
    spouse: Option<usize>,
}

/// Three generations from one couple. With at most three children each, the names cannot run out.
fn family(surname: &str, random: &mut impl Rng) -> Vec<Person> {
    let (mut people, mut taken) = (Vec::new(), HashSet::new());
    let mut add = |people: &mut Vec<Person>, is_woman: bool, parents, spouse, random: &mut dyn Rng| {
        let names = if is_woman { &WOMEN } else { &MEN };
        let given = std::iter::repeat_with(|| names.choose(random)).flatten().find(|name| taken.insert(**name));
        people.push(Person {
            name: format!("{} {surname}", given.expect("names are drawn without end")),
            is_woman,
            parents,
            spouse,
        });
        people.len() - 1
    };
    let mut generation = vec![add(&mut people, random.random(), None, None, random)];
    for _ in 0..2 {
        for person in std::mem::take(&mut generation) {
            let is_woman = !people[person].is_woman;
            let spouse = add(&mut people, is_woman, None, Some(person), random);
            people[person].spouse = Some(spouse);
            for _ in 0..random.random_range(2..=3) {
                generation.push(add(&mut people, random.random(), Some([person, spouse]), None, random));
            }
        }
    }
    people
}

/// What `a` is to `b`, as the word for a woman and the word for a man.
fn kinship(people: &[Person], a: usize, b: usize) -> Option<[&'static str; 2]> {
    let is_parent = |a: usize, b: usize| people[b].parents.is_some_and(|parents| parents.contains(&a));
    let is_sibling =
        |a: usize, b: usize| a != b && people[a].parents.is_some() && people[a].parents == people[b].parents;
    let via_parent = |b: usize, test: &dyn Fn(usize) -> bool| people[b].parents.is_some_and(|parents| test(parents[0]));
    let words = [
        (people[a].spouse == Some(b), ["wife of", "husband of"]),
        (is_parent(a, b), ["mother of", "father of"]),
        (is_parent(b, a), ["daughter of", "son of"]),
        (is_sibling(a, b), ["sister of", "brother of"]),
        (via_parent(b, &|parent| is_parent(a, parent)), ["grandmother of", "grandfather of"]),
        (via_parent(b, &|parent| is_sibling(a, parent)), ["aunt of", "uncle of"]),
        (via_parent(a, &|parent| is_sibling(b, parent)), ["niece of", "nephew of"]),
    ];
    words.into_iter().find(|(holds, _)| *holds).map(|(_, words)| words)
}

/// Families numbered by `numbers`, up to 100, with some of their facts held out as `test`. Other numbers give families
/// that share no person with these.
pub fn families(numbers: std::ops::Range<usize>, seed: u64) -> Dataset {
    let mut facts = Vec::new();
    for number in numbers.filter(|&number| number < 100) {
        let surname = format!("{}{}", SURNAMES[0][number % 10], SURNAMES[1][(number / 10 + number) % 10]);
        let people = family(&surname, &mut stream(seed, Purpose::Families, [number as u64, 0]));
        for (a, b) in (0..people.len()).flat_map(|a| (0..people.len()).map(move |b| (a, b))) {
            let word = kinship(&people, a, b).map(|words| words[usize::from(!people[a].is_woman)]);
            facts.extend(word.map(|word| (people[a].name.clone(), word.to_owned(), people[b].name.clone())));
        }
    }
    let whole = Graph::from_named(facts);
    // Both facts about a pair are held out together, so that no answer can be read from its mirror.
    let pair = |triple: &Triple| (triple.head.min(triple.tail), triple.head.max(triple.tail));
    let mut pairs: Vec<_> = whole.triples().iter().filter(|triple| triple.head < triple.tail).map(pair).collect();
    let count = (HELD_OUT * pairs.len() as f64) as usize;
    let held: HashSet<_> =
        pairs.partial_shuffle(&mut stream(seed, Purpose::Families, [0, 1]), count).0.iter().copied().collect();
    let (test, rest) = whole.triples().iter().partition(|triple| held.contains(&pair(triple)));
    Dataset::new(whole.with_triples(rest), vec![], test)
}
