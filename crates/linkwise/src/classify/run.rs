//! Training a classifier: Adam over batches of labelled entities, until validation stops improving.

use std::sync::Arc;
use std::time::Instant;

use linkwise_graph::{Dataset, EntityId, printable};
use linkwise_kernels::{Adam, Dropout, blend};
use rand::RngExt;
use rand::seq::SliceRandom;

use super::examples::{Division, Example, numbered};
use super::metrics::Judged;
use super::network::Network;
use super::settings::Recipe;
use super::{Classes, Classifier, ClassifierSettings, ClassifierShape, Giveaways};
use crate::model::nodepiece::gnn::has_strangers;
use crate::model::{Architecture, Entities};
use crate::parameters::{Gradient, Parameters};
use crate::random::{Purpose, stream};
use crate::train::{Control, Event, Progress};
use crate::{Error, Model, Result};

/// The fewest steps between validations. Progress slows, so the gap grows to a tenth of the steps so far.
const SHORTEST_GAP: u64 = 20;
/// The share of the steps so far over which weights are averaged.
const AVERAGING: f32 = 0.1;

/// The untrained model, whose entities are those that it counts as having seen.
fn start(data: &Dataset, division: &Division, settings: &ClassifierSettings, notes: &mut Vec<String>) -> Result<Model> {
    let labelled: Vec<_> = [&division.train, &division.valid, &division.unused].into_iter().flatten().collect();
    let giveaways = Giveaways::find(data, &labelled, settings)?;
    let graph = giveaways.removed_from(&data.train, None);
    let left_out = data.train.triples().len() - graph.triples().len();
    if left_out > 0 {
        let relations = [&giveaways.stating[..], &giveaways.whole].concat().join("', '");
        notes.push(format!("left out {left_out} edges that give the classes away, of '{}'", printable(&relations)));
    } else if settings.keep.is_none() {
        notes.push("no edge was found to state the classes; if a relation does, name it with --leave-out".to_owned());
    }
    if graph.triples().is_empty() {
        return Err(Error::Unsuitable("every edge states a class, so there is no graph left to learn from".into()));
    }
    let shape = ClassifierShape {
        network: settings.network(&graph, has_strangers(data)),
        classes: division.classes()?,
        multi_label: division.seen().any(|(_, own)| own.len() > 1),
        giveaways,
    };
    let each = if shape.multi_label { "some have several" } else { "each has one" };
    notes.push(format!("learning {} classes from {} entities; {each}", shape.classes.len(), division.train.len()));
    let mut model = Model::new(Architecture::Classifier(shape), &graph, settings.seed.unwrap_or(0))?;
    let mut seen: Vec<EntityId> = division.seen().map(|one| one.0).collect();
    seen.sort_unstable_by_key(|&entity| graph.entities().text(entity));
    model.entities = Some(Arc::new(Entities::new(&graph, &seen, None)));
    Ok(model)
}

struct Run {
    /// It holds the best weights so far.
    model: Model,
    network: Network,
    recipe: Recipe,
    train: Vec<Example>,
    valid: Vec<Example>,
    weights: Parameters,
    average: Vec<f32>,
    adam: Adam,
    progress: Progress,
    /// The best validation's result and its negated loss, which settles a tie, and the validations since.
    best: Option<(f64, f32)>,
    stalls: u32,
    validated_at: u64,
}

impl Run {
    fn steps_per_epoch(&self) -> u64 {
        self.train.len().div_ceil(self.recipe.batch_size) as u64
    }

    fn step(&mut self) -> Result<()> {
        let (Recipe { seed, dropout, .. }, steps) = (self.recipe, self.steps_per_epoch() as usize);
        let within = self.progress.step as usize % steps;
        let mut random = stream(seed, Purpose::Labelled, [1, self.progress.step]);
        if within == 0 {
            self.train.shuffle(&mut random);
        }
        let stretch = within * self.train.len() / steps..(within + 1) * self.train.len() / steps;
        let (batch, mut gradient) = (&mut self.train[stretch], Gradient::zeros(&self.weights));
        batch.sort_unstable();
        let dropout = Dropout { rate: dropout, key: random.random() };
        self.network.drop_edges(self.recipe.edge_dropout, &mut random);
        let loss = self.network.gradient(&self.weights, batch, dropout, &mut gradient);
        let step = self.progress.step + 1;
        if !(loss.is_finite() && gradient.is_finite()) {
            return Err(Error::NotFinite(format!(
                "the loss or its gradient is not finite at step {step}: try a lower --learning-rate"
            )));
        }
        let (gradient, weights) = (gradient.to_dense(&self.weights), self.weights.values_mut());
        self.adam.apply(step, self.recipe.learning_rate, self.recipe.weight_decay, &gradient, weights);
        blend(self.model.device.isa(), &mut self.average, 1.0 - (1.0 + AVERAGING * (step - 1) as f32).recip(), weights);
        (self.progress.step, self.progress.epoch, self.progress.loss) = (step, step as f64 / steps as f64, Some(loss));
        Ok(())
    }

    /// Keeps the averaged weights if they are the best so far, as they always are without validation entities.
    fn validate(&mut self) -> Result<()> {
        let weights = self.weights.with_values(self.average.clone());
        self.validated_at = self.progress.step;
        if !self.valid.is_empty() {
            self.network.show_edges();
            let (entities, truth): (Vec<_>, Vec<_>) = self.valid.iter().cloned().unzip();
            let (scores, shape) = (self.network.scores(&weights, &entities)?, ClassifierShape::of(&self.model));
            let loss = self.network.judge(&self.valid, &scores, &mut vec![0.0; scores.len()]);
            let separated = if shape.multi_label { shape.classes.len() } else { 0 };
            let (figures, _) = Judged { scores: &scores, truth: &truth }.figures(separated);
            let (metric, result) = figures.roc_auc.map_or(("accuracy", figures.accuracy), |area| ("roc-auc", area));
            (self.progress.metric, self.progress.validation) = (metric, Some(result));
            if Some((result, -loss)) <= self.best {
                self.stalls += 1;
                return Ok(());
            }
            (self.best, self.progress.best, self.stalls) = (Some((result, -loss)), Some(result), 0);
            self.model.history.validation = Some((metric.to_owned(), result));
        }
        (self.model.parameters, self.model.history.steps) = (weights, self.progress.step);
        Ok(())
    }
}

impl Classifier {
    /// Like [`train`](Self::train), with the best weights chosen on `valid` if that is given. The observer is told of
    /// notes, steps and validations, and can end the run. Also returns where the run stood at its end.
    pub fn train_watched(
        data: &Dataset,
        classes: &Classes,
        valid: Option<&Classes>,
        settings: &ClassifierSettings,
        observer: &mut dyn FnMut(Event) -> Control,
    ) -> Result<(Self, Progress)> {
        let (recipe, started, mut notes) = (settings.recipe()?, Instant::now(), Vec::new());
        let division = Division::new(data, (classes, valid), &recipe, &mut notes)?;
        let mut model = start(data, &division, settings, &mut notes)?;
        let mut control = notes.iter().map(|note| observer(Event::Note(note))).fold(Control::Continue, Control::max);
        let names = &ClassifierShape::of(&model).classes;
        let (train, valid) = (numbered(&division.train, names), numbered(&division.valid, names));
        let network = Network::new(&model, &data.train)?;
        network.start_at_prior(&train, &mut model.parameters);
        let (loss, seconds_left, validation, best) = Default::default();
        let mut run = Run {
            network,
            train,
            valid,
            weights: model.parameters.clone(),
            average: model.parameters.values().to_vec(),
            adam: Adam::new(model.parameters.values().len()),
            progress: Progress {
                step: 0,
                epoch: 0.0,
                loss,
                seconds: 0.0,
                seconds_left,
                metric: "accuracy",
                validation,
                best,
            },
            best: None,
            stalls: 0,
            validated_at: 0,
            model,
            recipe,
        };
        let by_epochs = recipe.epochs.map(|epochs| (epochs * run.steps_per_epoch() as f64).ceil() as u64);
        let last_step = by_epochs.into_iter().chain(settings.max_steps).min().unwrap_or(u64::MAX);
        let mut is_over = last_step == 0;
        while !is_over && control != Control::Interrupt {
            run.step()?;
            run.progress.seconds = started.elapsed().as_secs_f64();
            control = control.max(observer(Event::Stepped(&run.progress)));
            let (step, is_late) = (run.progress.step, settings.max_time.is_some_and(|most| started.elapsed() >= most));
            is_over = step >= last_step || is_late || control == Control::Finish;
            if is_over || step >= run.validated_at + SHORTEST_GAP.max(run.validated_at / 10) {
                run.validate()?;
                if !run.valid.is_empty() {
                    control = control.max(observer(Event::Validated(&run.progress)));
                }
                is_over |= run.stalls >= recipe.patience;
            }
        }
        if control == Control::Interrupt {
            return Err(Error::Interrupted { checkpoint: None });
        }
        Ok((Self(run.model), run.progress))
    }
}
