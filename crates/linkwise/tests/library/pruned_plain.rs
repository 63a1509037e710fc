//! The pruned search as the manual describes it, over whole tables and in double precision.

use linkwise::Query;

use crate::dense::{Dense, aggregate, message};

type Edge = (usize, usize, usize);

/// The items for which no more than `limit` are as good or better.
fn best<T: Copy, K: PartialOrd>(items: &[T], limit: usize, key: impl Fn(T) -> K) -> Vec<T> {
    items
        .iter()
        .copied()
        .filter(|&item| items.iter().filter(|&&other| key(other) >= key(item)).count() <= limit)
        .collect()
}

fn sigmoid(score: f64) -> f64 {
    1.0 / (1.0 + (-score).exp())
}

/// Every entity's score, when each layer expands `nodes` of them and keeps `edges`.
pub fn pruned_scores(dense: &Dense, query: Query, (nodes, edges): (usize, usize)) -> Vec<f64> {
    let (dim, vector, source) = (dense.shape.dim, dense.query_vector(query.kind), query.source.0 as usize);
    let score = |state: &Vec<f64>| dense.weights.mlp("priority", &[state, vector].concat())[0];
    let count = |node: usize| 1 + dense.edges.iter().filter(|edge| edge.2 == node).count();
    let mean_log = (0..dense.nodes).map(|node| (count(node) as f64).ln()).sum::<f64>() / dense.nodes as f64;
    let fan = |edge: Edge| dense.edges.iter().filter(|other| (other.0, other.1) == (edge.0, edge.1)).count();
    let mut boundary = vec![vec![0.0; dim]; dense.nodes];
    boundary[source] = vector.to_vec();
    let (mut states, mut reached) = (boundary.clone(), vec![source]);
    for layer in 0..dense.shape.layers {
        let scores: Vec<f64> = states.iter().map(score).collect();
        let senders = best(&reached, nodes, |node| scores[node]);
        let offered: Vec<Edge> = dense.edges.iter().copied().filter(|edge| senders.contains(&edge.0)).collect();
        let seen = best(&offered, 8 * edges, |edge| std::cmp::Reverse(fan(edge)));
        let kept = best(&seen, edges, |edge| (scores[edge.2], sigmoid(scores[edge.0]) / fan(edge) as f64));
        let (table, before) = (dense.edge_vectors(layer, vector), states.clone());
        for node in (0..dense.nodes).filter(|&node| kept.iter().any(|edge| edge.2 == node)) {
            let mut inbox = vec![boundary[node].clone()];
            for &(from, row, to) in kept.iter().filter(|edge| edge.2 == node) {
                let factor = sigmoid(scores[from]) * dense.factor(layer, (from, row, to));
                let sent = message(dense.shape.message, &before[from], &table[row * dim..][..dim]);
                inbox.push(sent.into_iter().map(|value| factor * value).collect());
            }
            let column = |i: usize| inbox.iter().map(|message| message[i]).collect::<Vec<_>>();
            let scale = (count(node) as f64).ln() / mean_log;
            let pooled = (0..dim).flat_map(|i| aggregate(dense.shape.aggregate, &column(i), count(node), scale));
            states[node] = dense.weights.update(&format!("layers.{layer}"), &before[node], &pooled.collect::<Vec<_>>());
            if !reached.contains(&node) {
                reached.push(node);
            }
        }
    }
    states.iter().map(score).collect()
}
