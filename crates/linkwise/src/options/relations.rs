//! The settings under which relations are learned.

use linkwise_graph::message::{message, setting};

use crate::model::Situation;
use crate::recipe::{LossKind, Sampling, TaskKind};
use crate::{Error, Result, Settings};

/// The `given` settings over those that relation prediction needs, if that is their task.
pub(super) fn with_task_defaults(given: Settings, situation: Situation) -> Result<Settings> {
    if given.task != Some(TaskKind::Relation) {
        return Ok(given);
    }
    let model = given.model.unwrap_or_default();
    let Some(own) = (model.defaults().for_relations)(situation) else {
        return Err(Error::Settings(message!("{model} cannot learn to predict relations: use nodepiece or nbfnet")));
    };
    let unusable = [
        ("loss", given.loss.is_some_and(|loss| loss != LossKind::Binary)),
        ("shared-negatives", given.shared_negatives.is_some()),
        ("answers", given.answers.is_some_and(|most| most > 1)),
        ("sampling", given.sampling == Some(Sampling::Stratified)),
        ("smoothing", given.smoothing.is_some_and(|share| share != 0.0)),
    ];
    if let Some((name, _)) = unusable.into_iter().find(|(_, is_given)| *is_given) {
        return Err(Error::Settings(message!(
            "relations are learned with the plain binary loss, against ",
            setting("negatives"),
            " wrong ones: leave out ",
            setting(name).briefly()
        )));
    }
    Ok(given.or(&Settings { loss: Some(LossKind::Binary), ..own }))
}
