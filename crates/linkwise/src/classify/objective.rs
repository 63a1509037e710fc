//! What the trainer needs in order to learn classes: each step's labelled entities, and validation on others.

use linkwise_graph::EntityId;
use linkwise_kernels::Dropout;
use rand::RngExt;
use rand::seq::SliceRandom;

use super::ClassifierShape;
use super::metrics::{COMMONEST, Scored, by_commonness};
use super::recipe::ClassRecipe;
use crate::model::classifier::{Example, Network};
use crate::parameters::{Gradient, Parameters};
use crate::random::{Purpose, stream};
use crate::rank::Watch;
use crate::train::objective::{Finished, Finishing, Objective, fingerprint_graph};
use crate::train::validation::{HeldOut, Measured, Metric, Validator};
use crate::{Model, Result};

pub(super) struct Classification {
    network: Network,
    recipe: ClassRecipe,
    train: Vec<Example>,
    valid: Vec<Example>,
    classes: usize,
    metric: Metric,
    /// The latest step's epoch, with its order of the training examples.
    order: Option<(u64, Vec<usize>)>,
}

/// The result of these scores, [example, class].
fn result(metric: Metric, examples: &[Example], scores: &[f32]) -> Option<f64> {
    let truth: Vec<Vec<u32>> = examples.iter().map(|example| example.classes.clone()).collect();
    let scored = Scored { scores, truth: &truth };
    match metric {
        Metric::RocAuc => scored.figures(scores.len() / examples.len()).0.roc_auc,
        _ => Some(scored.figures(0).0.accuracy),
    }
}

/// What a ROC-AUC counts as, on a sample in which no class tells any entities apart.
const CHANCE: f64 = 0.5;

impl Classification {
    pub fn new(
        shape: &ClassifierShape,
        network: Network,
        recipe: ClassRecipe,
        train: Vec<Example>,
        valid: Vec<Example>,
    ) -> Self {
        let classes = shape.classes.len();
        let can_separate = || result(Metric::RocAuc, &valid, &by_commonness(valid.len(), classes)).is_some();
        let metric =
            if shape.multi_label && !valid.is_empty() && can_separate() { Metric::RocAuc } else { Metric::Accuracy };
        Self { network, recipe, train, valid, classes, metric, order: None }
    }

    pub fn steps_per_epoch(&self) -> u64 {
        self.train.len().div_ceil(self.recipe.stepping.batch_size) as u64
    }

    /// A step's examples, in the order of their entities.
    fn batch(&mut self, step: u64) -> Vec<Example> {
        let steps = self.steps_per_epoch();
        let epoch = step / steps;
        self.order.take_if(|(number, _)| *number != epoch);
        let (_, order) = self.order.get_or_insert_with(|| {
            let mut order: Vec<usize> = (0..self.train.len()).collect();
            order.shuffle(&mut stream(self.recipe.stepping.seed, Purpose::Labelled, [2, epoch]));
            (epoch, order)
        });
        let start_of = |within: u64| (within * order.len() as u64 / steps) as usize;
        let stretch = start_of(step % steps)..start_of(step % steps + 1);
        let mut batch: Vec<Example> = order[stretch].iter().map(|&at| self.train[at].clone()).collect();
        batch.sort_unstable();
        batch
    }
}

impl Objective for Classification {
    fn gradient(&mut self, weights: &Parameters, step: u64, gradient: &mut Gradient) -> Result<f32> {
        let batch = self.batch(step);
        let mut random = stream(self.recipe.stepping.seed, Purpose::Labelled, [1, step]);
        let dropout = Dropout { rate: self.recipe.dropout as f32, key: random.random() };
        self.network.drop_edges(self.recipe.edge_dropout, &mut random);
        Ok(self.network.gradient(weights, &batch, dropout, gradient))
    }

    fn fingerprint(&self, hasher: &mut crc32fast::Hasher) {
        fingerprint_graph(self.network.graph(), hasher);
        self.network.content_fingerprint.iter().for_each(|content| hasher.update(&content.to_le_bytes()));
        for Example { entity, classes } in self.train.iter().chain(&self.valid) {
            hasher.update(&entity.0.to_le_bytes());
            hasher.update(bytemuck::cast_slice(classes));
        }
    }

    fn check_scores(&mut self, model: &Model) -> Result<()> {
        self.network.scores(&model.parameters, &[self.train[0].entity]).map(drop)
    }

    fn held_out(&self) -> HeldOut {
        HeldOut {
            sizes: vec![self.valid.len()],
            sample: self.valid.len(),
            metric: self.metric,
            reports_auroc: false,
            is_measured_again: false,
            baseline: COMMONEST,
            ranks_against_test: false,
        }
    }

    fn validator<'a>(&'a mut self, model: &'a Model, metric: Metric) -> Result<Box<dyn Validator + 'a>> {
        self.network.show_edges();
        Ok(Box::new(ClassValidator {
            network: &mut self.network,
            weights: &model.parameters,
            valid: &self.valid,
            metric,
        }))
    }

    fn baseline(&self, sample: usize) -> Result<f64> {
        Ok(result(self.metric, &self.valid[..sample], &by_commonness(sample, self.classes)).unwrap_or(CHANCE))
    }

    fn finish(&self, model: Model, finishing: Finishing) -> Result<Finished> {
        Ok(Finished { model, sample: finishing.sample })
    }

    /// A validation takes one pass over the graph, as a step does.
    fn affordable_sample(&self, _: u64) -> usize {
        usize::MAX
    }
}

struct ClassValidator<'a> {
    network: &'a mut Network,
    weights: &'a Parameters,
    valid: &'a [Example],
    metric: Metric,
}

impl Validator for ClassValidator<'_> {
    fn measure(&mut self, sample: usize, _: Watch) -> Result<Measured> {
        let examples = &self.valid[..sample];
        let entities: Vec<EntityId> = examples.iter().map(|example| example.entity).collect();
        let scores = self.network.scores(self.weights, &entities)?;
        let loss = self.network.loss(examples, &scores, &mut vec![0.0; scores.len()]);
        Ok(Measured { sample, value: result(self.metric, examples, &scores).unwrap_or(CHANCE), loss: Some(loss) })
    }

    /// A few entities cost nearly as much as all of them, so a smaller sample would save no time.
    fn measure_within(&mut self, sample: usize, _: f64, watch: Watch) -> Result<Measured> {
        self.measure(sample, watch)
    }
}
