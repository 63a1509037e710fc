//! The entities of a generated graph. They live in equal communities, and each community has the same mix of types.

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};

use super::{Purpose, stream};
use crate::EntityId;

const MOST_TYPES: usize = 24;
/// The commonest type's share of the entities, which gives its class a million edges at ogbl-wikikg2's size.
const LARGEST_TYPE: f64 = 0.42;

/// An entity, as its community and its place there. Lower places within a type are more popular.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Member {
    pub community: u32,
    place: u32,
}

/// How unevenly the members of a type are drawn.
#[derive(Clone, Copy)]
pub(super) enum Skew {
    Mild,
    /// In inverse proportion to their rank.
    Zipf,
}

impl Skew {
    /// A number below `count`.
    pub fn draw(self, count: u32, random: &mut impl Rng) -> u32 {
        let even: f64 = random.random();
        let drawn = match self {
            Skew::Mild => f64::from(count) * even * (1.0 + even) / 2.0,
            // An octave and then a place in it. Unlike a power, this rounds alike on every platform.
            Skew::Zipf => loop {
                let octave = 1u32 << random.random_range(0..=count.ilog2());
                let rank = octave + random.random_range(0..octave);
                if rank <= count {
                    return rank - 1;
                }
            },
        };
        (drawn as u32).min(count - 1)
    }
}

pub(super) struct World {
    pub communities: u32,
    /// The first place of each type, and after those the number of places that every community has.
    starts: Vec<u32>,
    /// Shuffled, so that neighbours are no nearer in memory than in a real graph.
    ids: Vec<EntityId>,
}

impl World {
    pub fn new(entities: usize, seed: u64) -> Self {
        let communities = entities.isqrt() / 2;
        let places = entities / communities;
        let types = (places / 16).clamp(2, MOST_TYPES);
        let harmonic = |count: usize| (1..=count).map(|rank| 1.0 / rank as f64).sum::<f64>();
        let share_before = |kind: usize| LARGEST_TYPE + (1.0 - LARGEST_TYPE) * harmonic(kind - 1) / harmonic(types - 1);
        let inner = (1..types).map(|kind| (share_before(kind) * places as f64) as u32);
        let mut ids: Vec<_> = (0..entities as u32).map(EntityId).collect();
        ids.shuffle(&mut stream(seed, Purpose::World, [0, 0]));
        Self {
            communities: communities as u32,
            starts: [0].into_iter().chain(inner).chain([places as u32]).collect(),
            ids,
        }
    }

    pub fn type_count(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn type_names(&self) -> Vec<String> {
        (0..self.type_count()).map(|kind| format!("type{kind}")).collect()
    }

    /// The type of each entity.
    pub fn types(&self) -> Vec<u8> {
        let mut types = vec![0; self.ids.len()];
        self.members().for_each(|(member, kind)| types[self.id(member).0 as usize] = kind as u8);
        types
    }

    /// Every entity with its type. Those left over by the division into communities have the last type.
    pub fn members(&self) -> impl Iterator<Item = (Member, usize)> {
        (0..self.ids.len() as u32).map(|index| {
            let member = Member { community: index % self.communities, place: index / self.communities };
            (member, self.starts[1..self.type_count()].partition_point(|&start| start <= member.place))
        })
    }

    pub fn id(&self, member: Member) -> EntityId {
        self.ids[(member.place * self.communities + member.community) as usize]
    }

    /// The most popular member of a type in a community.
    pub fn first(&self, community: u32, kind: usize) -> Member {
        Member { community, place: self.starts[kind] }
    }

    /// A type, drawn by its number of entities.
    pub fn draw_type(&self, random: &mut impl Rng) -> usize {
        let place = random.random_range(0..self.starts[self.type_count()]);
        self.starts[1..].partition_point(|&start| start <= place)
    }

    pub fn draw(&self, community: u32, kind: usize, skew: Skew, random: &mut impl Rng) -> Member {
        Member { community, place: self.starts[kind] + skew.draw(self.starts[kind + 1] - self.starts[kind], random) }
    }
}
