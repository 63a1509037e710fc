//! Scores from a path network.

use std::borrow::Cow;

use linkwise_graph::{EntityId, Query};
use linkwise_kernels::Floats;

use super::readout::Reader;
use super::{Evidence, PathNetwork, Shared};
use crate::Result;
use crate::model::{Question, Scorer, Tracer, Visit};
use crate::propagate::Outcome;

/// Nodes whose features are gathered at a time, few enough to stay in cache until they are scored.
const STRETCH: usize = 192;

impl Shared {
    /// Writes the nodes' scores to their entities' places in `reader.scores`.
    fn read_out(
        &self,
        reader: &mut Reader,
        query: &[f32],
        nodes: &[u32],
        features: &mut Floats,
        gather: impl Fn(&[u32], &mut Floats),
    ) {
        reader.scores.resize(self.topology.adjacency.nodes(), 0.0);
        for nodes in nodes.chunks(STRETCH) {
            gather(nodes, features);
            for (&node, score) in
                nodes.iter().zip(self.weights.head.forward(&self.weights.network.shape, reader, query, features))
            {
                reader.scores[self.topology.item(node) as usize] = score;
            }
        }
    }

    /// Leaves every entity's score in `reader.scores`.
    fn read_all(&self, reader: &mut Reader, query: Query, all: &[u32], outcome: &Outcome, features: &mut Floats) {
        let vector = self.source(query).vector;
        let with_evidence = |evidence: &Option<Box<dyn Evidence + '_>>, nodes: &[u32], features: &mut Floats| {
            if let Some(evidence) = evidence {
                evidence.add_to_rows(nodes.iter().map(|&node| EntityId(self.topology.item(node))), features);
            }
        };
        // Outside the cone a score depends on the query's kind alone, so queries of one kind share those scores.
        let shared = reader.unreached.0 == Some(query.kind);
        let changed = outcome.changed().filter(|changed| shared || 2 * changed.len() < all.len());
        if changed.is_some() && shared {
            reader.scores.copy_from_slice(&reader.unreached.1);
        } else if changed.is_some() {
            let evidence = self.weights.conditioning.evidence(query.kind, None);
            self.read_out(reader, vector, all, features, |nodes, features| {
                outcome.background_features(nodes, features);
                with_evidence(&evidence, nodes, features);
            });
            reader.unreached = (Some(query.kind), reader.scores.clone());
        }
        let evidence = self.evidence(query);
        self.read_out(reader, vector, changed.unwrap_or(all), features, |nodes, features| {
            outcome.features(nodes, features);
            with_evidence(&evidence, nodes, features);
        });
    }
}

impl PathNetwork {
    /// Each question's scores. The group of the last is left loaded.
    pub(super) fn score_questions(&mut self, questions: &[Question]) -> Vec<Vec<f32>> {
        let mut scores = vec![Vec::new(); questions.len()];
        for members in self.shared.weights.groups(questions.iter().map(|question| question.query.kind)) {
            self.visit_group(questions[members[0]].query.kind);
            let shared = &self.shared;
            let asked: Vec<_> = members.iter().map(|&member| &questions[member]).collect();
            let requests = shared.requests(&asked, shared.is_undirected());
            let read_out = |reader: &mut Reader, task: usize, features: &[f32]| {
                let mut features = Cow::Borrowed(features);
                if let Some(evidence) = shared.evidence(asked[task].query) {
                    evidence.add_to_rows(asked[task].candidates.iter().copied(), features.to_mut());
                }
                shared.weights.head.forward(
                    &shared.weights.network.shape,
                    reader,
                    requests[task].source.vector,
                    &features,
                )
            };
            let rows = if shared.is_undirected() {
                let features = Self::pair_features(shared, &mut self.engine, &requests, members.len());
                features.iter().enumerate().map(|(task, rows)| read_out(&mut self.readers[0], task, rows)).collect()
            } else {
                self.engine.read(shared.job(), &requests, &mut self.readers, read_out)
            };
            members.into_iter().zip(rows).for_each(|(member, row)| scores[member] = row);
        }
        for (question, row) in questions.iter().zip(&mut scores) {
            self.shared.add_bias(&self.parameters, question.candidates.iter().copied(), row);
        }
        scores
    }
}

impl Scorer for PathNetwork {
    /// An undirected network is ranked from the source's end alone.
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        let all: Vec<u32> = (0..self.graph.entities().len() as u32).collect();
        for members in self.shared.weights.groups(queries.iter().map(|query| query.kind)) {
            self.visit_group(queries[members[0]].kind);
            let shared = &self.shared;
            let parameters = &self.parameters;
            let sources: Vec<_> = members.iter().map(|&member| shared.source(queries[member])).collect();
            self.engine.reach(shared.job(), &sources, &mut self.readers, |reader, task, outcome, features| {
                shared.read_all(reader, queries[members[task]], &all, outcome, features);
                shared.add_bias(parameters, (0..).map(EntityId), &mut reader.scores);
                visit(members[task], &reader.scores);
            });
        }
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        Ok(self.score_questions(questions))
    }

    fn tracer(&mut self) -> Option<&mut dyn Tracer> {
        Some(self)
    }
}
