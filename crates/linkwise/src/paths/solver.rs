//! The iteration. Each round passes on only what has changed, and the first round without a change is the last.

use std::collections::HashMap;
use std::iter::successors;
use std::mem::replace;
use std::sync::Arc;

use linkwise_graph::{EntityId, Id};

use super::{Link, Links, Semiring};

/// The rounds that a sum may take to settle, beyond one for each entity.
pub(super) const PATIENCE: usize = 30_000;
/// While fewer than one in this many entities change, the next ones are found through their links and not by a scan.
const SPARSE: usize = 64;
/// Marks of walks that have been bettered pile up. They are dropped once there are this many for each entity, or
/// [`FEW_MARKS`] if that is more.
const MARKS_PER_ENTITY: usize = 4;
const FEW_MARKS: usize = 1 << 16;

/// Why there is no fixed point.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Unsettled {
    /// Going round these links improves a walk every time.
    #[error("a cycle of {} links improves every walk that goes round it", .0.len())]
    Cycle(Vec<Link>),
    /// The sums were still changing after this many rounds.
    #[error("the sums were still changing after {0} rounds")]
    Rounds(usize),
}

/// The end of a walk: its last link, and the mark of the walk before that link. The first mark is the empty walk.
///
/// One predecessor per entity would not do: under a limit on hops, the best path through an entity need not begin
/// with the best path to it.
#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    link: usize,
    before: usize,
}

/// The value of every entity, from one source.
#[derive(Clone, Debug)]
pub struct Solution<V> {
    pub(super) values: Vec<V>,
    zero: V,
    links: Arc<Vec<Link>>,
    marks: Vec<Mark>,
    /// The mark of each entity's best path. Empty unless the semiring selects.
    best: Vec<usize>,
}

impl<V: Copy + PartialEq> Solution<V> {
    /// An entity's value, which is the semiring's zero if no walk reaches it.
    pub fn value(&self, entity: EntityId) -> V {
        self.values[entity.index()]
    }

    /// The entities whose value is not the semiring's zero, in order of id.
    pub fn reached(&self) -> impl Iterator<Item = (EntityId, V)> + '_ {
        (0..).map(EntityId).zip(self.values.iter().copied()).filter(|(_, value)| *value != self.zero)
    }

    /// The best path from the source, if the semiring [selects](Semiring::SELECTS) and the entity is reached.
    pub fn path(&self, entity: EntityId) -> Option<Vec<Link>> {
        let mut mark = *self.best.get(entity.index()).filter(|_| self.value(entity) != self.zero)?;
        let mut path = Vec::new();
        while mark != 0 {
            path.push(self.links[self.marks[mark].link]);
            mark = self.marks[mark].before;
        }
        path.reverse();
        Some(path)
    }

    /// Keeps one mark for each entity, by making each best walk go on from the best walk to the entity before it. That
    /// makes no walk worse, though it may take more hops. Fails if the walks then go round a cycle, which must be one that
    /// improves them.
    fn drop_old_marks(&mut self) -> Result<(), Unsettled> {
        let mark_of = |entity: usize| if self.best[entity] == 0 { 0 } else { entity + 1 };
        let mut marks = vec![Mark::default(); self.best.len() + 1];
        for (entity, &old) in self.best.iter().enumerate().filter(|(_, old)| **old != 0) {
            let link = self.marks[old].link;
            marks[entity + 1] = Mark { link, before: mark_of(self.links[link].departure().index()) };
        }
        self.best = (0..self.best.len()).map(mark_of).collect();
        self.marks = marks;
        self.cycle_of_marks().map_or(Ok(()), |cycle| Err(Unsettled::Cycle(cycle)))
    }

    fn cycle_of_marks(&self) -> Option<Vec<Link>> {
        // The mark from which each was first reached, going backwards.
        let mut reached_from = vec![0; self.marks.len()];
        for start in 1..self.marks.len() {
            let mut mark = start;
            while mark != 0 && reached_from[mark] == 0 {
                reached_from[mark] = start;
                mark = self.marks[mark].before;
            }
            if reached_from[mark] == start {
                let round = successors(Some(mark), |&at| Some(self.marks[at].before).filter(|&before| before != mark));
                let mut cycle: Vec<Link> = round.map(|at| self.links[self.marks[at].link]).collect();
                cycle.reverse();
                return Some(cycle);
            }
        }
        None
    }
}

/// The first stretch of a walk that ends where it began.
fn first_cycle(walk: &[Link]) -> Option<Vec<Link>> {
    let mut left_at = HashMap::new();
    walk.iter().enumerate().find_map(|(index, link)| {
        left_at.insert(link.departure(), index);
        left_at.get(&link.arrival()).map(|&start| walk[start..=index].to_vec())
    })
}

/// A path problem on one graph, ready for any source.
pub struct Solver<S: Semiring> {
    links: Links,
    /// The links again, as no more than a round reads. Unless paths are wanted, parallel links are joined into one.
    starts: Vec<usize>,
    arrivals: Vec<u32>,
    values: Vec<S::Value>,
}

impl<S: Semiring> Solver<S> {
    /// `value` gives each link its value in the semiring.
    pub fn new(links: Links, mut value: impl FnMut(&Link) -> S::Value) -> Self {
        let (mut starts, mut arrivals, mut values, mut row) = (vec![0], Vec::new(), Vec::new(), Vec::new());
        for entity in (0..links.entities()).map(EntityId::from_index) {
            row.extend(links.leaving(entity).iter().map(|link| (link.arrival().0, value(link))));
            if !S::SELECTS {
                row.sort_by_key(|link| link.0);
            }
            for parallel in row.chunk_by(|a, b| !S::SELECTS && a.0 == b.0) {
                arrivals.push(parallel[0].0);
                values.push(parallel.iter().fold(S::ZERO, |sum, link| S::add(sum, link.1)));
            }
            starts.push(arrivals.len());
            row.clear();
        }
        Self { links, starts, arrivals, values }
    }

    /// The links that it walks.
    pub fn links(&self) -> &Links {
        &self.links
    }

    /// Sums over all walks from `source`, or over those of at most `max_hops` links.
    pub fn solve(&self, source: EntityId, max_hops: Option<usize>) -> Result<Solution<S::Value>, Unsettled> {
        let mut solution = self.blank();
        if S::SELECTS {
            self.select(source.index(), max_hops.unwrap_or(usize::MAX), &mut solution)?;
        } else {
            self.sum(source.index(), max_hops, &mut solution.values, false)?;
        }
        Ok(solution)
    }

    pub(super) fn blank(&self) -> Solution<S::Value> {
        let (values, links) = (vec![S::ZERO; self.links.entities()], self.links.all.clone());
        Solution { values, zero: S::ZERO, links, marks: vec![], best: vec![] }
    }

    #[inline]
    pub(super) fn leaving(&self, entity: usize) -> impl Iterator<Item = (usize, S::Value)> + '_ {
        let span = self.starts[entity]..self.starts[entity + 1];
        self.arrivals[span.clone()].iter().map(|&arrival| arrival as usize).zip(self.values[span].iter().copied())
    }

    fn select(&self, source: usize, max_hops: usize, solution: &mut Solution<S::Value>) -> Result<(), Unsettled> {
        let entities = self.links.entities();
        (solution.values[source], solution.marks, solution.best) = (S::ONE, vec![Mark::default()], vec![0; entities]);
        let (mut changed, mut senders) = (vec![source], Vec::new());
        for round in 1..=max_hops {
            let Solution { values, marks, best, .. } = solution;
            let (values, best, first_of_round) = (&mut values[..], &mut best[..], marks.len());
            senders.clear();
            senders.extend(changed.drain(..).map(|entity| (entity, values[entity], best[entity])));
            for &(sender, walk, before) in &senders {
                for ((arrival, edge), link) in self.leaving(sender).zip(self.starts[sender]..) {
                    let offer = S::multiply(walk, edge);
                    if S::is_negligible(offer, values[arrival]) {
                        continue;
                    }
                    values[arrival] = offer;
                    if best[arrival] < first_of_round {
                        best[arrival] = marks.len();
                        marks.push(Mark { link, before });
                        changed.push(arrival);
                    } else {
                        marks[best[arrival]] = Mark { link, before };
                    }
                }
            }
            let Some(&latest) = changed.first() else { break };
            // A best walk returns to an entity only if the detour improved it. A limit below the longest possible
            // path bounds such walks by itself.
            if round.is_power_of_two()
                && max_hops >= entities
                && let Some(cycle) = solution.path(EntityId::from_index(latest)).and_then(|walk| first_cycle(&walk))
            {
                return Err(Unsettled::Cycle(cycle));
            }
            if max_hops >= entities && solution.marks.len() > FEW_MARKS.max(MARKS_PER_ENTITY * entities) {
                solution.drop_old_marks()?;
            }
        }
        Ok(())
    }

    /// Says whether it finished, which it always does unless it is to stop at the first round that changes many entities.
    pub(super) fn sum(
        &self,
        source: usize,
        max_hops: Option<usize>,
        totals: &mut [S::Value],
        only_sparse: bool,
    ) -> Result<bool, Unsettled> {
        // What has arrived at each entity and has not been passed on.
        let mut waiting = vec![S::ZERO; totals.len()];
        waiting[source] = S::ONE;
        let (mut senders, mut held) = (vec![source], Vec::new());
        for round in 0..max_hops.unwrap_or(usize::MAX) {
            if senders.is_empty() {
                break;
            } else if round == totals.len() + PATIENCE {
                return Err(Unsettled::Rounds(round));
            }
            let is_sparse = senders.len() * SPARSE < totals.len();
            if only_sparse && !is_sparse {
                return Ok(false);
            }
            // Unless hops are counted, what arrives early in a round can leave in the same one, which saves rounds.
            held.clear();
            if max_hops.is_some() {
                held.extend(senders.iter().map(|&sender| replace(&mut waiting[sender], S::ZERO)));
            }
            for (index, &sender) in senders.iter().enumerate() {
                let amount = held.get(index).copied().unwrap_or_else(|| replace(&mut waiting[sender], S::ZERO));
                totals[sender] = S::add(totals[sender], amount);
                self.pass_on(sender, amount, &mut waiting);
            }
            let has_changed = |entity: &usize| !S::is_negligible(waiting[*entity], totals[*entity]);
            if is_sparse {
                let arrivals = senders.iter().flat_map(|&sender| self.leaving(sender).map(|link| link.0));
                senders = arrivals.filter(has_changed).collect();
                senders.sort_unstable();
                senders.dedup();
            } else {
                senders.clear();
                senders.extend((0..totals.len()).filter(has_changed));
            }
        }
        totals.iter_mut().zip(waiting).for_each(|(total, rest)| *total = S::add(*total, rest));
        Ok(true)
    }

    #[inline]
    fn pass_on(&self, sender: usize, amount: S::Value, waiting: &mut [S::Value]) {
        for (arrival, edge) in self.leaving(sender) {
            waiting[arrival] = S::add(waiting[arrival], S::multiply(amount, edge));
        }
    }
}
