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
use crate::train::schedule::{Position, Schedule};
use crate::train::{Control, Event, Progress};
use crate::{Error, Model, Result};

/// The fewest steps between validations.
const SHORTEST_GAP: u64 = 20;
/// The share of the steps so far over which weights are averaged.
const AVERAGING: f64 = 0.1;

/// The untrained model, whose entities are those that it counts as having seen.
fn start(data: &Dataset, division: &Division, settings: &ClassifierSettings, notes: &mut Vec<String>) -> Result<Model> {
    let labelled: Vec<_> = [&division.train, &division.valid, &division.unused].into_iter().flatten().collect();
    let giveaways = Giveaways::find(data, &labelled, settings)?;
    let graph = giveaways.removed_from(&data.train);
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
    schedule: Schedule,
    position: Position,
    /// What the latest step took.
    step_seconds: f64,
    loss: Option<f32>,
    /// What the latest validation measured, and its result.
    validation: Option<(&'static str, f64)>,
    /// The loss in the best validation, which settles a tie.
    best_loss: f32,
}

impl Run {
    fn progress(&self) -> Progress {
        let (metric, validation) = self.validation.unzip();
        Progress::new(&self.schedule, &self.position, self.loss, metric.unwrap_or("accuracy"), validation)
    }

    fn step(&mut self) -> Result<()> {
        let (Recipe { seed, dropout, .. }, steps) = (self.recipe, self.schedule.steps_per_epoch as usize);
        let within = self.position.step as usize % steps;
        let mut random = stream(seed, Purpose::Labelled, [1, self.position.step]);
        if within == 0 {
            self.train.shuffle(&mut random);
        }
        let stretch = within * self.train.len() / steps..(within + 1) * self.train.len() / steps;
        let (batch, mut gradient) = (&mut self.train[stretch], Gradient::zeros(&self.weights));
        batch.sort_unstable();
        let dropout = Dropout { rate: dropout, key: random.random() };
        self.network.drop_edges(self.recipe.edge_dropout, &mut random);
        let loss = self.network.gradient(&self.weights, batch, dropout, &mut gradient);
        if !(loss.is_finite() && gradient.is_finite()) {
            return Err(self.position.not_finite());
        }
        (self.position.step, self.loss) = (self.position.step + 1, Some(loss));
        let (gradient, weights) = (gradient.to_dense(&self.weights), self.weights.values_mut());
        self.adam.apply(self.position.step, self.recipe.learning_rate, self.recipe.weight_decay, &gradient, weights);
        blend(self.model.device.isa(), &mut self.average, 1.0 - self.position.pull(AVERAGING), weights);
        Ok(())
    }

    /// Keeps the averaged weights if they are the best so far, as they always are without validation entities.
    fn validate(&mut self) -> Result<()> {
        let weights = self.weights.with_values(self.average.clone());
        if !self.valid.is_empty() {
            self.network.show_edges();
            let (entities, truth): (Vec<_>, Vec<_>) = self.valid.iter().cloned().unzip();
            let (scores, shape) = (self.network.scores(&weights, &entities)?, ClassifierShape::of(&self.model));
            let loss = self.network.judge(&self.valid, &scores, &mut vec![0.0; scores.len()]);
            let separated = if shape.multi_label { shape.classes.len() } else { 0 };
            let (figures, _) = Judged { scores: &scores, truth: &truth }.figures(separated);
            let (metric, result) = figures.roc_auc.map_or(("accuracy", figures.accuracy), |area| ("roc-auc", area));
            self.validation = Some((metric, result));
            if !self.position.record_with_tie(result, loss < self.best_loss) {
                return Ok(());
            }
            (self.best_loss, self.model.history.validation) = (loss, Some((metric.to_owned(), result)));
        }
        (self.model.parameters, self.model.history.steps) = (weights, self.position.step);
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
        Self::train_since(Instant::now(), data, classes, valid, settings, observer)
    }

    /// Like [`train_watched`](Self::train_watched), for a run whose time counts from when its caller `started` on it.
    pub fn train_since(
        started: Instant,
        data: &Dataset,
        classes: &Classes,
        valid: Option<&Classes>,
        settings: &ClassifierSettings,
        observer: &mut dyn FnMut(Event) -> Control,
    ) -> Result<(Self, Progress)> {
        let (recipe, mut notes) = (settings.recipe()?, Vec::new());
        let division = Division::new(data, (classes, valid), &recipe, &mut notes)?;
        let mut model = start(data, &division, settings, &mut notes)?;
        notes.extend(model.note_on_weights(&data.train));
        notes.extend(settings.unused(!division.valid.is_empty()));
        let mut control = notes.iter().map(|note| observer(Event::Note(note))).fold(Control::Continue, Control::max);
        let names = &ClassifierShape::of(&model).classes;
        let (train, valid) = (numbered(&division.train, names), numbered(&division.valid, names));
        let network = Network::new(&model, &data.train)?;
        network.start_at_prior(&train, &mut model.parameters);
        let (steps, gap) =
            (train.len().div_ceil(recipe.batch_size) as u64, (!valid.is_empty()).then_some(SHORTEST_GAP));
        let mut run = Run {
            network,
            train,
            valid,
            weights: model.parameters.clone(),
            average: model.parameters.values().to_vec(),
            adam: Adam::new(model.parameters.values().len()),
            schedule: Schedule::new(recipe.limits, steps, gap),
            position: Position::default(),
            step_seconds: 0.0,
            loss: None,
            validation: None,
            best_loss: f32::INFINITY,
            model,
            recipe,
        };
        // Time is kept for one more step, and as much for the last validation, which has no backward pass.
        let goes_on = |run: &Run, control| {
            control == Control::Continue && run.schedule.ending(&run.position, 2.0 * run.step_seconds).is_none()
        };
        while goes_on(&run, control) {
            let step_started = Instant::now();
            run.step()?;
            run.step_seconds = step_started.elapsed().as_secs_f64();
            run.position.seconds = started.elapsed().as_secs_f64();
            control = control.max(observer(Event::Stepped(&run.progress())));
            let is_due = !goes_on(&run, control) || run.schedule.is_validation_due(&run.position);
            if is_due && control != Control::Interrupt {
                run.validate()?;
                if run.schedule.validates() {
                    control = control.max(observer(Event::Validated(&run.progress())));
                }
            }
        }
        if control == Control::Interrupt {
            return Err(Error::Interrupted { checkpoint: None });
        }
        let progress = run.progress();
        Ok((Self(run.model), progress))
    }
}
