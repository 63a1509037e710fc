//! The best few of many scores.

/// The `k` best, best first. Equal scores stand in order of their keys.
pub(crate) fn best<K: Ord>(mut scored: Vec<(K, f32)>, k: usize) -> Vec<(K, f32)> {
    let order = |a: &(K, f32), b: &(K, f32)| b.1.total_cmp(&a.1).then_with(|| a.0.cmp(&b.0));
    if k < scored.len() {
        scored.select_nth_unstable_by(k, order);
        scored.truncate(k);
        scored.shrink_to_fit();
    }
    scored.sort_unstable_by(order);
    scored
}

/// Keeps the `k` best of the scores that pass by in rising order of their keys. Most are turned away by one comparison.
pub(crate) struct Leaders<K> {
    k: usize,
    scored: Vec<(K, f32)>,
    /// A score that `k` earlier keys reach, so that a later one must beat it.
    threshold: Option<f32>,
}

impl<K: Ord + Copy> Leaders<K> {
    pub fn new(k: usize) -> Self {
        Self { k, scored: Vec::new(), threshold: None }
    }

    /// Takes those that are allowed.
    pub fn extend(&mut self, scored: impl Iterator<Item = (K, f32)>, is_allowed: impl Fn(K) -> bool) {
        for (key, score) in scored {
            if self.threshold.is_some_and(|threshold| score.total_cmp(&threshold).is_le()) || !is_allowed(key) {
                continue;
            }
            self.scored.push((key, score));
            if self.scored.len() / 2 > self.k {
                self.scored = best(std::mem::take(&mut self.scored), self.k);
                self.threshold = Some(self.scored.last().map_or(f32::INFINITY, |&(_, score)| score));
            }
        }
    }

    /// Best first.
    pub fn finish(self) -> Vec<(K, f32)> {
        best(self.scored, self.k)
    }

    /// All of that, for scores that are at hand together.
    pub fn of(k: usize, scored: impl Iterator<Item = (K, f32)>, is_allowed: impl Fn(K) -> bool) -> Vec<(K, f32)> {
        let mut leaders = Self::new(k);
        leaders.extend(scored, is_allowed);
        leaders.finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leaders_are_the_start_of_the_sorted_list() {
        let scored = || (0..500u32).map(|key| (key, (key * 37 % 41) as f32));
        let is_allowed = |key: u32| !key.is_multiple_of(7);
        let mut sorted: Vec<_> = scored().filter(|&(key, _)| is_allowed(key)).collect();
        sorted.sort_by(|a, b| b.1.total_cmp(&a.1));
        for k in [0, 1, 10, 200, 999] {
            assert_eq!(Leaders::of(k, scored(), is_allowed), sorted[..k.min(sorted.len())]);
        }
    }
}
