//! Takes the place of `read::formats::rdf` in a build without the feature `rdf`.

use super::Syntax;
use crate::message::needs_feature;
use crate::read::row::Rows;
use crate::read::source::Text;
use crate::{Location, Result};

pub(super) fn open(text: Text, _: Syntax) -> Result<Box<dyn Rows>> {
    Err(Location::file(text.path()).error(needs_feature("reading RDF", "rdf")))
}
