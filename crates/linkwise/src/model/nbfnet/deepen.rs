//! Adding layers to a trained NBFNet, so that a run can start shallow, where steps are cheap.

use super::{Nbfnet, Readout};
use crate::model::Architecture;
use crate::parameters::Parameters;
use crate::random::{Purpose, stream};
use crate::{Model, Result};

/// A new layer's norm has no gain and this shift: too little to change a score, but enough to pass ReLU a gradient.
const SHIFT: f32 = 1e-6;

impl Model {
    /// If it is an NBFNet with fewer layers, the model with further ones that change nothing yet.
    pub(crate) fn deepened(self, layers: usize, seed: u64) -> Result<Self> {
        let architecture = match &self.architecture {
            Architecture::Nbfnet(shape) if shape.layers < layers && shape.readout == Readout::Last => {
                Architecture::Nbfnet(Nbfnet { layers, ..shape.clone() })
            }
            _ => return Ok(self),
        };
        let mut deeper = Self { architecture, ..self.clone() };
        deeper.parameters = Parameters::initial(deeper.layout()?, &mut stream(seed, Purpose::Weights, [0, 0]));
        for tensor in deeper.parameters.tensors().to_vec() {
            let values = &mut deeper.parameters.values_mut()[tensor.span.range()];
            match self.parameters.tensors().iter().find(|trained| trained.name == tensor.name) {
                Some(trained) => values.copy_from_slice(&self.parameters[trained.span]),
                None if tensor.name.ends_with("layer_norm.weight") => values.fill(0.0),
                None if tensor.name.ends_with("layer_norm.bias") => values.fill(SHIFT),
                None => {}
            }
        }
        Ok(deeper)
    }
}
