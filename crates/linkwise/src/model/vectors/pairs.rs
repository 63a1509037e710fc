//! A batch in terms of its distinct entities, each of which is encoded once.

use std::ops::Range;

use linkwise_kernels::Pulls;

use super::Distinct;
use crate::model::{Batch, EntityRows};
use crate::{Error, Result};

/// The most pairs that are scored one by one in a step. Each takes 16 bytes.
const MOST_LISTED: usize = 1 << 28;

/// Who is compared with whom, by position among the distinct entities.
pub(super) struct Pairs {
    pub distinct: Distinct,
    pub sources: Vec<u32>,
    /// Each question's own candidates, the answer first.
    pub listed: Vec<u32>,
    starts: Vec<usize>,
    /// The negatives that a matrix product compares with every question.
    pub shared: Vec<u32>,
}

impl Pairs {
    pub fn new(entities: usize) -> Self {
        Self { distinct: Distinct::new(entities), sources: vec![], listed: vec![], starts: vec![], shared: vec![] }
    }

    /// Without a product, the shared negatives join each question's own.
    pub fn set(&mut self, batch: &Batch, rows: &EntityRows, has_product: bool) -> Result<()> {
        if !has_product && batch.questions.len().saturating_mul(batch.shared.entities.len()) > MOST_LISTED {
            return Err(Error::Settings(
                "this scoring function compares pairs one by one, and a step has too many: lower --shared-negatives or --batch-size".into(),
            ));
        }
        self.shared = batch.shared.entities.iter().map(|&entity| rows.row(entity)).collect();
        self.sources = batch.questions.iter().map(|question| rows.row(question.query.source)).collect();
        self.listed.clear();
        self.starts = vec![0];
        for (index, question) in batch.questions.iter().enumerate() {
            self.listed.extend(question.candidates.iter().map(|&entity| rows.row(entity)));
            if !has_product {
                let mut from = 0;
                for end in batch.shared.excluded(index).iter().map(|&at| at as usize) {
                    self.listed.extend(&self.shared[from..end]);
                    from = end + 1;
                }
                self.listed.extend(&self.shared[from..]);
            }
            self.starts.push(self.listed.len());
        }
        if !has_product {
            self.shared.clear();
        }
        self.distinct.set(self.sources.iter().chain(&self.listed).chain(&self.shared).copied());
        for list in [&mut self.sources, &mut self.listed, &mut self.shared] {
            list.iter_mut().for_each(|entity| *entity = self.distinct.position(*entity));
        }
        Ok(())
    }

    /// Where a question's candidates lie in `listed`.
    pub fn stretch(&self, question: usize) -> Range<usize> {
        self.starts[question]..self.starts[question + 1]
    }
}

/// The listed pairs by entity, so that each vector's gradient is written once and by one thread.
#[derive(Default)]
pub(super) struct ByEntity {
    starts: Vec<u32>,
    questions: Vec<u32>,
    pulls: Vec<f32>,
}

impl ByEntity {
    /// `pulls` has a value for each listed pair.
    pub fn set(&mut self, pairs: &Pairs, mut pulls: impl Iterator<Item = f32>) {
        // Counts are kept two places on, so that filling leaves each entity's start in its own place.
        self.starts.clear();
        self.starts.resize(pairs.distinct.members().len() + 2, 0);
        pairs.listed.iter().for_each(|&entity| self.starts[entity as usize + 2] += 1);
        (1..self.starts.len()).for_each(|at| self.starts[at] += self.starts[at - 1]);
        self.questions.resize(pairs.listed.len(), 0);
        self.pulls.resize(pairs.listed.len(), 0.0);
        for question in 0..pairs.sources.len() {
            for (&entity, pull) in pairs.listed[pairs.stretch(question)].iter().zip(&mut pulls) {
                let next = &mut self.starts[entity as usize + 1];
                (self.questions[*next as usize], self.pulls[*next as usize]) = (question as u32, pull);
                *next += 1;
            }
        }
    }

    pub fn of(&self, entity: usize) -> Pulls<'_> {
        let stretch = self.starts[entity] as usize..self.starts[entity + 1] as usize;
        (&self.questions[stretch.clone()], &self.pulls[stretch])
    }
}
