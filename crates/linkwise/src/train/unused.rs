//! Settings that were given and can have no effect. Those that the model lacks altogether are refused elsewhere.

use super::{LossKind, Settings};
use crate::{Error, Result};

/// Refuses NaN and infinity. Settings are merged as JSON, which would turn those into "not given".
pub(super) fn check_finite(settings: &Settings) -> Result<()> {
    let shares = settings.anchor_shares.iter().flatten().map(|&share| ("anchor-shares", Some(share)));
    let numbers = [
        ("dropout", settings.dropout),
        ("encoder-learning-rate", settings.encoder_learning_rate),
        ("temperature", settings.temperature),
        ("edge-dropout", settings.edge_dropout),
        ("learning-rate", settings.learning_rate),
        ("weight-decay", settings.weight_decay),
        ("averaging", settings.averaging),
        ("scale", settings.scale),
        ("margin", settings.margin),
        ("smoothing", settings.smoothing),
        ("n3", settings.n3),
        ("epochs", settings.epochs),
    ];
    match numbers.into_iter().chain(shares).find(|(_, value)| value.is_some_and(|value| !value.is_finite())) {
        Some((name, _)) => Err(Error::Settings(format!("{name}: it is not a finite number"))),
        None => Ok(()),
    }
}

/// A note for each of the `given` settings that the `complete` ones leave without effect.
pub(super) fn notes(given: &Settings, complete: &Settings, validates: bool) -> Vec<String> {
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
