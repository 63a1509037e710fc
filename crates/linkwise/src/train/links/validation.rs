//! Measuring a link model on the validation triples.

use linkwise_graph::{Side, Triple};

use super::task::Task;
use crate::rank::{self, Ties, Watch};
use crate::recipe::TaskKind;
use crate::train::validation::{Measured, Metric, Validator};
use crate::{Model, Predictor, Result};

/// A model, prepared for each data set that has validation triples.
pub(super) struct LinkValidator<'a> {
    prepared: Vec<(&'a Task, Predictor)>,
    metric: Metric,
}

impl<'a> LinkValidator<'a> {
    pub fn new(model: &Model, tasks: &'a [Task], metric: Metric) -> Result<Self> {
        // Room for validation was found when the run began, and what others take meanwhile must not end it.
        let prepare = |task: &'a Task| Ok((task, Predictor::new(model, &task.graph)?));
        let prepared = tasks.iter().filter(|task| !task.valid.is_empty()).map(prepare).collect::<Result<_>>()?;
        Ok(Self { prepared, metric })
    }
}

impl Validator for LinkValidator<'_> {
    /// The mean of the data sets' results.
    fn measure(&mut self, sample: usize, watch: Watch) -> Result<Measured> {
        let mut sum = 0.0;
        for (task, predictor) in &mut self.prepared {
            let triples = &task.valid[..sample.min(task.valid.len())];
            let measure = if self.metric == Metric::Auroc { Task::auroc } else { Task::mrr };
            sum += measure(task, predictor, triples, watch)?;
        }
        Ok(Measured { sample, value: sum / self.prepared.len() as f64, loss: None })
    }
}

impl Task {
    fn auroc(&self, predictor: &mut Predictor, triples: &[Triple], watch: Watch) -> Result<f64> {
        let false_triples = rank::sample_false(&self.known, triples, 0)?;
        Ok(rank::separate(predictor, triples, &false_triples, watch)?.auroc)
    }

    fn mrr(&self, predictor: &mut Predictor, triples: &[Triple], watch: Watch) -> Result<f64> {
        let asked: Vec<_> = triples.iter().flat_map(|&triple| Side::BOTH.map(|side| (triple, side))).collect();
        let ranks = match (self.kind, &self.rivals) {
            (TaskKind::Entity, Some(rivals)) => {
                let of = |triple, side| rivals.of(&self.known, triple, side);
                rank::rank_fixed(predictor, (rivals.per_side(), &of), &asked, watch)?
            }
            (TaskKind::Entity, None) => rank::rank_all(predictor, &self.known, &asked, None, watch)?,
            (TaskKind::Relation, _) => rank::rank_relations(predictor, &self.known, triples, &self.relations, watch)?,
        };
        Ok(ranks.iter().map(|rank| rank.value(Ties::Realistic).recip()).sum::<f64>() / ranks.len() as f64)
    }
}
