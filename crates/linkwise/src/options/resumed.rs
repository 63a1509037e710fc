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

/// A checkpoint's settings, with those that came after it at the values that it ran with.
fn brought_up_to_date(stored: &Settings, situation: Situation) -> Result<Settings> {
    let shape = situation.start.map(|model| model.family().training()).transpose()?.map(Trainable::settings);
    let migrate = stored.model.unwrap_or_default().defaults().migrate;
    Ok(migrate(stored).or(&shape.unwrap_or_default()))
}

/// What the caller asks of the run, a preset's settings included.
fn asked(given: &Settings, stored: &Settings) -> Result<Settings> {
    let with_preset = given.with_preset(stored.model.unwrap_or_default())?;
    // The run has taken its recipe from its own preset already, and a later release may have changed that.
    let mut asked = if given.preset == stored.preset { given.or(&endings(&with_preset)) } else { with_preset };
    // The usual task is not stored unless it was named.
    asked.task.take_if(|task| task.is_entity() && stored.task.is_none());
    Ok(asked)
}

/// Those that a run which had none of them may still be given.
fn addable(settings: &Settings) -> Settings {
    let &Settings { validate_every, undirected, .. } = settings;
    Settings { preset: settings.preset.clone(), validate_every, undirected, ..Settings::default() }
}

/// A checkpoint's settings, with the ending that is asked for now.
pub(crate) fn for_resumed_run(given: &Settings, stored: &Settings, situation: Situation) -> Result<Resolved> {
    let mut stored = brought_up_to_date(stored, situation)?;
    // The encoder's folder may have moved. Another encoder would change the fingerprint of the data.
    stored.text = stored.text.map(|place| given.text.clone().unwrap_or(place));
    let asked = asked(given, &stored)?;
    let resolved = settle(endings(&asked).over(&stored).or(&addable(&asked)), situation)?;
    resolved.plan.recipe.check()?;
    check_unchanged(asked.first_difference(&resolved.settings))?;
    Ok(resolved)
}
