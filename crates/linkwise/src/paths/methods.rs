//! The five classical methods: their edge values, their ranges, and their errors in a user's terms.

use linkwise_graph::message::{message, setting};
use linkwise_graph::{EntityId, Graph, Id, Side};
use serde::Deserialize;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use super::links::spelled;
use super::sweeps::Sweeps;
use super::{Link, Links, MaxMin, MaxProduct, MinPlus, Solution, Solver, SumProduct, Unsettled, katz};
use crate::{Error, Result};

const DEFAULT_ALPHA: f64 = 0.85;
/// The most links of a cycle that an error lists.
const SHOWN_LINKS: usize = 40;

/// A classical way to measure how an entity is joined to a source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Display, EnumString, IntoStaticStr, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Method {
    /// The weights of all walks, each damped by β per link.
    Katz,
    /// Personalised PageRank: the share of its time that a walker who keeps returning to the source spends there.
    Ppr,
    /// The least sum of weights along a path.
    Distance,
    /// The path whose lightest link is heaviest.
    Widest,
    /// The path with the highest product of weights.
    Reliable,
}

/// How a [`Method`] walks.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Whether facts may also be walked from tail to head.
    pub undirected: bool,
    /// Katz's damping. The default converges on any graph.
    pub beta: Option<f64>,
    /// The chance that PageRank's walker goes on. The default is 0.85.
    pub alpha: Option<f64>,
    /// Counts only walks of at most this many links.
    pub max_hops: Option<usize>,
}

impl Options {
    fn check(&self, method: Method) -> Result<()> {
        let problem = match (self.beta, self.alpha) {
            (Some(_), _) if method != Method::Katz => {
                message!(setting("beta").briefly(), " belongs to katz, not to {method}: leave it out")
            }
            (_, Some(_)) if method != Method::Ppr => {
                message!(setting("alpha").briefly(), " belongs to ppr, not to {method}: leave it out")
            }
            (Some(beta), _) if !(beta > 0.0 && beta.is_finite()) => {
                message!(setting("beta").briefly(), " must be above 0, not {beta}")
            }
            (_, Some(alpha)) if !(0.0..1.0).contains(&alpha) => {
                message!(setting("alpha").briefly(), " must be at least 0 and below 1, not {alpha}")
            }
            _ => return Ok(()),
        };
        Err(Error::Settings(problem))
    }
}

/// An error about a link, at its line if the graph came from a file.
fn refusal(graph: &Graph, link: &Link, problem: String) -> Error {
    let row = graph.weighted_rows().iter().find(|row| row.triple == link.triple && row.weight == link.weight);
    match row {
        Some(row) => graph.weight_location(row).error(problem).into(),
        None => Error::Unsuitable(problem.into()),
    }
}

fn check_weights(graph: &Graph, links: &Links, method: Method) -> Result<()> {
    // Sums of weights must stay finite, however many links they cover.
    let huge = f64::MAX / (2.0 * links.all.len() as f64 + 2.0);
    let (range, words) = match method {
        Method::Katz | Method::Ppr => (0.0..=huge, "that are not negative, with a finite sum"),
        Method::Reliable => (0.0..=1.0, "from 0 to 1"),
        Method::Distance => (-huge..=huge, "with a finite sum"),
        Method::Widest => (f64::MIN..=f64::MAX, "that are finite"),
    };
    links.all.iter().find(|link| !range.contains(&link.weight)).map_or(Ok(()), |link| {
        let (ends, weight) = (spelled(graph, &[Link { toward: Side::Tail, ..*link }]), link.weight);
        let problem = format!("{ends} weighs {weight:?}, and {method} needs weights {words}");
        Err(refusal(graph, link, problem + ": rescale them, or use another method"))
    })
}

enum Prepared {
    Katz(Solver<SumProduct>, f64),
    Ppr(Sweeps),
    Distance(Solver<MinPlus>),
    Widest(Solver<MaxMin>),
    Reliable(Solver<MaxProduct>),
}

/// A [`Method`] on one graph, ready for any source.
pub struct Search {
    graph: Graph,
    prepared: Prepared,
    max_hops: Option<usize>,
}

impl Search {
    /// Fails if an option or a weight is outside the method's range.
    pub fn new(graph: &Graph, method: Method, options: &Options) -> Result<Self> {
        options.check(method)?;
        crate::memory::check("finding paths", Self::footprint(graph))?;
        let links = if options.undirected { Links::undirected(graph) } else { Links::directed(graph) };
        check_weights(graph, &links, method)?;
        let prepared = match method {
            Method::Katz => {
                let beta = options.beta.unwrap_or_else(|| katz::default_beta(&links));
                Prepared::Katz(Solver::new(links, |link| beta * link.weight), beta)
            }
            Method::Ppr => {
                let (alpha, leaving) = (options.alpha.unwrap_or(DEFAULT_ALPHA), links.sums(|link| link.weight));
                let share = |link: &Link| link.weight / leaving[link.departure().index()];
                let solver = Solver::new(links, |link| if link.weight > 0.0 { alpha * share(link) } else { 0.0 });
                Prepared::Ppr(Sweeps::new(solver))
            }
            Method::Distance => Prepared::Distance(Solver::new(links, |link| link.weight)),
            Method::Widest => Prepared::Widest(Solver::new(links, |link| link.weight)),
            Method::Reliable => Prepared::Reliable(Solver::new(links, |link| link.weight)),
        };
        Ok(Self { graph: graph.clone(), prepared, max_hops: options.max_hops })
    }

    /// The bytes for the links from both ends with their weights, and for each thread's values.
    pub(crate) fn footprint(graph: &Graph) -> f64 {
        let per_entity = 32.0 + 48.0 * rayon::current_num_threads() as f64;
        48.0 * graph.triples().len() as f64 + graph.entities().len() as f64 * per_entity
    }

    /// The β that Katz uses.
    pub fn beta(&self) -> Option<f64> {
        if let Prepared::Katz(_, beta) = self.prepared { Some(beta) } else { None }
    }

    /// Every entity's value from `source`. Fails if it reaches a negative cycle, or if Katz diverges.
    pub fn run(&self, source: EntityId) -> Result<Solution<f64>> {
        let solution = match &self.prepared {
            Prepared::Katz(solver, beta) => {
                let is_finite = |solution: &Solution<f64>| solution.values.iter().all(|value| value.is_finite());
                return solver.solve(source, self.max_hops).ok().filter(is_finite).ok_or_else(|| {
                    let works = katz::converging_beta(solver.links());
                    Error::Unsuitable(message!(
                        "katz diverges, or nearly does, at beta {beta} on this graph: ",
                        setting("beta").number(works),
                        " converges"
                    ))
                });
            }
            Prepared::Ppr(sweeps) => sweeps.solve(source, self.max_hops).map(|mut solution| {
                // A walker at a dead end returns to the source, which scales all values alike.
                let sum: f64 = solution.values.iter().sum();
                solution.values.iter_mut().for_each(|value| *value /= sum);
                solution
            }),
            Prepared::Distance(solver) => solver.solve(source, self.max_hops),
            Prepared::Widest(solver) => solver.solve(source, self.max_hops),
            Prepared::Reliable(solver) => solver.solve(source, self.max_hops),
        };
        solution.map_err(|failure| match failure {
            Unsettled::Cycle(cycle) => self.negative_cycle(&cycle),
            Unsettled::Rounds(_) => {
                Error::Unsuitable(message!("{failure}: use a lower ", setting("alpha"), ", or ", setting("max_hops")))
            }
        })
    }

    /// The entities that a solution of this search reaches, the best joined first.
    pub fn ranking(&self, solution: &Solution<f64>) -> Vec<(EntityId, f64)> {
        let sign = if matches!(self.prepared, Prepared::Distance(_)) { 1.0 } else { -1.0 };
        let mut reached: Vec<_> = solution.reached().collect();
        reached.sort_by(|a, b| (sign * a.1).total_cmp(&(sign * b.1)));
        reached
    }

    fn negative_cycle(&self, cycle: &[Link]) -> Error {
        let lightest = cycle.iter().min_by(|a, b| a.weight.total_cmp(&b.weight)).expect("a cycle has a link");
        let mut shown = spelled(&self.graph, &cycle[..cycle.len().min(SHOWN_LINKS)]);
        if cycle.len() > SHOWN_LINKS {
            shown += &format!(" and {} more links", cycle.len() - SHOWN_LINKS);
        }
        let remedy = if cycle.iter().any(|link| link.toward == Side::Head) {
            "without direction any negative weight is such a cycle, so make the weights 0 or more"
        } else {
            "raise one of its weights"
        };
        let total: f64 = cycle.iter().map(|link| link.weight).sum();
        let problem = format!("the negative cycle {shown} weighs {total}, so no path is shortest: {remedy}");
        refusal(&self.graph, lightest, problem)
    }
}
