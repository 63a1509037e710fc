//! The solver's fast lane for sums of real numbers that are known to converge, such as PageRank's.
//!
//! Once many entities change in every round, tracking which ones saves nothing. Each entity then gathers its value from
//! its neighbours instead, which is twice as fast as sending, and the sweeps are extrapolated.

use std::cmp::Reverse;

use linkwise_graph::{EntityId, Id};

use super::extrapolate::Extrapolation;
use super::solver::PATIENCE;
use super::{Semiring, Solution, Solver, SumProduct, Unsettled};

/// Plain sweeps always converge, so they take over if extrapolation has not done so by then.
const MOST_LEAPS: usize = 1000;

/// The links that arrive at each entity. Entities are renumbered by falling degree, which keeps the hubs in cache and
/// the lengths of the rows predictable.
pub(super) struct Sweeps {
    solver: Solver<SumProduct>,
    position: Vec<usize>,
    starts: Vec<usize>,
    senders: Vec<u32>,
    factors: Vec<f64>,
}

impl Sweeps {
    pub fn new(solver: Solver<SumProduct>) -> Self {
        let entities = solver.links().entities();
        let mut degrees = vec![0; entities];
        (0..entities).flat_map(|sender| solver.leaving(sender)).for_each(|(arrival, _)| degrees[arrival] += 1);
        let mut order: Vec<usize> = (0..entities).collect();
        order.sort_by_key(|&entity| Reverse(degrees[entity]));
        let (mut position, mut starts) = (vec![0; entities], vec![0]);
        for (place, &entity) in order.iter().enumerate() {
            position[entity] = place;
            starts.push(starts[place] + degrees[entity]);
        }
        let (mut senders, mut factors, mut next) =
            (vec![0; starts[entities]], vec![0.0; starts[entities]], starts.clone());
        for (place, &entity) in order.iter().enumerate() {
            for (arrival, factor) in solver.leaving(entity) {
                let slot = &mut next[position[arrival]];
                (senders[*slot], factors[*slot]) = (place as u32, factor);
                *slot += 1;
            }
        }
        Self { solver, position, starts, senders, factors }
    }

    /// What [`Solver::solve`] gives.
    pub fn solve(&self, source: EntityId, max_hops: Option<usize>) -> Result<Solution<f64>, Unsettled> {
        if max_hops.is_some() {
            return self.solver.solve(source, max_hops);
        }
        let mut solution = self.solver.blank();
        if !self.solver.sum(source.index(), None, &mut solution.values, true)? {
            let values = self.converge(self.position[source.index()])?;
            solution.values = self.position.iter().map(|&place| values[place]).collect();
        }
        Ok(solution)
    }

    fn gather(&self, place: usize, values: &[f64]) -> f64 {
        let span = self.starts[place]..self.starts[place + 1];
        let (senders, last_senders) = self.senders[span.clone()].as_chunks::<4>();
        let (factors, last_factors) = self.factors[span].as_chunks::<4>();
        // Separate partial sums need not wait for each other.
        let mut sums = [0.0; 4];
        for (senders, factors) in senders.iter().zip(factors) {
            sums = std::array::from_fn(|lane| sums[lane] + values[senders[lane] as usize] * factors[lane]);
        }
        let last = last_senders.iter().zip(last_factors).map(|(&sender, factor)| values[sender as usize] * factor);
        (sums[0] + sums[1]) + (sums[2] + sums[3]) + last.sum::<f64>()
    }

    fn converge(&self, source: usize) -> Result<Vec<f64>, Unsettled> {
        let (entities, mut extrapolation) = (self.position.len(), Extrapolation::default());
        let (mut values, mut changes) = (vec![0.0; entities], vec![0.0; entities]);
        values[source] = 1.0;
        for round in 0..entities + PATIENCE {
            for (place, change) in changes.iter_mut().enumerate() {
                let value = self.gather(place, &values) + f64::from(place == source);
                *change = value - std::mem::replace(&mut values[place], value);
            }
            if changes.iter().zip(&values).all(|(&change, &value)| SumProduct::is_negligible(change.abs(), value)) {
                return Ok(values);
            } else if round < MOST_LEAPS {
                extrapolation.leap(&mut values, &changes);
            }
        }
        Err(Unsettled::Rounds(entities + PATIENCE))
    }
}
