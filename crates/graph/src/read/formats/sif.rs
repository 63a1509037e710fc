//! Cytoscape's SIF, in which a line has a node, a relation and any number of targets, or a node alone.

use std::path::PathBuf;

use super::delimited::Delimited;
use crate::message::{Message, message, setting};
use crate::read::layouts::Keys;
use crate::read::row::{Row, Rows, Shape, Tally};
use crate::read::source::Text;
use crate::text::quoted;
use crate::{Location, Result};

pub(super) struct Sif {
    path: PathBuf,
    lines: Delimited,
    /// The line that is being handed out, and the position of its next target.
    line: Row,
    next_target: usize,
    /// Whether a header showed that this is an ordinary table, whose further columns are no targets.
    is_table: bool,
    has_triples: bool,
    lone_nodes: Tally,
}

impl Sif {
    pub fn new(text: Text) -> Result<Self> {
        // Spaces divide the cells unless the file has tabs. Some programs use this extension for CSV.
        let delimiters: &[u8] = if text.rest().contains('\t') { b"\t" } else { b" ,;" };
        Ok(Self {
            path: text.path().to_owned(),
            lines: Delimited::new(text, delimiters)?,
            line: Row::default(),
            next_target: 0,
            is_table: false,
            has_triples: false,
            lone_nodes: Tally::default(),
        })
    }

    fn copy_next_target(&mut self, row: &mut Row) -> Result<()> {
        let target = self.line.cells.get(self.next_target);
        let is_number = |cell: &str| cell.parse().is_ok_and(f64::is_finite);
        let are_ends_words = !is_number(self.line.cells.get(0)) && !is_number(self.line.cells.get(2));
        if self.next_target > 2 && is_number(target) && (target.contains('.') || are_ends_words) {
            let target = quoted(target);
            let problem = message!(
                "in SIF {target} is one more target, but it looks like a weight; pass ",
                setting("columns").word("1,2,3,4"),
                " if it is one, or put each target on a line of its own"
            );
            return Err(Location::line(&self.path, self.line.line).error(problem));
        }
        [self.line.cells.get(0), self.line.cells.get(1), target].into_iter().for_each(|cell| row.cells.push(cell));
        row.line = self.line.line;
        self.next_target += 1;
        Ok(())
    }
}

impl Rows for Sif {
    fn read(&mut self, row: &mut Row) -> Result<bool> {
        while self.next_target >= self.line.cells.extent() {
            if !self.lines.read(row)? {
                return Ok(false);
            }
            let extent = row.cells.extent();
            if extent > 1 && !self.has_triples && !row.is_comment() {
                self.is_table = extent > 3 && Keys::of(&row.cells).layout().is_some();
                self.has_triples = true;
            }
            if self.is_table || row.is_comment() || matches!(extent, 0 | 2 | 3) {
                return Ok(true);
            }
            if extent == 1 {
                self.lone_nodes.add(row.line);
            }
            std::mem::swap(&mut self.line, row);
            self.next_target = 2;
            row.clear();
        }
        self.copy_next_target(row).map(|()| true)
    }

    fn format(&self) -> String {
        format!("SIF, {}", self.lines.format())
    }

    fn shape(&self) -> Shape {
        self.lines.shape()
    }

    fn notes(&self) -> Vec<Message> {
        let lone_nodes = self.lone_nodes.note(&self.path, "left out a node that stands alone");
        self.lines.notes().into_iter().chain(lone_nodes).collect()
    }
}
