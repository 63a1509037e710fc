//! Making edits and decisions, and listing them.

use std::sync::Arc;

use linkwise::edit::Edit;
use linkwise::graph::{Cell, TableFormat, TableWriter};
use linkwise::named::RowSink;
use serde_json::json;

use super::{App, Outcome};
use crate::failure::Failure;
use crate::parameters::Parameters;
use crate::reply::{JsonRows, Reply};

pub async fn apply(app: Arc<App>, parameters: Parameters) -> Outcome {
    let edits: Vec<Edit> = parameters.body()?;
    let session = app.session.clone();
    let applied = app.edits.run(move |watch| Ok(session.apply(&edits, watch)?)).await?;
    Ok(Reply::json(applied.version, json!(applied)))
}

pub async fn changes(app: Arc<App>, parameters: Parameters) -> Outcome {
    app.answer_in(&app.lookups, move |_, snapshot, _| Ok(snapshot.changes(parameters.count("k")).to_string())).await
}

struct Table(TableWriter<Vec<u8>>);

impl RowSink for Table {
    type Error = Failure;

    fn row<'c>(&mut self, cells: impl IntoIterator<Item = Cell<'c>>) -> Result<(), Failure> {
        Ok(self.0.write_row(&Vec::from_iter(cells))?)
    }
}

pub async fn decisions(app: Arc<App>, parameters: Parameters) -> Outcome {
    let session = app.session.clone();
    let list = move |_: linkwise::Watch| {
        let snapshot = session.snapshot();
        let columns = snapshot.decision_columns();
        let (format, media_type) = match parameters.word("format") {
            "tsv" => (TableFormat::Tsv, "text/tab-separated-values; charset=utf-8"),
            "csv" => (TableFormat::Csv, "text/csv; charset=utf-8"),
            "xlsx" => (TableFormat::Xlsx, "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
            _ => {
                let rows = JsonRows::of(&columns, |rows| snapshot.write_decisions(rows))?;
                return Ok(Reply::json(snapshot.version(), rows));
            }
        };
        let mut table = Table(TableWriter::new(Vec::new(), format, &columns)?);
        snapshot.write_decisions(&mut table)?;
        Ok(Reply { version: snapshot.version(), media_type, body: table.0.finish()?.into() })
    };
    app.lookups.run(list).await
}
