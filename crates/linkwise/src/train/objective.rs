//! What a run learns. The trainer has the optimiser, the schedule and the files, and asks its objective for the rest.

use std::path::Path;
use std::time::Instant;

use linkwise_graph::Graph;

use super::links::Links;
use super::validation::{HeldOut, Metric, Validator};
use super::{Control, Event, Saving};
use crate::parameters::{Gradient, Parameters};
use crate::{Model, Result};

/// Where a run stands once its model is chosen.
pub(crate) struct Finishing<'a> {
    /// The held-out examples of each data set that the model was measured on.
    pub sample: usize,
    /// What each of those took, if that is known.
    pub seconds_per_sampled: Option<f64>,
    pub steps: u64,
    /// When the time limit ends, if there is one.
    pub deadline: Option<Instant>,
    /// Whether the observer has asked for the run to end.
    pub is_cut_short: bool,
    pub is_resumed: bool,
    pub output: Option<&'a Path>,
    pub checkpoint: Option<&'a Path>,
    pub saving: Saving,
    pub observer: &'a mut dyn FnMut(Event) -> Control,
}

impl Finishing<'_> {
    pub fn seconds_left(&self) -> Option<f64> {
        self.deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()).as_secs_f64())
    }

    /// Tells the observer what is being done.
    pub fn report(&mut self, work: &str) -> Control {
        (self.observer)(Event::Finishing(work))
    }
}

/// A run's result.
pub(crate) struct Finished {
    pub model: Model,
    /// The held-out examples of each data set that its figure is from.
    pub sample: usize,
}

/// A loss over some data, and a measure on what was held out of it.
pub(crate) trait Objective: Send {
    /// Adds the gradient of a step's loss, and returns that loss. The step's examples and random numbers must be a
    /// function of its number, so that a resumed run takes the same ones.
    fn gradient(&mut self, weights: &Parameters, step: u64, gradient: &mut Gradient) -> Result<f32>;

    /// Adds the data that a resumed run must find unchanged.
    fn fingerprint(&self, hasher: &mut crc32fast::Hasher);

    /// Fails if the model's score for a training example is not finite.
    fn check_scores(&mut self, model: &Model) -> Result<()>;

    fn held_out(&self) -> HeldOut;

    fn validator<'a>(&'a mut self, model: &'a Model, metric: Metric) -> Result<Box<dyn Validator + 'a>>;

    /// The baseline's result on a sample of this size.
    fn baseline(&self, sample: usize) -> Result<f64>;

    /// The sample that costs little beside this many steps. The clock has no part in it, so a seed still decides the
    /// model's file.
    fn affordable_sample(&self, steps: u64) -> usize;

    /// Whatever is fitted to the chosen model on what was held out.
    fn finish(&self, model: Model, finishing: Finishing) -> Result<Finished>;

    /// Only links are learned in shares, or on a GPU.
    fn as_links(&mut self) -> Option<&mut Links> {
        None
    }
}

/// Adds a graph's ids and triples to a fingerprint.
pub(crate) fn fingerprint_graph(graph: &Graph, hasher: &mut crc32fast::Hasher) {
    let entities = graph.entities().iter().map(|(_, text)| text);
    let relations = graph.relations().iter().map(|(_, text)| text);
    entities.chain(relations).for_each(|text| hasher.update(text.as_bytes()));
    hasher.update(bytemuck::cast_slice(graph.triples()));
}
