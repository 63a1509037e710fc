//! What a step asks and hides. It is a function of the seed and the step's number.

use hashbrown::HashSet;
use linkwise_graph::{EntityId, Query, Side, Triple};
use rand::seq::index;
use rand::{Rng, RngExt};
use rayon::prelude::*;

use super::Links;
use super::order::Epoch;
use super::task::Task;
use crate::model::{Batch, Marking, Question};
use crate::random::{Purpose, stream};
use crate::recipe::{Recipe, Share, Stepping, TaskKind};

/// A query keeps all but one in this many of its answers in sight, since they are evidence for the hidden ones.
const ANSWERS_PER_HIDDEN: usize = 4;

impl Task {
    /// The answers that one propagation is to find. A query that takes several is asked that much less often, so each
    /// triple counts as much as if it were asked alone.
    fn with_further_answers(
        &self,
        (query, answer): (Query, EntityId),
        most: usize,
        random: &mut impl Rng,
    ) -> Option<Question> {
        let stated = self.graph.edges_of_kind(query);
        let size = (stated.len() / ANSWERS_PER_HIDDEN).min(most);
        if size <= 1 {
            return Some(Question { query, candidates: vec![answer] });
        }
        random.random_ratio(1, size as u32).then(|| {
            let drawn = index::sample(random, stated.len(), size);
            Question { query, candidates: drawn.into_iter().map(|at| stated[at].target).collect() }
        })
    }

    /// Leaves out the answers that have no neighbour once these triples are hidden. Nothing marks such an answer but
    /// that hiding itself, so a model would learn to put every entity without an edge first.
    fn skip_isolated(&self, asked: &mut Vec<Question>, hidden: &[Triple]) {
        let hidden: HashSet<Triple> = hidden.iter().copied().collect();
        let has_neighbour = |&source: &EntityId| {
            let mut edges = self.graph.edges(source).iter().filter(|edge| edge.target != source);
            edges.any(|edge| !hidden.contains(&Query { source, kind: edge.kind }.triple(edge.target)))
        };
        // A step must ask something, even of a graph that has no other answers.
        if asked.iter().flat_map(|question| &question.candidates).any(has_neighbour) {
            asked.iter_mut().for_each(|question| question.candidates.retain(has_neighbour));
            asked.retain(|question| !question.candidates.is_empty());
        }
    }
}

/// A step's triples, as questions that have only their answers.
struct Asked {
    task: usize,
    questions: Vec<Question>,
    triples: usize,
}

impl Links {
    fn asked(&mut self, step: u64) -> Asked {
        let Stepping { seed, batch_size, .. } = self.recipe.stepping;
        let Recipe { answers, task: kind, .. } = self.recipe;
        let steps_per_epoch = self.steps_per_epoch();
        let number = step / steps_per_epoch;
        self.epoch.take_if(|epoch| epoch.number != number);
        let epoch = self.epoch.get_or_insert_with(|| Epoch::new(&self.tasks, batch_size, seed, number));
        let (index, examples) = epoch.step((step % steps_per_epoch) as usize);
        let task = &self.tasks[index];
        let mut random = stream(seed, Purpose::FurtherAnswers, [step, 0]);
        let question = |(position, &(example, side)): (usize, &(u32, Side))| {
            let (query, answer) =
                task.examples[example as usize].query(if kind.is_entity() { side } else { Side::Tail });
            // The first is asked alone, so that no step is empty.
            if answers > 1 && position > 0 {
                task.with_further_answers((query, answer), answers, &mut random)
            } else {
                Some(Question { query, candidates: vec![answer] })
            }
        };
        Asked {
            task: index,
            questions: examples.iter().enumerate().filter_map(question).collect(),
            triples: examples.len(),
        }
    }

    /// A step's task, and a share of its batch.
    fn batch(&mut self, step: u64, share: Share) -> (usize, Batch) {
        let Asked { task: index, questions: mut asked, triples } = self.asked(step);
        let task = &self.tasks[index];
        let recipe = &self.recipe;
        let seed = recipe.stepping.seed;
        let facts = asked.iter().flat_map(|one| one.candidates.iter().map(|&answer| one.query.triple(answer)));
        let hides = recipe.hides_at(step);
        let mut hidden: Vec<_> =
            facts.filter(|_| hides).flat_map(|fact| task.hidden_edges.with(&task.graph, fact)).collect();
        let all = task.graph.triples();
        let mut random = stream(seed, Purpose::DroppedEdges, [step, 0]);
        let dropped = index::sample(&mut random, all.len(), (recipe.edge_dropout * all.len() as f64) as usize);
        hidden.extend(dropped.into_iter().map(|at| all[at]));
        if recipe.skip_isolated {
            task.skip_isolated(&mut asked, &hidden);
        }

        let negatives = recipe.negatives.filter(|_| recipe.task.is_entity()).unwrap_or(0);
        let with_negatives = |(position, mut question): (usize, Question)| {
            let mut random = stream(seed, Purpose::Negatives, [step, position as u64]);
            let answers = question.candidates.len();
            let lifts = task.add_negatives(&mut question, negatives, &mut random);
            (question, Marking { answers, lifts })
        };
        let own = asked.into_par_iter().enumerate().filter(|(position, _)| position % share.of == share.index);
        let (mut questions, markings): (Vec<_>, _) = own.map(with_negatives).unzip();
        let mut random = stream(seed, Purpose::SharedNegatives, [step, 0]);
        let shared = recipe
            .shared_negatives
            .map(|pool| task.share_negatives(pool, recipe.filtered, &mut questions, &mut random));
        let batch = Batch {
            questions,
            markings,
            hidden,
            one_ended: !recipe.both_ends,
            loss: recipe.loss(),
            backward_negatives: recipe.backward_negatives.drawn(),
            weight: (triples as f32).recip(),
            shared: shared.unwrap_or_default(),
            shaping: recipe.shaping,
            seed: random.random(),
        };
        (index, batch)
    }

    /// A step's task, and the batches whose gradients make up a share of it.
    pub fn batches(&mut self, step: u64, share: Share) -> (usize, Vec<Batch>) {
        let (task, batch) = self.batch(step, share);
        let mut batches = vec![batch];
        if let Recipe { task: TaskKind::Relation, negatives: Some(count), stepping, .. } = self.recipe {
            let wrong = self.tasks[task].wrong_relations(&batches[0], count, stepping.seed, step);
            batches.extend((!wrong.questions.is_empty()).then_some(wrong));
        }
        (task, batches)
    }
}
