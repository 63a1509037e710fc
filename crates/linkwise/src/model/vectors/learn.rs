//! The gradient of a batch. Its cost follows the entities in the batch, not those in the graph.

use std::ops::Range;

use linkwise_graph::Graph;
use linkwise_kernels::{Dropout, add};
use rayon::prelude::*;

use super::listed::Listed;
use super::loss::{Inputs, ThreadLoss};
use super::pairs::Pairs;
use super::relation_loss::{Positions, RelationLoss};
use super::{Decoder, Distinct, Parts, per_thread, reuse, row, row_mut, zeroed};
use crate::Result;
use crate::model::{Batch, Entities, EntityRows, Learner, Model, RelationRows};
use crate::parameters::{Gradient, Parameters};

/// The queries that a thread takes at a time.
const BLOCK: usize = 64;

pub(super) struct VectorLearner {
    parts: Parts,
    entities: EntityRows,
    relations: RelationRows,
    pairs: Pairs,
    listed: Listed,
    thread_losses: Vec<ThreadLoss>,
    /// For each question, the rows of the parameters that hold its relation.
    relation_rows: Vec<[u32; 2]>,
    all_relation_rows: Range<u32>,
    touched_relations: Distinct,
    vectors: Vec<f32>,
    shared: Vec<f32>,
    queries: Vec<f32>,
    d_vectors: Vec<f32>,
    d_queries: Vec<f32>,
    d_relations: Vec<f32>,
}

impl VectorLearner {
    pub fn new(parts: Parts, model: &Model, graph: &Graph) -> Result<Self> {
        let entities = EntityRows::trained(model, graph)?;
        Ok(Self {
            touched_relations: Distinct::new(parts.decoder.first_row as usize + 2 * model.relations.len()),
            all_relation_rows: parts.decoder.first_row..parts.decoder.first_row + 2 * model.relations.len() as u32,
            parts,
            entities,
            relations: RelationRows::new(model, graph)?,
            pairs: Pairs::new(Entities::of(model)?.names.len()),
            listed: Listed::default(),
            thread_losses: vec![],
            relation_rows: vec![],
            vectors: vec![],
            shared: vec![],
            queries: vec![],
            d_vectors: vec![],
            d_queries: vec![],
            d_relations: vec![],
        })
    }

    fn make_queries(&mut self, parameters: &Parameters, batch: &Batch) {
        let (decoder, width) = (self.parts.decoder, self.parts.decoder.query_width());
        self.relation_rows = batch.questions.iter().map(|one| decoder.rows(&self.relations, one.query.kind)).collect();
        let queries = reuse(&mut self.queries, batch.questions.len() * width).par_chunks_exact_mut(width);
        let inputs = self.pairs.sources.par_iter().zip(&self.relation_rows);
        queries.zip(inputs).with_min_len(BLOCK).for_each(|(query, (&source, &rows))| {
            decoder.query(parameters, row(&self.vectors, source, decoder.dim), rows, query);
        });
    }

    /// Returns the loss, and writes the gradients of the queries and of the candidates' vectors.
    fn compare(&mut self, batch: &Batch) -> f32 {
        let decoder @ Decoder { dim, isa, .. } = self.parts.decoder;
        self.listed.score(decoder, &self.queries, &self.vectors);
        self.shared.clear();
        self.pairs.shared.iter().for_each(|&entity| self.shared.extend_from_slice(row(&self.vectors, entity, dim)));
        let squares = decoder.squares(&self.shared);
        let inputs =
            Inputs { decoder, batch, pairs: &self.pairs, listed: &self.listed, shared: (&self.shared, &squares) };
        let share = per_thread(batch.questions.len());
        self.thread_losses.resize_with(batch.questions.len().div_ceil(share), ThreadLoss::default);
        let floats = share * decoder.query_width();
        let d_queries = reuse(&mut self.d_queries, self.queries.len()).par_chunks_mut(floats);
        let shares = self.thread_losses.par_iter_mut().zip(self.queries.par_chunks(floats).zip(d_queries)).enumerate();
        shares.for_each(|(number, (thread, (queries, d_queries)))| {
            thread.run(inputs, number * share, queries, d_queries)
        });

        self.listed.set_pulls(self.thread_losses.iter().map(|thread| &thread.pulls));
        let d_vectors = reuse(&mut self.d_vectors, self.vectors.len());
        self.listed.pull(decoder, (&self.queries, &mut self.d_queries), (&self.vectors, d_vectors));
        for thread in &self.thread_losses {
            for (&entity, d_vector) in self.pairs.shared.iter().zip(thread.d_shared.chunks_exact(dim)) {
                add(isa, row_mut(&mut self.d_vectors, entity, dim), d_vector);
            }
        }
        self.thread_losses.iter().map(|thread| thread.loss).sum()
    }

    /// Takes the queries' gradients back to their sources and relations. Returns the N3 penalty, whose gradient it adds.
    fn queries_backward(&mut self, parameters: &Parameters, batch: &Batch) -> f32 {
        let decoder @ Decoder { scoring, dim, isa, .. } = self.parts.decoder;
        let all = self.all_relation_rows.clone().filter(|_| batch.shaping.relation_weight > 0.0);
        self.touched_relations.set(self.relation_rows.iter().flatten().copied().chain(all));
        let d_relations = zeroed(&mut self.d_relations, self.touched_relations.members().len() * dim);
        let (n3, mut penalty) = (batch.shaping.n3 * batch.weight, 0.0);
        for (question, d_query) in self.d_queries.chunks_exact(decoder.query_width()).enumerate() {
            let (source, rows) = (self.pairs.sources[question], self.relation_rows[question]);
            let [own, second] = rows.map(|row| self.touched_relations.position(row));
            let (d_query, d_weights) = d_query.split_at(dim);
            add(isa, row_mut(d_relations, second, dim), d_weights);
            let (h, r, d_r) =
                (row(&self.vectors, source, dim), parameters.row(rows[0]), row_mut(d_relations, own, dim));
            scoring.query_backward(h, r, d_query, row_mut(&mut self.d_vectors, source, dim), d_r);
            if n3 > 0.0 {
                penalty += scoring.n3(n3, r, d_r);
                for end in [source, self.pairs.listed[self.pairs.stretch(question).start]] {
                    penalty += scoring.n3(n3, row(&self.vectors, end, dim), row_mut(&mut self.d_vectors, end, dim));
                }
            }
        }
        penalty
    }

    /// Returns the loss of predicting each triple's relation, if the batch asks for that, and adds its gradient.
    fn predict_relations(&mut self, parameters: &Parameters, batch: &Batch) -> f32 {
        let weight = batch.shaping.relation_weight * batch.weight;
        let decoder = self.parts.decoder;
        if weight == 0.0 || !decoder.scoring.is_bilinear() {
            return 0.0;
        }
        let positions = |question: usize| Positions {
            source: self.pairs.sources[question],
            kind: self.relation_rows[question][0] - decoder.first_row,
            answer: self.pairs.listed[self.pairs.stretch(question).start],
        };
        let triples: Vec<Positions> = (0..batch.questions.len()).map(positions).collect();
        let relations = parameters.rows(self.all_relation_rows.clone());
        let loss = RelationLoss { decoder, relations, vectors: &self.vectors, weight };
        loss.run(&triples, &mut self.d_relations, &mut self.d_vectors)
    }
}

impl Learner for VectorLearner {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        let (decoder, dropout) = (self.parts.decoder, Dropout { rate: batch.shaping.dropout, key: batch.seed });
        self.pairs.set(batch, &self.entities, decoder.metric.is_product())?;
        let entities = self.pairs.distinct.members();
        let vectors = reuse(&mut self.vectors, entities.len() * decoder.dim);
        rayon::join(
            || self.parts.encoder.encode(parameters, entities, dropout, vectors),
            || self.listed.sort(&self.pairs),
        );
        let factors = decoder.normalise(vectors);
        self.make_queries(parameters, batch);
        let loss =
            self.compare(batch) + self.queries_backward(parameters, batch) + self.predict_relations(parameters, batch);
        decoder.normalise_backward(&self.vectors, &factors, &mut self.d_vectors);
        self.parts.encoder.backward(parameters, self.pairs.distinct.members(), dropout, &mut self.d_vectors, gradient);
        gradient.add_rows(self.touched_relations.members(), &mut self.d_relations);
        Ok(loss)
    }
}
