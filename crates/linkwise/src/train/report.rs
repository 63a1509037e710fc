//! A finished run as JSON.

use serde::Serialize;
use serde_json::{Value, json};

use super::Trained;
use crate::model::blend::Blend;

impl Trained {
    /// The run as `train --json` reports it, given its [settings](super::Trainer::settings).
    pub fn report(&self, settings: &impl Serialize) -> Value {
        let Self { model, progress, ending, validation, was_improving } = self;
        let validation = progress.best.map(|best| {
            let mut fields = json!(validation);
            fields[progress.metric] = best.into();
            fields["step"] = model.history().steps.into();
            fields
        });
        json!({
            "model": model.architecture().name(),
            "parameters": model.parameter_count(),
            "members": model.blend().map(Blend::report),
            "steps": progress.step,
            "epochs": progress.epoch,
            "seconds": progress.seconds,
            "loss": progress.loss,
            "validation": validation,
            "ending": ending,
            "was_improving": was_improving,
            "settings": settings,
        })
    }
}
