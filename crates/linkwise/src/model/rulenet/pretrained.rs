//! The built-in model. `scripts/pretrain.py` makes its file.

use crate::Model;

/// The name that stands for it wherever a model file can.
pub(crate) const PRETRAINED: &str = "pretrained";

impl Model {
    /// The built-in [`RuleNet`](super::RuleNet), which answers on any graph without training or a download.
    pub fn pretrained() -> Self {
        Self::from_bytes(include_bytes!("pretrained.model")).expect("the built-in file is a model")
    }
}
