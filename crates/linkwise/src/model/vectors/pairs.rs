//! A batch in terms of its distinct entities, each of which is encoded once.

use std::ops::Range;

use linkwise_graph::message::{message, setting};

use super::Distinct;
use crate::model::{Batch, EntityRows};
use crate::{Error, Result};

/// The most pairs that are scored one by one in a step. Each takes 20 bytes.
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
            return Err(Error::Settings(message!(
                "this scoring function compares pairs one by one, and a step has too many: lower ",
                setting("shared_negatives"),
                " or ",
                setting("batch_size")
            )));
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
