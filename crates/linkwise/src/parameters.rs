//! The parameter store: named tensors over flat storage, and their gradient.
//!
//! The dense tensors come first. After them may come tables of vectors, whose rows are numbered through. A batch
//! touches few of those, so a gradient holds the dense part whole and only the touched rows.

use std::ops::{Index, IndexMut, Range};
use std::sync::Arc;

use linkwise_kernels::add_scaled;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use rayon::prelude::*;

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
    /// Like `Uniform`, and the same at every place along the first axis.
    Repeated(f32),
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
    /// What its learning rate is multiplied by.
    pub(crate) pace: f32,
}

impl Tensor {
    /// Whether it is the matrix of an affine map to 2 to 256 outputs, and no more than it has inputs.
    pub(crate) fn is_wide_map(&self) -> bool {
        matches!((self.init, &self.shape[..]), (Init::Uniform(_), &[outputs, inputs]) if (2..=inputs.min(256)).contains(&outputs))
    }
}

/// The tensors that a model declares.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Layout {
    pub tensors: Vec<Tensor>,
    /// How many rows the tables have, and their length.
    rows: (usize, usize),
}

impl Layout {
    pub fn len(&self) -> usize {
        self.tensors.last().map_or(0, |tensor| tensor.span.end)
    }

    pub fn add(&mut self, name: impl Into<String>, shape: &[usize], init: Init) -> Span {
        assert_eq!(self.rows.0, 0, "dense tensors come before the tables");
        let span = Span { start: self.len(), end: self.len() + shape.iter().product::<usize>() };
        self.tensors.push(Tensor { name: name.into(), shape: shape.to_vec(), span, init, pace: 1.0 });
        span
    }

    /// Adds a tensor that starts at zero, and learns at this share of the usual rate.
    pub fn add_slow(&mut self, name: &str, shape: &[usize], pace: f32) -> Span {
        let span = self.add(name, shape, Init::Constant(0.0));
        self.tensors.last_mut().expect("it has just been added").pace = pace;
        span
    }

    /// Adds a table, and returns the number of its first row.
    pub fn add_rows(&mut self, name: &str, count: usize, width: usize, init: Init) -> u32 {
        let (first, before) = std::mem::take(&mut self.rows);
        assert!(first == 0 || before == width, "all tables have one width");
        self.add(name, &[count, width], init);
        self.rows = (first + count, width);
        first as u32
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
            Init::Uniform(bound) | Init::Repeated(bound) => random.random_range(-bound..=bound),
        };
        let mut values: Vec<f32> = inits.map(draw).collect();
        for Tensor { shape, span, .. } in layout.tensors.iter().filter(|one| matches!(one.init, Init::Repeated(_))) {
            let (first, rest) = values[span.range()].split_at_mut(span.range().len() / shape[0]);
            rest.chunks_exact_mut(first.len()).for_each(|other| other.copy_from_slice(first));
        }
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

    /// How many values come before the tables.
    pub fn dense_len(&self) -> usize {
        self.values.len() - self.row_count() * self.row_width()
    }

    /// The rows of all tables.
    pub fn row_count(&self) -> usize {
        self.layout.rows.0
    }

    /// The values in a row, or one if there are no tables.
    pub fn row_width(&self) -> usize {
        self.layout.rows.1.max(1)
    }

    /// A stretch of the tables' rows.
    pub(crate) fn rows(&self, rows: Range<u32>) -> &[f32] {
        &self.values[self.dense_len() + rows.start as usize * self.row_width()..][..rows.len() * self.row_width()]
    }

    /// A row of the tables.
    #[inline]
    pub fn row(&self, row: u32) -> &[f32] {
        &self.values[self.dense_len() + row as usize * self.row_width()..][..self.row_width()]
    }
}

impl Index<Span> for Parameters {
    type Output = [f32];

    fn index(&self, span: Span) -> &[f32] {
        &self.values[span.range()]
    }
}

/// The gradient of a loss with respect to [`Parameters`]: a dense part laid out like theirs, and touched rows.
#[derive(Clone, Debug)]
pub struct Gradient {
    values: Vec<f32>,
    rows: Vec<u32>,
    /// Those of the touched rows. It keeps its length when cleared, so that refilling it costs no clearing.
    row_values: Vec<f32>,
    row_width: usize,
}

impl Gradient {
    /// A gradient of zeros.
    pub fn zeros(parameters: &Parameters) -> Self {
        let values = vec![0.0; parameters.dense_len()];
        Self { values, rows: vec![], row_values: vec![], row_width: parameters.row_width() }
    }

    /// Makes every value zero.
    pub fn clear(&mut self) {
        self.values.fill(0.0);
        self.rows.clear();
    }

    /// The touched rows in rising order, and their values.
    pub fn rows(&self) -> (&[u32], &[f32]) {
        (&self.rows, &self.row_values[..self.rows.len() * self.row_width])
    }

    /// Adds to these rows, which are distinct and in rising order. `values` may be left holding anything, which
    /// spares a copy.
    pub fn add_rows(&mut self, rows: &[u32], values: &mut Vec<f32>) {
        let width = self.row_width;
        assert!(rows.len() * width == values.len() && rows.is_sorted_by(|a, b| a < b));
        if self.rows.is_empty() {
            self.rows.extend(rows);
            return std::mem::swap(&mut self.row_values, values);
        }
        // Only the rows from the first new one on have to move.
        let staying = self.rows.partition_point(|row| rows.first().is_none_or(|first| row < first));
        let (moved, moved_values) = (self.rows.split_off(staying), self.row_values.split_off(staying * width));
        let added = rows.iter().zip(values.chunks_exact(width));
        let mut merged: Vec<_> = moved.iter().zip(moved_values.chunks_exact(width)).chain(added).collect();
        merged.sort_by_key(|(row, _)| **row);
        for (row, values) in merged {
            if self.rows.last() == Some(row) {
                add_scaled(&mut self.row_values[(self.rows.len() - 1) * width..], 1.0, values);
            } else {
                self.rows.push(*row);
                self.row_values.extend_from_slice(values);
            }
        }
    }

    /// A value for each of the parameters, with zeros in the rows that were not touched.
    pub fn to_dense(&self, parameters: &Parameters) -> Vec<f32> {
        let mut all = self.values.clone();
        all.resize(parameters.values.len(), 0.0);
        for (&row, values) in self.rows.iter().zip(self.row_values.chunks_exact(self.row_width)) {
            all[self.values.len() + row as usize * self.row_width..][..self.row_width].copy_from_slice(values);
        }
        all
    }

    pub(crate) fn is_finite(&self) -> bool {
        [&self.values, self.rows().1].into_iter().all(|values| values.par_chunks(1 << 17).all(crate::all_finite))
    }

    /// Every value of the dense part.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// Every value of the dense part, to be changed.
    pub fn values_mut(&mut self) -> &mut [f32] {
        &mut self.values
    }

    pub(crate) fn disjoint<const N: usize>(&mut self, spans: [Span; N]) -> [&mut [f32]; N] {
        self.values.get_disjoint_mut(spans.map(Span::range)).expect("tensors do not overlap")
    }
}

impl PartialEq for Gradient {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values && self.rows() == other.rows()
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
