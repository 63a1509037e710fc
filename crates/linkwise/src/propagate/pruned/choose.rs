//! Which nodes a layer expands, and which of their edges it keeps.
//!
//! Whatever ties at a limit is left out as a whole, so that the order of a file's rows decides nothing.

use linkwise_graph::{Edge, EntityId};

use super::priority;
use super::visible::{Fan, Visible};

/// How many edges a layer may look at for each that it can keep. Without a limit, one hub would cost a million lookups.
const LOOKED_AT_PER_KEPT: usize = 8;

/// The most that one layer may do.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budget {
    pub nodes: usize,
    pub edges: usize,
}

/// An edge that a layer could send along.
#[derive(Clone, Copy)]
pub(super) struct Offer {
    /// The sender's place among the expanded nodes.
    pub sender: u32,
    pub edge: Edge,
}

/// A whole number that sorts as the float does.
pub(super) fn ordered(value: f32) -> u64 {
    let bits = value.to_bits();
    u64::from(if bits >> 31 == 1 { !bits } else { bits | 1 << 31 })
}

/// Keeps, in their order, at most `limit` items: those with the highest keys.
pub(super) fn keep_best<T>(items: &mut Vec<T>, keys: &[u64], limit: usize) {
    if items.len() > limit {
        let first_out = *keys.to_vec().select_nth_unstable(items.len() - limit - 1).1;
        let mut keys = keys.iter();
        items.retain(|_| keys.next() > Some(&first_out));
    }
}

/// Leaves out the longest fans, until the rest have at most `limit` edges.
fn keep_shortest(fans: &mut Vec<(u32, Fan)>, limit: usize) {
    let mut lengths: Vec<usize> = fans.iter().map(|(_, fan)| fan.len()).collect();
    if lengths.iter().sum::<usize>() > limit {
        lengths.sort_unstable();
        let mut total = 0;
        let first_out = lengths.into_iter().find(|length| {
            total += length;
            total > limit
        });
        fans.retain(|(_, fan)| Some(fan.len()) < first_out);
    }
}

/// The edges of the `senders`, who are given with their scores, whose targets score highest. All unreached targets
/// score the same; there, a sender's priority is shared among its edges of one kind, and the largest shares win.
pub(super) fn best_edges(
    visible: &Visible,
    senders: &[(EntityId, f32)],
    limit: usize,
    score_of: impl Fn(EntityId) -> f32,
) -> Vec<Offer> {
    let mut fans = Vec::with_capacity(2 * senders.len());
    for (sender, &(entity, _)) in (0..).zip(senders) {
        visible.for_each_fan(entity, |fan| fans.push((sender, fan)));
    }
    keep_shortest(&mut fans, LOOKED_AT_PER_KEPT * limit);
    let mut offers = Vec::with_capacity(fans.iter().map(|(_, fan)| fan.len()).sum());
    fans.iter().for_each(|&(sender, fan)| fan.for_each(|edge| offers.push(Offer { sender, edge })));
    if offers.len() > limit {
        let mut keys = Vec::with_capacity(offers.len());
        let priorities: Vec<f32> = senders.iter().map(|&(_, score)| priority(score)).collect();
        for (sender, fan) in &fans {
            let share = ordered(priorities[*sender as usize] / fan.len() as f32);
            fan.for_each(|edge| keys.push(ordered(score_of(edge.target)) << 32 | share));
        }
        keep_best(&mut offers, &keys, limit);
    }
    offers
}
