//! Scores from vectors. On a small graph, ranking encodes every entity once and keeps the vectors. On a large one no
//! such table is made: each call encodes the entities a block at a time, and compares all its queries with each block,
//! unless the model has been asked to [keep](super::kept) them.

use std::sync::{Arc, Mutex};

use linkwise_graph::{EntityId, Graph, Id, Query};
use rayon::prelude::*;

use super::kept::{Block, KeptVectors, in_blocks};
use super::{Distinct, ENCODED_TOGETHER, Parts, VectorModel, per_thread, reuse, row};
use crate::Result;
use crate::model::{EntityRows, Model, Question, RelationRows, Scorer, Sweeper, Visit, VisitBlock};
use crate::parameters::Parameters;

/// The most queries, and the most scores, that a thread holds at a time.
const BLOCK: (usize, usize) = (128, 1 << 23);
/// The most floats in a table of vectors that is kept.
pub(super) const KEPT_FLOATS: usize = 1 << 24;
/// The most scores that are gathered from blocks for a caller that wants each query's all at once.
const GATHERED_SCORES: usize = 1 << 26;
/// The most questions whose queries are held at a time.
const QUESTIONS_TOGETHER: usize = 1 << 16;

/// The vectors of some entities.
struct Encoded {
    vectors: Vec<f32>,
    squares: Vec<f32>,
    /// The positions of the entities that the model lacks. They borrow a vector, and their scores are overwritten.
    lacking: Vec<usize>,
}

pub(in crate::model) struct VectorScorer {
    parts: Parts,
    parameters: Parameters,
    entities: EntityRows,
    relations: RelationRows,
    distinct: Distinct,
    /// All the graph's entities, if it is small and a ranking has needed them.
    kept: Option<Encoded>,
    /// The model's own vectors, if it keeps them.
    of_model: Option<Arc<KeptVectors>>,
    /// Those of the graph's further entities, once a ranking has needed them beside the model's.
    of_newcomers: Option<Vec<Block>>,
    /// Each thread's scores.
    buffers: Vec<Vec<f32>>,
}

impl VectorScorer {
    pub fn new(shape: &dyn VectorModel, model: &Model, graph: &Graph) -> Result<Self> {
        let entities = EntityRows::new(model, graph)?;
        Ok(Self {
            parts: Parts::of(shape, &entities.with_newcomers(model))?,
            parameters: model.parameters.clone(),
            // No edge is followed, so edges of a relation that the model lacks do no harm.
            relations: RelationRows::unchecked(model, graph),
            distinct: Distinct::new(entities.len()),
            entities,
            kept: None,
            of_model: KeptVectors::of(model),
            of_newcomers: None,
            buffers: Vec::new(),
        })
    }

    fn is_large(&self) -> bool {
        self.entities.len() * self.parts.decoder.dim > KEPT_FLOATS
    }

    fn encode(&mut self, entities: impl Iterator<Item = EntityId> + Clone) -> Encoded {
        let rows = entities.map(|entity| self.entities.get(entity));
        let lacking = rows.clone().enumerate().filter(|(_, row)| row.is_none()).map(|entry| entry.0).collect();
        let vectors = self.parts.vectors(&self.parameters, &rows.map(|row| row.unwrap_or(0)).collect::<Vec<_>>());
        Encoded { squares: self.parts.decoder.squares(&vectors), vectors, lacking }
    }

    /// What the decoder makes of each query and of the vector of its source.
    fn ask<'a>(&self, queries: &[Query], source: impl Fn(EntityId) -> &'a [f32]) -> Vec<f32> {
        let decoder = self.parts.decoder;
        let mut asked = vec![0.0; queries.len() * decoder.query_width()];
        for (query, asked) in queries.iter().zip(asked.chunks_exact_mut(decoder.query_width())) {
            decoder.query(&self.parameters, source(query.source), decoder.rows(&self.relations, query.kind), asked);
        }
        asked
    }

    fn encode_and_ask(&mut self, queries: &[Query]) -> Vec<f32> {
        self.distinct.set(queries.iter().map(|query| query.source.0));
        let sources = self.distinct.members().to_vec();
        let Encoded { vectors, .. } = self.encode(sources.iter().copied().map(EntityId));
        self.ask(queries, |source| row(&vectors, self.distinct.position(source.0), self.parts.decoder.dim))
    }

    /// Visits each query with its scores for these entities.
    fn compare(&mut self, asked: &[f32], Encoded { vectors, squares, lacking }: &Encoded, visit: Visit) {
        let decoder = self.parts.decoder;
        let (count, width) = (vectors.len() / decoder.dim, decoder.query_width());
        let (share, block) = (per_thread(asked.len() / width), (BLOCK.1 / count).clamp(1, BLOCK.0));
        self.buffers.resize(rayon::current_num_threads(), Vec::new());
        asked.par_chunks(share * width).zip(&mut self.buffers).enumerate().for_each(|(thread, (asked, buffer))| {
            for (number, asked) in asked.chunks(block * width).enumerate() {
                decoder.score_all(asked, vectors, squares, reuse(buffer, asked.len() / width * count));
                for (within, scores) in buffer.chunks_exact_mut(count).enumerate() {
                    lacking.iter().for_each(|&at| scores[at] = f32::MIN);
                    visit(thread * share + number * block + within, scores);
                }
            }
        });
    }

    fn rank_gathered(&mut self, queries: &[Query], visit: Visit) {
        let all: Vec<EntityId> = (0..self.entities.len()).map(EntityId::from_index).collect();
        let together = (GATHERED_SCORES / all.len()).max(1);
        for (number, queries) in queries.chunks(together).enumerate() {
            let rows: Vec<_> = queries.iter().map(|_| Mutex::new(Vec::with_capacity(all.len()))).collect();
            let scores = |index: usize| rows[index].lock().expect("no visitor panics");
            let asked = self.encode_and_ask(queries);
            for block in all.chunks(ENCODED_TOGETHER) {
                self.sweep(&asked, block, &|index, _, part| scores(index).extend_from_slice(part));
            }
            (0..queries.len()).into_par_iter().for_each(|index| visit(number * together + index, &scores(index)));
        }
    }

    fn rank_by_model(&mut self, of_model: &KeptVectors, queries: &[Query], visit: Visit) {
        let rows = of_model.entities() + self.entities.newcomers().len();
        let of_newcomers = self.of_newcomers.take().unwrap_or_else(|| {
            let blocks = in_blocks(of_model.entities()..rows);
            blocks.map(|rows| Block::encode(&mut self.parts, &self.parameters, rows)).collect()
        });
        // The scores are held by block, and again by query.
        let together = (GATHERED_SCORES / (2 * rows)).max(1);
        for (number, queries) in queries.chunks(together).enumerate() {
            let asked = self.encode_and_ask(queries);
            let entities = &self.entities;
            of_model.scores(self.parts.decoder, &asked, &of_newcomers).into_par_iter().enumerate().for_each(
                |(index, by_row)| {
                    let score =
                        |at| entities.get(EntityId::from_index(at)).map_or(f32::MIN, |row| by_row[row as usize]);
                    visit(number * together + index, &(0..entities.len()).map(score).collect::<Vec<_>>());
                },
            );
        }
        self.of_newcomers = Some(of_newcomers);
    }

    /// Each entity is encoded once, with a block of others, and then scored for every question that lists it.
    fn score_together(&mut self, questions: &[Question]) -> Vec<Vec<f32>> {
        let asked = self.encode_and_ask(&questions.iter().map(|question| question.query).collect::<Vec<_>>());
        self.distinct.set(questions.iter().flat_map(|question| &question.candidates).map(|entity| entity.0));
        // Each candidate's position among the distinct ones and in its question. The next to be scored is the last.
        let waiting = |Question { candidates, .. }: &Question| {
            let mut waiting: Vec<_> =
                candidates.iter().map(|entity| self.distinct.position(entity.0)).zip(0u32..).collect();
            waiting.sort_unstable_by(|a, b| b.cmp(a));
            waiting
        };
        let mut waiting: Vec<Vec<(u32, u32)>> = questions.par_iter().map(waiting).collect();
        let mut scores: Vec<_> = questions.iter().map(|question| vec![0.0; question.candidates.len()]).collect();
        let (members, decoder) = (self.distinct.members().to_vec(), self.parts.decoder);
        for (block, first) in members.chunks(ENCODED_TOGETHER).zip((0u32..).step_by(ENCODED_TOGETHER)) {
            let Encoded { vectors, .. } = self.encode(block.iter().copied().map(EntityId));
            let each = waiting.par_iter_mut().zip(&mut scores).zip(asked.par_chunks(decoder.query_width()));
            each.for_each_init(<(Vec<u32>, Vec<f32>)>::default, |(rows, found), ((waiting, scores), asked)| {
                let later =
                    waiting.iter().rposition(|entry| entry.0 - first >= block.len() as u32).map_or(0, |at| at + 1);
                rows.clear();
                rows.extend(waiting[later..].iter().map(|entry| entry.0 - first));
                decoder.metric.score(decoder.isa, asked, &vectors, rows, reuse(found, rows.len()));
                waiting.drain(later..).zip(&*found).for_each(|((_, place), &score)| scores[place as usize] = score);
            });
        }
        scores
    }
}

impl Scorer for VectorScorer {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        if let Some(of_model) = self.of_model.clone() {
            self.rank_by_model(&of_model, queries, visit);
            return Ok(());
        }
        if self.is_large() {
            self.rank_gathered(queries, visit);
            return Ok(());
        }
        let all = (0..self.entities.len()).map(EntityId::from_index);
        let kept = self.kept.take().unwrap_or_else(|| self.encode(all));
        for (queries, first) in queries.chunks(QUESTIONS_TOGETHER).zip((0..).step_by(QUESTIONS_TOGETHER)) {
            let asked = self.ask(queries, |source| row(&kept.vectors, source.0, self.parts.decoder.dim));
            self.compare(&asked, &kept, &|index, scores| visit(first + index, scores));
        }
        self.kept = Some(kept);
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        Ok(questions.chunks(QUESTIONS_TOGETHER).flat_map(|questions| self.score_together(questions)).collect())
    }

    fn entity_rows(&self) -> Option<&EntityRows> {
        Some(&self.entities)
    }

    fn sweeper(&mut self) -> Option<&mut dyn Sweeper> {
        if self.is_large() && self.of_model.is_none() { Some(self) } else { None }
    }
}

impl Sweeper for VectorScorer {
    fn prepare(&mut self, queries: &[Query]) -> Vec<f32> {
        self.encode_and_ask(queries)
    }

    fn sweep(&mut self, prepared: &[f32], entities: &[EntityId], visit: VisitBlock) {
        let encoded = self.encode(entities.iter().copied());
        self.compare(prepared, &encoded, &|index, scores| visit(index, entities, scores));
    }
}
