//! The predictors of a session, each lent to one call at a time.
//!
//! A call never waits for a predictor to come back. It may be a `rayon` task that runs on top of the very call that it
//! would wait for.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use linkwise_graph::RelationId;

use crate::model::footprint::Work;
use crate::predict::Scope;
use crate::{Predictor, Result};

/// However few cores there are, this many predictors may be kept.
const FEWEST_KEPT: usize = 4;

/// What a predictor is borrowed for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Scoring,
    Explaining,
}

struct Idle {
    predictor: Predictor,
    /// The size of the `rayon` pool that its buffers are made for.
    threads: usize,
}

pub(super) struct Pool {
    scope: Arc<Scope>,
    undirected: Vec<RelationId>,
    /// The one that came back last is last. The lock is held only to take one or to put one back.
    idle: Mutex<Vec<Idle>>,
    /// A burst of calls must not hold its memory for ever.
    most_kept: usize,
}

/// A predictor that goes back to its pool when this is dropped.
pub(super) struct Loan<'a> {
    pool: &'a Pool,
    /// None only while the loan is being dropped.
    predictor: Option<Predictor>,
    threads: usize,
}

impl Pool {
    pub fn new(first: Predictor, undirected: Vec<RelationId>) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let pool =
            Self { scope: first.scope.clone(), undirected, idle: Mutex::default(), most_kept: cores.max(FEWEST_KEPT) };
        pool.put_back(Idle { predictor: pool.told_of_data(first), threads: rayon::current_num_threads() });
        pool
    }

    /// A predictor for the current `rayon` pool.
    pub fn lend(&self, purpose: Purpose) -> Result<Loan<'_>> {
        let threads = rayon::current_num_threads();
        let predictor = match self.take_idle(threads, purpose) {
            Some(predictor) => predictor,
            None => self.prepare_another(purpose)?,
        };
        Ok(Loan { pool: self, predictor: Some(predictor), threads })
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Idle>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take_idle(&self, threads: usize, purpose: Purpose) -> Option<Predictor> {
        let mut idle = self.idle();
        let fits = |one: &Idle| one.threads == threads;
        // One that has explained before has the memory for it already.
        let is_ready = |one: &Idle| fits(one) && (purpose == Purpose::Scoring || one.predictor.can_explain);
        let position = idle.iter().rposition(is_ready).or_else(|| idle.iter().rposition(fits))?;
        Some(idle.remove(position).predictor)
    }

    fn put_back(&self, returned: Idle) {
        let mut idle = self.idle();
        idle.push(returned);
        let surplus = (idle.len() > self.most_kept).then(|| idle.remove(0));
        // Freeing a predictor takes a while, which other calls should not spend waiting.
        drop(idle);
        drop(surplus);
    }

    fn prepare_another(&self, purpose: Purpose) -> Result<Predictor> {
        if let Err(shortage) = self.check_room(purpose) {
            // Those that are idle were made for other numbers of threads, and their memory may be enough.
            let unusable = std::mem::take(&mut *self.idle());
            if unusable.is_empty() {
                return Err(shortage);
            }
            drop(unusable);
            self.check_room(purpose)?;
        }
        Ok(self.told_of_data(Predictor::sharing(self.scope.clone())?))
    }

    fn check_room(&self, purpose: Purpose) -> Result<()> {
        let model = &self.scope.model;
        match purpose {
            Purpose::Scoring => model.check_room(self.scope.graph(), Work::Scoring),
            Purpose::Explaining => model.check_room_to_explain(self.scope.graph()),
        }
    }

    fn told_of_data(&self, mut predictor: Predictor) -> Predictor {
        for &relation in &self.undirected {
            predictor.set_undirected(relation);
        }
        predictor
    }
}

impl Deref for Loan<'_> {
    type Target = Predictor;

    fn deref(&self) -> &Predictor {
        self.predictor.as_ref().expect("a loan has its predictor until it is dropped")
    }
}

impl DerefMut for Loan<'_> {
    fn deref_mut(&mut self) -> &mut Predictor {
        self.predictor.as_mut().expect("a loan has its predictor until it is dropped")
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        // An error leaves a predictor sound. A panic may have left edges hidden in it.
        if let Some(predictor) = self.predictor.take().filter(|_| !std::thread::panicking()) {
            self.pool.put_back(Idle { predictor, threads: self.threads });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Graph, Model};

    fn pool() -> Pool {
        let graph = Graph::from_named([("a", "r", "b")]);
        Pool::new(Model::method("degree").unwrap().prepare(&graph).unwrap(), vec![])
    }

    #[test]
    fn a_predictor_is_reused_and_a_burst_is_not_kept() {
        let pool = pool();
        let only = pool.lend(Purpose::Scoring).unwrap();
        assert!(pool.idle().is_empty());
        drop(only);
        assert_eq!(pool.idle().len(), 1);
        let burst: Vec<Loan> = (0..pool.most_kept + 3).map(|_| pool.lend(Purpose::Scoring).unwrap()).collect();
        assert!(burst.iter().all(|loan| Arc::ptr_eq(&loan.scope, &pool.scope)));
        drop(burst);
        assert_eq!(pool.idle().len(), pool.most_kept);
    }

    #[test]
    fn a_predictor_is_lent_only_to_its_own_number_of_threads() {
        let pool = pool();
        let threads = rayon::ThreadPoolBuilder::new().num_threads(rayon::current_num_threads() + 1).build().unwrap();
        threads.install(|| drop(pool.lend(Purpose::Scoring).unwrap()));
        assert_eq!(pool.idle().len(), 2);
    }
}
