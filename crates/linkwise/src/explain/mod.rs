//! Why a model gives a triple its score: the paths that the score depends on most, each tested by hiding it.

mod layout;
mod search;
mod svg;
mod wrap;

use std::collections::HashSet;

use linkwise_graph::message::message;
use linkwise_graph::{EntityId, Query, Side, Triple};

use crate::error::check_quantity;
use crate::model::blend::Role;
use crate::model::footprint::Work;
use crate::model::{Contribution, Tracer, WeighedEdge};
use crate::predict::is_mostly_mirrored;
use crate::progress::{Watch, report, unwatched};
use crate::{Error, Predictor, Result};

/// The most paths that one explanation shows.
const MOST_PATHS: usize = 1000;
/// A path's weight only hints at its effect, so this many more are tested than are asked for.
const SPARE_PATHS: usize = 5;
/// The fewest that are tested, so that the first path is the same for any small number that is asked for.
const FEWEST_TESTED: usize = 10;
/// A fall in the score by less than this share of it may be rounding.
const ROUNDING: f32 = 1e-6;
/// A path that shares edges with a heavier one must owe this part of its effect to the edges that are its own.
const OWN_EFFECT: f32 = 0.1;

/// One edge of a path.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// The fact, as the graph stores it.
    pub triple: Triple,
    /// The end of the fact that the path walks to.
    pub toward: Side,
    /// The derivative of the score with respect to a multiplier on this edge's message, in the layer that uses it.
    pub importance: f32,
}

impl Step {
    fn along(&WeighedEdge { from, kind, to, importance }: &WeighedEdge) -> Self {
        Self { triple: Query { source: from, kind }.triple(to), toward: kind.toward(), importance }
    }

    /// The entity that the step arrives at.
    pub fn arrival(&self) -> EntityId {
        self.triple.query(self.toward).1
    }
}

/// A way from the given end of a triple to the predicted one.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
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
    /// The reasons: paths without which the score is lower, the one with the greatest effect first.
    pub paths: Vec<Path>,
    /// Paths that were tested too, and without which the score is no lower. The one that harms it most is first.
    pub against: Vec<Path>,
    /// In a blend, each member's part in the score, the greatest lead first. The paths are about one member's alone.
    pub members: Vec<Contribution>,
    /// Whether any paths were asked for.
    has_searched: bool,
    /// Whether a blend answers from text or features, since an end has no edge.
    rests_on_text: bool,
}

impl Explanation {
    /// The paths that a table or a picture shows: the reasons or, if there are none, those that are no reasons.
    pub fn shown(&self) -> &[Path] {
        if self.paths.is_empty() { &self.against } else { &self.paths }
    }

    /// The member of a blend that does most to set the answer apart, unless that is the one that follows paths.
    pub fn chosen_without_paths(&self) -> Option<Contribution> {
        self.members.first().copied().filter(|first| first.role != Role::Paths)
    }

    /// Where a blend's score comes from, in a sentence or two.
    pub(crate) fn division_among_members(&self) -> Option<String> {
        let part = |one: &Contribution| format!("{:+.2} from {} ({})", one.lead, one.role.name(), one.member);
        let parts: Vec<String> = self.members.iter().map(part).collect();
        let lead = format!("Its lead over the average entity: {}.", parts.join(", "));
        let text = [vec![lead.as_str()], self.caveats_of_blend()].concat().join(" ");
        (parts.len() > 1 || self.chosen_without_paths().is_some()).then_some(text)
    }

    /// What a blend's paths do not show.
    pub(crate) fn caveats_of_blend(&self) -> Vec<&'static str> {
        let mut caveats = Vec::new();
        if self.chosen_without_paths().is_some() && !self.shown().is_empty() {
            caveats.push("Paths are not the main reason, and those below explain only their own part.");
        }
        if !self.hidden.is_empty() && self.members.iter().any(|one| one.role.can_memorise()) {
            caveats.push("Only paths and counts can forget a fact that they were trained on.");
        }
        caveats
    }

    /// What a reader must know if it has no reasons. `predicted` is how the predicted entity is shown.
    pub(crate) fn lack_of_reasons(&self, predicted: &str) -> Option<String> {
        if !self.paths.is_empty() || !self.has_searched {
            None
        } else if !self.against.is_empty() {
            Some("No path speaks for this answer: some join the two, but the score is no lower without them.".into())
        } else if self.rests_on_text {
            Some("One of the two has no edge, so the score rests on their text or features.".into())
        } else if self.reach == 0 {
            Some("The blend follows no paths here, since they added nothing on validation.".into())
        } else if self.is_pruned {
            Some("The pruned search kept no path between the two, though the graph may have one.".into())
        } else if self.members.len() > 1 {
            Some(format!("No path of at most {} edges joins the two.", self.reach))
        } else {
            let reach = self.reach;
            Some(format!(
                "No path of at most {reach} edges joins the two: the score rests on the neighbourhood of {predicted} alone."
            ))
        }
    }
}

impl Predictor {
    pub(crate) fn tracer(&mut self) -> Result<&mut dyn Tracer> {
        self.scope.model.device.require_cpu("explain")?;
        let name = self.scope.model.architecture.name();
        let problem = || {
            Error::Unsuitable(message!(
                "{name} does not learn from paths, so it has none to explain a score with: use pretrained, nbfnet, drum or neurallp"
            ))
        };
        self.scorer.tracer().ok_or_else(problem)
    }

    /// A triple's score, and for each layer at least the edges on paths between its ends. Nothing is hidden.
    pub fn importances(&mut self, triple: Triple, side: Side) -> Result<(f32, Vec<Vec<WeighedEdge>>)> {
        self.scope.check_relation(triple.relation)?;
        self.scope.check_side(side)?;
        if !self.can_explain {
            self.scope.model.check_room(self.graph(), Work::Explaining)?;
            self.can_explain = true;
        }
        let (query, answer) = triple.query(side);
        Some(self.tracer()?.weigh(query, answer))
            .filter(|(score, _)| score.is_finite())
            .ok_or_else(|| self.scope.not_finite(query))
    }

    /// Up to `k` paths that raise a triple's score most. A triple that the graph states is hidden first.
    pub fn explain(&mut self, triple: Triple, side: Side, k: usize) -> Result<Explanation> {
        self.explain_watched(triple, side, k, &mut unwatched)
    }

    /// Like [`explain`](Self::explain), reporting how many paths have been tested.
    pub(crate) fn explain_watched(
        &mut self,
        triple: Triple,
        side: Side,
        k: usize,
        watch: Watch,
    ) -> Result<Explanation> {
        check_quantity("the number of paths", k, 0..=MOST_PATHS)?;
        let mut hidden = Vec::new();
        self.scope.check_relation(triple.relation)?;
        if self.scope.stated.contains(triple) {
            let stored = if self.graph().contains(triple) { triple } else { triple.mirror() };
            let companions = self.scope.model.history.hiding.on(&self.scope.followed);
            // A model for any graph has not decided whether this one's mirrors may vouch for each other.
            let hides_mirror = !self.scope.model.abilities().is_tied_to_relations
                && stored != stored.mirror()
                && self.graph().contains(stored.mirror())
                && is_mostly_mirrored(self.graph(), stored.relation);
            for form in [stored].into_iter().chain(hides_mirror.then(|| stored.mirror())) {
                hidden.extend(companions.with(&self.scope.followed, form));
            }
        }
        let explanation = self.explain_without(triple, side, k, hidden, watch);
        // Also after an error or a cancellation, so that the next question sees the whole graph.
        self.tracer()?.hide(&[]);
        self.tracer()?.withhold(&[])?;
        explanation
    }

    /// The triple's score on the graph without these facts.
    fn score_without(&mut self, triple: Triple, side: Side, facts: impl Iterator<Item = Triple>) -> Result<f32> {
        self.tracer()?.hide(&facts.collect::<Vec<_>>());
        Ok(self.score(&[triple], side)?[0])
    }

    fn explain_without(
        &mut self,
        triple: Triple,
        side: Side,
        k: usize,
        hidden: Vec<Triple>,
        watch: Watch,
    ) -> Result<Explanation> {
        let to_test = if k == 0 { 0 } else { (k + SPARE_PATHS).max(FEWEST_TESTED) };
        report(watch, 0, to_test)?;
        self.tracer()?.hide(&hidden);
        self.tracer()?.withhold(&hidden)?;
        let (score, layers) = self.importances(triple, side)?;
        report(watch, 0, to_test)?;
        let (query, answer) = triple.query(side);
        let members = self.tracer()?.contributions(query, answer)?;
        let heaviest = search::best_paths(&layers, self.graph().entities().len(), query.source, answer, to_test);
        let mut paths = Vec::new();
        let mut against = Vec::new();
        let mut in_reasons = HashSet::new();
        for (tested, (weight, edges)) in heaviest.into_iter().enumerate() {
            report(watch, tested, to_test)?;
            let steps: Vec<Step> = edges.iter().map(Step::along).collect();
            let facts: Vec<Triple> = steps.iter().map(|step| step.triple).collect();
            let score_without = self.score_without(triple, side, facts.iter().chain(&hidden).copied())?;
            let effect = score - score_without;
            if effect <= ROUNDING * score.abs() {
                against.push(Path { weight, score_without, steps });
                continue;
            }
            // Any detour through a vital edge has that edge's effect, and would stand beside the real reason or above it.
            let own: Vec<Triple> = facts.iter().copied().filter(|fact| !in_reasons.contains(fact)).collect();
            let is_detour = own.len() < facts.len()
                && score - self.score_without(triple, side, own.iter().chain(&hidden).copied())? < OWN_EFFECT * effect;
            if !is_detour {
                in_reasons.extend(own);
                paths.push(Path { weight, score_without, steps });
            }
        }
        paths.sort_by(|a, b| a.score_without.total_cmp(&b.score_without));
        paths.truncate(k);
        against.sort_by(|a, b| b.score_without.total_cmp(&a.score_without));
        against.truncate(k);
        let reach = layers.len();
        let is_pruned = self.scope.model.is_pruned();
        let lacks_edges = [triple.head, triple.tail].iter().any(|&end| self.graph().edges(end).is_empty());
        let rests_on_text = lacks_edges && members.iter().any(|member| member.role == Role::Text);
        let has_searched = k > 0;
        Ok(Explanation {
            triple,
            side,
            score,
            hidden,
            reach,
            is_pruned,
            paths,
            against,
            members,
            has_searched,
            rests_on_text,
        })
    }
}
