//! How often short rules give the stated answers of one kind of query, over a sample of its sources.
//!
//! All counts are whole numbers, so a source can be taken out again exactly.

use hashbrown::HashMap;
use linkwise_graph::{Edge, EntityId, Kind};

use super::census::{Census, Lottery};
use super::view::{View, fans, leads_to, overlap};

/// No further source is begun once this many fans have been read. One source can take a pass over the graph.
const MOST_WORK: usize = 300_000;
/// Entities that share a neighbour with more others than this say too little of each other to be peers.
const MOST_PEERS: usize = 64;

/// What a rule proposes, and how much of that is stated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Record {
    pub proposed: i64,
    pub stated: i64,
}

impl Record {
    fn add(&mut self, sign: i64, proposed: usize, stated: usize) {
        self.proposed += sign * proposed as i64;
        self.stated += sign * stated as i64;
    }

    /// The share that is stated, as if two more proposals had fared as `prior` says.
    pub fn confidence(self, prior: f32) -> f32 {
        const PRIOR_WEIGHT: f32 = 2.0;
        (self.stated as f32 + PRIOR_WEIGHT * prior) / (self.proposed as f32 + PRIOR_WEIGHT)
    }
}

/// What one kind of edge, leaving the sources, says of their answers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Beside {
    /// The sources that have such an edge.
    pub sources: i64,
    /// It proposes the entity that it leads to.
    pub direct: Record,
    /// It proposes the answers of the source's peers: those whose edges of this kind lead to the same entity.
    pub peers: Record,
    /// What `peers.stated` would be if answers went by popularity alone, times the facts of the asked kind.
    pub by_chance: f64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Tally {
    /// How many of the census's sample it has read.
    pub sampled: usize,
    pub sources: i64,
    pub facts: i64,
    pub beside: HashMap<Kind, Beside>,
    /// Each proposes the end of every path that takes its two steps.
    pub chains: HashMap<[Kind; 2], Record>,
    /// The sum of the chains.
    pub all_chains: Record,
}

/// A graph, and the kind of query whose rules are counted in it.
#[derive(Clone, Copy)]
pub(super) struct Counting<'a> {
    pub view: &'a View,
    pub lottery: &'a Lottery,
    pub asked: Kind,
}

impl Tally {
    pub fn of(counting: Counting, census: &Census) -> Self {
        let mut tally = Self::default();
        let mut work = 0;
        for &source in &census.size(counting.asked).sample {
            if work > MOST_WORK {
                break;
            }
            work += tally.count(counting, source, 1);
            tally.sampled += 1;
        }
        tally
    }

    /// Counts anew, in `rest`, each source that has lost an answer there. It is far less work than a new tally, and
    /// misses only the paths of other sources that go through a lost edge.
    pub fn recount(&mut self, whole: Counting, rest: &View, census: &Census) {
        for &source in &census.size(whole.asked).sample[..self.sampled] {
            if rest.fan(source, whole.asked).len() < whole.view.fan(source, whole.asked).len() {
                self.count(whole, source, -1);
                self.count(Counting { view: rest, ..whole }, source, 1);
            }
        }
    }

    /// Adds a source's counts, or with a `sign` of -1 takes them out. Returns the fans that it has read.
    fn count(&mut self, counting: Counting, source: EntityId, sign: i64) -> usize {
        let answers = counting.view.fan(source, counting.asked);
        if answers.is_empty() {
            return 0;
        }
        self.sources += sign;
        self.facts += sign * answers.len() as i64;
        self.count_beside(counting, source, answers, sign) + self.count_chains(counting.view, source, answers, sign)
    }

    fn count_beside(&mut self, counting: Counting, source: EntityId, answers: &[Edge], sign: i64) -> usize {
        let Counting { view, lottery, asked } = counting;
        let other_sources = |answer: &Edge| view.fan(answer.target, asked.inverse()).len() - 1;
        let popularity: usize = answers.iter().map(other_sources).sum();
        let mut work = answers.len();
        for fan in fans(view.edges(source)) {
            let kind = fan[0].kind;
            let beside = self.beside.entry(kind).or_default();
            beside.sources += sign;
            if kind != asked {
                beside.direct.add(sign, fan.len(), overlap(fan, answers));
            }
            // One neighbour stands for the fan, and is another one for each source.
            let draw = |edge: &&Edge| lottery.place(edge.target).wrapping_sub(lottery.place(source));
            let shared = fan.iter().min_by_key(draw).expect("a fan has an edge").target;
            let peers = view.fan(shared, kind.inverse());
            if peers.len() > MOST_PEERS {
                continue;
            }
            // Peers that share an answer have that one in common anyway.
            let given = usize::from(kind == asked);
            for peer in peers.iter().filter(|peer| peer.target != source) {
                let theirs = view.fan(peer.target, asked);
                beside.peers.add(sign, theirs.len() - given, overlap(theirs, answers) - given);
                beside.by_chance += sign as f64 * (theirs.len() - given) as f64 * popularity as f64;
            }
            work += peers.len();
        }
        work
    }

    fn count_chains(&mut self, view: &View, source: EntityId, answers: &[Edge], sign: i64) -> usize {
        let answers_itself = leads_to(answers, source);
        let mut work = 0;
        for first in view.first_steps(source) {
            for fan in fans(view.edges(first.target)) {
                let returns = leads_to(fan, source);
                let proposed = fan.len() - usize::from(returns);
                let stated = overlap(fan, answers) - usize::from(returns && answers_itself);
                self.chains.entry([first.kind, fan[0].kind]).or_default().add(sign, proposed, stated);
                self.all_chains.add(sign, proposed, stated);
                work += 1;
            }
        }
        work
    }

    /// The confidence of a chain, which for one that was never seen is that of all chains together.
    pub fn chain_confidence(&self, steps: [Kind; 2]) -> f32 {
        self.chains.get(&steps).copied().unwrap_or_default().confidence(self.all_chains.confidence(0.0))
    }

    pub fn direct_confidence(&self, kind: Kind) -> f32 {
        self.beside.get(&kind).map_or(0.0, |beside| beside.direct.confidence(0.0))
    }
}

#[cfg(test)]
mod tests {
    use linkwise_graph::{Graph, RelationId, Side, Triple};
    use rand::RngExt;

    use super::*;
    use crate::random::{Purpose, stream};

    fn tangle() -> Graph {
        let mut random = stream(0, Purpose::Sample, [0, 0]);
        let mut any = |below: u32| random.random_range(0..below).to_string();
        Graph::from_named((0..70).map(|_| (any(12), any(3), any(12))))
    }

    fn tally_of(graph: &Graph, hidden: &[Triple], asked: Kind) -> Tally {
        let view = View::new(graph, hidden);
        let lottery = Lottery::new(graph);
        Tally::of(Counting { view: &view, lottery: &lottery, asked }, &Census::of(&view, &lottery))
    }

    #[test]
    fn the_counts_are_those_of_listing_every_path() {
        let graph = tangle();
        let asked = Kind::new(RelationId(1), Side::Head);
        let walks: Vec<_> = graph.triples().iter().flat_map(|fact| Side::BOTH.map(|side| fact.query(side))).collect();
        let mut chains = HashMap::<_, Record>::new();
        let mut direct = HashMap::<_, Record>::new();
        for &(first, middle) in &walks {
            let query = linkwise_graph::Query { source: first.source, kind: asked };
            let is_stated = |answer| usize::from(graph.contains(query.triple(answer)));
            if graph.answers(query).len() == 0 {
                continue;
            }
            direct.entry(first.kind).or_default().add(1, 1, is_stated(middle));
            for &(second, end) in walks.iter().filter(|(second, _)| second.source == middle) {
                if first.source != middle && first.source != end {
                    chains.entry([first.kind, second.kind]).or_default().add(1, 1, is_stated(end));
                }
            }
        }
        let mut tally = tally_of(&graph, &[], asked);
        tally.chains.retain(|_, chain| chain.proposed > 0);
        assert!(chains.len() > 20 && chains == tally.chains);
        assert!(direct.iter().all(|(kind, record)| *kind == asked || tally.beside[kind].direct == *record));
    }

    #[test]
    fn a_recount_takes_a_lone_sources_fact_out_exactly() {
        let base = tangle();
        let named = |fact: &Triple| {
            (base.entities().text(fact.head), base.relations().text(fact.relation), base.entities().text(fact.tail))
        };
        let rare = [("0", "rare", "1"), ("0", "rare", "2"), ("0", "rare", "3")];
        let graph = Graph::from_named(base.triples().iter().map(named).chain(rare));
        let relation = graph.relations().get("rare").unwrap();
        let asked = Kind::new(relation, Side::Tail);
        let hidden = [*graph.triples().iter().find(|fact| fact.relation == relation).unwrap()];

        let view = View::new(&graph, &[]);
        let lottery = Lottery::new(&graph);
        let mut recounted = tally_of(&graph, &[], asked);
        let counting = Counting { view: &view, lottery: &lottery, asked };
        recounted.recount(counting, &View::new(&graph, &hidden), &Census::of(&view, &lottery));
        let mut fresh = tally_of(&graph, &hidden, asked);
        for tally in [&mut recounted, &mut fresh] {
            tally.chains.retain(|_, chain| chain.proposed > 0);
        }
        assert!(recounted.facts == 2 && recounted == fresh);
    }
}
