//! ULTRA's PyTorch checkpoints, read as data: nothing in them is run.

use std::path::Path;

use linkwise_graph::message::{Job, message};
use linkwise_graph::{Vocabulary, printable};
use pytorch_reader::{DType, PytorchReader};

use super::Ultra;
use crate::download::Download;
use crate::model::Architecture;
use crate::parameters::Parameters;
use crate::{Error, Model, Result, all_finite};

fn convert(bytes: Vec<u8>) -> Result<Model, String> {
    let trained_on = Download::of_file(&bytes).map(|known| known.trained_on).unwrap_or_default();
    let file = PytorchReader::from_bytes(bytes, Some("model")).map_err(|error| error.to_string())?;
    let bias = |layer: usize| file.get(&format!("entity_model.layers.{layer}.linear.bias"));
    let dim = bias(0).ok_or("it has no tensor entity_model.layers.0.linear.bias")?.num_elements();
    let shape = Ultra { dim, layers: (0..).map_while(bias).count() };
    let mut model = Model::without_weights(Architecture::Ultra(shape), Vocabulary::default());
    let (layout, mut values) = (model.layout().map_err(|error| error.to_string())?, Vec::new());
    for wanted in &layout.tensors {
        let found = file.get(&wanted.name).ok_or_else(|| format!("it has no tensor {}", wanted.name))?;
        if found.shape() != wanted.shape || found.dtype() != DType::F32 {
            return Err(format!(
                "{} is {:?} of shape {:?}, not F32 of shape {:?}",
                wanted.name,
                found.dtype(),
                found.shape(),
                wanted.shape
            ));
        }
        values.append(&mut bytemuck::pod_collect_to_vec(&found.read().map_err(|error| error.to_string())?));
    }
    if let Some(extra) =
        file.keys().into_iter().filter(|name| layout.tensors.iter().all(|wanted| wanted.name != *name)).min()
    {
        return Err(format!("ULTRA has no tensor {extra}"));
    }
    if !all_finite(&values) {
        return Err("some of its weights are not finite".into());
    }
    model.parameters = Parameters::new(layout, values);
    model.history.trained_on = trained_on;
    Ok(model)
}

impl Model {
    /// Reads a `.pth` checkpoint of ULTRA, as its authors' code saves them.
    pub fn import(path: impl AsRef<Path>) -> Result<Self> {
        let refuse = |problem| Error::ModelFile { path: path.as_ref().to_owned(), problem };
        let bytes = std::fs::read(&path).map_err(|error| refuse(message!("cannot read the checkpoint: {error}")))?;
        convert(bytes).map_err(|cause| {
            let cause = printable(&cause);
            refuse(message!("not a checkpoint of ULTRA, such as ", Job::Download.of("ultra_4g"), " gets ({cause})"))
        })
    }
}
