//! Why a model gives a triple its score: the paths that the score depends on most, each tested by hiding it.

mod layout;
mod search;
mod svg;
mod wrap;

use linkwise_graph::{EntityId, Query, Side, Triple};

use crate::error::check_range;
use crate::model::footprint::Work;
use crate::model::{Tracer, WeighedEdge};
use crate::{Error, Predictor, Result};

/// The most paths that one explanation shows.
const MOST_PATHS: usize = 1000;

/// One edge of a path.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The fact, as the graph stores it.
    pub triple: Triple,
    /// The end of the fact that the path walks to.
    pub toward: Side,
    /// The derivative of the score with respect to a multiplier on this edge's message, in the layer that uses it.
    pub importance: f32,
}

impl Step {
    /// The entity that the step arrives at.
    pub fn arrival(&self) -> EntityId {
        self.triple.query(self.toward).1
    }
}

/// A way from the given end of a triple to the predicted one.
#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    /// The mean importance of its edges.
    pub weight: f32,
    /// The triple's score on the graph without this path's edges.
    pub score_without: f32,
    /// The edges, from the given end.
    pub steps: Vec<Step>,
}

/// A score, and the paths behind it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// What is explained.
    pub triple: Triple,
    /// The end that is predicted.
    pub side: Side,
    /// The score, with `hidden` out of the graph.
    pub score: f32,
    /// If the graph states the triple: it, and the edges that training hid with such triples.
    pub hidden: Vec<Triple>,
    /// The most edges in a path that the model can follow.
    pub reach: usize,
    /// Whether the model follows only the paths that its search keeps.
    pub is_pruned: bool,
    /// Best first. If an unpruned model has none, the score rests on the predicted entity's own neighbourhood alone.
    pub paths: Vec<Path>,
}

impl Predictor {
    fn tracer(&mut self) -> Result<&mut dyn Tracer> {
        self.model.device.require_cpu("explain")?;
        let name = self.model.architecture.name();
        let problem = || {
            Error::Unsuitable(format!(
                "{name} does not learn from paths, so it has none to explain a score with: use nbfnet, ultra, drum or neurallp"
            ))
        };
        self.scorer.tracer().ok_or_else(problem)
    }

    /// A triple's score, and for each layer at least the edges on paths between its ends. Nothing is hidden.
    pub fn importances(&mut self, triple: Triple, side: Side) -> Result<(f32, Vec<Vec<WeighedEdge>>)> {
        self.check(triple.relation)?;
        self.check_side(side)?;
        if !self.can_explain {
            self.model.check_room(self.graph(), Work::Explaining)?;
            self.can_explain = true;
        }
        let (query, answer) = triple.query(side);
        Some(self.tracer()?.weigh(query, answer))
            .filter(|(score, _)| score.is_finite())
            .ok_or_else(|| self.not_finite(query))
    }

    /// The `k` paths that matter most to a triple's score. A triple that the graph states is hidden first.
    pub fn explain(&mut self, triple: Triple, side: Side, k: usize) -> Result<Explanation> {
        check_range("the number of paths", k, 0..=MOST_PATHS)?;
        let mut hidden = Vec::new();
        if self.stated.contains(triple) {
            let stored = if self.graph().contains(triple) { triple } else { triple.mirror() };
            hidden.extend(self.model.history.hiding.on(self.graph()).with(self.graph(), stored));
        }
        let explanation = self.explain_without(triple, side, k, hidden);
        self.tracer()?.hide(&[]);
        explanation
    }

    fn explain_without(&mut self, triple: Triple, side: Side, k: usize, hidden: Vec<Triple>) -> Result<Explanation> {
        self.tracer()?.hide(&hidden);
        let (score, layers) = self.importances(triple, side)?;
        let (query, answer) = triple.query(side);
        let mut paths = Vec::new();
        for (weight, edges) in search::best_paths(&layers, self.graph().entities().len(), query.source, answer, k) {
            let step = |&WeighedEdge { from, kind, to, importance }: &WeighedEdge| Step {
                triple: Query { source: from, kind }.triple(to),
                toward: kind.toward(),
                importance,
            };
            let steps: Vec<Step> = edges.iter().map(step).collect();
            self.tracer()?
                .hide(&steps.iter().map(|step| step.triple).chain(hidden.iter().copied()).collect::<Vec<_>>());
            paths.push(Path { weight, score_without: self.score(&[triple], side)?[0], steps });
        }
        Ok(Explanation { triple, side, score, hidden, reach: layers.len(), is_pruned: self.model.is_pruned(), paths })
    }
}
