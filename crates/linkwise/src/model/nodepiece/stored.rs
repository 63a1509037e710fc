//! NodePiece's tokens in a model file.

use super::Tokens;
use crate::model::stored::{StoredTensor, TensorFile};

const ANCHORS: &str = "tokens.anchors";
const LAYOUT: &str = "tokens.layout";
const ROWS: &str = "tokens.rows";
/// What version 1 has in place of the layout and the rows: four bytes to a slot.
const WIDE_NEAREST: &str = "tokens.nearest";
const WIDE_KINDS: &str = "tokens.kinds";

impl Tokens {
    pub(super) fn to_tensors(&self) -> Vec<StoredTensor<'_>> {
        let (layout, rows) = self.stored();
        vec![
            StoredTensor::integers(ANCHORS, &self.anchors),
            StoredTensor::integers(LAYOUT, &layout),
            StoredTensor::bytes(ROWS, vec![self.len(), self.row_bytes()], rows),
        ]
    }

    pub(super) fn from_tensors(file: &TensorFile) -> Option<Self> {
        let anchors = file.integers(ANCHORS)?.values;
        if file.format_version == 1 {
            let nearest = file.integers(WIDE_NEAREST)?;
            let kinds = file.integers(WIDE_KINDS)?;
            return Self::new(anchors, [nearest.width, kinds.width], &nearest.values, &kinds.values);
        }
        let layout = file.integers(LAYOUT)?.values.try_into().ok()?;
        Self::from_stored(anchors, layout, file.bytes(ROWS)?.to_vec())
    }
}
