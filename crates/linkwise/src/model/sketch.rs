//! What a model remembers of its training triples: enough to tell whether it has learned from many of some test
//! triples, and too little to list them.
//!
//! Each training triple casts a few votes, for a bit and a place that are hashes of its ids. A place keeps the bit that
//! won. The votes of any other triple agree with the kept bits half of the time, and those of a training triple somewhat
//! more often. So one triple never gets a sure answer, either way, while dozens of them together do.
//!
//! A model that goes on learning gets further sketches. Many would add up to a sure answer, so past a limit each new one
//! is blended into the last.

use std::collections::BTreeSet;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use linkwise_graph::{Graph, Id, Triple, Vocabulary};
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use twox_hash::XxHash64;

use crate::Model;

/// How many bits a sketch has, before they are rounded up to a power of two.
struct Size {
    per_triple: usize,
    most: usize,
    /// The most sketches of one model.
    sketches: usize,
}

/// For a model with weights for each entity. It can learn single facts by heart, so a few of them must be noticed, and
/// its own scores give away more than its sketch.
const FINE: Size = Size { per_triple: 8, most: 1 << 20, sketches: 32 };
/// For a model whose file names no entity.
const COARSE: Size = Size { per_triple: 2, most: 1 << 14, sketches: 2 };
/// Agreement counts from this many standard deviations above chance, which chance reaches once in 30,000 times.
const BEYOND_CHANCE: f64 = 4.0;
/// A tie keeps the earlier sketch's bit, but for one in this many. Without those, two files that are a few facts apart
/// would differ in just the bits of those facts.
const TIES_PER_FLIP: u64 = 8;

/// The hashes, and how they are used, are part of the model file's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sketch {
    /// The [`digest`] of each graph that it has been given to train on.
    graphs: BTreeSet<u32>,
    /// The votes of each triple.
    votes: u8,
    /// The share of the training triples' votes that won.
    agreement: f64,
    #[serde(serialize_with = "to_base64", deserialize_with = "from_base64")]
    bits: Vec<u8>,
}

fn to_base64<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&STANDARD.encode(bytes))
}

fn from_base64<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
    let bytes = STANDARD.decode(String::deserialize(deserializer)?).ok().filter(|bytes| !bytes.is_empty());
    bytes.ok_or_else(|| serde::de::Error::custom("its sketch cannot be read"))
}

/// Hashes a graph's triples by their ids as text, so that the order of a file's rows does not matter.
struct Hasher {
    entities: Vec<u64>,
    relations: Vec<u64>,
    undirected: bool,
}

struct Vote {
    place: usize,
    bit: bool,
}

fn hash_texts<I: Id + Sync>(texts: &Vocabulary<I>) -> Vec<u64> {
    let hash = |index| XxHash64::oneshot(0, texts.text(I::from_index(index)).as_bytes());
    (0..texts.len()).into_par_iter().with_min_len(4096).map(hash).collect()
}

/// What a file keeps of a graph's [sum](Hasher::sum). The difference of two sums would give away the triples in which
/// their graphs differ.
fn digest(sum: u64) -> u32 {
    XxHash64::oneshot(0, &sum.to_le_bytes()) as u32
}

impl Hasher {
    fn new(graph: &Graph, undirected: bool) -> Self {
        Self { entities: hash_texts(graph.entities()), relations: hash_texts(graph.relations()), undirected }
    }

    fn hash(&self, triple: Triple, seed: u8) -> u64 {
        let mut ends = [triple.head, triple.tail].map(|end| self.entities[end.index()]);
        if self.undirected {
            ends.sort_unstable();
        }
        let words = [ends[0], self.relations[triple.relation.index()], ends[1]].map(u64::to_le_bytes);
        XxHash64::oneshot(seed.into(), words.as_flattened())
    }

    /// The sums of a graph's parts add up to the whole's.
    fn sum(&self, triples: &[Triple]) -> u64 {
        triples.par_iter().map(|&triple| self.hash(triple, 0)).reduce(|| 0, u64::wrapping_add)
    }

    fn votes(&self, triple: Triple, votes: u8, places: usize) -> impl Iterator<Item = Vote> {
        let hashes = (1..=votes).map(move |seed| self.hash(triple, seed));
        hashes.map(move |hash| Vote { place: ((hash >> 1) % places as u64) as usize, bit: hash & 1 == 1 })
    }
}

/// For each place, by how many votes a set bit leads.
fn count_leads(hasher: &Hasher, triples: &[Triple], votes: u8, places: usize) -> Vec<i32> {
    let count = |triples: &[Triple]| {
        let mut leads = vec![0; places];
        for vote in triples.iter().flat_map(|&triple| hasher.votes(triple, votes, places)) {
            leads[vote.place] += if vote.bit { 1 } else { -1 };
        }
        leads
    };
    let add = |a: Vec<i32>, b: Vec<i32>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
    let share = triples.len().div_ceil(rayon::current_num_threads());
    triples.par_chunks(share).map(count).reduce_with(add).expect("there are triples to learn")
}

impl Sketch {
    fn places(&self) -> usize {
        8 * self.bits.len()
    }

    /// Sketches are a power of two long, so a place of a longer one has its like in a shorter one.
    fn bit(&self, place: usize) -> bool {
        let place = place % self.places();
        self.bits[place / 8] >> (place % 8) & 1 == 1
    }

    /// The sketch of these triples, and of whatever the `earlier` one stands for.
    fn new(hasher: &Hasher, graph: u32, learned: &[Triple], size: &Size, earlier: Option<&Self>) -> Self {
        let wanted = (size.per_triple * learned.len()).next_power_of_two().clamp(8, size.most);
        let places = wanted.max(earlier.map_or(0, Self::places));
        let votes = places.div_ceil(learned.len()).min(earlier.map_or(size.per_triple, |one| one.votes.into())) as u8;
        let leads = count_leads(hasher, learned, votes, places);
        // An earlier bit counts as much as the usual lead, so that neither training drowns the other.
        let usual_lead = (leads.iter().map(|lead| i64::from(lead.abs())).sum::<i64>() / places as i64) as i32;
        // A tie must not show as one, so it is settled by a hash of the counts, which the file does not hold.
        let secret = leads.iter().fold(0, |hash, lead| XxHash64::oneshot(hash, &lead.to_le_bytes()));
        let (mut bits, mut margin) = (vec![0; places / 8], 0);
        for (place, &lead) in leads.iter().enumerate() {
            let chance = XxHash64::oneshot(secret, &(place as u64).to_le_bytes());
            let (total, wins_tie) = match earlier.map(|one| one.bit(place)) {
                Some(true) => (lead + usual_lead, !chance.is_multiple_of(TIES_PER_FLIP)),
                Some(false) => (lead - usual_lead, chance.is_multiple_of(TIES_PER_FLIP)),
                None => (lead, chance.is_multiple_of(2)),
            };
            let bit = total > 0 || total == 0 && wins_tie;
            bits[place / 8] |= u8::from(bit) << (place % 8);
            margin += i64::from(if bit { lead } else { -lead });
        }
        let agreement = 0.5 + margin as f64 / (2.0 * f64::from(votes) * learned.len() as f64);
        let graphs = earlier.into_iter().flat_map(|one| &one.graphs).copied().chain([graph]).collect();
        Self { graphs, votes, agreement, bits }
    }

    /// The estimated share of these distinct triples that were learned, if it is more than chance explains.
    fn share_learned(&self, hasher: &Hasher, triples: &[Triple]) -> Option<f64> {
        let votes = triples.iter().flat_map(|&triple| hasher.votes(triple, self.votes, self.places()));
        let agreeing = votes.filter(|vote| self.bit(vote.place) == vote.bit).count();
        let cast = f64::from(self.votes) * triples.len() as f64;
        let excess = agreeing as f64 - cast / 2.0;
        let deviation = cast.sqrt() / 2.0;
        (excess > BEYOND_CHANCE * deviation).then(|| (excess / cast / (self.agreement - 0.5)).min(1.0))
    }
}

impl Model {
    /// Records that it learns to predict these triples, of which there is at least one, from the `given` graph.
    pub(crate) fn remember(&mut self, given: &Graph, learned: &[Triple]) {
        let hasher = Hasher::new(given, self.is_undirected());
        let size = if self.entities.is_some() { FINE } else { COARSE };
        let graph = digest(hasher.sum(given.triples()));
        let sketch = Sketch::new(&hasher, graph, learned, &size, None);
        if self.sketches.contains(&sketch) {
            return;
        }
        let is_full = self.sketches.len() >= size.sketches;
        let last = self.sketches.pop_if(|_| is_full);
        self.sketches.push(last.map_or(sketch, |last| Sketch::new(&hasher, graph, learned, &size, Some(&last))));
    }

    /// About what share of these distinct triples it was trained on, if its sketches show that it was on any.
    pub(crate) fn share_trained_on(&self, graph: &Graph, triples: &[Triple]) -> Option<f64> {
        if self.sketches.is_empty() {
            return None;
        }
        let hasher = Hasher::new(graph, self.is_undirected());
        self.sketches.iter().filter_map(|sketch| sketch.share_learned(&hasher, triples)).reduce(f64::max)
    }

    /// Like [`share_trained_on`](Self::share_trained_on), and certain in the two usual cases, however few triples there
    /// are. The `tested` ones are among the `held_out` ones, which are distinct and not in the graph.
    pub(crate) fn share_of_split_trained_on(
        &self,
        graph: &Graph,
        held_out: &[Triple],
        tested: &[Triple],
    ) -> Option<f64> {
        if self.sketches.is_empty() {
            return None;
        }
        let hasher = Hasher::new(graph, self.is_undirected());
        let of_graph = hasher.sum(graph.triples());
        let only_this_graph = BTreeSet::from([digest(of_graph)]);
        let of_all = digest(of_graph.wrapping_add(hasher.sum(held_out)));
        let share =
            |sketch: &Sketch| sketch.share_learned(&hasher, tested).or(sketch.graphs.contains(&of_all).then_some(1.0));
        self.sketches.iter().filter(|sketch| sketch.graphs != only_this_graph).filter_map(share).reduce(f64::max)
    }
}
