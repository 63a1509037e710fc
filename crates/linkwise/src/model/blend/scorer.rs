//! A blend's members, prepared for one graph.

use std::collections::BTreeMap;
use std::sync::Mutex;

use linkwise_graph::{EntityId, Graph, Id, Kind, Query, Triple};
use rayon::prelude::*;

use super::{Blend, Exception, Member, Role, fill_with_mean, squashed};
use crate::Result;
use crate::leaders::Leaders;
use crate::model::calibration::Calibration;
use crate::model::{Contribution, Device, EntityRows, Model, Question, Scorer, Tracer, Visit, WeighedEdge};

/// The most scores of one member that are held at a time.
const SCORES_TOGETHER: usize = 1 << 22;
/// The triples of a graph that are looked for in the sketch of the vectors' training graph.
const RECOGNISED_BY: usize = 4096;
/// Vectors are used on a graph only if about this share of its triples are ones that they were trained on.
const LEAST_SHARE_TRAINED_ON: f64 = 0.25;
/// The best answers among which a new entity gets the vectors' score of its place.
const PLACES: usize = 256;

/// A member, with its exceptions found among the graph's kinds of query.
struct Weighted {
    member: Member,
    exceptions: BTreeMap<Kind, Exception>,
}

struct Prepared {
    weighted: Weighted,
    model: Model,
    scorer: Box<dyn Scorer>,
    /// The scorer for the whole graph, while `scorer` is one that lacks some facts.
    whole: Option<Box<dyn Scorer>>,
}

/// Which entities of the graph have a vector.
struct Coverage {
    rows: EntityRows,
    /// Those that have none, in rising order.
    lacking: Vec<EntityId>,
    /// For each of the graph's relations, whether it has a vector. NBFNet may know more, from an earlier run.
    knows_relation: Vec<bool>,
    /// Whether any entity without a vector has an edge, and so could be a good answer.
    has_new_entities: bool,
}

pub(super) struct BlendScorer {
    graph: Graph,
    /// All but the vectors.
    others: Vec<Prepared>,
    /// None if the blend has no vectors, or they are not about this graph.
    vectors: Option<(Prepared, Coverage)>,
    calibration: Option<Calibration>,
    calibration_without_vectors: Option<Calibration>,
}

/// Equal ids do not show that two graphs have the same entities, since many files just number theirs. Equal facts do.
fn was_trained_on(vectors: &Model, graph: &Graph) -> bool {
    let stride = graph.triples().len().div_ceil(RECOGNISED_BY).max(1);
    let sample: Vec<Triple> = graph.triples().iter().copied().step_by(stride).collect();
    vectors.share_trained_on(graph, &sample).is_some_and(|share| share >= LEAST_SHARE_TRAINED_ON)
}

impl Weighted {
    fn new(member: &Member, graph: &Graph) -> Self {
        let with_kind = |exception: &Exception| {
            let relation = graph.relations().get(&exception.relation)?;
            Some((Kind::new(relation, exception.side), exception.clone()))
        };
        Self { member: member.clone(), exceptions: member.exceptions.iter().filter_map(with_kind).collect() }
    }

    /// Whether any kind of query needs its scores.
    fn takes_part(&self, with_vectors: bool) -> bool {
        (if with_vectors { self.member.weight } else { self.member.weight_without_vectors }) > 0.0
    }

    fn weight(&self, kind: Kind, with_vectors: bool) -> f32 {
        match (self.exceptions.get(&kind), with_vectors) {
            (Some(exception), true) => exception.weight,
            (Some(exception), false) => exception.weight_without_vectors,
            (None, true) => self.member.weight,
            (None, false) => self.member.weight_without_vectors,
        }
    }

    /// Adds the member's weighted scores to a row of sums.
    fn add(&self, kind: Kind, with_vectors: bool, scores: &[f32], sums: &mut [f32]) {
        let weight = self.weight(kind, with_vectors);
        match self.member.unit {
            Some(unit) => sums.iter_mut().zip(scores).for_each(|(sum, &score)| *sum += weight * squashed(score, unit)),
            None => sums.iter_mut().zip(scores).for_each(|(sum, score)| *sum += weight * score),
        }
    }
}

impl Coverage {
    /// Gives the entities without a vector a score that neither helps nor harms them. One that is among the best by the
    /// `guide` gets the vectors' score of the same place, and any other their mean.
    fn fill_in(&self, scores: &mut [f32], guide: &[f32]) {
        let has_vector = |entity: EntityId| self.rows.get(entity).is_some();
        let by_entity = |scores: &'_ [f32]| (0..).map(EntityId).zip(scores.to_vec());
        fill_with_mean(scores, &self.lacking);
        if self.has_new_entities {
            let own_best = Leaders::of(PLACES, by_entity(scores), has_vector);
            let mut place = 0;
            for (entity, _) in Leaders::of(PLACES, by_entity(guide), |_| true) {
                match own_best.get(place) {
                    _ if has_vector(entity) => place += 1,
                    Some(&(_, score)) => scores[entity.index()] = score,
                    None => {}
                }
            }
        }
    }
}

/// A row of sums for each query, which any thread may add to.
struct Sums(Vec<Mutex<Vec<f32>>>);

impl Sums {
    fn zeros(queries: usize, width: usize) -> Self {
        Self((0..queries).map(|_| Mutex::new(vec![0.0; width])).collect())
    }

    fn row(&self, query: usize) -> std::sync::MutexGuard<'_, Vec<f32>> {
        self.0[query].lock().expect("no visitor panics")
    }
}

impl BlendScorer {
    pub fn new(blend: &Blend, model: &Model, graph: &Graph) -> Result<Self> {
        let mut others = Vec::new();
        let mut vectors = None;
        for (member, own) in blend.kept().zip(&model.members) {
            if member.role == Role::Vectors && !was_trained_on(own, graph) {
                continue;
            }
            let device = if member.role == Role::Paths { model.device } else { Device::Cpu(model.device.isa()) };
            let own = own.clone().on(device);
            let prepared = Prepared {
                weighted: Weighted::new(member, graph),
                scorer: own.scorer(graph)?,
                model: own,
                whole: None,
            };
            match prepared.scorer.entity_rows().cloned() {
                Some(rows) => {
                    let lacking: Vec<EntityId> = rows.lacking().collect();
                    let has_new_entities = lacking.iter().any(|&entity| !graph.edges(entity).is_empty());
                    let is_known = |(_, name)| prepared.model.relations().get(name).is_some();
                    let knows_relation = graph.relations().iter().map(is_known).collect();
                    vectors = Some((prepared, Coverage { rows, lacking, knows_relation, has_new_entities }));
                }
                None => others.push(prepared),
            }
        }
        Ok(Self {
            graph: graph.clone(),
            others,
            vectors,
            calibration: blend.calibration.clone(),
            calibration_without_vectors: blend.calibration_without_vectors.clone(),
        })
    }

    pub fn queries_together(graph: &Graph) -> usize {
        (SCORES_TOGETHER / graph.entities().len().max(1)).max(rayon::current_num_threads())
    }

    fn uses_vectors(&self, query: Query) -> bool {
        self.vectors.as_ref().is_some_and(|(_, coverage)| {
            coverage.rows.get(query.source).is_some() && coverage.knows_relation[query.kind.relation().index()]
        })
    }

    /// The sums of the members other than the vectors and, if new entities need one, the guide to their places.
    fn rank_others(&mut self, queries: &[Query], with_vectors: bool) -> Result<(Sums, Sums)> {
        let entities = self.graph.entities().len();
        let needs_guide = with_vectors && self.vectors.as_ref().is_some_and(|(_, coverage)| coverage.has_new_entities);
        let sums = Sums::zeros(queries.len(), entities);
        let guides = Sums::zeros(queries.len(), if needs_guide { entities } else { 0 });
        for other in &mut self.others {
            if other.weighted.takes_part(with_vectors) || needs_guide && other.weighted.takes_part(false) {
                other.scorer.rank(queries, &|index, scores| {
                    other.weighted.add(queries[index].kind, with_vectors, scores, &mut sums.row(index));
                    other.weighted.add(queries[index].kind, false, scores, &mut guides.row(index));
                })?;
            }
        }
        Ok((sums, guides))
    }

    /// Ranks queries that all use the vectors, or that all do not.
    fn rank_alike(&mut self, queries: &[Query], with_vectors: bool, visit: Visit) -> Result<()> {
        let (sums, guides) = self.rank_others(queries, with_vectors)?;
        let Some((vectors, coverage)) = self.vectors.as_mut().filter(|_| with_vectors) else {
            (0..queries.len()).into_par_iter().for_each(|index| visit(index, &sums.row(index)));
            return Ok(());
        };
        vectors.scorer.rank(queries, &|index, scores| {
            let mut scores = scores.to_vec();
            coverage.fill_in(&mut scores, &guides.row(index));
            let mut sums = std::mem::take(&mut *sums.row(index));
            vectors.weighted.add(queries[index].kind, true, &scores, &mut sums);
            visit(index, &sums);
        })
    }

    /// Scores questions that all use the vectors and have one for each candidate, or that all do not use them.
    fn score_alike(&mut self, questions: &[Question], with_vectors: bool) -> Result<Vec<Vec<f32>>> {
        let mut sums: Vec<Vec<f32>> = questions.iter().map(|question| vec![0.0; question.candidates.len()]).collect();
        for prepared in self.others.iter_mut().chain(self.vectors.as_mut().map(|(vectors, _)| vectors)) {
            if prepared.weighted.takes_part(with_vectors) && !questions.is_empty() {
                for ((scores, sums), question) in prepared.scorer.score(questions)?.iter().zip(&mut sums).zip(questions)
                {
                    prepared.weighted.add(question.query.kind, with_vectors, scores, sums);
                }
            }
        }
        Ok(sums)
    }

    fn paths(&mut self) -> Option<&mut Prepared> {
        self.others.iter_mut().find(|other| other.weighted.member.role == Role::Paths)
    }
}

impl Scorer for BlendScorer {
    fn rank(&mut self, queries: &[Query], visit: Visit) -> Result<()> {
        for with_vectors in [true, false] {
            let positions: Vec<usize> =
                (0..queries.len()).filter(|&at| self.uses_vectors(queries[at]) == with_vectors).collect();
            for positions in positions.chunks(Self::queries_together(&self.graph)) {
                let alike: Vec<Query> = positions.iter().map(|&at| queries[at]).collect();
                self.rank_alike(&alike, with_vectors, &|index, scores| visit(positions[index], scores))?;
            }
        }
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        let mut without_vectors = Vec::new();
        let mut with_vectors = Vec::new();
        // A candidate without a vector gets a score that depends on all the others'.
        let mut by_ranking = Vec::new();
        for (position, Question { query, candidates }) in questions.iter().enumerate() {
            match self.vectors.as_ref().filter(|_| self.uses_vectors(*query)) {
                None => without_vectors.push(position),
                Some((_, coverage)) if candidates.iter().all(|&entity| coverage.rows.get(entity).is_some()) => {
                    with_vectors.push(position);
                }
                Some(_) => by_ranking.push(position),
            }
        }
        let picked = |positions: &[usize]| positions.iter().map(|&at| questions[at].clone()).collect::<Vec<_>>();
        let groups = [
            self.score_alike(&picked(&without_vectors), false)?,
            self.score_alike(&picked(&with_vectors), true)?,
            self.score_by_ranking(&picked(&by_ranking))?,
        ];
        let mut rows = vec![Vec::new(); questions.len()];
        let positions = [without_vectors, with_vectors, by_ranking].into_iter().flatten();
        positions.zip(groups.into_iter().flatten()).for_each(|(position, row)| rows[position] = row);
        Ok(rows)
    }

    fn tracer(&mut self) -> Option<&mut dyn Tracer> {
        Some(self)
    }

    fn calibration(&self, query: Query) -> Option<&Calibration> {
        if self.uses_vectors(query) { &self.calibration } else { &self.calibration_without_vectors }.as_ref()
    }
}

impl Tracer for BlendScorer {
    /// Paths are tested on the member that follows them, so that no other's part is credited to a path.
    fn hide(&mut self, triples: &[Triple]) {
        if let Some(tracer) = self.paths().and_then(|paths| paths.scorer.tracer()) {
            tracer.hide(triples);
        }
    }

    /// Counts are taken again. Vectors cannot forget.
    fn withhold(&mut self, triples: &[Triple]) -> Result<()> {
        let rest = (!triples.is_empty()).then(|| {
            let kept = self.graph.triples().iter().filter(|triple| !triples.contains(triple));
            self.graph.with_triples(kept.copied().collect())
        });
        for counts in self.others.iter_mut().filter(|other| other.weighted.member.role == Role::Counts) {
            if let Some(whole) = counts.whole.take() {
                counts.scorer = whole;
            }
            if let Some(rest) = &rest {
                counts.whole = Some(std::mem::replace(&mut counts.scorer, counts.model.scorer(rest)?));
            }
        }
        Ok(())
    }

    fn weigh(&mut self, query: Query, answer: EntityId) -> (f32, Vec<Vec<WeighedEdge>>) {
        let score = self.score(&[Question { query, candidates: vec![answer] }]).map_or(f32::NAN, |rows| rows[0][0]);
        let with_vectors = self.uses_vectors(query);
        let Some(paths) = self.paths().filter(|paths| paths.weighted.weight(query.kind, with_vectors) > 0.0) else {
            return (score, Vec::new());
        };
        let weight = paths.weighted.weight(query.kind, with_vectors);
        let mut layers = paths.scorer.tracer().map(|tracer| tracer.weigh(query, answer).1).unwrap_or_default();
        layers.iter_mut().flatten().for_each(|edge| edge.importance *= weight);
        (score, layers)
    }

    fn contributions(&mut self, query: Query, answer: EntityId) -> Result<Vec<Contribution>> {
        let with_vectors = self.uses_vectors(query);
        // What is left of the whole once the others' parts are taken off is the vectors', as they were filled in.
        let mut rest = self.all_scores(query)?;
        let contribution = |member: &Member, part: &[f32]| {
            let mean = part.iter().map(|&score| f64::from(score)).sum::<f64>() / part.len() as f64;
            let score = part[answer.index()];
            Contribution { member: member.architecture.name(), role: member.role, score, lead: score - mean as f32 }
        };
        let mut contributions = Vec::new();
        for other in self.others.iter_mut().filter(|other| other.weighted.weight(query.kind, with_vectors) > 0.0) {
            let mut part = vec![0.0; rest.len()];
            other.weighted.add(query.kind, with_vectors, &other.scorer.all_scores(query)?, &mut part);
            rest.iter_mut().zip(&part).for_each(|(rest, part)| *rest -= part);
            contributions.push(contribution(&other.weighted.member, &part));
        }
        if let Some((vectors, _)) =
            self.vectors.as_ref().filter(|(vectors, _)| with_vectors && vectors.weighted.weight(query.kind, true) > 0.0)
        {
            contributions.push(contribution(&vectors.weighted.member, &rest));
        }
        contributions.sort_by(|a, b| b.lead.total_cmp(&a.lead));
        Ok(contributions)
    }
}
