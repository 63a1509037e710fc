use std::path::PathBuf;

use anyhow::Result;
use linkwise::graph::TableFormat;
use linkwise::named::Names;

use super::ClassifierArg;
use crate::args::{DataArg, Global};
use crate::output::note;
use crate::progress::watching;
use crate::rows::{RowArgs, Style};

/// Give the classes of some entities, or of all
#[derive(clap::Args)]
#[command(after_help = "Examples:
  linkwise classify predict classes.model facts.tsv --entity Aspirin -k 3
  linkwise classify predict classes.model facts.tsv -o classes.csv")]
pub struct Predict {
    #[command(flatten)]
    model: ClassifierArg,
    #[command(flatten)]
    data: DataArg,
    /// An entity's id or name; may be repeated [default: all of the graph's]
    #[arg(long, allow_negative_numbers = true, conflicts_with_all = ["entities", "entity_type"])]
    entity: Vec<String>,
    /// The entities in this file, one id or name to a line
    #[arg(long, value_name = "FILE")]
    entities: Option<PathBuf>,
    /// The entities of this type
    #[arg(long = "type", value_name = "TYPE")]
    entity_type: Option<String>,
    /// How many classes to give each [default: the best, and if entities can have several, all that score above 0]
    #[arg(short, value_parser = crate::args::positive)]
    k: Option<u32>,
    #[command(flatten)]
    rows: RowArgs,
}

impl Predict {
    pub fn run(self, global: &Global) -> Result<()> {
        let classifier = self.model.open()?;
        let data = self.data.read()?;
        let data = classifier.model().with_unlinked_entities(&data).unwrap_or(data);
        let classifier = classifier.for_data(&data, &mut watching("encoding texts"))?;
        let (names, file) = (Names::of(&data), self.entities.as_deref());
        let (entities, usual) = if self.entity.is_empty() {
            let options = self.data.reading.other_file();
            let listed = names.candidates(self.entity_type.as_deref(), file, &options, |remark| note(remark))?;
            (listed, Style::Table(TableFormat::Tsv))
        } else {
            (Some(self.entity.iter().map(|text| names.entity(text)).collect::<Result<_, _>>()?), Style::Aligned)
        };
        let destination = self.rows.destination(global, usual, data.paths().chain(file).chain([&*self.model.model]))?;
        classifier.model().note_on_features(&data).iter().for_each(note);
        classifier.notes_on(names.graph).iter().for_each(note);
        let k = self.k.map(|k| k as usize);
        destination
            .with_prefixes(&data.labels)
            .write(&names.class_columns(), |rows| names.write_classes(&classifier, entities, k, rows))
    }
}
