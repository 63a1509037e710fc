//! Places paths on a grid, top to bottom: rows of entities and of facts in turn, and a lane for each path.
//!
//! Facts have cells of their own, so no label can meet another. Paths that pass the same entity or fact in the same row
//! share its cell.

use linkwise_graph::{EntityId, Side, Triple};

use super::{Explanation, Path};

/// What a path passes in one row.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stop {
    Entity(EntityId),
    Fact(Triple, Side),
    /// Nothing: the path of this number is shorter than the longest, and runs on to the last row.
    Gap(usize),
}

pub(super) struct Cell {
    pub stop: Stop,
    /// The paths through it, from left to right.
    pub paths: Vec<usize>,
    /// From 0 to the number of lanes less one. Cells of a row are at least 1 apart.
    pub lane: f64,
}

/// The paths from left to right, each beside the one that shares most with it.
fn lane_order(routes: &[Vec<Stop>]) -> Vec<usize> {
    let shared = |a: usize, b: usize| routes[a].iter().zip(&routes[b]).filter(|(a, b)| a == b).count();
    let (mut order, mut left) = (std::collections::VecDeque::from([0]), Vec::from_iter((1..routes.len()).rev()));
    while !left.is_empty() {
        let (first, last) = (order[0], order[order.len() - 1]);
        let bond = |&at: &usize| shared(left[at], first).max(shared(left[at], last));
        let path = left.remove((0..left.len()).max_by_key(bond).expect("a path is left"));
        if shared(path, first) > shared(path, last) { order.push_front(path) } else { order.push_back(path) }
    }
    order.into()
}

fn row(routes: &[Vec<Stop>], order: &[usize], index: usize) -> Vec<Cell> {
    let mut cells: Vec<Cell> = Vec::new();
    for (lane, &path) in order.iter().enumerate() {
        let (stop, lane) = (routes[path][index], lane as f64);
        match cells.iter_mut().find(|cell| cell.stop == stop) {
            Some(cell) => {
                cell.paths.push(path);
                cell.lane += (lane - cell.lane) / cell.paths.len() as f64;
            }
            None => cells.push(Cell { stop, paths: vec![path], lane }),
        }
    }
    cells.sort_by(|a, b| a.lane.total_cmp(&b.lane));
    (1..cells.len()).for_each(|at| cells[at].lane = cells[at].lane.max(cells[at - 1].lane + 1.0));
    let mut limit = order.len() as f64;
    for cell in cells.iter_mut().rev() {
        cell.lane = cell.lane.min(limit - 1.0);
        limit = cell.lane;
    }
    cells
}

/// The rows of cells, which are none if there is no path.
pub(super) fn grid(explanation: &Explanation) -> Vec<Vec<Cell>> {
    let Some(longest) = explanation.shown().iter().map(|path| path.steps.len()).max() else { return vec![] };
    let (query, answer) = explanation.triple.query(explanation.side);
    let route = |(number, path): (usize, &Path)| {
        let steps =
            path.steps.iter().flat_map(|step| [Stop::Fact(step.triple, step.toward), Stop::Entity(step.arrival())]);
        let mut stops: Vec<Stop> = [Stop::Entity(query.source)].into_iter().chain(steps).collect();
        stops.pop();
        stops.resize(2 * longest, Stop::Gap(number));
        stops.push(Stop::Entity(answer));
        stops
    };
    let routes: Vec<_> = explanation.shown().iter().enumerate().map(route).collect();
    let order = lane_order(&routes);
    (0..=2 * longest).map(|index| row(&routes, &order, index)).collect()
}
