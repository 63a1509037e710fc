//! Results that are kept for later queries, within a limit on memory.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::sync::Arc;

use linkwise_graph::Graph;

/// The bytes that a cache may hold. They grow with the graph, since reading it has taken about as many.
pub(super) fn capacity(graph: &Graph) -> f64 {
    (128.0 * graph.triples().len() as f64).clamp(64e6, 1e9)
}

/// Drops its oldest values to make room. The newest stays whatever its size.
pub(super) struct Cache<K, V: ?Sized> {
    values: HashMap<K, Arc<V>>,
    /// Each key with the bytes of its value.
    oldest_first: VecDeque<(K, f64)>,
    free_bytes: f64,
}

impl<K: Copy + Eq + Hash, V: ?Sized> Cache<K, V> {
    pub fn new(bytes: f64) -> Self {
        Self { values: HashMap::new(), oldest_first: VecDeque::new(), free_bytes: bytes }
    }

    pub fn get(&self, key: K) -> Option<Arc<V>> {
        self.values.get(&key).cloned()
    }

    /// Does nothing if the key has a value already.
    pub fn insert(&mut self, key: K, value: Arc<V>, bytes: f64) {
        if self.values.contains_key(&key) {
            return;
        }
        while self.free_bytes < bytes
            && let Some((oldest, freed)) = self.oldest_first.pop_front()
        {
            self.values.remove(&oldest);
            self.free_bytes += freed;
        }
        self.values.insert(key, value);
        self.oldest_first.push_back((key, bytes));
        self.free_bytes -= bytes;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_oldest_values_make_room() {
        let mut cache = Cache::new(10.0);
        let kept = |cache: &Cache<u8, u8>| (0..6).filter(|&key| cache.get(key).is_some()).collect::<Vec<_>>();
        [0, 1, 1, 2].into_iter().for_each(|key| cache.insert(key, Arc::new(key), 4.0));
        assert_eq!(kept(&cache), [1, 2]);
        cache.insert(3, Arc::new(3), 25.0);
        assert_eq!(kept(&cache), [3]);
        [4, 5].into_iter().for_each(|key| cache.insert(key, Arc::new(key), 5.0));
        assert_eq!(kept(&cache), [4, 5]);
    }
}
