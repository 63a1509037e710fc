//! Fitting one model's probabilities.

use super::held_out::held_out_queries;
use crate::model::calibration::{Calibration, Outcome};
use crate::progress::Watch;
use crate::train::links::task::Task;
use crate::{Model, Predictor, Result};

/// An undirected model scores each listed answer again from its own end, so it takes one in this many triples.
const TRIPLES_PER_RESCORED: usize = 20;
const FEWEST_RESCORED: usize = 20;

/// The fit on the first validation triples, if they are enough.
pub(super) fn calibrate(model: &Model, task: &Task, sample: usize, watch: Watch) -> Result<Option<Calibration>> {
    let sample = match model.is_undirected() {
        true => (sample / TRIPLES_PER_RESCORED).max(FEWEST_RESCORED).min(sample),
        false => sample,
    };
    let mut predictor = Predictor::new(model, &task.graph)?;
    let mut held_out = held_out_queries(task, sample);
    held_out.retain(|one| predictor.can_answer(one.query.kind.relation()) && predictor.knows(one.query.source));
    let queries: Vec<_> = held_out.iter().map(|one| one.query).collect();
    let lists = predictor.list_new_answers(&queries, watch)?;
    let outcomes = held_out.iter().zip(lists).filter_map(|(held_out, listed)| {
        let (entities, scores): (Vec<_>, _) = listed.answers.into_iter().unzip();
        let is_fact = entities.into_iter().map(|entity| task.known.contains(held_out.query.triple(entity))).collect();
        Some(Outcome { competition: listed.competition?, scores, is_fact, weight: held_out.weight })
    });
    let fit = Calibration::fit(&outcomes.collect::<Vec<_>>());
    Ok(if model.abilities().is_tied_to_relations { fit } else { fit.map(|fit| fit.only_for(&task.graph)) })
}
