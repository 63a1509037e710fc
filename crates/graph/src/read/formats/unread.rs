//! Formats that are recognised only to be named in an error.

use crate::read::source::Source;
use crate::{Location, Result};

struct Unread {
    name: &'static str,
    extensions: &'static [&'static str],
    /// What such a file starts with, after any white space. JSON is given without any.
    starts: &'static [&'static [u8]],
    /// The root element of such an XML file.
    root: Option<&'static str>,
    remedy: &'static str,
}

const SPARQL_JSON: &[&[u8]] = &[br#"{"head":{"vars":"#, br#"{"head":{"link":"#];

const AS_GRAPHML: &str = "export the graph as GraphML or as a table of edges";
const AS_TURTLE: &str = "save it as Turtle or RDF/XML";
const AS_TSV: &str = "ask for it as TSV or CSV";
const AS_TABLE: &str = "save the table as CSV or Parquet";
const AS_XLSX: &str = "save the sheet as CSV, or as .xlsx without a password";

const fn format(
    name: &'static str,
    extensions: &'static [&'static str],
    starts: &'static [&'static [u8]],
    remedy: &'static str,
) -> Unread {
    Unread { name, extensions, starts, root: None, remedy }
}

const FORMATS: &[Unread] = &[
    format("GML", &["gml"], &[b"graph [", b"graph\n[", b"graph\r\n[", b"Creator \""], AS_GRAPHML),
    Unread { root: Some("<gexf"), ..format("GEXF", &["gexf"], &[], AS_GRAPHML) },
    format("XGMML", &["xgmml"], &[], AS_GRAPHML),
    format("Pajek", &["paj"], &[b"*Vertices ", b"*vertices ", b"*Network "], AS_GRAPHML),
    format("Graphviz DOT", &["dot", "gv"], &[b"digraph {", b"digraph G {", b"graph {", b"strict digraph"], AS_GRAPHML),
    format("GDF", &["gdf"], &[b"nodedef>"], AS_GRAPHML),
    format("an adjacency list", &["adjlist"], &[], AS_GRAPHML),
    format("RDF-star", &["ttls", "trigs", "ntx"], &[], "export it without quoted triples"),
    Unread { root: Some("<sparql"), ..format("a SPARQL result in XML or JSON", &["srx", "srj"], SPARQL_JSON, AS_TSV) },
    format("OBO Graphs JSON", &[], &[br#"{"graphs":[{"#], "take the ontology's .obo or .owl file"),
    format("HDT", &["hdt"], &[b"$HDT\x01"], AS_TURTLE),
    Unread { root: Some("<Ontology "), ..format("OWL/XML", &["owx"], &[], AS_TURTLE) },
    format("OWL in functional syntax", &["ofn"], &[b"Prefix(", b"Ontology("], AS_TURTLE),
    format("OWL in Manchester syntax", &["omn"], &[b"Prefix: "], AS_TURTLE),
    format("an old or encrypted Excel workbook", &["xlsb"], &[b"\xd0\xcf\x11\xe0"], AS_XLSX),
    format("an OpenDocument workbook", &["ods"], &[], AS_XLSX),
    format("Arrow", &["arrow", "feather"], &[b"ARROW1\0"], AS_TABLE),
    format("a SQLite database", &[], &[b"SQLite format 3\0"], AS_TABLE),
    format("HDF5", &[], &[b"\x89HDF"], AS_TABLE),
    format("a NumPy array", &["npz"], &[b"\x93NUMPY"], AS_TABLE),
    format("a Python pickle", &["pkl", "pickle", "gpickle", "pt"], &[], "load it in Python, and pass it to Graph"),
    format("a 7z or RAR archive", &[], &[b"7z\xbc\xaf", b"Rar!\x1a"], "unpack it"),
];

/// Fails if the file has one of these formats.
pub(super) fn check(source: &Source, extension: &str) -> Result<()> {
    let location = Location::file(&source.path);
    if source.magic.get(257..262) == Some(b"ustar") && source.magic.contains(&0) {
        return Err(location.error("this is a tar archive, which must be DATA itself and end in .tar or .tar.gz"));
    }
    let start = source.magic.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&source.magic).trim_ascii_start();
    let mut start = start.to_vec();
    if start.starts_with(b"{") {
        start.retain(|byte| !byte.is_ascii_whitespace());
    }
    let text = String::from_utf8_lossy(&start);
    // In a file that says it is a table, such words are ids.
    let is_table = matches!(extension, "tsv" | "csv") && !text.contains(['\0', char::REPLACEMENT_CHARACTER]);
    let fits = |format: &&Unread| {
        let starts_so = format.starts.iter().any(|mark| start.starts_with(mark));
        let has_root = format.root.is_some_and(|root| text.starts_with('<') && text.contains(root));
        format.extensions.contains(&extension) || starts_so && !is_table || has_root && !text.contains(":RDF")
    };
    match FORMATS.iter().find(fits) {
        Some(Unread { name, remedy, .. }) => {
            Err(location.error(format!("this is {name}, which linkwise does not read; {remedy}")))
        }
        None => Ok(()),
    }
}
