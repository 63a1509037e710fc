//! Takes the place of `model::ultra::import` in a build without the feature `pytorch`.

use std::path::Path;

use linkwise_graph::message::needs_feature;

use crate::{Error, Model, Result};

impl Model {
    /// Fails, since reading a `.pth` checkpoint of ULTRA needs the Cargo feature `pytorch`.
    pub fn import(path: impl AsRef<Path>) -> Result<Self> {
        let problem = needs_feature("reading a PyTorch checkpoint", "pytorch");
        Err(Error::ModelFile { path: path.as_ref().to_owned(), problem })
    }
}
