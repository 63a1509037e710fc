//! Settings that were given and can have no effect. Those that the model lacks altogether are refused elsewhere.

use linkwise_graph::message::{Message, message, setting};

use crate::Settings;
use crate::recipe::LossKind;

/// A note for each of the `given` settings that the `complete` ones leave without effect.
pub(crate) fn unused_notes(given: &Settings, complete: &Settings, validates: bool) -> Vec<Message> {
    let mut notes = Vec::new();
    let mut note = |name: &str, reason: Message| notes.push(message!(setting(name), " has no effect: ", reason));
    if given.temperature.is_some() && complete.loss != Some(LossKind::Adversarial) {
        note("temperature", message!("only ", setting("loss").word("adversarial"), " uses it"));
    }
    if given.filtered.is_some() && complete.shared_negatives.is_none() {
        note("filtered", message!("it is about ", setting("shared_negatives"), ", and this run has none"));
    }
    if given.anchor_shares.is_some() && complete.anchors == Some(0) {
        note("anchor_shares", "the model has no anchors".into());
    }
    if given.both_ends == Some(true) && complete.undirected != Some(true) {
        note("both_ends", message!("only an ", setting("undirected"), " model scores a pair from both ends"));
    }
    if given.patience.is_some() && !validates {
        note("patience", "the run has no validation".into());
    }
    if given.validate_every.is_some() && !validates {
        note("validate_every", "the run has no validation".into());
    }
    notes
}
