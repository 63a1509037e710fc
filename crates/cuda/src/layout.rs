//! How the parameters lie on the device: vectors padded to a multiple of four, each real part beside its imaginary
//! part, and matrices as [input, output]. Weights, gradients and the optimiser's state all keep this layout, and are
//! only rearranged when they cross to or from the host.

use std::ops::Range;
use std::sync::Arc;

use linkwise_kernels::{Aggregate, Message};

use crate::memory::Buffer;
use crate::ops::{Linear, Shape};
use crate::stack::Layer;
use crate::{Error, Gpu, Result};

/// The origin of a value that is padding.
const PADDING: u32 = u32::MAX;

/// For each place along an axis on the device, the place on the host. None is padding.
pub(crate) type Axis = Vec<Option<usize>>;

/// Where the tensor of a name lies among the host's values.
pub(crate) type Find<'a> = &'a dyn Fn(&str) -> Option<Range<usize>>;

/// Lays out tensors, which it knows by their names in model files.
pub(crate) struct Builder<'a> {
    shape: Shape,
    find: Find<'a>,
    origins: Vec<u32>,
}

impl<'a> Builder<'a> {
    pub fn new(shape: Shape, find: Find<'a>) -> Self {
        Self { shape, find, origins: Vec::new() }
    }

    /// This many vectors, one after another.
    pub fn vectors(&self, count: usize) -> Axis {
        let Shape { dim, message, .. } = self.shape;
        let lane = |at: usize| if message == Message::Rotate { at % 2 * (dim / 2) + at / 2 } else { at };
        let vector = |index: usize| (0..self.shape.width()).map(move |at| (at < dim).then(|| index * dim + lane(at)));
        (0..count).flat_map(vector).collect()
    }

    fn add(&mut self, name: &str, places: impl Iterator<Item = Option<usize>>) -> Result<Range<usize>> {
        let stored = (self.find)(name).ok_or_else(|| Error::Unsupported(format!("the model has no {name}")))?;
        let start = self.origins.len();
        self.origins.extend(places.map(|place| place.map_or(PADDING, |place| (stored.start + place) as u32)));
        Ok(start..self.origins.len())
    }

    /// A tensor of `count` vectors.
    pub fn table(&mut self, name: &str, count: usize) -> Result<Range<usize>> {
        self.add(name, self.vectors(count).into_iter())
    }

    /// Some columns of a matrix that the host has as [output, `columns`].
    fn weights(&mut self, prefix: &str, columns: usize, inputs: &Axis, outputs: &Axis) -> Result<Linear> {
        let row = |&input: &Option<usize>| outputs.iter().map(move |&output| Some(output? * columns + input?));
        let weights = self.add(&format!("{prefix}.weight"), inputs.iter().flat_map(row))?;
        Ok(Linear { weights, bias: 0..0, inputs: inputs.len(), outputs: outputs.len(), scalers: 1 })
    }

    /// A map with a bias. Its input on the host has `columns` numbers, and starts with `inputs`.
    fn affine(&mut self, prefix: &str, columns: usize, inputs: &Axis, outputs: &Axis) -> Result<Linear> {
        let linear = self.weights(prefix, columns, inputs, outputs)?;
        Ok(Linear { bias: self.add(&format!("{prefix}.bias"), outputs.iter().copied())?, ..linear })
    }

    /// An affine map of `inputs` vectors.
    pub fn linear(&mut self, prefix: &str, inputs: usize, outputs: &Axis) -> Result<Linear> {
        self.affine(prefix, inputs * self.shape.dim, &self.vectors(inputs), outputs)
    }

    pub fn layer(&mut self, prefix: &str) -> Result<Layer> {
        let (dim, aggregate, vector): (_, Aggregate, _) = (self.shape.dim, self.shape.aggregate, self.vectors(1));
        let (statistics, scalers) = (aggregate.statistics(), aggregate.scalers());
        // The host's order is dimension, statistic, scaler, and the device's is the reverse.
        let columns = |index: usize| {
            let (scaler, statistic) = (index / statistics, index % statistics);
            vector.iter().map(move |&i| Some(dim + (i? * statistics + statistic) * scalers + scaler))
        };
        let pooled: Axis = (0..scalers * statistics).flat_map(columns).collect();
        let (linear, columns) = (format!("{prefix}.linear"), dim * (1 + statistics * scalers));
        Ok(Layer {
            own: self.affine(&linear, columns, &vector, &vector)?,
            pooled: Linear {
                inputs: pooled.len() / scalers,
                scalers,
                ..self.weights(&linear, columns, &pooled, &vector)?
            },
            gain: self.table(&format!("{prefix}.layer_norm.weight"), 1)?,
            shift: self.table(&format!("{prefix}.layer_norm.bias"), 1)?,
        })
    }

    /// Fails unless each of the host's `len` values has exactly one place, so no part of a model is ever ignored.
    pub fn finish(self, gpu: Gpu, len: usize) -> Result<Layout> {
        if self.origins.len() >= PADDING as usize {
            return Err(Error::Unsupported(format!("the model has {len} parameters")));
        }
        let (mut placed, mut real) = (vec![false; len], self.origins.iter().filter(|&&origin| origin != PADDING));
        let is_new = |&origin: &u32| placed.get_mut(origin as usize).is_some_and(|seen| !std::mem::replace(seen, true));
        if !real.all(is_new) || placed.contains(&false) {
            return Err(Error::Unsupported("the model has weights of another kind".into()));
        }
        Ok(Layout { gpu, origins: self.origins, len })
    }
}

pub(crate) struct Layout {
    pub gpu: Gpu,
    /// For each value on the device, its place on the host.
    origins: Vec<u32>,
    len: usize,
}

impl Layout {
    fn pack(&self, values: &[f32]) -> Vec<f32> {
        assert_eq!(values.len(), self.len);
        self.origins.iter().map(|&origin| if origin == PADDING { 0.0 } else { values[origin as usize] }).collect()
    }

    pub fn upload(self: &Arc<Self>, values: &[f32]) -> Result<Values> {
        Ok(Values { buffer: self.gpu.store("a copy of the weights", &self.pack(values))?, layout: self.clone() })
    }

    pub fn zeros(self: &Arc<Self>) -> Result<Values> {
        self.upload(&vec![0.0; self.len])
    }
}

/// A number on the device for each of a model's parameters: its weights, their gradient, or an optimiser's state.
pub struct Values {
    pub(crate) layout: Arc<Layout>,
    pub(crate) buffer: Buffer<f32>,
}

impl Values {
    /// Replaces them with these, which are in the order of the model's parameters.
    pub fn write(&mut self, values: &[f32]) -> Result<()> {
        self.buffer.write(&self.layout.pack(values))
    }

    /// Them, in the order of the model's parameters.
    pub fn read(&self) -> Result<Vec<f32>> {
        let mut values = vec![0.0; self.layout.len];
        let placed = self.layout.origins.iter().zip(self.buffer.read()?).filter(|(origin, _)| **origin != PADDING);
        placed.for_each(|(&origin, value)| values[origin as usize] = value);
        Ok(values)
    }

    /// Makes each zero.
    pub fn clear(&mut self) -> Result<()> {
        self.buffer.clear()
    }
}
