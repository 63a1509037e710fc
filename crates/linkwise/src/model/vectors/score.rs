//! Scores from vectors. Ranking encodes every entity once; scoring a few triples encodes only theirs.

use linkwise_graph::{EntityId, Graph, Id, Query};
use rayon::prelude::*;

use super::{Distinct, Parts, per_thread, reuse, row};
use crate::Result;
use crate::model::{EntityRows, Model, Question, RelationRows, Scorer, Visit};
use crate::parameters::Parameters;

/// The most queries, and the most scores, that a thread holds at a time.
const BLOCK: (usize, usize) = (128, 1 << 23);

pub(super) struct VectorScorer {
    parts: Parts,
    parameters: Parameters,
    entities: EntityRows,
    relations: RelationRows,
    lacking: Vec<EntityId>,
    count: usize,
    distinct: Distinct,
    /// The vectors of the graph's entities and their squared lengths, once a ranking has needed them.
    encoded: Option<(Vec<f32>, Vec<f32>)>,
    /// Each thread's scores.
    buffers: Vec<Vec<f32>>,
}

impl VectorScorer {
    pub fn new(parts: Parts, model: &Model, graph: &Graph) -> Result<Self> {
        let (entities, count) = (EntityRows::new(model, graph)?, graph.entities().len());
        Ok(Self {
            parts,
            parameters: model.parameters.clone(),
            // No edge is followed, so edges of a relation that the model lacks do no harm.
            relations: RelationRows::new(model, &graph.with_triples(vec![]))?,
            lacking: entities.lacking().collect(),
            entities,
            count,
            distinct: Distinct::new(count),
            encoded: None,
            buffers: Vec::new(),
        })
    }
}

impl Scorer for VectorScorer {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        let (decoder, count) = (self.parts.decoder, self.count);
        let (vectors, squares) = &*self.encoded.get_or_insert_with(|| {
            // An entity that the model lacks borrows a vector, and its scores are overwritten.
            let rows: Vec<_> = (0..count as u32).map(|id| self.entities.get(EntityId(id)).unwrap_or(0)).collect();
            let vectors = self.parts.vectors(&self.parameters, &rows);
            let squares = decoder.squares(&vectors);
            (vectors, squares)
        });
        let (share, block) = (per_thread(queries.len()), (BLOCK.1 / count).clamp(1, BLOCK.0));
        self.buffers.resize(rayon::current_num_threads(), Vec::new());
        queries.par_chunks(share).zip(&mut self.buffers).enumerate().for_each(|(thread, (queries, buffer))| {
            for (number, queries) in queries.chunks(block).enumerate() {
                let mut asked = vec![0.0; queries.len() * decoder.query_width()];
                for (query, asked) in queries.iter().zip(asked.chunks_exact_mut(decoder.query_width())) {
                    let source = row(vectors, query.source.0, decoder.dim);
                    decoder.query(&self.parameters, source, decoder.rows(&self.relations, query.kind), asked);
                }
                decoder.score_all(&asked, vectors, squares, reuse(buffer, queries.len() * count));
                for (within, scores) in buffer.chunks_exact_mut(count).enumerate() {
                    self.lacking.iter().for_each(|entity| scores[entity.index()] = f32::MIN);
                    visit(thread * share + number * block + within, scores);
                }
            }
        });
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let named = questions.iter().flat_map(|question| question.candidates.iter().chain([&question.query.source]));
        self.distinct.set(named.map(|entity| entity.0));
        let rows: Vec<u32> = self.distinct.members().iter().map(|&id| self.entities.row(EntityId(id))).collect();
        let (vectors, decoder) = (self.parts.vectors(&self.parameters, &rows), self.parts.decoder);
        let answer = |Question { query, candidates }: &Question| {
            let (mut asked, mut scores) = (vec![0.0; decoder.query_width()], vec![0.0; candidates.len()]);
            let source = row(&vectors, self.distinct.position(query.source.0), decoder.dim);
            decoder.query(&self.parameters, source, decoder.rows(&self.relations, query.kind), &mut asked);
            let rows: Vec<u32> = candidates.iter().map(|entity| self.distinct.position(entity.0)).collect();
            decoder.metric.score(decoder.isa, &asked, &vectors, &rows, &mut scores);
            scores
        };
        Ok(questions.par_iter().map(answer).collect())
    }
}
