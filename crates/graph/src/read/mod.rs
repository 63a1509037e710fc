//! The one path from files to triples.
//!
//! `source` decompresses and decodes. Each of the `formats` turns that into rows of text cells, which `table` divides
//! into title, header and data. `columns` says which cells make a triple, `triples` leaves out the rows that are no
//! facts, and `load` numbers the others. `assemble` makes a data set of the files that `folder` finds.

#[cfg_attr(not(feature = "archives"), path = "../left_out/archive.rs")]
mod archive;
mod arriving;
mod assemble;
mod classes;
mod columns;
#[cfg_attr(not(feature = "compression"), path = "../left_out/decompress.rs")]
mod decompress;
mod features;
mod folder;
mod formats;
mod growth;
mod id_sets;
mod layouts;
mod listing;
mod literals;
mod load;
mod look_alikes;
mod names;
mod negatives;
mod node_columns;
mod ogb;
mod options;
mod packed;
mod records;
mod row;
mod source;
mod table;
mod time;
mod triples;
mod truth;

pub use arriving::ArrivingQueries;
pub(crate) use assemble::dataset;
pub use classes::{ClassRow, class_file, read_classes};
pub(crate) use folder::{files_named_as, name_files, split_files};
pub use formats::{Frame, panic_becomes_error};
use growth::Growth;
pub(crate) use negatives::negatives_name;
pub use options::{NodeTable, ReadOptions};
pub use records::{
    ColumnRow, EntityRow, QueryRow, Records, TripleRow, read_columns, read_entities, read_false_triples, read_queries,
    read_triples,
};
pub use triples::DEFAULT_RELATION;

/// The longest row of a text table, in bytes.
pub(crate) const MAX_ROW_BYTES: usize = 1 << 20;
/// The longest RDF statement, in bytes.
const MAX_STATEMENT_BYTES: usize = 16 << 20;
/// The most columns in a table.
const MAX_COLUMNS: usize = 4096;
/// The most rows of triples in a file. It keeps edge and entity numbers within 32 bits.
pub(crate) const MAX_TRIPLES: usize = 2_000_000_000;
/// The most relations in a data set. More than this means that the wrong column was taken for the relation.
pub(crate) const MAX_RELATIONS: usize = 1_000_000;
/// The most separate sets of ids. More than this means that a column of types holds something else.
const MAX_ID_SETS: usize = 1000;
/// The deepest nesting of GraphML, of JSON that is read whole, and of the folders in an archive.
const MAX_DEPTH: usize = 128;
/// The most bytes in an archive, or in a file that is read whole and not a row at a time, after decompression.
const MAX_HELD_BYTES: u64 = 2 << 30;
/// The most bytes that a workbook unpacks to.
const MAX_WORKBOOK_BYTES: u64 = 1 << 30;
/// The most files in an archive or a workbook.
const MAX_ARCHIVE_FILES: usize = 10_000;
