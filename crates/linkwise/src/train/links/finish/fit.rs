//! From the members' shortlists to a blend's weights and probabilities, for each case.

use std::collections::BTreeSet;

use linkwise_graph::{Graph, Kind};

use super::shortlists::Shortlist;
use super::weights::{self, Weighting};
use crate::Model;
use crate::model::blend::{Blend, Exception, Member, Role};

/// The members' weights in each case.
struct Weightings {
    /// None if vectors add nothing.
    with_vectors: Option<Weighting>,
    without_vectors: Weighting,
    /// None if there is no text member, or it adds nothing to popularity.
    without_edges: Option<Weighting>,
}

impl Weightings {
    fn choose(roles: &[Role], models: &[Model], lists: &[Shortlist]) -> Self {
        let all: Vec<usize> = (0..models.len()).collect();
        let with_role = |role| roles.iter().position(|&own| own == role);
        let others: Vec<usize> = all.iter().copied().filter(|&at| roles[at] != Role::Vectors).collect();
        let without_vectors = Weighting::choose(lists, &others);
        let with_vectors = with_role(Role::Vectors).and_then(|vectors| {
            let chosen = Weighting::choose(lists, &all);
            (chosen.weight_of(vectors, None) > 0.0 && chosen.mrr > without_vectors.mrr).then_some(chosen)
        });
        // Neither of these two needs an edge of the asked entity, so any validation query can stand for one without.
        let without_edges = with_role(Role::Text).and_then(|text| {
            let offered = Vec::from_iter([text].into_iter().chain(models.iter().position(Model::is_popularity)));
            Some(Weighting::choose(lists, &offered)).filter(|chosen| chosen.weight_of(text, None) > 0.0)
        });
        Self { with_vectors, without_vectors, without_edges }
    }

    fn usual(&self) -> &Weighting {
        self.with_vectors.as_ref().unwrap_or(&self.without_vectors)
    }

    /// In the order of the cases.
    fn all(&self) -> [Option<&Weighting>; 3] {
        [Some(self.usual()), Some(&self.without_vectors), self.without_edges.as_ref()]
    }

    fn weights_of(&self, member: usize, kind: Option<Kind>) -> [f32; 3] {
        self.all().map(|weighting| weighting.map_or(0.0, |weighting| weighting.weight_of(member, kind)))
    }

    /// The kinds of query for which a member's weights are not its usual ones.
    fn exceptions(&self, member: usize, graph: &Graph) -> Vec<Exception> {
        let kinds: BTreeSet<Kind> =
            self.all().into_iter().flatten().flat_map(Weighting::kinds_with_own_weights).collect();
        let exception = |kind: Kind| {
            let [weight, weight_without_vectors, weight_without_edges] = self.weights_of(member, Some(kind));
            let relation = graph.relations().text(kind.relation()).to_owned();
            Exception { relation, side: kind.toward(), weight, weight_without_vectors, weight_without_edges }
        };
        let differs = |&kind: &Kind| self.weights_of(member, Some(kind)) != self.weights_of(member, None);
        kinds.into_iter().filter(differs).map(exception).collect()
    }
}

/// The blend of these models, and its MRR on the lists.
pub(super) fn fit_blend(roles: &[Role], models: &[Model], mut lists: Vec<Shortlist>, graph: &Graph) -> (Blend, f64) {
    let units: Vec<Option<f32>> =
        (0..models.len()).map(|at| (roles[at] == Role::Counts).then(|| weights::squash(&mut lists, at))).collect();
    let weightings = Weightings::choose(roles, models, &lists);
    let member = |at: usize| {
        let [weight, weight_without_vectors, weight_without_edges] = weightings.weights_of(at, None);
        Member {
            architecture: models[at].architecture.clone(),
            role: roles[at],
            validation: weights::mrr(&lists, &[at], &[1.0]),
            weight,
            weight_without_vectors,
            weight_without_edges,
            unit: units[at],
            exceptions: weightings.exceptions(at, graph),
        }
    };
    let members: Vec<Member> = (0..models.len()).map(member).collect();
    let text = members.iter().position(|member| member.role == Role::Text && member.is_kept());
    let blend = Blend {
        members,
        calibration: weightings.with_vectors.as_ref().and_then(|chosen| chosen.calibration(&lists)),
        calibration_without_vectors: weightings.without_vectors.calibration(&lists),
        calibration_without_edges: weightings.without_edges.as_ref().and_then(|chosen| chosen.calibration(&lists)),
        text_sharpness: text.map(|text| Weighting::choose(&lists, &[text]).weight_of(text, None)),
    };
    (blend, weightings.usual().mrr)
}
