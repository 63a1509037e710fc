//! What follows a link model's last step: fitting its probabilities or, by default, making a blend around it.

mod calibrate;
mod fit;
mod held_out;
mod members;
mod shortlists;
mod weights;

use std::ops::ControlFlow;

use linkwise_graph::message::message;
use linkwise_graph::{Graph, Query};

use held_out::held_out_queries;
pub(in crate::train) use members::member_checkpoints;
use members::{Material, best_on_validation, train_member};

use super::Links;
use super::origin::is_rival;
use super::task::Task;
use crate::model::Architecture;
use crate::model::blend::{Blend, BlendPlan, Role};
use crate::model::simple::SimpleMethod;
use crate::train::objective::{Finished, Finishing, Objective};
use crate::train::{Control, Event};
use crate::{Model, Result, memory};

/// The validation triples that a blend is fitted on, if there are so many and they cost little.
const FITTED_TRIPLES: usize = 2000;
/// Each takes every entity's score from each member. This many are compared in a few seconds.
const MOST_FITTED_SCORES: usize = 500_000_000;
const FEWEST_FITTED_TRIPLES: usize = 50;
/// The share of a time limit that is kept for the fit.
const FIT_SHARE: f64 = 0.08;
const MOST_FIT_SECONDS: f64 = 75.0;
/// The seconds of one core that a simple method may take to prepare, which every later use of the blend pays too.
const MOST_PREPARING_SECONDS: f64 = 5.0;
/// Those that it may take to answer the validation queries.
const MOST_ASKING_SECONDS: f64 = 20.0;
const WORK_PER_SECOND: f64 = 1e9;

/// What is kept of a time limit for the fit.
fn fit_seconds(limit: f64) -> f64 {
    (FIT_SHARE * limit).min(MOST_FIT_SECONDS)
}

/// Popularity, and the simple methods that are quick enough on this graph.
fn counts(graph: &Graph, queries: &[Query], asking_seconds: f64) -> Vec<Model> {
    let suits = |method: &SimpleMethod| {
        method.preparing_work(graph) <= WORK_PER_SECOND * MOST_PREPARING_SECONDS.min(asking_seconds)
            && memory::Room::if_short_of(method.memory(graph)).is_none()
            && method.asking_work(graph, queries) <= WORK_PER_SECOND * asking_seconds
    };
    [Model::popularity()].into_iter().chain(SimpleMethod::ALL.iter().copied().filter(suits).map(Model::from)).collect()
}

impl BlendPlan {
    /// The seconds of a time limit that NBFNet must leave for the rest.
    pub(super) fn seconds_needed(&self, limit: f64) -> f64 {
        self.vectors.iter().chain(&self.text).map(|member| member.seconds).sum::<f64>() + fit_seconds(limit)
    }

    /// What the user is told as the run begins. `steps` are NBFNet's most, if they are limited.
    pub(super) fn announcement(&self, steps: Option<u64>, has_time_limit: bool) -> String {
        let others = [self.vectors.as_ref().map(|_| ", vectors"), self.text.as_ref().map(|_| ", text")];
        let mut text =
            format!("NBFNet{} and simple methods will be blended", String::from_iter(others.into_iter().flatten()));
        if let Some(steps) = steps.filter(|_| !has_time_limit) {
            let seconds = (1.0 + FIT_SHARE) * steps as f64 * self.step_seconds + self.seconds_needed(0.0);
            let minutes = (seconds / 60.0).ceil().max(1.0);
            text +=
                &format!(", in about {minutes} minute{} or less on two cores", if minutes > 1.0 { "s" } else { "" });
        }
        text
    }
}

impl Finishing<'_> {
    /// Tells the observer what is being done, and breaks off if it asks for an interruption.
    fn watch(&mut self, work: &str) -> impl FnMut(usize, usize) -> ControlFlow<()> {
        move |_, _| match self.report(work) {
            Control::Interrupt => ControlFlow::Break(()),
            Control::Continue | Control::Finish => ControlFlow::Continue(()),
        }
    }
}

impl Links {
    pub(super) fn finish_model(&self, mut model: Model, mut finishing: Finishing) -> Result<Finished> {
        let sample = finishing.sample;
        // A fit on several graphs would carry to none of them.
        if self.tasks.len() > 1 || !self.recipe.task.is_entity() {
            return Ok(Finished { model, sample });
        }
        let task = &self.tasks[0];
        if let Some(plan) = &self.blend {
            return self.make_blend(model, plan, task, finishing);
        }
        model.calibration = calibrate::calibrate(&model, task, sample, &mut finishing.watch("fitting probabilities"))?;
        Ok(Finished { model, sample })
    }

    /// As many validation triples as cost little, and fit in the time that is left.
    fn fitted_sample(&self, task: &Task, finishing: &Finishing) -> usize {
        let by_cost = self.affordable_sample(finishing.steps).max(finishing.sample).min(FITTED_TRIPLES);
        let by_entities = (MOST_FITTED_SCORES / (2 * task.graph.entities().len())).max(FEWEST_FITTED_TRIPLES);
        // Half of the time is left for the other members.
        let by_time =
            finishing.seconds_left().zip(finishing.seconds_per_sampled).map(|(left, each)| left / (2.0 * each));
        let by_time =
            by_time.map_or(usize::MAX, |triples| (triples as usize).max(FEWEST_FITTED_TRIPLES.min(finishing.sample)));
        task.valid.len().min(by_cost).min(by_entities).min(by_time)
    }

    /// The member with this role: a new one, or that of the blend which a resumed run replaces, if that is better.
    fn member(
        &self,
        role: Role,
        plan: &BlendPlan,
        resumed: Option<&Model>,
        finishing: &mut Finishing,
    ) -> Result<Option<Model>> {
        // The text member comes first, and leaves the vectors their share of what time is left.
        let (own, later) = if role == Role::Text { (&plan.text, &plan.vectors) } else { (&plan.vectors, &None) };
        let mut trained = None;
        if let Some(own) = own.as_ref().filter(|_| !finishing.is_cut_short) {
            let share = own.seconds / (own.seconds + later.as_ref().map_or(0.0, |later| later.seconds));
            let limit = self.recipe.stepping.limits.max_time.map(|limit| limit.as_secs_f64());
            let left = finishing.seconds_left().zip(limit).map(|(left, limit)| (left - fit_seconds(limit)).max(0.0));
            let material =
                Material { role, task: &self.tasks[0], content: self.content.as_ref().filter(|_| role == Role::Text) };
            trained = train_member(own, material, left.map(|left| share * left), finishing)?;
        }
        Ok(best_on_validation(resumed.and_then(|blend| blend.member(role)).cloned().into_iter().chain(trained)))
    }

    fn make_blend(&self, paths: Model, plan: &BlendPlan, task: &Task, mut finishing: Finishing) -> Result<Finished> {
        let resumed = self.blend_written_before(&paths, &finishing);
        let text = self.member(Role::Text, plan, resumed.as_ref(), &mut finishing)?;
        let vectors = self.member(Role::Vectors, plan, resumed.as_ref(), &mut finishing)?;

        let sample = self.fitted_sample(task, &finishing);
        let mut held_out = held_out_queries(task, sample);
        // Text alone places an entity without an edge, so such entities must not sway the other members' weights.
        let only_linked = text.is_some() && held_out::keep_linked(&mut held_out, &task.graph);
        let queries: Vec<Query> = held_out.iter().map(|one| one.query).collect();
        let time_limit = self.recipe.stepping.limits.max_time.map(|limit| limit.as_secs_f64());
        let asking_seconds =
            time_limit.map_or(MOST_ASKING_SECONDS, |limit| MOST_ASKING_SECONDS.min(FIT_SHARE * limit / 2.0));
        let mut tried = vec![(Role::Paths, paths.clone())];
        tried.extend(vectors.map(|vectors| (Role::Vectors, vectors)));
        tried.extend(text.map(|text| (Role::Text, text)));
        tried.extend(counts(&task.graph, &queries, asking_seconds).into_iter().map(|counts| (Role::Counts, counts)));
        let (roles, models): (Vec<Role>, Vec<Model>) = tried.into_iter().unzip();
        let lists =
            shortlists::shortlists(&models, task, held_out, only_linked, &mut finishing.watch("fitting the blend"))?;
        let (blend, mrr) = fit::fit_blend(&roles, &models, lists, &task.graph);
        let mut model = assemble(blend, models, &paths, mrr);
        self.content.iter().for_each(|content| model.read_from(content));
        if task.rivals.is_some() || only_linked {
            // The run's other figures are against fixed negatives, or among all entities.
            let mrr = self.mrr_of(&model, sample, &mut finishing.watch("validating the blend"))?;
            model.history.validation = Some(("mrr".to_owned(), mrr));
        }
        match resumed.as_ref().or(self.earlier_blend.as_ref()) {
            Some(earlier) => self.keep_the_better(model, earlier, sample, &mut finishing),
            None => Ok(Finished { model, sample }),
        }
    }

    /// The blend of the same data that a resumed run is about to replace. The checkpoint has only its NBFNet.
    fn blend_written_before(&self, paths: &Model, finishing: &Finishing) -> Option<Model> {
        let mut earlier = Model::load(finishing.output.filter(|_| finishing.is_resumed)?).ok()?;
        if let Some(sources) = earlier.sources() {
            let content = self.content.as_ref().filter(|content| content.sources == *sources)?;
            earlier.read_from(content);
        }
        let has_same_data = earlier.sketches.last() == paths.sketches.last();
        (earlier.blend().is_some() && has_same_data && is_rival(&earlier, &self.tasks, paths))
            .then(|| earlier.on(paths.device))
    }

    /// A run that goes on from a blend must not end with a worse one.
    fn keep_the_better(
        &self,
        model: Model,
        earlier: &Model,
        sample: usize,
        finishing: &mut Finishing,
    ) -> Result<Finished> {
        let mut watch = finishing.watch("comparing with the earlier blend");
        let before = self.mrr_of(earlier, sample, &mut watch)?;
        if self.mrr_of(&model, sample, &mut watch)? > before {
            return Ok(Finished { model, sample });
        }
        drop(watch);
        (finishing.observer)(Event::Note(&message!("the new blend is no better than the earlier one, which is kept")));
        let mut model = earlier.clone();
        model.history.validation = Some(("mrr".to_owned(), before));
        Ok(Finished { model, sample })
    }
}

/// The blend as a model, with the members that it keeps. It has the relations and the history of its NBFNet.
fn assemble(blend: Blend, tried: Vec<Model>, paths: &Model, mrr: f64) -> Model {
    let kept = tried.into_iter().zip(&blend.members).filter(|(_, member)| member.is_kept());
    let members: Vec<Model> = kept.map(|(model, _)| model).collect();
    let mut model = Model::without_weights(Architecture::Blend(blend), paths.relations.clone());
    model.history = paths.history.clone();
    model.history.validation = Some(("mrr".to_owned(), mrr));
    let vectors = members.iter().filter(|member| member.abilities().has_vectors);
    model.sketches = vectors.chain([paths]).flat_map(|member| member.sketches.clone()).collect();
    model.has_first_hold_out = paths.has_first_hold_out;
    model.device = paths.device;
    Model { members, ..model }
}
