//! Named sets of settings.

use std::collections::HashMap;

use linkwise_graph::message::message;

use crate::model::ModelKind;
use crate::{Error, Result, Settings};

/// Each has a table of settings per model.
const PRESETS: [(&str, &str); 5] = [
    ("wn18rr", include_str!("../../presets/wn18rr.toml")),
    ("fb15k237", include_str!("../../presets/fb15k237.toml")),
    ("codex-s", include_str!("../../presets/codex-s.toml")),
    ("wikikg2", include_str!("../../presets/wikikg2.toml")),
    ("published", include_str!("../../presets/published.toml")),
];

/// The presets that a model has, by name.
fn presets_of(model: ModelKind) -> Vec<(&'static str, Settings)> {
    let tables = |text| toml::from_str::<HashMap<ModelKind, Settings>>(text).expect("presets are well formed");
    PRESETS.into_iter().filter_map(|(name, text)| Some((name, tables(text).remove(&model)?))).collect()
}

impl Settings {
    /// These settings over those of the preset that they name.
    pub(super) fn with_preset(&self, model: ModelKind) -> Result<Self> {
        let Some(name) = &self.preset else { return Ok(self.clone()) };
        // A blend's settings are its NBFNet's.
        let presets = presets_of(if model == ModelKind::Auto { ModelKind::Nbfnet } else { model });
        if let Some((_, preset)) = presets.iter().find(|(known, _)| known == name) {
            let mut preset = preset.clone();
            if self.anchors_per_node == Some(0) {
                preset.anchors = None;
            }
            // An entity cannot have more anchors than there are.
            if let Some(anchors) = self.anchors {
                preset.anchors_per_node = preset.anchors_per_node.map(|count| count.min(anchors));
            }
            return Ok(self.over(&preset));
        }
        let names: Vec<_> = presets.iter().map(|(name, _)| *name).collect();
        let names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
        Err(Error::Settings(message!("there is no preset {name:?} for {model}; its presets are: {names}")))
    }
}
