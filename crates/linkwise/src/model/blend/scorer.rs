//! A blend's members, prepared for one graph.

use std::collections::BTreeMap;
use std::sync::Mutex;

use linkwise_graph::{EntityId, Graph, Id, Kind, Query, Triple};
use rayon::prelude::*;

use super::unlinked::UnlinkedAnswers;
use super::{Blend, Case, Exception, Member, Role, fill_with_mean, squashed};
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
    /// None if the blend reads no text or features, or every entity that has some also has an edge.
    unlinked: Option<UnlinkedAnswers>,
    blend: Blend,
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
    fn takes_part(&self, case: Case) -> bool {
        self.usual_weight(case) > 0.0
    }

    fn usual_weight(&self, case: Case) -> f32 {
        case.pick(self.member.weight, self.member.weight_without_vectors, self.member.weight_without_edges)
    }

    fn weight(&self, kind: Kind, case: Case) -> f32 {
        let own = |own: &Exception| case.pick(own.weight, own.weight_without_vectors, own.weight_without_edges);
        self.exceptions.get(&kind).map_or(self.usual_weight(case), own)
    }

    /// Adds the member's weighted scores to a row of sums.
    fn add(&self, kind: Kind, case: Case, scores: &[f32], sums: &mut [f32]) {
        let weight = self.weight(kind, case);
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

/// For each query, what all the members but the vectors make of it. A row that is not needed is empty.
struct OfOthers {
    sums: Sums,
    /// The sums under the weights for entities without a vector.
    guides: Sums,
    /// The text member's own scores.
    by_text: Sums,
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
        let reading = model.reader.content.as_ref().zip(blend.text_sharpness);
        let unlinked = reading.and_then(|(content, sharpness)| UnlinkedAnswers::find(graph, content, sharpness));
        Ok(Self { graph: graph.clone(), others, vectors, unlinked, blend: blend.clone() })
    }

    pub fn queries_together(graph: &Graph) -> usize {
        (SCORES_TOGETHER / graph.entities().len().max(1)).max(rayon::current_num_threads())
    }

    fn is_unlinked(&self, entity: EntityId) -> bool {
        self.unlinked.as_ref().is_some_and(|unlinked| unlinked.contains(entity))
    }

    fn case_of(&self, query: Query) -> Case {
        let has_vectors = self.vectors.as_ref().is_some_and(|(_, coverage)| {
            coverage.rows.get(query.source).is_some() && coverage.knows_relation[query.kind.relation().index()]
        });
        if self.is_unlinked(query.source) && self.others.iter().any(|other| other.weighted.takes_part(Case::Unlinked)) {
            Case::Unlinked
        } else if has_vectors {
            Case::Usual
        } else {
            Case::WithoutVectors
        }
    }

    /// Whether a candidate's score depends on all the other entities'.
    fn needs_ranking(&self, candidate: EntityId, case: Case) -> bool {
        let lacks_vector = self.vectors.as_ref().is_some_and(|(_, coverage)| coverage.rows.get(candidate).is_none());
        self.is_unlinked(candidate) || case == Case::Usual && lacks_vector
    }

    fn rank_others(&mut self, queries: &[Query], case: Case) -> Result<OfOthers> {
        let has_new_entities = self.vectors.as_ref().is_some_and(|(_, coverage)| coverage.has_new_entities);
        let needs_guide = case == Case::Usual && has_new_entities;
        let needs_text = self.unlinked.is_some();
        let rows = |is_needed| Sums::zeros(queries.len(), if is_needed { self.graph.entities().len() } else { 0 });
        let found = OfOthers { sums: rows(true), guides: rows(needs_guide), by_text: rows(needs_text) };
        for Prepared { weighted, scorer, .. } in &mut self.others {
            let places_unlinked = needs_text && weighted.member.role == Role::Text;
            if weighted.takes_part(case) || needs_guide && weighted.takes_part(Case::WithoutVectors) || places_unlinked
            {
                scorer.rank(queries, &|index, scores| {
                    weighted.add(queries[index].kind, case, scores, &mut found.sums.row(index));
                    weighted.add(queries[index].kind, Case::WithoutVectors, scores, &mut found.guides.row(index));
                    if places_unlinked {
                        found.by_text.row(index).copy_from_slice(scores);
                    }
                })?;
            }
        }
        Ok(found)
    }

    /// Ranks queries that are all of one case.
    fn rank_alike(&mut self, queries: &[Query], case: Case, visit: Visit) -> Result<()> {
        let OfOthers { sums, guides, by_text } = self.rank_others(queries, case)?;
        let finish = |index: usize| {
            let mut sums = std::mem::take(&mut *sums.row(index));
            if let Some(unlinked) = &self.unlinked {
                unlinked.place(queries[index], &by_text.row(index), &mut sums);
            }
            visit(index, &sums);
        };
        let Some((vectors, coverage)) = self.vectors.as_mut().filter(|_| case == Case::Usual) else {
            (0..queries.len()).into_par_iter().for_each(finish);
            return Ok(());
        };
        vectors.scorer.rank(queries, &|index, scores| {
            let mut scores = scores.to_vec();
            coverage.fill_in(&mut scores, &guides.row(index));
            vectors.weighted.add(queries[index].kind, case, &scores, &mut sums.row(index));
            finish(index);
        })
    }

    /// Scores questions that are all of one case, and have no candidate that [needs a ranking](Self::needs_ranking).
    fn score_alike(&mut self, questions: &[Question], case: Case) -> Result<Vec<Vec<f32>>> {
        let mut sums: Vec<Vec<f32>> = questions.iter().map(|question| vec![0.0; question.candidates.len()]).collect();
        for prepared in self.others.iter_mut().chain(self.vectors.as_mut().map(|(vectors, _)| vectors)) {
            if prepared.weighted.takes_part(case) && !questions.is_empty() {
                for ((scores, sums), question) in prepared.scorer.score(questions)?.iter().zip(&mut sums).zip(questions)
                {
                    prepared.weighted.add(question.query.kind, case, scores, sums);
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
        for case in Case::ALL {
            let positions: Vec<usize> = (0..queries.len()).filter(|&at| self.case_of(queries[at]) == case).collect();
            for positions in positions.chunks(Self::queries_together(&self.graph)) {
                let alike: Vec<Query> = positions.iter().map(|&at| queries[at]).collect();
                self.rank_alike(&alike, case, &|index, scores| visit(positions[index], scores))?;
            }
        }
        Ok(())
    }

    fn score(&mut self, questions: &[Question]) -> Result<Vec<Vec<f32>>> {
        // None stands for a ranking.
        let way = |Question { query, candidates }: &Question| {
            Some(self.case_of(*query)).filter(|&case| !candidates.iter().any(|&one| self.needs_ranking(one, case)))
        };
        let ways: Vec<Option<Case>> = questions.iter().map(way).collect();
        let mut rows = vec![Vec::new(); questions.len()];
        for way in Case::ALL.map(Some).into_iter().chain([None]) {
            let positions: Vec<usize> = (0..questions.len()).filter(|&at| ways[at] == way).collect();
            let alike: Vec<Question> = positions.iter().map(|&at| questions[at].clone()).collect();
            let scores = match way {
                Some(case) => self.score_alike(&alike, case)?,
                None => self.score_by_ranking(&alike)?,
            };
            positions.into_iter().zip(scores).for_each(|(position, row)| rows[position] = row);
        }
        Ok(rows)
    }

    fn tracer(&mut self) -> Option<&mut dyn Tracer> {
        Some(self)
    }

    fn calibration(&self, query: Query) -> Option<&Calibration> {
        match self.case_of(query) {
            Case::Usual => self.blend.calibration.as_ref(),
            Case::WithoutVectors => self.blend.calibration_without_vectors.as_ref(),
            Case::Unlinked => self.blend.calibration_without_edges.as_ref(),
        }
    }
}

impl Tracer for BlendScorer {
    /// Paths are tested on the member that follows them, so that no other's part is credited to a path.
    fn hide(&mut self, triples: &[Triple]) {
        if let Some(tracer) = self.paths().and_then(|paths| paths.scorer.tracer()) {
            tracer.hide(triples);
        }
    }

    /// Counts are taken again. Vectors and text cannot forget.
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
        let case = self.case_of(query);
        let Some(paths) = self.paths().filter(|paths| paths.weighted.weight(query.kind, case) > 0.0) else {
            return (score, Vec::new());
        };
        let weight = paths.weighted.weight(query.kind, case);
        let mut layers = paths.scorer.tracer().map(|tracer| tracer.weigh(query, answer).1).unwrap_or_default();
        layers.iter_mut().flatten().for_each(|edge| edge.importance *= weight);
        (score, layers)
    }

    fn contributions(&mut self, query: Query, answer: EntityId) -> Result<Vec<Contribution>> {
        let case = self.case_of(query);
        // What is left of the whole once the others' parts are taken off is the vectors', as they were filled in.
        let mut rest = self.all_scores(query)?;
        // The scores of entities without an edge are no sums of the members', so they stay out of the means.
        let summed: Vec<usize> = (0..rest.len()).filter(|&at| !self.is_unlinked(EntityId::from_index(at))).collect();
        let contribution = |member: &Member, part: &[f32]| {
            let mean = summed.iter().map(|&at| f64::from(part[at])).sum::<f64>() / summed.len() as f64;
            let score = part[answer.index()];
            Contribution { member: member.architecture.name(), role: member.role, score, lead: score - mean as f32 }
        };
        let text = self.others.iter().map(|other| &other.weighted.member).find(|member| member.role == Role::Text);
        if let Some(text) = text.filter(|_| self.is_unlinked(answer)) {
            return Ok(vec![contribution(text, &rest)]);
        }
        let mut contributions = Vec::new();
        for other in self.others.iter_mut().filter(|other| other.weighted.weight(query.kind, case) > 0.0) {
            let mut part = vec![0.0; rest.len()];
            other.weighted.add(query.kind, case, &other.scorer.all_scores(query)?, &mut part);
            rest.iter_mut().zip(&part).for_each(|(rest, part)| *rest -= part);
            contributions.push(contribution(&other.weighted.member, &part));
        }
        if let Some((vectors, _)) =
            self.vectors.as_ref().filter(|(vectors, _)| vectors.weighted.weight(query.kind, case) > 0.0)
        {
            contributions.push(contribution(&vectors.weighted.member, &rest));
        }
        contributions.sort_by(|a, b| b.lead.total_cmp(&a.lead));
        Ok(contributions)
    }
}
