//! A model and a graph on the device, answering any number of asks.

use std::ops::Range;
use std::sync::Arc;

use crate::layout::Layout;
use crate::model::{Judge, Model};
use crate::pass::Pass;
use crate::split::in_parts;
use crate::{Ask, Design, Error, Gpu, Link, Result, Values};

/// This many rows keep any GPU busy, so a larger pass would only take more memory.
const MOST_ROWS: usize = 1 << 21;

/// A model's design and a graph, on the device. The weights are given to each call.
pub struct Network {
    model: Model,
    layout: Arc<Layout>,
    /// The rows that a query takes in the largest of its matrices.
    rows_per_query: usize,
}

impl Drop for Network {
    fn drop(&mut self) {
        self.layout.gpu.release_workspace();
    }
}

/// The asks' candidates among all of them.
fn ranges<'a>(asks: &'a [Ask]) -> impl Iterator<Item = Range<usize>> + 'a {
    asks.iter().scan(0, |end, ask| Some(std::mem::replace(end, *end + ask.candidates.len())..*end))
}

impl Network {
    /// `tensors` are the model's parameters, under the names that model files give them. Links that repeat count once.
    pub fn new(
        gpu: Gpu,
        design: Design,
        tensors: &[(&str, Range<usize>)],
        nodes: usize,
        links: Vec<Link>,
    ) -> Result<Self> {
        let find = |name: &str| tensors.iter().find(|tensor| tensor.0 == name).map(|tensor| tensor.1.clone());
        let (len, rows_per_query) = (tensors.iter().map(|tensor| tensor.1.len()).sum(), nodes.max(design.kinds));
        let (model, layout) = Model::new(gpu, design, nodes, links, &find, len)?;
        Ok(Self { model, layout: Arc::new(layout), rows_per_query })
    }

    /// A copy on the device of values that are in the order of the model's parameters. Any network of the same model
    /// can use it.
    pub fn upload(&self, values: &[f32]) -> Result<Values> {
        self.layout.upload(values)
    }

    /// A zero for each parameter.
    pub fn zeros(&self) -> Result<Values> {
        self.layout.zeros()
    }

    /// From now on, works as on the graph without exactly these links.
    pub fn hide(&mut self, links: &[Link]) -> Result<()> {
        self.model.hide(links)
    }

    /// From now on, whether a pair's features are the mean of those from its two ends. The design decides it at first.
    pub fn use_both_ends(&mut self, both_ends: bool) {
        self.model.undirected = both_ends;
    }

    /// One pass. `is_least` says that it cannot be cut, so that it is tried whatever its size.
    fn run(
        &self,
        [queries, pairs]: [usize; 2],
        is_least: bool,
        weights: &Values,
        mut job: impl FnMut(&mut Pass) -> Option<Vec<f32>>,
    ) -> Result<Vec<f32>> {
        let (what, rows) = ("one query", (queries * self.rows_per_query).max(pairs));
        if rows > MOST_ROWS && !is_least {
            // Only the ratio is used, to size the parts.
            return Err(Error::Memory { what, needed: rows, available: MOST_ROWS });
        }
        let scores = self.layout.gpu.run(what, |pass| {
            pass.weights = weights.buffer.span;
            job(pass)
        })?;
        Ok(scores.expect("a pass that has not failed has its scores"))
    }

    /// Calls `visit` with the positions of some of the asks at a time, and their scores as [ask, node].
    pub fn rank(&self, weights: &Values, asks: &[Ask], mut visit: impl FnMut(Range<usize>, &[f32])) -> Result<()> {
        let attempt = |_: &mut (), part: Range<usize>| {
            let asks = &asks[part.clone()];
            visit(part, &self.run([asks.len(), 0], asks.len() == 1, weights, |pass| self.model.rank(pass, asks))?);
            Ok(())
        };
        in_parts(&mut (), asks.len(), attempt, |_, _, error| Err(error))
    }

    fn score_once(&self, weights: &Values, asks: &[Ask], mut learn: Option<(&mut Values, Judge)>) -> Result<Vec<f32>> {
        let pairs: usize = asks.iter().map(|ask| ask.candidates.len()).sum();
        let queries = asks.len() + if self.model.undirected { pairs } else { 0 };
        let is_least = asks.len() == 1 && (pairs <= 1 || !self.model.undirected && pairs <= MOST_ROWS);
        self.run([queries, pairs], is_least, weights, |pass| match &mut learn {
            Some((gradient, judge)) => {
                pass.gradient = gradient.buffer.span;
                self.model.score(pass, asks, Some(*judge))
            }
            None => self.model.score(pass, asks, None),
        })
    }

    /// Calls `job` with some of an ask's candidates at a time, and their positions.
    fn in_pieces(ask: Ask, error: Error, mut job: impl FnMut(Ask, Range<usize>) -> Result<()>) -> Result<()> {
        if ask.candidates.is_empty() {
            return Err(error);
        }
        let attempt =
            |_: &mut (), piece: Range<usize>| job(Ask { candidates: &ask.candidates[piece.clone()], ..ask }, piece);
        in_parts(&mut (), ask.candidates.len(), attempt, |_, _, error| Err(error))
    }

    /// The scores of each ask's candidates.
    pub fn score(&self, weights: &Values, asks: &[Ask]) -> Result<Vec<Vec<f32>>> {
        let attempt = |rows: &mut Vec<Vec<f32>>, part: Range<usize>| {
            let scores = self.score_once(weights, &asks[part.clone()], None)?;
            rows.extend(ranges(&asks[part]).map(|range| scores[range].to_vec()));
            Ok(())
        };
        let alone = |rows: &mut Vec<Vec<f32>>, index: usize, error| {
            let row = rows.push_mut(Vec::new());
            Self::in_pieces(asks[index], error, |piece, _| {
                self.score_once(weights, &[piece], None).map(|new| row.extend(new))
            })
        };
        let mut rows = Vec::with_capacity(asks.len());
        in_parts(&mut rows, asks.len(), attempt, alone).map(|()| rows)
    }

    /// Adds to `gradient`. `judge` is called once for each ask, with its position and its candidates' scores, and
    /// writes their gradient.
    pub fn differentiate(
        &self,
        weights: &Values,
        asks: &[Ask],
        gradient: &mut Values,
        mut judge: impl FnMut(usize, &[f32], &mut [f32]),
    ) -> Result<()> {
        type State<'a> = (&'a mut Values, &'a mut dyn FnMut(usize, &[f32], &mut [f32]));
        let attempt = |(gradient, judge): &mut State, part: Range<usize>| {
            let asks = &asks[part.clone()];
            let mut judge_all = |scores: &[f32]| {
                let mut d_scores = vec![0.0; scores.len()];
                let numbered = part.clone().zip(ranges(asks));
                numbered.for_each(|(index, range)| judge(index, &scores[range.clone()], &mut d_scores[range]));
                d_scores
            };
            self.score_once(weights, asks, Some((gradient, &mut judge_all))).map(drop)
        };
        // The loss needs all of an ask's scores before any can go back, so each piece runs forward twice.
        let alone = |(gradient, judge): &mut State, index: usize, error| {
            let scores = self.score(weights, &asks[index..=index])?.remove(0);
            let mut d_scores = vec![0.0; scores.len()];
            judge(index, &scores, &mut d_scores);
            Self::in_pieces(asks[index], error, |piece, range| {
                let mut known = |_: &[f32]| d_scores[range.clone()].to_vec();
                self.score_once(weights, &[piece], Some((gradient, &mut known))).map(drop)
            })
        };
        in_parts::<State>(&mut (gradient, &mut judge), asks.len(), attempt, alone)
    }
}
