//! Settings that were given and can have no effect. Those that the model lacks altogether are refused elsewhere.

use crate::Settings;
use crate::recipe::LossKind;

/// A note for each of the `given` settings that the `complete` ones leave without effect.
pub(crate) fn unused_notes(given: &Settings, complete: &Settings, validates: bool) -> Vec<String> {
    let unused = [
        (
            given.temperature.is_some() && complete.loss != Some(LossKind::Adversarial),
            "--temperature has no effect: only --loss adversarial uses it",
        ),
        (
            given.filtered.is_some() && complete.shared_negatives.is_none(),
            "--filtered has no effect: it is about --shared-negatives, and this run has none",
        ),
        (
            given.anchor_shares.is_some() && complete.anchors == Some(0),
            "--anchor-shares has no effect: the model has no anchors",
        ),
        (
            given.both_ends == Some(true) && complete.undirected != Some(true),
            "--both-ends has no effect: only an --undirected model scores a pair from both ends",
        ),
        (given.patience.is_some() && !validates, "--patience has no effect: the run has no validation"),
        (given.validate_every.is_some() && !validates, "--validate-every has no effect: the run has no validation"),
    ];
    unused.into_iter().filter(|(is_unused, _)| *is_unused).map(|(_, note)| note.to_owned()).collect()
}
