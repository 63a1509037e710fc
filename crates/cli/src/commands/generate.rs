use std::path::PathBuf;

use anyhow::Result;
use linkwise::graph::{GenerateOptions, Generated, check_writable, generate};

use super::pack::report;
use crate::args::{Global, usage};

/// Make a graph for benchmarks. It has hubs, types and planted rules, by default of ogbl-wikikg2's size
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise generate --size 0.1 -o tenth.pack")]
pub struct Generate {
    /// Write it packed, to this file
    #[arg(short, long, value_name = "FILE", required_unless_present = "folder")]
    output: Option<PathBuf>,
    /// Write it as TSV and .npy files, to this new folder
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// The multiple of ogbl-wikikg2's 2,500,604 entities and 16,109,182 triples
    #[arg(long, value_name = "FACTOR", default_value_t = 1.0)]
    size: f64,
    /// The entities [default: from --size]
    #[arg(long, value_name = "N")]
    entities: Option<usize>,
    /// The training triples, 3 to 20 for each entity [default: from --size]
    #[arg(long, value_name = "N")]
    triples: Option<usize>,
    /// The relations
    #[arg(long, value_name = "N", default_value_t = GenerateOptions::default().relations)]
    relations: usize,
    /// The validation triples, and as many test triples [default: a 50th of the triples, up to 20,000]
    #[arg(long, value_name = "N")]
    held_out: Option<usize>,
    /// The fixed negatives of each end of those; 0 for none
    #[arg(long, value_name = "N", default_value_t = GenerateOptions::default().negatives)]
    negatives: usize,
}

impl Generate {
    pub fn run(self, global: &Global) -> Result<()> {
        let sized = GenerateOptions::scaled(self.size);
        let usual =
            GenerateOptions::sized(self.entities.unwrap_or(sized.entities), self.triples.unwrap_or(sized.triples));
        let (held_out, seed) = (self.held_out.unwrap_or(usual.held_out), global.seed.unwrap_or(0));
        let options = GenerateOptions { relations: self.relations, negatives: self.negatives, held_out, seed, ..usual };
        options.check().map_err(|error| usage(&error))?;
        self.output.as_ref().map_or(Ok(()), check_writable)?;
        self.folder.as_ref().map_or(Ok(()), Generated::check_folder)?;
        let generated = generate(&options)?;
        self.folder.as_ref().map_or(Ok(()), |folder| generated.write_folder(folder))?;
        self.output.as_ref().map_or(Ok(()), |file| generated.data.pack(file))?;
        report(
            global,
            &generated.data,
            &self.output.iter().chain(&self.folder).map(PathBuf::as_path).collect::<Vec<_>>(),
        )
    }
}
