//! The one path from files to triples.
//!
//! `source` decompresses and decodes. Each format turns that into rows of text cells, which `table` divides into
//! title, header and data. `columns` says which cells make a triple, and `load` numbers them.

mod assemble;
mod classes;
mod columns;
mod delimited;
mod folder;
mod format;
mod frame;
mod json;
mod layouts;
mod load;
mod names;
mod negatives;
mod ogb;
mod packed;
mod parquet;
mod rdf;
mod records;
mod row;
mod source;
mod table;
mod triples;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

pub(crate) use assemble::dataset;
pub use classes::{ClassRow, class_file, read_classes};
pub(crate) use folder::split_files;
pub use frame::Frame;
pub(crate) use negatives::negatives_name;
pub use records::{
    ColumnRow, EntityRow, QueryRow, Records, TripleRow, read_columns, read_entities, read_queries, read_triples,
};
pub use triples::DEFAULT_RELATION;

/// The longest row of a text table, in bytes.
pub const MAX_ROW_BYTES: usize = 1 << 20;
/// The longest RDF statement, in bytes.
pub const MAX_STATEMENT_BYTES: usize = 16 << 20;
/// The most columns in a table.
pub const MAX_COLUMNS: usize = 4096;
/// The most rows of triples in a file. It keeps edge and entity numbers within 32 bits.
pub const MAX_TRIPLES: usize = 2_000_000_000;
/// The most relations in a data set. More than this means that the wrong column was taken for the relation.
pub const MAX_RELATIONS: usize = 1_000_000;

/// What a file cannot say for itself. The defaults read every file whose layout is known.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// Columns by name or by number from 1: head and tail; head, relation and tail; or those and a weight.
    /// An empty text or `-` stands for no relation or no weight.
    pub columns: Option<Vec<String>>,
    /// Whether the first row is a header. By default it is one if its words are known column names.
    pub header: Option<bool>,
    /// The encoding of text without a byte-order mark, such as `windows-1252`. By default UTF-8.
    pub encoding: Option<String>,
    /// A table of entity ids with names, types or both.
    pub nodes: Option<PathBuf>,
    /// In a table of classes, the column that holds them, by name or by number from 1.
    pub label_column: Option<String>,
    /// Tables in memory, each read in place of the file of its name.
    pub frames: BTreeMap<PathBuf, Arc<Frame>>,
}
