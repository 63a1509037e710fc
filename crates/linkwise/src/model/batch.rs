//! What a training step gives a learner, and the loss of its scores.

use linkwise_graph::{EntityId, Query, Triple};
use linkwise_kernels::{Loss, add_scaled};
use rand::RngExt;

use super::Question;
use super::thinning::thin;
use crate::random::{Purpose, stream};
use crate::recipe::Shaping;

/// One optimiser step's questions, or one worker's share of them.
#[derive(Clone, Debug, Default)]
pub struct Batch {
    /// The questions, each with its answer first.
    pub questions: Vec<Question>,
    /// How each question's candidates count. It may be empty. Only the path networks take any but the plain one.
    pub markings: Vec<Marking>,
    /// The triples that propagation must not see: those of the whole step, not only of this share.
    pub hidden: Vec<Triple>,
    /// Whether an undirected model's candidates are scored from the query's end alone, as when it ranks them.
    pub one_ended: bool,
    /// The loss.
    pub loss: Loss,
    /// How many of a question's negatives keep a gradient, if not all. Models with a vector per entity ignore it.
    pub backward_negatives: Option<usize>,
    /// Each answer's part in the step's loss.
    pub weight: f32,
    /// Further negatives for every question. Only models with a vector per entity take them.
    pub shared: Shared,
    /// What such a model does to its scores and vectors in training.
    pub shaping: Shaping,
    /// What decides the masks of dropout, and which negatives keep a gradient. All shares of a step have the same.
    pub seed: u32,
}

/// How a question's candidates count in its loss. The plain marking has one answer and no lifts.
#[derive(Clone, Debug, PartialEq)]
pub struct Marking {
    /// How many of the first candidates are answers. Each is set against the negatives alone.
    pub answers: usize,
    /// What is added to each negative's score: the logarithm of how many entities it stands for. It may be empty.
    pub lifts: Vec<f32>,
}

impl Batch {
    /// Returns a question's part of the loss, and writes the gradient of its candidates' scores.
    pub(crate) fn question_loss(&self, question: usize, scores: &[f32], d_scores: &mut [f32]) -> f32 {
        let (answers, lifts) = self.markings.get(question).map_or((1, &[][..]), |one| (one.answers, &one.lifts));
        let (mut row, mut d_row) = (scores[answers - 1..].to_vec(), vec![0.0; scores.len() + 1 - answers]);
        add_scaled(&mut row[1..], 1.0, lifts);
        d_scores.fill(0.0);
        let answer_loss = |answer: usize| {
            row[0] = scores[answer];
            let loss = self.loss.evaluate(&row, self.weight, &mut d_row);
            d_scores[answer] = d_row[0];
            add_scaled(&mut d_scores[answers..], 1.0, &d_row[1..]);
            loss
        };
        let loss = (0..answers).map(answer_loss).sum();
        if let Some(count) = self.backward_negatives {
            // The draw goes by the query, and so is the same in whichever share of the step it is.
            let Query { source, kind } = self.questions[question].query;
            let mut random =
                stream(self.seed.into(), Purpose::BackwardNegatives, [source.0.into(), kind.index() as u64]);
            thin(&mut d_scores[answers..], count, random.random());
        }
        loss
    }
}

/// The negatives that the questions of a batch share.
#[derive(Clone, Debug, Default)]
pub struct Shared {
    /// The negatives.
    pub entities: Vec<EntityId>,
    /// For each question, the positions among them that do not count against it, in rising order.
    pub excluded: Vec<Vec<u32>>,
    /// The logarithm of how many entities each stands for. A softmax adds it to their scores, and so estimates the
    /// softmax over all entities.
    pub lift: f32,
}

impl Shared {
    pub(crate) fn excluded(&self, question: usize) -> &[u32] {
        self.excluded.get(question).map_or(&[], Vec::as_slice)
    }
}
