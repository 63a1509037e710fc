//! From data, labels and settings to a trainer that is ready for its first step.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use linkwise_graph::message::{Message, message, setting};
use linkwise_graph::{Dataset, EntityId, Graph, printable};

use super::examples::{Division, numbered};
use super::leaks::check_sources;
use super::objective::Classification;
use super::recipe::ClassRecipe;
use super::settings::ClassifierChoices;
use super::{Classes, Classifier, ClassifierSettings, ClassifierShape, Giveaways};
use crate::model::classifier::Network;
use crate::model::content::{Content, Scaling, Sources};
use crate::model::nodepiece::has_other_entities;
use crate::model::{Architecture, Entities, check_parameter_count};
use crate::progress::{Watch, unwatched};
use crate::train::checkpoint::Checkpoint;
use crate::train::schedule::Schedule;
use crate::train::trainer::{Beginning, TRAINING_BYTES_PER_PARAMETER, Trainer};
use crate::{Error, Model, Result, memory};

/// The fewest steps between validations.
const SHORTEST_GAP: u64 = 20;

/// The edges that state the classes, and the graph without them.
fn leave_out_giveaways(
    data: &Dataset,
    division: &Division,
    recipe: &ClassRecipe,
    notes: &mut Vec<Message>,
) -> Result<(Giveaways, Graph)> {
    let labelled: Vec<_> = [&division.train, &division.valid, &division.unused].into_iter().flatten().collect();
    let giveaways = Giveaways::find(data, &labelled, &recipe.keep, &recipe.leave_out)?;
    let graph = giveaways.removed_from(&data.train);
    let left_out = data.train.triples().len() - graph.triples().len();
    if left_out > 0 {
        let relations = [&giveaways.stating[..], &giveaways.whole].concat().join("', '");
        notes.push(
            format!("left out {left_out} edges that give the classes away, of '{}'", printable(&relations)).into(),
        );
    } else if recipe.keep.is_empty() {
        notes.push(message!(
            "no edge was found to state the classes; if a relation does, name it with ",
            setting("leave_out")
        ));
    }
    if graph.triples().is_empty() {
        return Err(Error::Unsuitable("every edge states a class, so there is no graph left to learn from".into()));
    }
    Ok((giveaways, graph))
}

/// Fails, before anything large is built, if the run cannot fit in memory.
fn check_room(shape: &ClassifierShape, graph: &Graph) -> Result<()> {
    let parameters = shape.rough_parameters(graph);
    check_parameter_count(parameters as usize)?;
    Ok(memory::check("training", TRAINING_BYTES_PER_PARAMETER * parameters + shape.network.footprint_with_mlp(graph))?)
}

/// The untrained model, whose entities are those that it counts as having seen.
fn new_model(shape: ClassifierShape, graph: &Graph, division: &Division, seed: u64) -> Result<Model> {
    let mut model = Model::new(Architecture::Classifier(shape), graph, seed)?;
    let mut seen: Vec<EntityId> = division.seen().map(|(entity, _)| *entity).collect();
    seen.sort_unstable_by_key(|&entity| graph.entities().text(entity));
    model.entities = Some(Arc::new(Entities::new(graph, &seen, None)));
    Ok(model)
}

pub(super) fn read_checkpoint(path: &Path) -> Result<Checkpoint<ClassifierSettings>> {
    Checkpoint::read(path, |model| Classifier::try_from(model.clone()).map(drop))
}

impl Classifier {
    /// A run that learns the `classes` on the training graph, and chooses its best weights on `valid` if that is given.
    /// With a `checkpoint` it goes on from there. [`Trainer::run`] adds files, checkpoints and progress.
    pub fn trainer(
        data: &Dataset,
        classes: &Classes,
        valid: Option<&Classes>,
        given: &ClassifierSettings,
        checkpoint: Option<&Path>,
    ) -> Result<Trainer<ClassifierSettings>> {
        Self::watched_trainer(data, classes, valid, given, checkpoint, &mut unwatched)
    }

    /// Like [`trainer`](Self::trainer), reporting how many texts have been encoded.
    pub fn watched_trainer(
        data: &Dataset,
        classes: &Classes,
        valid: Option<&Classes>,
        given: &ClassifierSettings,
        checkpoint: Option<&Path>,
        watch: Watch,
    ) -> Result<Trainer<ClassifierSettings>> {
        let started = Instant::now();
        let saved = checkpoint.map(read_checkpoint).transpose()?;
        let stored = saved.as_ref().map(|saved| &saved.state.settings);
        let mut choices = ClassifierChoices::new(stored.map_or(Ok(given.clone()), |stored| given.continuing(stored))?);
        if valid.is_some() && choices.given().valid_share.is_some() {
            return Err(Error::Settings(message!(
                "the run has ",
                setting("valid_share"),
                ", and so takes no validation labels: leave out ",
                setting("valid")
            )));
        }
        let recipe = choices.recipe()?;
        let stepping = recipe.stepping;

        let mut notes = Vec::from_iter(
            saved.as_ref().map(|saved| format!("resuming at step {}", saved.state.position.step).into()),
        );
        let division = Division::new(data, classes, valid, &recipe, &mut notes)?;
        let (giveaways, graph) = leave_out_giveaways(data, &division, &recipe, &mut notes)?;
        let encoder = choices.text().or_maybe(None);
        let sources = match &saved {
            Some(saved) => ClassifierShape::of(&saved.model).sources.clone(),
            None => Sources::of(data, encoder.as_deref())?,
        };
        let with_key = division.seen().map(|(entity, own)| (graph.entities().text(*entity), own));
        let labelled: Vec<_> = with_key.flat_map(|(key, own)| own.iter().map(move |class| (key, &**class))).collect();
        check_sources(&sources, data, &labelled)?;
        let shape = ClassifierShape {
            sources,
            network: choices.network(&graph, has_other_entities(data)),
            classes: division.classes()?,
            multi_label: division.seen().any(|(_, own)| own.len() > 1),
            giveaways,
        };
        let each = if shape.multi_label { "some have several" } else { "each has one" };
        notes.push(
            format!("learning {} classes from {} entities; {each}", shape.classes.len(), division.train.len()).into(),
        );
        check_room(&shape, &graph)?;
        let mut model = match &saved {
            Some(saved) if *ClassifierShape::of(&saved.model) != shape => return Err(saved.other_data()),
            // That mark is about held-out triples, and a classifier has none.
            Some(saved) => Model { has_first_hold_out: false, ..saved.model.clone() },
            None => new_model(shape, &graph, &division, stepping.seed)?,
        };
        if let Some(sources) = model.sources() {
            let content = Content::gather(sources, encoder.as_deref(), data, None, watch)?;
            model.reader.scaling.get_or_insert_with(|| Scaling::fit(&content, &graph).into());
            model.read_from(&content);
        }
        notes.extend(model.note_on_weights(&data.train));
        notes.extend(given.unused(!division.valid.is_empty()));

        let names = &ClassifierShape::of(&model).classes;
        let train = numbered(&division.train, names);
        let valid = numbered(&division.valid, names);
        let network = Network::new(&model, &data.train)?;
        if saved.is_none() {
            network.start_at_prior(&train, &mut model.parameters);
        }
        let gap = (!valid.is_empty()).then_some(SHORTEST_GAP);
        let objective = Box::new(Classification::new(ClassifierShape::of(&model), network, recipe, train, valid));
        let mut trainer = Trainer::begin(Beginning {
            model,
            settings: choices.settled().clone(),
            stepping,
            schedule: Schedule::new(stepping.limits, objective.steps_per_epoch(), gap),
            objective,
            origin: None,
            decisions: Default::default(),
            opening_notes: notes,
        });
        if let Some(saved) = saved {
            let earlier_time_limit = saved.state.settings.max_time;
            trainer.restore(saved, earlier_time_limit)?;
        }
        trainer.count_start_up(started.elapsed());
        Ok(trainer)
    }
}
