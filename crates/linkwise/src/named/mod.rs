//! Questions and results in the words of the data, as the command and the Python package present them.
//!
//! [`Names`] turns the ids or names that people type into numbers, and numbers back into rows and JSON. A list of
//! results goes to a [`RowSink`] a row at a time, under the columns that the function beside it gives.

mod browsing;
mod classes;
mod explanations;
mod model;
mod names;
mod paths;
mod ranks;
mod rules;
mod search;
mod tokens;

use linkwise_graph::Cell;
use linkwise_graph::message::{Message, message};

pub use classes::ClassSource;
pub(crate) use explanations::chosen_by;
pub use model::data_name;
pub use names::{Names, resolve_all};
pub use paths::Reached;
pub(crate) use search::NameIndex;
pub use tokens::Tokenized;

use crate::Error;

/// Takes the rows of a table.
pub trait RowSink {
    /// Why the sink, or the job that fills it, failed.
    type Error: From<Error>;

    /// Adds a row, which has a cell for each column.
    fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> Result<(), Self::Error>;
}

/// A note for each thing of which there are any.
pub(crate) fn counted<'a>(things: impl IntoIterator<Item = (usize, &'a str)>) -> Vec<Message> {
    things.into_iter().filter(|thing| thing.0 > 0).map(|(number, what)| message!("{what}: ", grouped(number))).collect()
}

/// With commas between thousands.
pub(crate) fn grouped(number: usize) -> String {
    if number < 1000 { number.to_string() } else { format!("{},{:03}", grouped(number / 1000), number % 1000) }
}
