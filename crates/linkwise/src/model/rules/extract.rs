//! A rule learner's attention, read as rules, and how often each holds in a graph.

use linkwise_graph::{EntityId, Graph, Id, Kind, Query, RelationId, Side, printable};
use rayon::prelude::*;

use super::attention::{Attention, Chains, Controller};
use crate::error::check_range;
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
            let ends = body.iter().fold(vec![source], |ends, &kind| {
                let mut next: Vec<_> = ends.iter().flat_map(|&source| graph.answers(Query { source, kind })).collect();
                next.sort();
                next.dedup();
                next
            });
            let stated = conclusion.into_iter().flat_map(|kind| graph.answers(Query { source, kind }));
            (ends.len() as u64, stated.filter(|answer| ends.binary_search(answer).is_ok()).count() as u64)
        };
        let counts = (0..graph.entities().len()).into_par_iter().map(|index| from(EntityId::from_index(index)));
        let (pairs, support) = counts.reduce(|| (0, 0), |a, b| (a.0 + b.0, a.1 + b.1));
        Coverage { pairs, support }
    }
}

impl<const N: usize> Attention<N> {
    fn mixed(&self, step: usize, states: &[Chains<N>]) -> Chains<N> {
        states.iter().zip(&self.memory[step]).map(|(state, &share)| *state * share).sum()
    }

    /// Writes a body's weight in each state, given what `enters` it at each step by its last edge. If it is `open`,
    /// all longer bodies that begin with it are counted too.
    fn follow(&self, states: &mut [Chains<N>], open: bool, enters: impl Fn(usize) -> Chains<N>) -> f64 {
        for (step, moves) in self.moves.iter().enumerate() {
            let carried = if open { Chains::ONE } else { moves[self.kinds()] };
            states[step + 1] = enters(step) + carried * self.mixed(step, states);
        }
        self.mixed(self.steps(), states).total() / N as f64
    }

    /// The `k` bodies with the most confidence, as rows of attention, by a beam search over their beginnings.
    fn best_bodies(&self, k: usize) -> Vec<(f64, Vec<usize>)> {
        let blank = vec![Chains::ZERO; self.steps() + 1];
        let mut empty = blank.clone();
        empty[0] = Chains::ONE;
        self.follow(&mut empty, false, |_| Chains::ZERO);
        let (mut beam, mut found, mut states) = (vec![(Vec::new(), empty)], Vec::new(), blank);
        for _ in 0..self.steps() {
            let mut options = Vec::new();
            for (parent, (_, before)) in beam.iter().enumerate() {
                let inputs: Vec<_> = (0..self.steps()).map(|step| self.mixed(step, before)).collect();
                for row in 0..self.kinds() {
                    let weights = [true, false]
                        .map(|open| self.follow(&mut states, open, |step| inputs[step] * self.moves[step][row]));
                    options.push((weights, parent, row));
                }
            }
            let body = |parent: usize, row: usize| [&beam[parent].0[..], &[row]].concat();
            options.sort_by(|a, b| b.0[1].total_cmp(&a.0[1]));
            found.extend(options.iter().take(k).map(|&([_, confidence], parent, row)| (confidence, body(parent, row))));
            // What is left for longer bodies decides which beginnings go on.
            options.sort_by(|a, b| (b.0[0] - b.0[1]).total_cmp(&(a.0[0] - a.0[1])));
            let extended = options.iter().take(BEAM.0 + BEAM.1 * k).map(|&(_, parent, row)| {
                self.follow(&mut states, false, |step| self.mixed(step, &beam[parent].1) * self.moves[step][row]);
                (body(parent, row), states.clone())
            });
            beam = extended.collect();
        }
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        found.truncate(k);
        found
    }
}

impl Model {
    /// The `k` rules with which Neural LP or DRUM predicts one end of a relation, the most confident first.
    pub fn rules(&self, relation: &str, side: Side, k: usize) -> Result<Vec<Rule>> {
        check_range("the number of rules", k, 0..=MOST_RULES)?;
        let (known, layout) = (self.relations.len(), &mut Layout::default());
        let is_taught = self.rule_relations()?.contains(&relation);
        let id = self.relations.get(relation).filter(|_| is_taught).ok_or_else(|| {
            Error::Unsuitable(format!("the model has not learned to predict '{}'", printable(relation)))
        })?;
        let query = id.index() + if side == Side::Head { known } else { 0 };
        let bodies = match &self.architecture {
            Architecture::NeuralLp(shape) => {
                shape.controller(self, layout).forward(&self.parameters, query).attention.best_bodies(k)
            }
            Architecture::Drum(shape) => {
                shape.controller(self, layout).forward(&self.parameters, query).attention.best_bodies(k)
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
            return Err(Error::Unsuitable(format!("{name} has no rules: train with --model drum or --model neurallp")));
        }
        let targets = &self.history.targets;
        let is_taught = |text: &&str| targets.is_empty() || targets.iter().any(|target| target == text);
        Ok(self.relations.iter().map(|entry| entry.1).filter(is_taught).collect())
    }
}
