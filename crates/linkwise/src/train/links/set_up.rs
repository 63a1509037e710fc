//! From data and settings to a trainer that is ready for its first step.

use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use linkwise_graph::Dataset;
use linkwise_graph::message::{message, setting};

use super::Links;
use super::fitting::Proposal;
use super::origin::{self, Leak};
use super::task::{Demands, Earlier, Task};
use crate::model::blend::Role;
use crate::model::content::{Content, Scaling, Sources};
use crate::model::{Device, ModelKind, Plan, Situation};
use crate::options::{self, Resolved};
use crate::parameters::Gradient;
use crate::progress::{Watch, unwatched};
use crate::recipe::{Recipe, Share};
use crate::train::checkpoint::Checkpoint;
use crate::train::schedule::Schedule;
use crate::train::trainer::{Beginning, Decisions, Trainer};
use crate::{Error, Model, Result, Settings};

/// Where a run's weights come from.
pub enum Start<'a> {
    /// Random ones.
    Fresh,
    /// An existing model's. It gets weights for any relation that it lacks. If it lacks none, the result is never worse
    /// on validation than this model. An NBFNet may be given more layers.
    From(Box<Model>),
    /// Those in a checkpoint file, with its optimiser and its place in the data.
    Resume(&'a Path),
}

/// A [`Start`], once its file has been read.
enum Past {
    Nothing,
    Origin(Model),
    /// The model of another trainer's run, which has made all decisions.
    Leader(Model),
    Checkpoint(Box<Checkpoint<Settings>>),
}

/// What a run may be given beside its data and its past.
#[derive(Default)]
struct Inherited {
    /// The blend that it goes on from.
    blend: Option<Model>,
    /// That of the blend's run, if this one trains a member.
    content: Option<Arc<Content>>,
}

impl Past {
    fn read(start: Start, given: &Settings, device: Device) -> Result<Self> {
        Ok(match start {
            Start::Fresh => Self::Nothing,
            Start::From(model) => {
                let model = model.on(device);
                let encoder = given.text.as_deref().filter(|_| model.sources().is_some());
                let model = if let Some(encoder) = encoder { model.with_encoder(encoder)? } else { model };
                let layers = given.layers.unwrap_or(0);
                let deeper = model.family().training()?.deepened(&model, layers, given.seed.unwrap_or(0))?;
                Self::Origin(deeper.unwrap_or(model))
            }
            Start::Resume(path) => {
                let checkpoint = Checkpoint::read(path, |model| model.family().training().map(drop))?;
                Self::Checkpoint(Box::new(checkpoint))
            }
        })
    }

    fn model(&self) -> Option<&Model> {
        match self {
            Self::Nothing => None,
            Self::Origin(model) | Self::Leader(model) => Some(model),
            Self::Checkpoint(saved) => Some(&saved.model),
        }
    }

    fn hiding(&self) -> Earlier<'_> {
        match self {
            Self::Nothing => Earlier::Nothing,
            Self::Origin(model) => Earlier::Origin(&model.history.hiding),
            Self::Leader(model) => Earlier::Settled(&model.history.hiding),
            Self::Checkpoint(saved) => Earlier::Settled(&saved.model.history.hiding),
        }
    }

    /// The text and the features that the run could read.
    fn sources(&self, given: &Settings, data: &Dataset) -> Result<Sources> {
        if let Some(own) = self.model().and_then(Model::sources) {
            return Ok(own.clone());
        }
        match self {
            // The leader alone trains a blend's other members.
            Self::Leader(_) => Ok(Sources::default()),
            Self::Checkpoint(saved) => {
                let place = saved.state.settings.text.as_deref();
                Sources::of(data, place.map(|place| given.text.as_deref().unwrap_or(place)))
            }
            Self::Nothing | Self::Origin(_) => Sources::of(data, given.text.as_deref()),
        }
    }

    fn resolve(&self, given: &Settings, data: &Dataset, sources: &Sources) -> Result<Resolved> {
        let situation = Situation { data, start: self.model(), sources };
        let Self::Checkpoint(saved) = self else { return options::for_new_run(given, situation) };
        let mut resolved = options::for_resumed_run(given, &saved.state.settings, situation)?;
        resolved.plan.reason = format!("resuming at step {}", saved.state.position.step);
        Ok(resolved)
    }

    /// Writes into the model what it learns from in this run, unless it knows already.
    fn record_in(&self, model: &mut Model, data: &[Dataset], tasks: &[Task], recipe: &Recipe) {
        let is_resumed = matches!(self, Self::Checkpoint(_));
        if matches!(self, Self::Nothing | Self::Origin(_)) || is_resumed && model.sketches.is_empty() {
            data.iter().zip(tasks).for_each(|(data, task)| model.remember(&data.train, &task.examples));
        }
        if !is_resumed {
            let Task { graph, targets, hidden_edges, .. } = &tasks[0];
            model.history.targets = targets.iter().map(|&id| graph.relations().text(id).to_owned()).collect();
            model.history.hiding = hidden_edges.named(graph);
            model.history.task = recipe.task;
            model.history.validation = None;
        }
    }
}

impl Trainer {
    /// Settles the settings, holds out validation triples where a data set has none, and decides what to hide.
    pub fn new(data: &[Dataset], given: &Settings, start: Start) -> Result<Self> {
        Self::on(Device::default(), data, given, start)
    }

    /// Like [`new`](Self::new), computing on the given device.
    pub fn on(device: Device, data: &[Dataset], given: &Settings, start: Start) -> Result<Self> {
        Self::watched(device, data, given, start, &mut unwatched)
    }

    /// Like [`on`](Self::on), reporting how many texts have been encoded.
    pub fn watched(device: Device, data: &[Dataset], given: &Settings, start: Start, watch: Watch) -> Result<Self> {
        let started = Instant::now();
        let mut given = given.clone();
        let mut earlier_blend = None;
        let start = match start {
            // A run goes on from a blend's NBFNet, and makes the rest anew.
            Start::From(model) if model.blend().is_some() => {
                if given.task.is_none_or(|task| task.is_entity()) {
                    given.model.get_or_insert(ModelKind::Auto);
                }
                let encoder = model.sources().and_then(|sources| sources.text.as_ref());
                if let Some(encoder) = encoder.filter(|_| given.text.is_none() && given.model == Some(ModelKind::Auto))
                {
                    given.text = Some(encoder.last_place()?);
                }
                let paths = model.member(Role::Paths).cloned();
                earlier_blend = Some(model.on(device));
                paths.map_or(Start::Fresh, |paths| Start::From(Box::new(paths)))
            }
            other => other,
        };
        let starts_anew = earlier_blend.is_some() && matches!(start, Start::Fresh);
        let past = Past::read(start, &given, device)?;
        let mut trainer =
            Self::set_up(device, data, &given, past, Inherited { blend: earlier_blend, content: None }, watch)?;
        if starts_anew {
            trainer.opening_notes.push("the starting blend has dropped its NBFNet, so a new one is trained".into());
        }
        trainer.count_start_up(started.elapsed());
        Ok(trainer)
    }

    /// A trainer that takes the same steps as the one that has these settings and this model.
    pub(in crate::train) fn following(
        device: Device,
        data: &[Dataset],
        settings: &Settings,
        model: Model,
    ) -> Result<Self> {
        Self::set_up(device, data, settings, Past::Leader(model), Inherited::default(), &mut unwatched)
    }

    /// A trainer of one of a blend's members, which reads the blend's `content` if it is given.
    pub(super) fn for_member(
        data: &[Dataset],
        settings: &Settings,
        start: Start,
        content: Option<&Arc<Content>>,
    ) -> Result<Self> {
        let device = Device::default();
        let inherited = Inherited { blend: None, content: content.cloned() };
        Self::set_up(device, data, settings, Past::read(start, settings, device)?, inherited, &mut unwatched)
    }

    fn set_up(
        device: Device,
        data: &[Dataset],
        given: &Settings,
        past: Past,
        inherited: Inherited,
        watch: Watch,
    ) -> Result<Self> {
        let first = data.first().ok_or_else(|| Error::Settings("training needs a data set".into()))?;
        let sources =
            inherited.content.as_ref().map_or_else(|| past.sources(given, first), |own| Ok(own.sources.clone()))?;
        let Resolved { plan: Plan { architecture, mut recipe, reason, blend }, mut settings } =
            past.resolve(given, first, &sources)?;
        let abilities = architecture.family().abilities();
        if data.len() > 1 && abilities.is_tied_to_relations {
            let name = architecture.name();
            return Err(Error::Settings(message!(
                "{name} has weights for each relation, and so trains on one data set; rulenet and ultra take several"
            )));
        }
        let is_fresh = past.model().is_none();
        Proposal { data, architecture: &architecture, recipe: &recipe, device, is_fresh }.check()?;

        let first_hold_out = past.model().is_some_and(|model| model.has_first_hold_out);
        let make_tasks = |recipe: &Recipe| {
            Task::for_each(data, Demands { recipe, abilities, first_hold_out, earlier: past.hiding() })
        };
        let (mut tasks, mut decisions) = make_tasks(&recipe)?;
        let mut origin = if let Past::Origin(model) = &past { Some(model.clone()) } else { None };
        let leak = origin.as_ref().and_then(|origin| Leak::find(origin, &tasks));
        if leak.as_ref().is_some_and(|leak| leak.spoils_validation) {
            settings.validation_triples = Some(0);
            recipe.validation_triples = 0;
            (tasks, decisions) = make_tasks(&recipe)?;
        }
        let Decisions { notes, details } = &mut decisions;
        // Any user should know that a run is resumed, or that its search will miss some paths.
        let concerns_everyone = abilities.is_pruned || matches!(past, Past::Checkpoint(_));
        if concerns_everyone { &mut *notes } else { details }.insert(0, reason.into());

        let blend = blend.filter(|_| tasks.iter().any(|task| !task.valid.is_empty()));
        let is_read =
            architecture.family().sources().is_some() || blend.as_ref().is_some_and(|plan| plan.text.is_some());
        let content = match inherited.content {
            None if is_read => Some(Content::gather(&sources, settings.text.as_deref(), first, None, watch)?),
            inherited => inherited,
        };

        let seed = recipe.stepping.seed;
        let grown = origin.as_ref().map_or(Ok(None), |origin| origin::grow(origin, &tasks[0].graph, seed, notes))?;
        // A model that lacks a relation must not be what is written, so it is no rival in validation.
        origin.take_if(|_| grown.is_some());
        let mut model = match grown.or_else(|| past.model().cloned()) {
            Some(model) => model,
            None => Model::new(architecture, &tasks[0].graph, seed)?,
        };
        if let Some(content) = content.as_ref().filter(|_| model.sources().is_some()) {
            model.reader.scaling.get_or_insert_with(|| Scaling::fit(content, &tasks[0].graph).into());
            [&mut model].into_iter().chain(&mut origin).for_each(|model| model.read_from(content));
        }
        model.device = device;
        model.calibration = None;
        model.check_storable()?;
        past.record_in(&mut model, data, &tasks, &recipe);

        let stepping = recipe.stepping;
        let mut links = Links::new(&model, recipe, tasks)?;
        let mut schedule = Schedule::for_links(
            &links.recipe,
            first.train.triples().len(),
            links.steps_per_epoch(),
            links.validation_queries(),
        );
        if let Some(blend) = blend.filter(|_| schedule.validates()) {
            let time_limit = stepping.limits.max_time.map(|limit| limit.as_secs_f64());
            notes.push(blend.announcement(schedule.last_step(), time_limit.is_some()).into());
            schedule.keep_back(time_limit.map_or(0.0, |limit| blend.seconds_needed(limit)));
            links.blend = Some(blend);
            let earlier = inherited.blend.filter(|earlier| origin::is_rival(earlier, &links.tasks, &model));
            links.earlier_blend = earlier.map(|one| one.for_data_like(first, content.as_ref(), watch)).transpose()?;
            notes.extend(Sources::hint_at_text(first).filter(|_| is_fresh && sources.text.is_none()));
        }
        let mut opening_notes = Vec::from_iter(leak.map(|leak| leak.warning()));
        opening_notes.extend(options::unused_notes(given, &settings, schedule.validates()));
        if content.is_none() && !sources.is_empty() {
            let unused = setting(if sources.text.is_some() { "text" } else { "features" });
            opening_notes
                .push(message!(unused, " has no effect: only a blend with validation and the text model read it"));
        }
        opening_notes.extend(model.sources().and_then(|_| model.note_on_features(first)));
        links.content = content;
        opening_notes.extend(data.iter().find_map(|data| model.note_on_weights(&data.train)));
        let objective = Box::new(links);
        let mut trainer =
            Self::begin(Beginning { model, settings, stepping, schedule, objective, origin, decisions, opening_notes });
        if let Past::Checkpoint(saved) = past {
            let earlier_time_limit = saved.state.settings.max_time;
            trainer.restore(*saved, earlier_time_limit)?;
        }
        Ok(trainer)
    }

    /// Writes the gradient of a share of the next step's loss, and returns that part of the loss. The shares' gradients
    /// add up to the whole, because each is computed with the whole step's edges hidden.
    pub fn gradient(&mut self, share: Share, gradient: &mut Gradient) -> Result<f32> {
        gradient.clear();
        let links = self.objective.as_links().expect("a trainer with these settings learns links");
        let loss = links.share_of_gradient(&self.weights, self.position.step, share, gradient)?;
        self.check_finite(loss, gradient)
    }
}
