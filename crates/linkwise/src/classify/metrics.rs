//! How well scores match the true classes.

use std::collections::BTreeSet;

use linkwise_graph::message::{message, setting};
use linkwise_graph::{Dataset, EntityId};
use rayon::prelude::*;
use serde::Serialize;

use super::classes::Found;
use super::{Classes, Classifier};
use crate::rank::{Separation, Z};
use crate::{Error, Result};

/// The score of a class or an entity that the classifier cannot answer for.
const UNKNOWN: f32 = f32::MIN;
/// What the baseline does.
pub(crate) const COMMONEST: &str = "gives the commonest class";

/// The figures of one set of scores.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClassFigures {
    /// The share of the entities whose best class is one of their own.
    pub accuracy: f64,
    /// The chance that an entity of a class outscores one that is not, as a mean over the classes that have both.
    pub roc_auc: Option<f64>,
    /// The mean precision at the score of each entity of a class, as a mean over the same classes.
    pub average_precision: Option<f64>,
}

/// The figures of one class.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PerClass {
    /// The class.
    pub class: String,
    /// How many of the entities have it.
    pub entities: usize,
    /// None if all of the entities have it, or none has.
    pub roc_auc: Option<f64>,
    /// Likewise.
    pub average_precision: Option<f64>,
}

/// A classifier's figures, beside those of giving every entity the commonest classes.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ClassEvaluation {
    /// The classifier's.
    #[serde(flatten)]
    pub figures: ClassFigures,
    /// Wilson's 95% interval for the accuracy. It covers the choice of entities, not the luck of training.
    pub accuracy_interval: [f64; 2],
    /// Those of scoring each class by how common it was in training.
    pub baseline: ClassFigures,
    /// How many entities the figures are taken over.
    pub entities: usize,
    /// Entities that were left out because the classifier learned from them.
    pub learned_from: usize,
    /// Entities that the graph lacks. They count as wrong, and score lowest for every class.
    pub absent: usize,
    /// Classes that the classifier has not learned. All entities tie for them.
    pub unlearned_classes: usize,
    /// The figures of each class.
    pub classes: Vec<PerClass>,
}

/// Scores, [entity, class], with the positions of each entity's true classes. Those may lie beyond the scored ones.
pub(super) struct Scored<'a> {
    pub scores: &'a [f32],
    pub truth: &'a [Vec<u32>],
}

impl Scored<'_> {
    fn width(&self) -> usize {
        self.scores.len() / self.truth.len()
    }

    fn separation(&self, class: usize) -> (usize, Option<Separation>) {
        let mut sides = [Vec::new(), Vec::new()];
        for (scores, own) in self.scores.chunks_exact(self.width()).zip(self.truth) {
            sides[usize::from(!own.contains(&(class as u32)))].push(scores.get(class).copied().unwrap_or(UNKNOWN));
        }
        (sides[0].len(), sides.iter().all(|side| !side.is_empty()).then(|| Separation::new(&sides[0], &sides[1])))
    }

    /// The figures over this many classes, and the size and the separation of each.
    pub fn figures(&self, classes: usize) -> (ClassFigures, Vec<(usize, Option<Separation>)>) {
        // Of equal scores the first is the best, as in a prediction.
        let is_right = |(scores, own): &(&[f32], &Vec<u32>)| {
            let best = (0..scores.len()).reduce(|best, class| if scores[class] > scores[best] { class } else { best });
            best.is_some_and(|best| scores[best] > UNKNOWN && own.contains(&(best as u32)))
        };
        let right = self.scores.chunks_exact(self.width()).zip(self.truth).filter(is_right).count();
        let each: Vec<_> = (0..classes).into_par_iter().map(|class| self.separation(class)).collect();
        let mean = |figure: fn(&Separation) -> f64| {
            let values: Vec<f64> = each.iter().filter_map(|class| class.1.as_ref().map(figure)).collect();
            (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
        };
        let (roc_auc, average_precision) = (mean(|one| one.auroc), mean(|one| one.average_precision));
        (ClassFigures { accuracy: right as f64 / self.truth.len() as f64, roc_auc, average_precision }, each)
    }
}

/// The baseline's scores, [entity, class], for classes that stand commonest first.
pub(super) fn by_commonness(entities: usize, classes: usize) -> Vec<f32> {
    (0..classes).map(|class| -(class as f32)).collect::<Vec<_>>().repeat(entities)
}

fn wilson(share: f64, count: usize) -> [f64; 2] {
    let (count, pull) = (count as f64, Z * Z / count as f64);
    let margin = Z * (share * (1.0 - share) / count + pull / (4.0 * count)).sqrt();
    [-margin, margin].map(|margin| ((share + pull / 2.0 + margin) / (1.0 + pull)).clamp(0.0, 1.0))
}

pub(super) fn evaluate(classifier: &Classifier, data: &Dataset, classes: &Classes) -> Result<ClassEvaluation> {
    let graph = data.answering_graph();
    let Found { mut present, mut absent } = classes.find(graph, &data.labels)?;
    let is_new = |id: &str| classifier.model().entities().is_none_or(|seen| seen.get(id).is_none());
    let labelled = present.len() + absent.len();
    present.retain(|(entity, _)| is_new(graph.entities().text(*entity)));
    absent.retain(|(id, _)| is_new(id));
    if present.is_empty() {
        return Err(Error::Unsuitable(message!(
            "the classifier learned from all of these entities, so they cannot test it: ",
            "give the classes of others, or train with ",
            setting("label_share").number(0.8)
        )));
    }
    let owned: Vec<&BTreeSet<&str>> = present.iter().map(|one| &one.1).chain(absent.iter().map(|one| &one.1)).collect();
    let mut names: linkwise_graph::Vocabulary<EntityId> = classifier.classes().iter().collect();
    let learned = names.len();
    let truth: Vec<Vec<u32>> =
        owned.iter().map(|own| own.iter().map(|class| names.insert(class).0).collect()).collect();

    let mut scores = classifier.scores(graph, &present.iter().map(|one| one.0).collect::<Vec<_>>())?;
    scores.resize(truth.len() * learned, UNKNOWN);
    let (figures, each) = Scored { scores: &scores, truth: &truth }.figures(names.len());
    let scores = by_commonness(truth.len(), learned);
    let per_class = |((_, class), (entities, separation)): ((_, &str), (usize, Option<Separation>))| PerClass {
        class: class.to_owned(),
        entities,
        roc_auc: separation.as_ref().map(|one| one.auroc),
        average_precision: separation.map(|one| one.average_precision),
    };
    Ok(ClassEvaluation {
        accuracy_interval: wilson(figures.accuracy, truth.len()),
        figures,
        baseline: Scored { scores: &scores, truth: &truth }.figures(names.len()).0,
        entities: truth.len(),
        learned_from: labelled - truth.len(),
        absent: absent.len(),
        unlearned_classes: names.len() - learned,
        classes: names.iter().zip(each).map(per_class).collect(),
    })
}
