//! Takes the place of `download::client` in a build without the feature `download`.

use linkwise_graph::message::{Message, needs_feature};

pub(super) fn get(_: &str, _: &mut dyn FnMut(u64, Option<u64>)) -> Result<Vec<u8>, Message> {
    Err(needs_feature("downloading", "download"))
}
