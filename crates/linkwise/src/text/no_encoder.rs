//! Takes the place of `text::encoder` in a build without the feature `text`. Vectors in the cache can still be used.

use linkwise_graph::message::needs_feature;

use super::EncoderRecord;
use crate::{Error, Result};

pub(crate) struct TextEncoder {
    pub record: EncoderRecord,
}

fn left_out() -> Error {
    Error::Unsuitable(needs_feature("running a text encoder", "text"))
}

impl TextEncoder {
    pub fn open(_: &str) -> Result<Self> {
        Err(left_out())
    }

    pub fn of_record(_: &EncoderRecord, _: Option<&str>) -> Result<Self> {
        Err(left_out())
    }

    pub fn encode(&self, _: &[&str]) -> Result<Vec<f32>> {
        Err(left_out())
    }
}
