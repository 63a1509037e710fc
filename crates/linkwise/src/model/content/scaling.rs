//! Putting vectors of any units on one scale.

use linkwise_graph::Graph;

use super::Content;
use crate::model::Model;
use crate::model::stored::{StoredTensor, TensorFile};

const MEANS: &str = "inputs.means";
const FACTORS: &str = "inputs.factors";
/// A column is divided by its standard deviation, or by this share of its furthest value if that is more. A rare bit
/// of a fingerprint would otherwise drown the rest.
const SHARE_OF_FURTHEST: f64 = 0.25;

/// For each column, what is taken off and what the rest is multiplied by. Each source then has vectors of about unit
/// length.
#[derive(Debug)]
pub(crate) struct Scaling {
    pub(super) means: Vec<f32>,
    pub(super) factors: Vec<f32>,
}

impl Scaling {
    /// Only the entities with an edge count, since the others may be held out.
    pub fn fit(content: &Content, graph: &Graph) -> Self {
        let linked = graph.entities().iter().filter(|&(entity, _)| !graph.edges(entity).is_empty());
        let mut keys: Vec<&str> = linked.map(|(_, key)| key).collect();
        keys.sort_unstable();
        let mut scaling = Self { means: Vec::new(), factors: Vec::new() };
        for (source, width) in content.sources.widths().into_iter().enumerate() {
            scaling.add_source(&keys.iter().filter_map(|key| content.vector(source, key)).collect::<Vec<_>>(), width);
        }
        scaling
    }

    fn add_source(&mut self, vectors: &[&[f32]], width: usize) {
        let count = vectors.len().max(1) as f64;
        let mut means = vec![0.0; width];
        for vector in vectors {
            means.iter_mut().zip(*vector).for_each(|(sum, &value)| *sum += f64::from(value));
        }
        means.iter_mut().for_each(|sum| *sum /= count);
        let mut variances = vec![0.0; width];
        let mut furthest = vec![0.0f64; width];
        for (column, &value) in vectors.iter().flat_map(|vector| vector.iter().enumerate()) {
            let distance = (f64::from(value) - means[column]).abs();
            variances[column] += distance * distance / count;
            furthest[column] = furthest[column].max(distance);
        }
        // A column that never varies has taught nothing, whatever it holds later.
        let factor = |column: usize| match variances[column].sqrt().max(SHARE_OF_FURTHEST * furthest[column]) {
            spread if spread > 1e-30 => spread.recip(),
            _ => 0.0,
        };
        let length = (0..width).map(|column| variances[column] * factor(column).powi(2)).sum::<f64>().sqrt();
        self.factors.extend((0..width).map(|column| (factor(column) / length.max(1e-6)) as f32));
        self.means.extend(means.iter().map(|&mean| mean as f32));
    }

    /// Those of a model, for its file.
    pub fn tensors_of(model: &Model) -> Vec<StoredTensor<'_>> {
        let rows = model.reader.scaling.iter().flat_map(|own| [(MEANS, &own.means), (FACTORS, &own.factors)]);
        rows.map(|(name, values)| StoredTensor::floats(name, vec![values.len()], values)).collect()
    }

    pub fn read_into(model: &mut Model, file: &TensorFile) {
        let Some(sources) = model.sources().filter(|sources| sources.check().is_ok()) else { return };
        let [means, factors] = [MEANS, FACTORS].map(|name| file.floats(name, &[sources.width()]));
        model.reader.scaling = means.zip(factors).map(|(means, factors)| Self { means, factors }.into());
    }
}
