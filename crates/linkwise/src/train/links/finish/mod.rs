//! What follows a link model's last step: fitting its probabilities or, by default, making a blend around it.

mod calibrate;
mod held_out;
mod shortlists;
mod vectors;
mod weights;

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use linkwise_graph::message::message;
use linkwise_graph::{Graph, Kind, Query};

use held_out::held_out_queries;
pub(in crate::train) use vectors::vectors_checkpoints;
use weights::Weighting;

use super::Links;
use super::origin::is_rival;
use super::task::Task;
use crate::model::Architecture;
use crate::model::blend::{Blend, BlendPlan, Exception, Member, Role};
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
        self.vectors.as_ref().map_or(0.0, |vectors| vectors.seconds) + fit_seconds(limit)
    }

    /// What the user is told as the run begins. `steps` are NBFNet's most, if they are limited.
    pub(super) fn announcement(&self, steps: Option<u64>, has_time_limit: bool) -> String {
        let members = if self.vectors.is_some() { "NBFNet, vectors" } else { "NBFNet" };
        let mut text = format!("{members} and simple methods will be blended");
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

    fn make_blend(&self, paths: Model, plan: &BlendPlan, task: &Task, mut finishing: Finishing) -> Result<Finished> {
        let time_limit = self.recipe.stepping.limits.max_time.map(|limit| limit.as_secs_f64());
        let vector_seconds =
            finishing.seconds_left().zip(time_limit).map(|(left, limit)| (left - fit_seconds(limit)).max(0.0));
        let vectors = match plan.vectors.as_ref().filter(|_| !finishing.is_cut_short) {
            Some(plan) => vectors::train_vectors(plan, task, vector_seconds, &mut finishing)?,
            None => None,
        };
        let resumed = self.blend_written_before(&paths, &finishing);
        let earlier_vectors = resumed.as_ref().and_then(|blend| blend.member(Role::Vectors)).cloned();
        let vectors = vectors::best_on_validation(earlier_vectors.into_iter().chain(vectors));

        let sample = self.fitted_sample(task, &finishing);
        let held_out = held_out_queries(task, sample);
        let queries: Vec<Query> = held_out.iter().map(|one| one.query).collect();
        let asking_seconds =
            time_limit.map_or(MOST_ASKING_SECONDS, |limit| MOST_ASKING_SECONDS.min(FIT_SHARE * limit / 2.0));
        let mut tried = vec![(Role::Paths, paths.clone())];
        tried.extend(vectors.map(|vectors| (Role::Vectors, vectors)));
        tried.extend(counts(&task.graph, &queries, asking_seconds).into_iter().map(|counts| (Role::Counts, counts)));
        let (roles, models): (Vec<Role>, Vec<Model>) = tried.into_iter().unzip();
        let mut lists = shortlists::shortlists(&models, task, held_out, &mut finishing.watch("fitting the blend"))?;

        let all: Vec<usize> = (0..models.len()).collect();
        let units: Vec<_> =
            all.iter().map(|&at| (roles[at] == Role::Counts).then(|| weights::squash(&mut lists, at))).collect();
        let others: Vec<usize> = all.iter().copied().filter(|&at| roles[at] != Role::Vectors).collect();
        let without_vectors = Weighting::choose(&lists, &others);
        let vectors = roles.iter().position(|&role| role == Role::Vectors);
        let with_vectors = vectors.map(|_| Weighting::choose(&lists, &all));
        let with_vectors = with_vectors.filter(|chosen| {
            vectors.is_some_and(|vectors| chosen.weight_of(vectors, None) > 0.0) && chosen.mrr > without_vectors.mrr
        });
        let usual = with_vectors.as_ref().unwrap_or(&without_vectors);
        let member = |at: usize| Member {
            architecture: models[at].architecture.clone(),
            role: roles[at],
            validation: weights::mrr(&lists, &[at], &[1.0]),
            weight: usual.weight_of(at, None),
            weight_without_vectors: without_vectors.weight_of(at, None),
            unit: units[at],
            exceptions: exceptions(at, usual, &without_vectors, &task.graph),
        };
        let blend = Blend {
            members: all.iter().copied().map(member).collect(),
            calibration: with_vectors.as_ref().and_then(|chosen| chosen.calibration(&lists)),
            calibration_without_vectors: without_vectors.calibration(&lists),
        };
        let mut model = assemble(blend, models, &paths, usual.mrr);
        if task.rivals.is_some() {
            // The run's other figures are against fixed negatives.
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
        let earlier = Model::load(finishing.output.filter(|_| finishing.is_resumed)?).ok()?;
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

/// The kinds of query for which a member's weights are not its usual ones.
fn exceptions(member: usize, usual: &Weighting, without_vectors: &Weighting, graph: &Graph) -> Vec<Exception> {
    let weights = |kind| [usual, without_vectors].map(|weighting| weighting.weight_of(member, kind));
    let kinds: BTreeSet<Kind> =
        usual.kinds_with_own_weights().chain(without_vectors.kinds_with_own_weights()).collect();
    let exception = |kind: Kind| {
        let [weight, weight_without_vectors] = weights(Some(kind));
        let relation = graph.relations().text(kind.relation()).to_owned();
        Exception { relation, side: kind.toward(), weight, weight_without_vectors }
    };
    kinds.into_iter().filter(|&kind| weights(Some(kind)) != weights(None)).map(exception).collect()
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
