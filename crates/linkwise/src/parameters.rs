//! The parameter store: named tensors over flat storage, and their gradient.

use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use rand::{Rng, RngExt};
use rand_distr::StandardNormal;

/// Where a tensor lies in the flat storage.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    start: usize,
    end: usize,
}

impl Span {
    /// The positions of the tensor's values.
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

/// A tensor's values before training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Init {
    Constant(f32),
    /// With this standard deviation.
    Normal(f32),
    /// Between this bound and its negative.
    Uniform(f32),
}

/// The name, shape and place of a row-major tensor.
#[derive(Clone, Debug, PartialEq)]
pub struct Tensor {
    /// The name under which model files store it.
    pub name: String,
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// Its place among the values.
    pub span: Span,
    init: Init,
}

/// The tensors that a model declares.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Layout {
    pub tensors: Vec<Tensor>,
}

impl Layout {
    pub fn len(&self) -> usize {
        self.tensors.last().map_or(0, |tensor| tensor.span.end)
    }

    pub fn add(&mut self, name: impl Into<String>, shape: &[usize], init: Init) -> Span {
        let span = Span { start: self.len(), end: self.len() + shape.iter().product::<usize>() };
        self.tensors.push(Tensor { name: name.into(), shape: shape.to_vec(), span, init });
        span
    }

    /// The weight and bias of an affine map, named and started as in PyTorch.
    pub fn linear(&mut self, prefix: &str, inputs: usize, outputs: usize) -> [Span; 2] {
        let init = Init::Uniform((inputs as f32).sqrt().recip());
        [
            self.add(format!("{prefix}.weight"), &[outputs, inputs], init),
            self.add(format!("{prefix}.bias"), &[outputs], init),
        ]
    }
}

/// A model's weights. A clone shares them until one of the two is changed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameters {
    layout: Arc<Layout>,
    values: Arc<Vec<f32>>,
}

impl Parameters {
    pub(crate) fn new(layout: Layout, values: Vec<f32>) -> Self {
        assert_eq!(layout.len(), values.len());
        Self { layout: Arc::new(layout), values: Arc::new(values) }
    }

    pub(crate) fn initial(layout: Layout, random: &mut impl Rng) -> Self {
        let inits = layout.tensors.iter().flat_map(|tensor| tensor.span.range().map(|_| tensor.init));
        let draw = |init| match init {
            Init::Constant(value) => value,
            Init::Normal(deviation) => deviation * random.sample::<f32, _>(StandardNormal),
            Init::Uniform(bound) => random.random_range(-bound..=bound),
        };
        let values = inits.map(draw).collect();
        Self::new(layout, values)
    }

    /// Other values for the same tensors.
    pub(crate) fn with_values(&self, values: Vec<f32>) -> Self {
        assert_eq!(self.values.len(), values.len());
        Self { layout: self.layout.clone(), values: Arc::new(values) }
    }

    /// The tensors, in the order of their values.
    pub fn tensors(&self) -> &[Tensor] {
        &self.layout.tensors
    }

    /// Every value.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Every value, to be changed.
    pub fn values_mut(&mut self) -> &mut [f32] {
        Arc::make_mut(&mut self.values).as_mut_slice()
    }
}

impl Index<Span> for Parameters {
    type Output = [f32];

    fn index(&self, span: Span) -> &[f32] {
        &self.values[span.range()]
    }
}

/// The gradient of a loss with respect to [`Parameters`], laid out like them.
#[derive(Clone, Debug, PartialEq)]
pub struct Gradient {
    values: Vec<f32>,
}

impl Gradient {
    /// A gradient of zeros.
    pub fn zeros(parameters: &Parameters) -> Self {
        Self { values: vec![0.0; parameters.values.len()] }
    }

    /// Makes every value zero.
    pub fn clear(&mut self) {
        self.values.fill(0.0);
    }

    /// Every value.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Every value, to be changed.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    pub(crate) fn disjoint<const N: usize>(&mut self, spans: [Span; N]) -> [&mut [f32]; N] {
        self.values.get_disjoint_mut(spans.map(Span::range)).expect("tensors do not overlap")
    }
}

impl Index<Span> for Gradient {
    type Output = [f32];

    fn index(&self, span: Span) -> &[f32] {
        &self.values[span.range()]
    }
}

impl IndexMut<Span> for Gradient {
    fn index_mut(&mut self, span: Span) -> &mut [f32] {
        &mut self.values[span.range()]
    }
}
