use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use linkwise::discover::DiscoverOptions;
use linkwise::graph::write_atomically;
use linkwise::named::{Names, data_name};

use crate::args::{DataArg, Global, ModelArg, positive, session};
use crate::output::{note, print};
use crate::progress::{watching, watching_rows};
use crate::rows::{RowArgs, Style};

/// List the likeliest facts that the graph lacks. With -o FILE.html, write a report that can be mailed
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise discover facts.model facts --relation treats -o report.html
  linkwise discover facts.model facts.tsv -k 1000 --per-entity 5 -o new.xlsx")]
pub struct Discover {
    #[command(flatten)]
    model: ModelArg,
    #[command(flatten)]
    data: DataArg,
    /// Only this relation; may be repeated [default: all that the model has learned]
    #[arg(long, allow_negative_numbers = true)]
    relation: Vec<String>,
    /// How many facts to give
    #[arg(short, default_value_t = DiscoverOptions::default().k as u32, value_parser = positive)]
    k: u32,
    /// Only heads of this type [default: the types that the relation has there]
    #[arg(long, value_name = "TYPE")]
    head_type: Option<String>,
    /// Only tails of this type
    #[arg(long, value_name = "TYPE")]
    tail_type: Option<String>,
    /// Only the heads in this file, one id or name to a line
    #[arg(long, value_name = "FILE")]
    heads: Option<PathBuf>,
    /// Only the tails in this file
    #[arg(long, value_name = "FILE")]
    tails: Option<PathBuf>,
    /// The most rows that one entity may be in
    #[arg(long, value_name = "N", value_parser = positive)]
    per_entity: Option<u32>,
    /// About how long to search on two cores, by an estimate of the work [default: 5m]
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    budget: Option<Duration>,
    /// Add the path that raises each fact's score most
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    rows: RowArgs,
}

impl Discover {
    fn options(&self, global: &Global, names: Names) -> Result<DiscoverOptions> {
        let reading = self.data.reading.other_file();
        let allowed = |entity_type: &Option<String>, file: &Option<PathBuf>| {
            names.candidates(entity_type.as_deref(), file.as_deref(), &reading, |remark| note(remark))
        };
        Ok(DiscoverOptions {
            k: self.k as usize,
            relations: self.relation.iter().map(|text| names.relation(text)).collect::<Result<_, _>>()?,
            heads: allowed(&self.head_type, &self.heads)?,
            tails: allowed(&self.tail_type, &self.tails)?,
            per_entity: self.per_entity.map(|rows| rows as usize),
            budget: self.budget.unwrap_or(DiscoverOptions::default().budget),
            seed: global.seed.unwrap_or(0),
        })
    }

    pub fn run(self, global: &Global) -> Result<()> {
        let model = self.model.open(global)?;
        let data = self.data.read()?;
        let data = model.with_unlinked_entities(&data).unwrap_or(data);
        let others = [Some(&self.model.model), self.heads.as_ref(), self.tails.as_ref()];
        let inputs = || data.paths().chain(others.into_iter().flatten().map(PathBuf::as_path));
        let page = self.rows.page(global, inputs())?;
        let table = page.is_none().then(|| self.rows.destination(global, Style::Aligned, inputs())).transpose()?;
        let options = self.options(global, Names::of(&data))?;
        let session = session(&model, data, self.explain)?;
        if self.explain {
            session.check_explains()?;
        }
        session.prediction_notes().iter().for_each(note);
        let discovery = session.discover(&options, &mut watching("searching"))?;
        if let Some(table) = table {
            table.with_prefixes(session.names().labels).write(&session.discovery_columns(self.explain), |rows| {
                session.write_discovery(&discovery, self.explain, rows, &mut watching_rows("explaining"))
            })?;
        }
        if let Some(path) = page {
            let page = session.discovery_page(&discovery, &data_name(&self.data.data), &mut watching("drawing"))?;
            write_atomically(path, |file| file.write_all(page.as_bytes()))?;
            print(format_args!("wrote {}", path.display()))?;
        }
        discovery.notes().iter().for_each(note);
        Ok(())
    }
}
