//! Results as the command prints them, each with the version of the graph that it is about.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use linkwise::graph::Cell;
use linkwise::named::RowSink;
use serde::Serializer;

use crate::failure::Failure;

pub const VERSION_HEADER: &str = "linkwise-version";

pub struct Reply {
    pub version: u64,
    pub media_type: &'static str,
    pub body: Body,
}

impl Reply {
    pub fn json(version: u64, json: impl ToString) -> Self {
        Self { version, media_type: "application/json", body: json.to_string().into() }
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        let version = [(VERSION_HEADER, self.version.to_string())];
        (version, [(header::CONTENT_TYPE, self.media_type)], self.body).into_response()
    }
}

/// A list with an object for each row.
pub struct JsonRows<'a> {
    columns: &'a [&'a str],
    /// Without its closing bracket.
    text: Vec<u8>,
}

impl<'a> JsonRows<'a> {
    pub fn new(columns: &'a [&'a str]) -> Self {
        Self { columns, text: b"[".into() }
    }

    /// The rows that `fill` writes.
    pub fn of(columns: &[&str], fill: impl FnOnce(&mut JsonRows) -> Result<(), Failure>) -> Result<String, Failure> {
        let mut rows = JsonRows::new(columns);
        fill(&mut rows)?;
        Ok(rows.finish())
    }

    pub fn finish(self) -> String {
        String::from_utf8(self.text).expect("JSON is text") + "]"
    }
}

impl RowSink for JsonRows<'_> {
    type Error = Failure;

    fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> Result<(), Failure> {
        self.text.extend((self.text.len() > 1).then_some(b','));
        let written = serde_json::Serializer::new(&mut self.text).collect_map(self.columns.iter().zip(cells));
        written.map_err(|error| Failure::internal(error.to_string()))
    }
}
