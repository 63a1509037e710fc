//! A rule learner's attention, read as rules, and how often each holds in a graph.

use linkwise_graph::message::{Message, message, setting};
use linkwise_graph::{EntityId, Graph, Id, Kind, Query, RelationId, Side, printable};
use rayon::prelude::*;

use super::attention::{Attention, Chains, Controller};
use super::guide::{Guide, follow};
use crate::error::check_quantity;
use crate::model::Architecture;
use crate::parameters::Layout;
use crate::{Error, Model, Result};

const MOST_RULES: usize = 1000;
/// The beginnings of rules that are kept at each length: this many, and as many more per rule asked for.
const BEAM: (usize, usize) = (64, 4);

/// One edge of a rule's body.
#[derive(Clone, Debug, PartialEq)]
pub struct Atom {
    /// The relation's id.
    pub relation: String,
    /// The end of the fact that the body walks to.
    pub toward: Side,
}

/// `relation(X, Y)` holds where the body leads from X to Y.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// The id of the relation that is concluded.
    pub relation: String,
    /// The edges from X to Y, whichever end the rule was learned to predict.
    pub body: Vec<Atom>,
    /// The product of the attention along the body, summed over the ways to spread it over the steps and averaged over
    /// the chains. It is the rule's share of the attention, not the chance that it is right.
    pub confidence: f64,
}

/// How a rule fares on a graph.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coverage {
    /// The pairs of entities that the body joins.
    pub pairs: u64,
    /// Those of them for which the graph states the conclusion.
    pub support: u64,
}

impl Coverage {
    /// The share of the pairs for which the conclusion is stated, if there are any.
    pub fn precision(self) -> Option<f64> {
        (self.pairs > 0).then(|| self.support as f64 / self.pairs as f64)
    }
}

impl Rule {
    /// Counts the rule's pairs in a graph.
    pub fn coverage(&self, graph: &Graph) -> Coverage {
        let kind = |relation: &str, toward| Some(Kind::new(graph.relations().get(relation)?, toward));
        let body: Option<Vec<Kind>> = self.body.iter().map(|atom| kind(&atom.relation, atom.toward)).collect();
        let (Some(body), conclusion) = (body, kind(&self.relation, Side::Tail)) else { return Coverage::default() };
        let from = |source: EntityId| {
            let ends = body.iter().fold(vec![source], |ends, &kind| follow(graph, &ends, kind));
            let stated = conclusion.into_iter().flat_map(|kind| graph.answers(Query { source, kind }));
            (ends.len() as u64, stated.filter(|answer| ends.binary_search(answer).is_ok()).count() as u64)
        };
        let counts = (0..graph.entities().len()).into_par_iter().map(|index| from(EntityId::from_index(index)));
        let (pairs, support) = counts.reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        Coverage { pairs, support }
    }
}

/// The first edges of a body.
struct Beginning<const N: usize> {
    rows: Vec<usize>,
    /// Its weight in each state.
    states: Vec<Chains<N>>,
    /// Where it leads from the guide's sources.
    ends: Vec<EntityId>,
}

#[derive(Clone, Copy)]
struct Extension<'a, const N: usize> {
    parent: &'a Beginning<N>,
    row: usize,
    /// None if a body may not end here.
    confidence: Option<f64>,
    /// The confidence of all longer bodies that begin so.
    promise: f64,
}

impl<const N: usize> Extension<'_, N> {
    fn rows(&self) -> Vec<usize> {
        [&self.parent.rows[..], &[self.row]].concat()
    }
}

impl<const N: usize> Attention<N> {
    fn mixed(&self, step: usize, states: &[Chains<N>]) -> Chains<N> {
        states.iter().zip(&self.memory[step]).map(|(state, &share)| *state * share).sum()
    }

    /// Writes a body's weight in each state, given what `enters` it at each step by its last edge. If it is `open`,
    /// all longer bodies that begin with it are counted too.
    fn carry(&self, states: &mut [Chains<N>], open: bool, enters: impl Fn(usize) -> Chains<N>) -> f64 {
        for (step, moves) in self.moves.iter().enumerate() {
            let carried = if open { Chains::ONE } else { moves[self.kinds()] };
            states[step + 1] = enters(step) + carried * self.mixed(step, states);
        }
        self.mixed(self.steps(), states).total() / N as f64
    }

    /// The ways to add an edge to a beginning.
    fn extensions<'a>(&self, parent: &'a Beginning<N>, guide: Option<&Guide>) -> Vec<Extension<'a, N>> {
        let onward = guide.map_or_else(|| vec![Some(true); self.kinds()], |guide| guide.onward(&parent.ends));
        let inputs: Vec<_> = (0..self.steps()).map(|step| self.mixed(step, &parent.states)).collect();
        let mut states = vec![Chains::ZERO; self.steps() + 1];
        let extension = |(row, may_end): (usize, Option<bool>)| {
            let (may_end, enters) = (may_end?, |step: usize| inputs[step] * self.moves[step][row]);
            let [all, own] = [true, false].map(|open| self.carry(&mut states, open, enters));
            Some(Extension { parent, row, confidence: may_end.then_some(own), promise: all - own })
        };
        onward.into_iter().enumerate().filter_map(extension).collect()
    }

    fn extended(&self, extension: &Extension<N>, guide: Option<&Guide>) -> Beginning<N> {
        let (Extension { parent, row, .. }, mut states) = (*extension, vec![Chains::ZERO; self.steps() + 1]);
        self.carry(&mut states, false, |step| self.mixed(step, &parent.states) * self.moves[step][row]);
        let ends = guide.map(|guide| guide.follow(&parent.ends, row)).unwrap_or_default();
        Beginning { rows: extension.rows(), states, ends }
    }

    /// The `k` bodies with the most confidence, as rows of attention, by a beam search over their beginnings.
    fn best_bodies(&self, k: usize, guide: Option<&Guide>) -> Vec<(f64, Vec<usize>)> {
        let mut states = vec![Chains::ONE; self.steps() + 1];
        self.carry(&mut states, false, |_| Chains::ZERO);
        let ends = guide.map(|guide| guide.sources.clone()).unwrap_or_default();
        let (mut beam, mut found) = (vec![Beginning { rows: vec![], states, ends }], Vec::new());
        for length in 1..=self.steps() {
            let mut options: Vec<_> = beam.par_iter().flat_map_iter(|parent| self.extensions(parent, guide)).collect();
            let mut whole: Vec<_> = options.iter().filter_map(|option| Some((option.confidence?, option))).collect();
            whole.sort_by(|a, b| b.0.total_cmp(&a.0));
            found.extend(whole.into_iter().take(k).map(|(confidence, option)| (confidence, option.rows())));
            if length < self.steps() {
                options.sort_by(|a, b| b.promise.total_cmp(&a.promise));
                options.truncate(BEAM.0 + BEAM.1 * k);
                beam = options.par_iter().map(|option| self.extended(option, guide)).collect();
            }
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.truncate(k);
        found
    }
}

impl Model {
    /// The `k` rules with which Neural LP or DRUM predicts one end of a relation, the most confident first.
    ///
    /// Attention also goes to bodies that never apply. Given a graph that has the relation, a body must be able to lead
    /// from an entity at one end of it to an entity at the other.
    pub fn rules(&self, relation: &str, side: Side, k: usize, graph: Option<&Graph>) -> Result<Vec<Rule>> {
        check_quantity("the number of rules", k, 0..=MOST_RULES)?;
        let (known, layout) = (self.relations.len(), &mut Layout::default());
        let is_taught = self.rule_relations()?.contains(&relation);
        let id = self.relations.get(relation).filter(|_| is_taught).ok_or_else(|| {
            Error::Unsuitable(format!("the model has not learned to predict '{}'", printable(relation)).into())
        })?;
        let query = id.index() + if side == Side::Head { known } else { 0 };
        let relations: Vec<&str> = self.relations.iter().map(|entry| entry.1).collect();
        let guide = graph.and_then(|graph| Guide::new(graph, &relations, query));
        let bodies = match &self.architecture {
            Architecture::NeuralLp(shape) => {
                shape.controller(self, layout).forward(&self.parameters, query).attention.best_bodies(k, guide.as_ref())
            }
            Architecture::Drum(shape) => {
                shape.controller(self, layout).forward(&self.parameters, query).attention.best_bodies(k, guide.as_ref())
            }
            _ => unreachable!("only rule learners have relations with rules"),
        };
        let atom = |row: usize| Atom {
            relation: self.relations.text(RelationId::from_index(row % known)).to_owned(),
            toward: if (row < known) == (side == Side::Tail) { Side::Tail } else { Side::Head },
        };
        let rule = |(confidence, mut rows): (f64, Vec<usize>)| {
            if side == Side::Head {
                rows.reverse();
            }
            Rule { relation: relation.to_owned(), body: rows.into_iter().map(atom).collect(), confidence }
        };
        Ok(bodies.into_iter().map(rule).collect())
    }

    /// The relations that it has learned rules for. Fails unless it is Neural LP or DRUM.
    pub fn rule_relations(&self) -> Result<Vec<&str>> {
        if !matches!(self.architecture, Architecture::NeuralLp(_) | Architecture::Drum(_)) {
            let name = self.architecture.name();
            let models = ["drum", "neurallp"].map(|model| setting("model").word(model));
            return Err(Error::Unsuitable(message!("{name} has no rules: train with ", Message::join(models, " or "))));
        }
        self.device.require_cpu(self.architecture.name())?;
        let targets = &self.history.targets;
        let is_taught = |text: &&str| targets.is_empty() || targets.iter().any(|target| target == text);
        Ok(self.relations.iter().map(|entry| entry.1).filter(is_taught).collect())
    }
}
