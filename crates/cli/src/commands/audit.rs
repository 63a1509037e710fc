use std::path::PathBuf;

use anyhow::Result;
use linkwise::audit::AuditOptions;
use linkwise::graph::{read_triples, write_atomically};
use linkwise::named::data_name;

use crate::args::{DataArg, Global, ModelArg, positive, session};
use crate::output::{note, print};
use crate::progress::watching;
use crate::rows::{RowArgs, Style};

/// List the stated facts that the rest of the graph supports least. With -o FILE.html, write a report
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise audit facts.model facts.tsv -o doubts.html
  linkwise audit facts.model facts.tsv --triples imported.tsv -o doubts.xlsx")]
pub struct Audit {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    data: DataArg,
    /// Only this relation; may be repeated [default: all that the model has learned]
    #[arg(long, allow_negative_numbers = true)]
    relation: Vec<String>,
    /// Only the facts in this file, which the graph must state
    #[arg(long, value_name = "FILE")]
    triples: Option<PathBuf>,
    /// How many facts to give [default: 50, or all of --triples]
    #[arg(short, value_parser = positive)]
    k: Option<u32>,
    #[command(flatten)]
    rows: RowArgs,
}

impl Audit {
    pub fn run(self, global: &Global) -> Result<()> {
        let model = self.model.open(global)?;
        let data = self.data.read()?;
        let inputs = || data.paths().chain([self.model.model.as_path()]).chain(self.triples.as_deref());
        let page = self.rows.page(global, inputs())?;
        let table = page.is_none().then(|| self.rows.destination(global, Style::Aligned, inputs())).transpose()?;
        let session = session(&model, data, false)?;
        let relations = self.relation.iter().map(|text| session.names().relation(text)).collect::<Result<_, _>>()?;
        let listed =
            self.triples.as_ref().map(|file| read_triples(file, &self.data.reading.other_file())).transpose()?;
        if listed.is_none() {
            session.model_notes().iter().for_each(note);
        }
        let triples = listed.map(|rows| session.find_triples(rows, |remark| note(remark))).transpose()?;
        let usual_k = triples.as_ref().map_or(AuditOptions::default().k, Vec::len);
        let options = AuditOptions { k: self.k.map_or(usual_k, |k| k as usize), relations, triples };
        let audit = session.audit(&options, &mut watching("auditing"))?;
        if let Some(table) = table {
            let table = table.with_prefixes(session.names().labels);
            table.write(&session.audit_columns(), |rows| session.write_audit(&audit, rows))?;
        }
        if let Some(path) = page {
            let page = session.audit_page(&audit, &data_name(&self.data.data), &mut watching("drawing"))?;
            write_atomically(path, |file| file.write_all(page.as_bytes()))?;
            print(format_args!("wrote {}", path.display()))?;
        }
        audit.notes().iter().for_each(note);
        Ok(())
    }
}
