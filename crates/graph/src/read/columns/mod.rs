//! Which columns of a table make a triple.
//!
//! There is one rule. What the user says counts first, then the header, then the file's name, and then the values.
//! Where those leave two plausible readings, nothing is guessed: the error shows both, with the option for each.
//!
//! `header` decides whether there is a header, and `relation` which of its columns is the relation. `doubts` tests a
//! reading that rests on nothing but the order of the columns, and `readings` words the errors.

mod doubts;
mod header;
mod readings;
mod relation;

pub(super) use doubts::{Doubt, doubt_first_row, doubt_order};
pub(super) use header::{has_chosen_names, take_count_line};
use readings::{Roles, pass_columns};

use super::layouts::{END_NAMES, END_TYPES, Keys, Layout, SETS, TIMES, WEIGHTS, id_group, stem};
use super::literals::Terms;
use super::node_columns::NodeColumns;
use super::row::Shape;
use super::source::stem_and_extension;
use super::table::Table;
use super::time::is_date;
use super::truth::Truth;
use crate::message::{Job, message, setting};
use crate::text::quoted;
use crate::{Error, Location, ReadOptions, Result};

/// The extensions of edge lists, in which a number after the two ends is a weight.
const EDGE_LISTS: &[&str] = &["edgelist", "ncol", "wel"];

/// Where the set of an id is found.
#[derive(Debug)]
pub(super) enum SetSource {
    Column(usize),
    Fixed(String),
}

/// The sets that heads and tails belong to.
#[derive(Debug)]
pub(super) struct Sets {
    pub ends: [SetSource; 2],
    /// Whether they are stated to be sets of ids. Mere types are taken for such only if two of them share an id.
    pub are_stated: bool,
}

#[derive(Debug, Default)]
pub(super) struct Columns {
    pub head: usize,
    pub relation: Option<usize>,
    pub tail: usize,
    pub weight: Option<usize>,
    pub time: Option<usize>,
    pub truths: Vec<Truth>,
    /// The column that says whether an edge is directed.
    pub direction: Option<usize>,
    /// The columns that name the head and the tail.
    pub names: [Option<usize>; 2],
    /// The columns that give the types of the head and the tail.
    pub types: [Option<usize>; 2],
    pub sets: Option<Sets>,
    pub terms: Terms,
    /// The columns of the rows that are nodes, in a table that has those above its edges.
    pub node_rows: Option<NodeColumns>,
    /// Whether an edge may lack its relation or its weight, as it may in a program that draws graphs.
    pub allows_gaps: bool,
    /// The number of rows that an OpenKE file says it has.
    pub promised_rows: Option<usize>,
    /// Whether three columns were taken for head, relation and tail only because of their order.
    rests_on_order: bool,
    layout: &'static str,
}

/// Whether [`ReadOptions::columns`] leaves this place open.
pub(super) fn is_left_out(column: &str) -> bool {
    matches!(column.trim(), "" | "-")
}

pub(super) fn is_integer(cell: &str) -> bool {
    !cell.is_empty() && cell.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_number(cell: &str) -> bool {
    cell.parse().is_ok_and(f64::is_finite)
}

fn has_fraction(cell: &str) -> bool {
    cell.parse().is_ok_and(|number: f64| number.is_finite() && number.fract() != 0.0)
}

impl Columns {
    /// Finds the header and the columns.
    pub fn find(table: &mut Table, options: &ReadOptions) -> Result<Self> {
        let promised_rows = take_count_line(table, |cells| cells.len() == 3 && cells.iter().all(is_integer));
        header::find(table, options)?;
        let mut columns = Self { promised_rows, ..Self::default() };
        if table.ahead.is_empty() {
            return Ok(columns);
        }
        let mut keys = table.keys().unwrap_or_default();
        if let Some(first_of_edges) = table.header_cells().iter().position(|name| name == "_start") {
            columns.node_rows = NodeColumns::of_apoc(table, first_of_edges);
            columns.node_rows.iter().for_each(|_| keys.0[..first_of_edges].fill(String::new()));
        }
        columns.time = options.time.as_deref().map(|name| table.column(name)).transpose()?;
        columns.truths.extend(Truth::chosen(table, &keys, options)?);
        columns.direction = relation::direction_column(table, &keys);
        columns.allows_gaps = table.shape == Shape::Graph || columns.direction.is_some() || columns.node_rows.is_some();

        let layout = match table.shape {
            Shape::Graph => keys.layout_of("source", "target").or(keys.layout()),
            _ => keys.layout(),
        };
        match (options.columns.as_deref(), layout) {
            (Some(chosen), _) => columns.take_chosen(table, chosen)?,
            (None, Some(layout)) => columns.take_layout(table, &keys, layout, options)?,
            (None, None) => columns.take_by_order(table, &keys, options)?,
        }
        if options.truth.is_none() {
            columns.truths = Truth::find(table, &keys, |column| !columns.uses(column));
        }
        if options.columns.as_ref().is_none_or(|chosen| chosen.len() < 4) {
            columns.weight = columns.weight.or(keys.find(WEIGHTS).filter(|&column| !columns.uses(column)));
        }
        columns.find_names_and_types(table, &keys, options);
        columns.find_sets(table, &keys, options)?;
        columns.terms = Terms::of(table, &keys, &columns);
        Ok(columns)
    }

    fn roles(&self) -> Roles {
        Roles { head: self.head, relation: self.relation, tail: self.tail, weight: self.weight }
    }

    fn set_roles(&mut self, roles: Roles) {
        Roles { head: self.head, relation: self.relation, tail: self.tail, weight: self.weight } = roles;
    }

    /// Whether the column is set aside for something other than the triple and its weight.
    fn is_set_aside(&self, column: usize) -> bool {
        [self.time, self.direction].contains(&Some(column)) || self.truths.iter().any(|truth| truth.column == column)
    }

    fn uses(&self, column: usize) -> bool {
        self.roles().used().any(|(_, used)| used == column) || self.is_set_aside(column)
    }

    fn take_chosen(&mut self, table: &Table, chosen: &[String]) -> Result<()> {
        let optional = |name: &str| (!is_left_out(name)).then(|| table.column(name)).transpose();
        let (head, relation, tail, weight) = match chosen {
            [head, tail] => (head, "", tail, ""),
            [head, relation, tail] => (head, relation.as_str(), tail, ""),
            [head, relation, tail, weight] => (head, relation.as_str(), tail, weight.as_str()),
            _ => {
                return Err(Error::Invalid(message!(
                    setting("columns"),
                    " takes HEAD,TAIL or HEAD,RELATION,TAIL and perhaps ,WEIGHT"
                )));
            }
        };
        let roles = Roles {
            head: table.column(head)?,
            relation: optional(relation)?,
            tail: table.column(tail)?,
            weight: optional(weight)?,
        };
        let used: Vec<_> = roles.used().map(|(_, column)| column).collect();
        if (1..used.len()).any(|at| used[..at].contains(&used[at])) {
            return Err(Error::Invalid(message!(setting("columns"), " names the same column twice")));
        }
        self.set_roles(roles);
        Ok(())
    }

    fn take_layout(&mut self, table: &mut Table, keys: &Keys, layout: &Layout, options: &ReadOptions) -> Result<()> {
        [self.head, self.tail] = [layout.head, layout.tail].map(|name| keys.find(&[name]).unwrap_or_default());
        self.layout = layout.name;
        self.relation = relation::find(table, keys, layout, self, options)?;
        // A graph's own keys come before any attribute that is spelled like them.
        for (_, column) in self.roles().used().filter(|_| table.shape != Shape::Graph) {
            if keys.0.iter().filter(|key| **key == keys.0[column]).count() > 1 {
                let name = quoted(&keys.0[column]);
                return Err(table.error_at_top(message!("two columns are called {name}; ", pass_columns())));
            }
        }
        Ok(())
    }

    /// For a table without a header, or with one in unknown words.
    fn take_by_order(&mut self, table: &mut Table, keys: &Keys, options: &ReadOptions) -> Result<()> {
        if self.promised_rows.is_some() {
            self.set_roles(Roles::triple(0, 2, 1));
            self.layout = "OpenKE";
            return Ok(());
        }
        // The keys of a record come in no particular order.
        if table.header.as_ref().is_some_and(|header| header.line == 0) && options.header.is_none() {
            return Err(table.error_at_top(message!("these are not known column names; ", pass_columns())));
        }
        let key = |column: usize| keys.0.get(column).map(String::as_str);
        let is_index = |column| column == 0 && key(column) == Some("") && table.all(column, is_integer);
        let is_weight = |column| key(column).is_some_and(|key| WEIGHTS.contains(&key));
        let mut free: Vec<_> = (0..table.width).collect();
        free.retain(|&column| !(self.is_set_aside(column) || is_index(column) || is_weight(column)));
        let is_time = |column| key(column).is_some_and(|key| TIMES.contains(&key));
        if let [_, _, last] | [_, _, _, last] = free[..]
            && if free.len() == 3 { is_time(last) } else { table.all(last, is_date) }
        {
            let number = last + 1;
            let split = Job::Split.with(setting("time").number(number)).briefly();
            let remark = message!("column {number} holds times, and is left out; ", split, " uses it");
            table.notes.push(Location::file(&table.path).note(remark));
            free.pop();
        }
        let is_edge_list = EDGE_LISTS.contains(&&*stem_and_extension(&table.path).1);
        match free[..] {
            [head, tail, weight] if is_edge_list && table.all(weight, is_number) => {
                self.set_roles(Roles::weighted_edge(head, tail, weight));
            }
            [head, relation, tail] => {
                let named = relation::among_three(table, keys, [head, relation, tail])?;
                self.set_roles(named.unwrap_or(Roles::triple(head, relation, tail)));
                self.rests_on_order = named.is_none();
            }
            [head, tail] if keys.half_layout().is_none() => self.set_roles(Roles::edge(head, tail)),
            [] | [_] | [_, _] => {
                let problem = "a triple needs a head and a tail, divided by tabs, commas, semicolons, pipes or spaces";
                return Err(table.error_at_top(problem));
            }
            _ => return Err(readings::too_many_columns(table, &free)),
        }
        Ok(())
    }

    /// Columns such as `x_name` beside `x_index`, `head_type` beside `head`, and `itemLabel` beside `item`.
    fn find_names_and_types(&mut self, table: &Table, keys: &Keys, options: &ReadOptions) {
        for (end, id) in [self.head, self.tail].into_iter().enumerate() {
            let spare = |column: Option<usize>| column.filter(|&column| !self.uses(column));
            let usual = |names: &[&str]| spare(keys.find(names)).filter(|_| options.columns.is_none());
            let beside = |suffix: &str| {
                let stem = stem(keys.0.get(id)?);
                spare(keys.find(&[&format!("{stem}{suffix}")])).filter(|_| !stem.is_empty())
            };
            // To some programs a label is a type, which many entities share.
            let label = beside("label").filter(|&label| 2 * table.distinct(label) > table.distinct(id));
            let name = beside("name").or(label).or(usual(END_NAMES[end]));
            let entity_type = beside("type").or(usual(END_TYPES[end]));
            self.names[end] = name;
            self.types[end] = entity_type;
        }
    }

    fn find_sets(&mut self, table: &mut Table, keys: &Keys, options: &ReadOptions) -> Result<()> {
        let fixed = |names: [&str; 2]| names.map(|name| SetSource::Fixed(name.to_owned()));
        let ends = [self.head, self.tail];
        let end_keys = ends.map(|end| keys.0.get(end).map_or("", String::as_str));
        let groups = ends.map(|end| id_group(table.header_cells().get(end)));
        let (ends, are_stated) = if let Some(names) = options.chosen_sets()? {
            (fixed(names), true)
        } else if let [Some(head), Some(tail)] = SETS.map(|key| keys.find(&[key])) {
            ([head, tail].map(SetSource::Column), true)
        } else if table.shape == Shape::Graph {
            // Each node has an id of its own.
            return Ok(());
        } else if let [Some(head), Some(tail)] = self.types {
            ([head, tail].map(SetSource::Column), false)
        } else if groups != [None; 2] {
            (fixed(groups.map(|group| group.unwrap_or("node"))), false)
        } else if let Some(names) = Layout::sets_of(end_keys) {
            (fixed(names), true)
        } else {
            let remark = doubts::doubt_one_set(table, self, end_keys).filter(|_| options.id_sets.is_none());
            table.notes.extend(remark);
            return Ok(());
        };
        self.sets = Some(Sets { ends, are_stated });
        Ok(())
    }

    /// The choice in words, such as `head = "source", relation = "type", tail = "target"`.
    pub fn describe(&self, table: &Table) -> String {
        let name = |column: usize| match &table.header {
            Some(header) => quoted(header.cells.get(column)),
            None => format!("column {}", column + 1),
        };
        let truths = self.truths.iter().map(|truth| ("truth", truth.column));
        let others = self.time.map(|column| ("time", column)).into_iter().chain(truths);
        let parts: Vec<_> =
            self.roles().used().chain(others).map(|(role, column)| format!("{role} = {}", name(column))).collect();
        let layout = if self.layout.is_empty() { String::new() } else { format!(" ({})", self.layout) };
        parts.join(", ") + &layout
    }
}
