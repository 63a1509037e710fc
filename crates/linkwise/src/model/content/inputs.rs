//! A row of numbers for each entity of one graph.

use std::ops::Range;

use linkwise_graph::{EntityId, Graph, Id};
use linkwise_kernels::{add_scaled, dot};
use rayon::prelude::*;

use crate::{Error, Model, Result, memory};

/// A shorter sum of vectors is rounding, and has no direction.
const SHORTEST_SUM: f32 = 1e-3;
/// A scaled value is kept within this, so that one wild number cannot make a score infinite.
const LARGEST_VALUE: f32 = 100.0;

/// One source's part in the rows.
struct Block {
    columns: Range<usize>,
    /// For each entity that has no vector of its own, the length of the sum of its neighbours'.
    borrowed: Vec<Option<f32>>,
}

/// For each source, a row has the entity's scaled vector, and then a 1 if that is not its own. An entity without one
/// borrows the direction of its neighbours': a user is then described by the films that they have seen.
pub(crate) struct Inputs {
    graph: Graph,
    pub width: usize,
    values: Vec<f32>,
    blocks: Vec<Block>,
}

/// Scales a sum to unit length, or to nothing if it is too short. Returns the length that it had.
fn to_direction(sum: &mut [f32]) -> f32 {
    let length = dot(sum, sum).sqrt();
    let factor = if length > SHORTEST_SUM { length.recip() } else { 0.0 };
    sum.iter_mut().for_each(|value| *value *= factor);
    length
}

impl Inputs {
    pub fn new(model: &Model, graph: &Graph) -> Result<Self> {
        let unready = "the model reads text or features, which a bare graph lacks: call `for_data` first";
        let content = model.reader.content.as_ref().ok_or_else(|| Error::Unsuitable(unready.into()))?;
        let damaged = "the model file is damaged (it has no scaling): copy it again, or train again";
        let scaling = model.reader.scaling.as_ref().ok_or_else(|| Error::Unsuitable(damaged.into()))?;
        let width = content.sources.input_width();
        let entities = graph.entities().len();
        memory::check("holding the entities' vectors", (size_of::<f32>() * entities * width) as f64)?;
        let mut inputs = Self { graph: graph.clone(), width, values: vec![0.0; entities * width], blocks: Vec::new() };
        let mut first = 0;
        for (source, source_width) in content.sources.widths().into_iter().enumerate() {
            let columns = first + source..first + source + source_width;
            let scales = || scaling.means[first..].iter().zip(&scaling.factors[first..]);
            let fill = |(index, row): (usize, &mut [f32])| {
                let Some(vector) = content.vector(source, graph.entities().text(EntityId::from_index(index))) else {
                    row[columns.end] = 1.0;
                    return Some(0.0);
                };
                for ((input, value), (mean, factor)) in row[columns.clone()].iter_mut().zip(vector).zip(scales()) {
                    *input = (value * factor - mean * factor).clamp(-LARGEST_VALUE, LARGEST_VALUE);
                }
                None
            };
            let borrowed = inputs.values.par_chunks_exact_mut(width).enumerate().map(fill).collect();
            inputs.add_with_borrowed(Block { columns, borrowed });
            first += source_width;
        }
        Ok(inputs)
    }

    fn add_with_borrowed(&mut self, mut block: Block) {
        for index in 0..block.borrowed.len() {
            if block.borrowed[index].is_none() {
                continue;
            }
            let mut sum = vec![0.0; block.columns.len()];
            let neighbours = self.graph.edges(EntityId::from_index(index)).iter().map(|edge| edge.target);
            for lender in neighbours.filter(|other| block.borrowed[other.index()].is_none()) {
                add_scaled(&mut sum, 1.0, &self.row(lender)[block.columns.clone()]);
            }
            block.borrowed[index] = Some(to_direction(&mut sum));
            self.values[index * self.width..][block.columns.clone()].copy_from_slice(&sum);
        }
        self.blocks.push(block);
    }

    /// Every entity's row.
    pub fn rows(&self) -> &[f32] {
        &self.values
    }

    pub fn row(&self, entity: EntityId) -> &[f32] {
        &self.values[entity.index() * self.width..][..self.width]
    }

    /// Appends the row that an entity would have with no edge to `other`. In training, the answer must not be part of
    /// the question.
    pub fn append_row_without(&self, entity: EntityId, other: EntityId, rows: &mut Vec<f32>) {
        let start = rows.len();
        rows.extend_from_slice(self.row(entity));
        for Block { columns, borrowed } in &self.blocks {
            let (Some(length), None) = (borrowed[entity.index()], borrowed[other.index()]) else { continue };
            let sum = &mut rows[start..][columns.clone()];
            sum.iter_mut().for_each(|value| *value *= length);
            let edges = self.graph.kinds_between(entity, other).count() as f32;
            add_scaled(sum, -edges, &self.row(other)[columns.clone()]);
            to_direction(sum);
        }
    }
}
