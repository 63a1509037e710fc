//! The settings of a run that goes on from a checkpoint. Only those that say when it ends may change.

use linkwise_graph::message::{message, setting};

use super::{Resolved, settle};
use crate::choices::Difference;
use crate::model::{Situation, Trainable};
use crate::{Error, Result, Settings};

/// Fails if a resumed run is asked for a setting that it does not have, or has with another value.
pub(crate) fn check_unchanged(difference: Option<Difference>) -> Result<()> {
    let problem = match difference {
        None => return Ok(()),
        Some(Difference { name, own, other: Some(stored) }) => {
            message!(
                setting(&name).briefly(),
                " is {stored} in the run that is resumed, and cannot become {own}: leave it out"
            )
        }
        Some(Difference { name, .. }) => {
            message!("the run that is resumed has no setting ", setting(&name).briefly(), ": leave it out")
        }
    };
    Err(Error::Settings(problem))
}

fn endings(settings: &Settings) -> Settings {
    let &Settings { epochs, max_steps, max_time, patience, .. } = settings;
    Settings { epochs, max_steps, max_time, patience, ..Settings::default() }
}

/// A checkpoint's settings, with the ending that is asked for now.
pub(crate) fn for_resumed_run(given: &Settings, stored: &Settings, situation: Situation) -> Result<Resolved> {
    let kind = stored.model.unwrap_or_default();
    // An older checkpoint lacks the settings of later shapes, but its model has them.
    let shape = situation.start.map(|model| model.family().training()).transpose()?.map(Trainable::settings);
    let stored = (kind.defaults().migrate)(stored).or(&shape.unwrap_or_default());
    let with_preset = given.with_preset(kind)?;
    // The run has taken its recipe from its own preset already, and a later release may have changed that.
    let mut asked = if given.preset == stored.preset { given.or(&endings(&with_preset)) } else { with_preset };
    // The usual task is not stored unless it was named.
    asked.task.take_if(|task| task.is_entity() && stored.task.is_none());
    // A run that had none of these may be given them.
    let addable = Settings {
        preset: asked.preset.clone(),
        validate_every: asked.validate_every,
        undirected: asked.undirected,
        ..Settings::default()
    };
    let continued = endings(&asked).over(&stored).or(&addable);
    let resolved = settle(continued.clone(), situation)?;
    resolved.plan.recipe.check()?;
    check_unchanged(asked.first_difference(&continued))?;
    Ok(resolved)
}
