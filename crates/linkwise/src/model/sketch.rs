//! What a model remembers of its training triples: enough to tell whether it has learned from many of some test
//! triples, and too little to list them.
//!
//! Each training triple casts a few votes, for a bit and a place that are hashes of its ids. A place keeps the bit that
//! won. The votes of any other triple agree with the kept bits half of the time, and those of a training triple somewhat
//! more often. So one triple never gets a sure answer, either way, while dozens of them together do.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use linkwise_graph::{Graph, Id, Triple, Vocabulary};
use rayon::prelude::*;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use twox_hash::XxHash64;

use crate::Model;

/// How many bits a sketch has.
struct Size {
    per_triple: usize,
    most: usize,
}

/// For a model with weights for each entity. It can learn single facts by heart, so a few of them must be noticed, and
/// its own scores give away more than its sketch.
const FINE: Size = Size { per_triple: 8, most: 1 << 20 };
/// For a model whose file names no entity.
const COARSE: Size = Size { per_triple: 2, most: 1 << 14 };
/// Agreement counts from this many standard deviations above chance, which chance reaches once in 30,000 times.
const BEYOND_CHANCE: f64 = 4.0;

/// The hashes, and how they are used, are part of the model file's format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sketch {
    /// The [digest](Hasher::digest) of the graph that training was given.
    graph: u32,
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

    /// A sum, so that the digests of a graph's parts add up to the whole's.
    fn digest(&self, triples: &[Triple]) -> u32 {
        triples.par_iter().map(|&triple| self.hash(triple, 0) as u32).reduce(|| 0, u32::wrapping_add)
    }

    fn votes(&self, triple: Triple, votes: u8, places: usize) -> impl Iterator<Item = Vote> {
        let hashes = (1..=votes).map(move |seed| self.hash(triple, seed));
        hashes.map(move |hash| Vote { place: ((hash >> 1) % places as u64) as usize, bit: hash & 1 == 1 })
    }
}

impl Sketch {
    fn new(hasher: &Hasher, graph: u32, learned: &[Triple], size: &Size) -> Self {
        let places = (size.per_triple * learned.len()).next_multiple_of(8).min(size.most);
        let votes = places.div_ceil(learned.len()).min(size.per_triple) as u8;
        let count_leads = |triples: &[Triple]| {
            let mut leads = vec![0i32; places];
            for vote in triples.iter().flat_map(|&triple| hasher.votes(triple, votes, places)) {
                leads[vote.place] += if vote.bit { 1 } else { -1 };
            }
            leads
        };
        let add = |a: Vec<i32>, b: Vec<i32>| a.into_iter().zip(b).map(|(a, b)| a + b).collect();
        let share = learned.len().div_ceil(rayon::current_num_threads());
        let leads = learned.par_chunks(share).map(count_leads).reduce_with(add).expect("there are triples to learn");
        // A tie must not show as one, so it is settled by a hash of the counts, which the file does not hold.
        let secret = leads.iter().fold(0, |hash, lead| XxHash64::oneshot(hash, &lead.to_le_bytes()));
        let mut bits = vec![0; places / 8];
        for (place, &lead) in leads.iter().enumerate() {
            let wins_tie = || XxHash64::oneshot(secret, &(place as u64).to_le_bytes()) & 1 == 1;
            bits[place / 8] |= u8::from(lead > 0 || lead == 0 && wins_tie()) << (place % 8);
        }
        let margin: f64 = leads.iter().map(|lead| f64::from(lead.abs())).sum();
        let agreement = 0.5 + margin / (2.0 * f64::from(votes) * learned.len() as f64);
        Self { graph, votes, agreement, bits }
    }

    /// The estimated share of these distinct triples that were learned, if it is more than chance explains.
    fn share_learned(&self, hasher: &Hasher, triples: &[Triple]) -> Option<f64> {
        let votes = triples.iter().flat_map(|&triple| hasher.votes(triple, self.votes, 8 * self.bits.len()));
        let agreeing =
            votes.filter(|vote| (self.bits[vote.place / 8] >> (vote.place % 8) & 1 == 1) == vote.bit).count();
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
        let sketch = Sketch::new(&hasher, hasher.digest(given.triples()), learned, &size);
        if !self.sketches.contains(&sketch) {
            self.sketches.push(sketch);
        }
    }

    /// About what share of the `tested` triples it was trained on, if its sketches show that it was on any. They are
    /// among the `held_out` ones, which are distinct and not in the graph.
    pub(crate) fn share_trained_on(&self, graph: &Graph, held_out: &[Triple], tested: &[Triple]) -> Option<f64> {
        if self.sketches.is_empty() {
            return None;
        }
        let hasher = Hasher::new(graph, self.is_undirected());
        let of_graph = hasher.digest(graph.triples());
        let of_all = of_graph.wrapping_add(hasher.digest(held_out));
        // The digests settle the two usual cases for certain, however few triples there are.
        let share = |sketch: &Sketch| match sketch.graph {
            digest if digest == of_graph => None,
            digest if digest == of_all => sketch.share_learned(&hasher, tested).or(Some(1.0)),
            _ => sketch.share_learned(&hasher, tested),
        };
        self.sketches.iter().filter_map(share).reduce(f64::max)
    }
}
