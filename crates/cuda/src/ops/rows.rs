//! Moving rows between a table and a list.

use crate::memory::{Matrix, Span};
use crate::pass::Pass;
use crate::topology::Topology;

#[repr(C)]
struct MoveRows {
    table: Matrix,
    list: Matrix,
    picks: Span<u32>,
    scale: f32,
    adds: u32,
}

#[repr(C)]
struct SortScores {
    by_row: Matrix,
    node_of: Span<u32>,
    by_query: Span<f32>,
    queries: u32,
}

/// A table's row for each of a list's, and a factor on the way between them.
#[derive(Clone, Copy)]
pub(crate) struct Picks {
    pub rows: Span<u32>,
    pub scale: f32,
}

impl Picks {
    pub fn new(pass: &mut Pass, rows: &[u32]) -> Self {
        Self { rows: pass.upload(rows), scale: 1.0 }
    }

    /// The table's rows in order, again and again.
    pub fn cycle() -> Self {
        Self { rows: Span::default(), scale: 1.0 }
    }

    fn launch(self, pass: &mut Pass, kernel: &'static str, table: Matrix, list: Matrix, adds: bool) {
        assert_eq!(table.columns(), list.columns());
        let arguments = MoveRows { table, list, picks: self.rows, scale: self.scale, adds: adds.into() };
        pass.launch(kernel, list.rows() * list.columns() / 4, &arguments);
    }

    pub fn gather(self, pass: &mut Pass, table: Matrix, list: Matrix) {
        self.launch(pass, "gather_rows", table, list, false);
    }

    pub fn gather_adding(self, pass: &mut Pass, table: Matrix, list: Matrix) {
        self.launch(pass, "gather_rows", table, list, true);
    }

    /// Adds the list's rows to the table's: the backward pass of a gather.
    pub fn scatter(self, pass: &mut Pass, table: Matrix, list: Matrix) {
        self.launch(pass, "scatter_rows", table, list, true);
    }
}

/// The first column of every row, as [query, item].
pub(crate) fn sort_scores(pass: &mut Pass, topology: &Topology, by_row: Matrix) -> Span<f32> {
    let (by_query, queries) = (pass.take(by_row.rows()), (by_row.rows() / topology.nodes()) as u32);
    let arguments = SortScores { by_row, node_of: topology.nodes_of_items.span, by_query, queries };
    pass.launch("sort_scores", by_row.rows(), &arguments);
    by_query
}
