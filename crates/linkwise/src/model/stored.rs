//! The tensors of a model file that are not weights. They hold what is too large for its header.

use std::borrow::Cow;

use linkwise_graph::Vocabulary;
use safetensors::{Dtype, SafeTensors};

use super::Entities;

/// The entities' ids, joined.
const IDS: &str = "entities.ids";
/// The length of each in bytes.
const ID_LENGTHS: &str = "entities.id_lengths";

/// A tensor to be written.
pub(crate) struct StoredTensor<'a> {
    pub name: String,
    pub dtype: Dtype,
    pub shape: Vec<usize>,
    pub bytes: Cow<'a, [u8]>,
}

impl<'a> StoredTensor<'a> {
    pub fn floats(name: &str, shape: Vec<usize>, values: &'a [f32]) -> Self {
        Self { name: name.to_owned(), dtype: Dtype::F32, shape, bytes: bytemuck::cast_slice(values).into() }
    }

    pub fn integers(name: &str, values: &[u32]) -> Self {
        let bytes = bytemuck::cast_slice::<u32, u8>(values).to_vec().into();
        Self { name: name.to_owned(), dtype: Dtype::U32, shape: vec![values.len()], bytes }
    }

    pub fn bytes(name: &str, shape: Vec<usize>, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { name: name.to_owned(), dtype: Dtype::U8, shape, bytes: bytes.into() }
    }
}

/// A table of whole numbers.
pub(crate) struct Integers {
    pub values: Vec<u32>,
    /// The size of its last axis.
    pub width: usize,
}

/// The tensors of a file that is being read. One that is absent or malformed is `None`.
pub(crate) struct TensorFile<'a> {
    pub format_version: u64,
    pub tensors: SafeTensors<'a>,
}

impl<'a> TensorFile<'a> {
    pub fn floats(&self, name: &str, shape: &[usize]) -> Option<Vec<f32>> {
        let tensor = self.tensors.tensor(name).ok()?;
        (tensor.dtype() == Dtype::F32 && tensor.shape() == shape).then(|| bytemuck::pod_collect_to_vec(tensor.data()))
    }

    pub fn integers(&self, name: &str) -> Option<Integers> {
        let tensor = self.tensors.tensor(name).ok().filter(|tensor| tensor.dtype() == Dtype::U32)?;
        Some(Integers { values: bytemuck::pod_collect_to_vec(tensor.data()), width: *tensor.shape().last()? })
    }

    pub fn bytes(&self, name: &str) -> Option<&'a [u8]> {
        Some(self.tensors.tensor(name).ok()?.data())
    }
}

impl Entities {
    /// Their ids.
    pub fn to_tensors(&self) -> [StoredTensor<'static>; 2] {
        let ids = || self.names.iter().map(|(_, id)| id);
        let joined: String = ids().collect();
        let lengths: Vec<u32> = ids().map(|id| id.len() as u32).collect();
        [
            StoredTensor::bytes(IDS, vec![joined.len()], joined.into_bytes()),
            StoredTensor::integers(ID_LENGTHS, &lengths),
        ]
    }

    pub fn from_tensors(file: &TensorFile) -> Option<Self> {
        let mut joined = file.bytes(IDS)?;
        let lengths = file.integers(ID_LENGTHS)?.values;
        let mut names = Vocabulary::with_capacity(lengths.len());
        for &length in &lengths {
            names.insert(str::from_utf8(joined.split_off(..length as usize)?).ok()?);
        }
        (names.len() == lengths.len()).then(|| Self::named(names, None))
    }
}
