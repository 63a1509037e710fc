//! Adding layers to a trained NBFNet, so that a run can start shallow, where steps are cheap.

use super::{EdgeVectors, Nbfnet, Readout};
use crate::model::Architecture;
use crate::parameters::Parameters;
use crate::random::{Purpose, stream};
use crate::{Model, Result};

/// A new layer's norm has no gain and this shift: too little to change a score, but enough to pass ReLU a gradient.
const SHIFT: f32 = 1e-6;

/// The model with further layers that change nothing yet, unless it has that many or reads them all out.
pub(super) fn deepened(shape: &Nbfnet, model: &Model, layers: usize, seed: u64) -> Result<Option<Model>> {
    if shape.layers >= layers || shape.readout != Readout::Last {
        return Ok(None);
    }
    let mut deeper = Model { architecture: Architecture::Nbfnet(Nbfnet { layers, ..shape.clone() }), ..model.clone() };
    deeper.parameters = Parameters::initial(deeper.layout()?, &mut stream(seed, Purpose::Weights, [0, 0]));
    // A last layer whose edge vectors depend on the query must stay the last.
    let moves_last = shape.edge_vectors == EdgeVectors::Ends && shape.layers > 1;
    let old_last = format!("layers.{}.", shape.layers - 1);
    let new_last = format!("layers.{}.", layers - 1);
    let new_name = |name: &str| if moves_last { name.replace(&old_last, &new_last) } else { name.to_owned() };
    for tensor in deeper.parameters.tensors().to_vec() {
        let values = &mut deeper.parameters.values_mut()[tensor.span.range()];
        match model.parameters.tensors().iter().find(|trained| new_name(&trained.name) == tensor.name) {
            Some(trained) => values.copy_from_slice(&model.parameters[trained.span]),
            None if tensor.name.ends_with("layer_norm.weight") => values.fill(0.0),
            None if tensor.name.ends_with("layer_norm.bias") => values.fill(SHIFT),
            None => {}
        }
    }
    Ok(Some(deeper))
}
