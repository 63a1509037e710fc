//! A finished run as JSON.

use serde::Serialize;
use serde_json::{Value, json};

use super::Trained;

impl Trained {
    /// The run as `train --json` reports it, given its [settings](super::Trainer::settings).
    pub fn report(&self, settings: &impl Serialize) -> Value {
        let Self { model, progress, ending, validation } = self;
        let validation = progress.best.map(|best| {
            let mut fields = json!(validation);
            fields[progress.metric] = best.into();
            fields["step"] = model.history().steps.into();
            fields
        });
        json!({
            "model": model.architecture().name(),
            "parameters": model.parameters().values().len(),
            "steps": progress.step,
            "epochs": progress.epoch,
            "seconds": progress.seconds,
            "loss": progress.loss,
            "validation": validation,
            "ending": ending,
            "settings": settings,
        })
    }
}
