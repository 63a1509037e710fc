//! Learning to predict links: which triples a step asks, what it hides, its negatives, and validation by rank.

mod batch;
mod finish;
mod fitting;
mod negatives;
mod order;
mod origin;
mod relations;
mod rivals;
mod set_up;
mod strata;
mod task;
mod validation;

use std::ops::ControlFlow;
use std::sync::Arc;

use linkwise_cuda::Gpu;
use linkwise_graph::Side;

pub(super) use finish::member_checkpoints;
use order::Epoch;
use rivals::Rivals;
pub use set_up::Start;
use task::Task;
use validation::LinkValidator;

use super::objective::{Finished, Finishing, Objective, fingerprint_graph};
use super::validation::{HeldOut, Metric, Validator};
use crate::model::blend::BlendPlan;
use crate::model::content::Content;
use crate::model::{Abilities, GpuNetwork, Learner};
use crate::parameters::{Gradient, Parameters};
use crate::progress::Watch;
use crate::rank::POPULARITY;
use crate::recipe::{Recipe, Share};
use crate::{Model, Predictor, Result};

/// A query to a model that follows paths may read the whole graph. This many triples are read in seconds.
const TRIPLES_READ_CHEAPLY: usize = 200_000_000;
/// A validation triple costs such a model at most as much as two training triples, so with this many of those to each,
/// validation takes at most half as long as training did.
const TRAINED_PER_VALIDATED: usize = 4;
/// The fewest triples that cost can cut a sample down to.
const SMALLEST_SAMPLE: usize = 16;

pub(crate) struct Links {
    recipe: Recipe,
    abilities: Abilities,
    tasks: Vec<Task>,
    /// One for each task.
    learners: Vec<Box<dyn Learner>>,
    epoch: Option<Epoch>,
    /// What is to be made around the model, if it is to be part of a blend.
    blend: Option<BlendPlan>,
    /// The blend that the run goes on from, if the validation triples can test it.
    earlier_blend: Option<Model>,
    /// The entities' text and features, if the model or its blend reads any.
    content: Option<Arc<Content>>,
}

impl Links {
    fn new(model: &Model, recipe: Recipe, tasks: Vec<Task>) -> Result<Self> {
        let learners = tasks.iter().map(|task| model.learner(&task.graph)).collect::<Result<_>>()?;
        Ok(Self {
            recipe,
            abilities: model.abilities(),
            tasks,
            learners,
            epoch: None,
            blend: None,
            earlier_blend: None,
            content: None,
        })
    }

    fn steps_per_epoch(&self) -> u64 {
        order::steps_per_epoch(&self.tasks, self.recipe.stepping.batch_size)
    }

    /// What one validation costs, in queries. A model with vectors pays for each rival that it must encode.
    fn validation_queries(&self) -> usize {
        let cost = |task: &Task| task.rivals.as_ref().filter(|_| self.abilities.has_vectors).map_or(1, Rivals::cost);
        let queries = |task: &Task| Side::BOTH.len() * task.valid.len().min(self.recipe.validation_triples);
        self.tasks.iter().map(|task| cost(task) * queries(task)).sum()
    }

    fn mrr_of(&self, model: &Model, sample: usize, watch: Watch) -> Result<f64> {
        Ok(LinkValidator::new(model, &self.tasks, Metric::Mrr)?.measure(sample, watch)?.value)
    }

    /// Adds the gradient of a share of a step's loss, and returns that part of the loss.
    pub fn share_of_gradient(
        &mut self,
        weights: &Parameters,
        step: u64,
        share: Share,
        gradient: &mut Gradient,
    ) -> Result<f32> {
        let (task, batches) = self.batches(step, share);
        batches.iter().map(|batch| self.learners[task].gradient(weights, batch, gradient)).sum()
    }

    /// A network on the GPU for each task, which the caller uses from now on in place of this objective's learners.
    pub fn hand_over_to(&mut self, gpu: Gpu, model: &Model) -> Result<Vec<GpuNetwork>> {
        // They hold the graphs on the device too.
        self.learners.clear();
        self.tasks.iter().map(|task| GpuNetwork::new(gpu, model, &task.graph)).collect()
    }
}

impl Objective for Links {
    fn gradient(&mut self, weights: &Parameters, step: u64, gradient: &mut Gradient) -> Result<f32> {
        self.share_of_gradient(weights, step, Share::WHOLE, gradient)
    }

    fn fingerprint(&self, hasher: &mut crc32fast::Hasher) {
        for task in &self.tasks {
            fingerprint_graph(&task.graph, hasher);
            hasher.update(bytemuck::cast_slice(&task.valid));
        }
        self.content.iter().for_each(|content| hasher.update(&content.fingerprint.to_le_bytes()));
    }

    fn check_scores(&mut self, model: &Model) -> Result<()> {
        let check = |task: &Task| Predictor::new(model, &task.graph)?.score(&task.examples[..1], Side::Tail).map(drop);
        self.tasks.iter().try_for_each(check)
    }

    fn held_out(&self) -> HeldOut {
        let scores_pairs = self.abilities.is_undirected && self.recipe.task.is_entity();
        HeldOut {
            sizes: self.tasks.iter().map(|task| task.valid.len()).collect(),
            sample: self.recipe.validation_triples,
            metric: if scores_pairs && self.recipe.both_ends { Metric::Auroc } else { Metric::Mrr },
            reports_auroc: scores_pairs && !self.recipe.both_ends,
            is_measured_again: self.blend.is_none() && self.recipe.task.is_entity(),
            baseline: POPULARITY,
            ranks_against_test: self.tasks.iter().any(|task| task.ranks_against_test),
        }
    }

    fn validator<'a>(&'a mut self, model: &'a Model, metric: Metric) -> Result<Box<dyn Validator + 'a>> {
        Ok(Box::new(LinkValidator::new(model, &self.tasks, metric)?))
    }

    fn baseline(&self, sample: usize) -> Result<f64> {
        let mut popularity = LinkValidator::new(&Model::popularity(), &self.tasks, self.held_out().metric)?;
        Ok(popularity.measure(sample, &mut |_, _| ControlFlow::Continue(()))?.value)
    }

    fn affordable_sample(&self, steps: u64) -> usize {
        if self.abilities.has_vectors {
            return usize::MAX;
        }
        let triples: usize = self.tasks.iter().map(|task| task.graph.triples().len()).sum();
        let trained = steps as usize * self.recipe.stepping.batch_size;
        (TRIPLES_READ_CHEAPLY / triples).max(trained / TRAINED_PER_VALIDATED).max(SMALLEST_SAMPLE)
    }

    fn finish(&self, model: Model, finishing: Finishing) -> Result<Finished> {
        self.finish_model(model, finishing)
    }

    fn as_links(&mut self) -> Option<&mut Links> {
        Some(self)
    }
}
