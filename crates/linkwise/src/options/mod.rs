//! Flags, TOML files, presets and Python's arguments, resolved once into a typed [`Plan`].
//!
//! From strongest to weakest: what the caller gave, the shape of the model to start from, what the data and the task
//! call for, the preset, and the model's own defaults.

mod presets;
mod reading;
mod relations;
mod resumed;
mod unused;

pub(crate) use resumed::{check_unchanged, for_resumed_run};
pub(crate) use unused::unused_notes;

use linkwise_graph::message::{message, setting};

use crate::choices::Difference;
use crate::model::{Architecture, Choices, ModelKind, Plan, Situation};
use crate::recipe::TaskKind;
use crate::{Error, Model, Result, Settings};

/// What a run is to do.
pub(crate) struct Resolved {
    pub plan: Plan,
    /// The same in the user's words, with every default filled in. Reports show them, and checkpoints store them.
    pub settings: Settings,
}

impl Settings {
    /// Like [`or`](Self::or), but any limit on the run's length replaces all of `fallback`'s, and so does any choice
    /// of negatives.
    pub fn over(&self, fallback: &Self) -> Self {
        let &Self { epochs, max_steps, max_time, .. } = if self.has_limit() { self } else { fallback };
        let &Self { negatives, shared_negatives, .. } = if self.has_negatives() { self } else { fallback };
        Self { epochs, max_steps, max_time, negatives, shared_negatives, ..self.or(fallback) }
    }
}

/// The `given` settings with the shape and the task of the model to start from.
fn with_start(given: &Settings, start: &Model) -> Result<Settings> {
    let mut shape = start.family().training()?.settings();
    // A blend is made around an NBFNet.
    shape.model.take_if(|kind| *kind == ModelKind::Nbfnet && given.model == Some(ModelKind::Auto));
    let task = Some(start.history.task).filter(|task| !task.is_entity());
    let merged = Settings { task: given.task.or(task), ..given.or(&shape) };
    match shape.first_difference(&merged) {
        Some(Difference { name, own, other }) => {
            let asked = other.unwrap_or_default();
            Err(Error::Settings(message!(
                setting(&name).briefly(),
                " is {own} in the model to start from, and cannot become {asked}: leave it out"
            )))
        }
        None => Ok(merged),
    }
}

/// A blend, unless the settings are about one model, or leave nothing to fit a blend on.
fn usual_model(given: &Settings) -> ModelKind {
    let &Settings { seed, epochs, max_steps, max_time, patience, validate_every, .. } = given;
    let of_any_run = Settings {
        target: given.target.clone(),
        task: given.task.filter(TaskKind::is_entity),
        validation_triples: given.validation_triples.filter(|&triples| triples > 0),
        seed,
        epochs,
        max_steps,
        max_time,
        patience,
        validate_every,
        ..Settings::default()
    };
    if *given == of_any_run { ModelKind::Auto } else { ModelKind::Nbfnet }
}

/// Lets the model fill in what is still open.
fn settle(chosen: Settings, situation: Situation) -> Result<Resolved> {
    let mut choices = Choices::new(chosen);
    let kind = choices.model().or(Default::default());
    choices.preset().or_maybe(None);
    let plan = (kind.defaults().plan)(kind, &mut choices, situation)?;
    // Any model may be told that it is directed.
    if choices.settled().undirected.is_none() && choices.undirected().or_maybe(None) == Some(true) {
        return Err(Error::Settings(message!("{kind} cannot be undirected: use nbfnet")));
    }
    Ok(Resolved { plan, settings: choices.settled().clone() })
}

pub(crate) fn for_new_run(given: &Settings, situation: Situation) -> Result<Resolved> {
    let mut given = given.clone();
    // NBFNet alone could not read the text or the features.
    let is_for_blend = situation.start.is_none_or(|start| matches!(start.architecture, Architecture::Nbfnet(_)));
    if is_for_blend && !situation.sources.is_empty() {
        given.model.get_or_insert(ModelKind::Auto);
    }
    let given = situation.start.map_or_else(|| Ok(given.clone()), |start| with_start(&given, start))?;
    let kind = given.model.unwrap_or_else(|| usual_model(&given));
    let given = Settings { model: Some(kind), ..given };
    let for_data = given.or(&(kind.defaults().for_data)(&given, situation));
    let chosen = relations::with_task_defaults(for_data, situation)?.with_preset(kind)?;
    let resolved = settle(chosen.clone(), situation)?;
    // The check of ranges comes first, since NaN differs even from itself.
    resolved.plan.recipe.check()?;
    match chosen.first_difference(&resolved.settings) {
        Some(Difference { name, other: None, .. }) => {
            Err(Error::Settings(message!("{kind} has no setting ", setting(&name).briefly(), ": leave it out")))
        }
        Some(Difference { name, .. }) => {
            Err(Error::Settings(message!(setting(&name).briefly(), ": it is not a finite number")))
        }
        None => Ok(resolved),
    }
}
