//! Arguments that several commands take.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, Args, ValueEnum};
use linkwise::graph::NodeTable;
use linkwise::memory::ByteSize;
use linkwise::model::Device;
use linkwise::named::Names;
use linkwise::{Dataset, EntityId, Message, Model, ReadOptions, Session, Side};

use crate::output::note;
use crate::progress::watching;

#[derive(Args)]
#[command(next_help_heading = "Everywhere")]
pub struct Global {
    /// Print one JSON value
    #[arg(long, global = true)]
    pub json: bool,
    /// Also print the details: every setting of a run, the reasons for them, and a blend's weights
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// How many threads to use [default: one per core]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// The most memory to hold, such as 4GiB [default: most of what is free]
    #[arg(long, global = true, value_name = "SIZE")]
    pub max_memory: Option<ByteSize>,
    /// The seed of everything random [default: 0]
    #[arg(long, global = true)]
    pub seed: Option<u64>,
    /// Where to compute; cuda takes nbfnet and ultra
    #[arg(long, global = true, default_value = "cpu")]
    device: DeviceName,
}

#[derive(Clone, Copy, ValueEnum)]
enum DeviceName {
    Cpu,
    Cuda,
}

impl Global {
    pub fn device(&self) -> Result<Device> {
        match self.device {
            DeviceName::Cpu => Ok(Device::default()),
            DeviceName::Cuda => Ok(Device::cuda()?),
        }
    }
}

/// An error that ends the command with the status for wrong usage.
pub fn usage(problem: impl Into<Message>) -> anyhow::Error {
    linkwise::Error::Settings(problem.into()).into()
}

pub fn side() -> impl TypedValueParser<Value = Side> {
    PossibleValuesParser::new(["tail", "head"]).map(|name| if name == "head" { Side::Head } else { Side::Tail })
}

pub fn positive(text: &str) -> Result<u32, &'static str> {
    text.parse().ok().filter(|&number| number > 0).ok_or("it must be a whole number above 0")
}

#[derive(Args)]
pub struct ModelArg {
    /// A model file, pretrained for the built-in model, a downloaded checkpoint such as ultra_4g, or a method that needs no
    /// training: katz, ppr, distance, widest, reliable, degree, common-neighbours, adamic-adar, resource-allocation,
    /// pair-ridge or co-answer
    #[arg(value_name = "MODEL")]
    pub model: PathBuf,
    #[command(flatten)]
    encoder: EncoderArg,
}

#[derive(Args)]
pub struct EncoderArg {
    /// The folder of the text encoder that MODEL was trained with, if it has moved
    #[arg(long, value_name = "ENCODER", help_heading = "Reading")]
    text: Option<String>,
}

impl EncoderArg {
    pub fn give_to(&self, model: Model) -> Result<Model> {
        Ok(if let Some(place) = &self.text { model.with_encoder(place)? } else { model })
    }
}

impl ModelArg {
    /// Other help, for a command that takes only some models. It is for `mut_args`: `mut_arg` would move MODEL to the end.
    pub fn limited_to(help: &'static str) -> impl Fn(Arg) -> Arg {
        move |arg| if arg.get_id() == "model" { arg.help(help) } else { arg }
    }

    pub fn open(&self, global: &Global) -> Result<Model> {
        let device = global.device()?;
        self.encoder.give_to(Model::open(&self.model)?.on(device))
    }
}

#[derive(Args)]
pub struct ReadArgs {
    /// The columns of DATA, by name or by number from 1, with an optional fourth for weights
    #[arg(long, value_name = "H,R,T", value_delimiter = ',', help_heading = "Reading")]
    columns: Option<Vec<String>>,
    /// The first row of DATA is a header
    #[arg(long, conflicts_with = "no_header", help_heading = "Reading")]
    header: bool,
    /// The first row of DATA is a triple
    #[arg(long, help_heading = "Reading")]
    no_header: bool,
    /// The column of DATA that says which rows are facts, or - for none [default: negated, or a label of 0 and 1]
    #[arg(long, value_name = "COLUMN", help_heading = "Reading")]
    truth: Option<String>,
    /// Heads and tails are numbered apart, in sets with these names, such as user,item; or shared, if they never are
    #[arg(long, value_name = "HEAD,TAIL", value_delimiter = ',', help_heading = "Reading")]
    id_sets: Option<Vec<String>>,
    /// The sheet of a workbook that has the triples
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    sheet: Option<String>,
    /// The encoding of text that is not UTF-8, such as windows-1252
    #[arg(long, value_name = "NAME", help_heading = "Reading")]
    encoding: Option<String>,
    /// A table that gives entities their names, types and descriptions; may be repeated. SET=FILE names one set of ids
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    nodes: Vec<PathBuf>,
    /// The column of --nodes that has the ids
    #[arg(long, value_name = "COLUMN", requires = "nodes", help_heading = "Reading")]
    nodes_key: Option<String>,
    /// A table that gives relations their names
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    relations: Option<PathBuf>,
    /// A vector for each entity: a table of ids and numbers, or NAME.npy beside NAME.ids.tsv
    #[arg(long, value_name = "FILE", help_heading = "Reading")]
    features: Option<PathBuf>,
}

/// FILE or SET=FILE. The name of a file may hold an equals sign too.
fn node_table(argument: &Path) -> NodeTable {
    match argument.to_str().and_then(|text| text.split_once('=')).filter(|_| !argument.exists()) {
        Some((set, path)) => NodeTable { path: path.into(), set: Some(set.to_owned()) },
        None => NodeTable { path: argument.to_owned(), set: None },
    }
}

impl ReadArgs {
    pub fn options(&self) -> ReadOptions {
        ReadOptions {
            columns: self.columns.clone(),
            header: (self.header || self.no_header).then_some(self.header),
            truth: self.truth.clone(),
            id_sets: self.id_sets.clone(),
            sheet: self.sheet.clone(),
            encoding: self.encoding.clone(),
            more_nodes: self.nodes.iter().map(|argument| node_table(argument)).collect(),
            nodes_key: self.nodes_key.clone(),
            relations: self.relations.clone(),
            features: self.features.clone(),
            ..ReadOptions::default()
        }
    }

    /// For a file beside DATA, which has its own layout.
    pub fn other_file(&self) -> ReadOptions {
        ReadOptions { encoding: self.encoding.clone(), ..ReadOptions::default() }
    }
}

#[derive(Args)]
pub struct DataArg {
    /// A file of triples, a folder or an archive of splits, or - for standard input
    #[arg(value_name = "DATA")]
    pub data: PathBuf,
    #[command(flatten)]
    pub reading: ReadArgs,
}

impl DataArg {
    /// Reads the data, and passes on what the reader has to say.
    pub fn read(&self) -> Result<Dataset> {
        self.read_with(&self.reading.options())
    }

    pub fn read_with(&self, options: &ReadOptions) -> Result<Dataset> {
        let data = Dataset::read(&self.data, options)?;
        data.notes().iter().for_each(note);
        Ok(data)
    }
}

#[derive(Args)]
pub struct CandidateArgs {
    /// Only entities of this type can be answers
    #[arg(long = "type", value_name = "TYPE")]
    entity_type: Option<String>,
    /// Only the entities in this file, one id or name to a line, can be answers
    #[arg(long, value_name = "FILE")]
    pub candidates: Option<PathBuf>,
}

impl CandidateArgs {
    /// The entities that pass both restrictions, or none if there is no restriction.
    pub fn find(&self, names: Names, reading: &ReadArgs) -> Result<Option<Vec<EntityId>>> {
        let (entity_type, file) = (self.entity_type.as_deref(), self.candidates.as_deref());
        Ok(names.candidates(entity_type, file, &reading.other_file(), |remark| note(remark))?)
    }
}

/// Prepares a model, and shows the progress of encoding any texts.
pub fn session(model: &Model, data: Dataset, explains: bool) -> Result<Session> {
    if explains {
        model.check_room_to_explain(data.answering_graph())?;
    }
    Ok(Session::watched(model, data, &mut watching("encoding texts"))?)
}

/// Fails, before any work is done, if `output` cannot be written or is one of the command's inputs.
pub fn check_output<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    Ok(linkwise::graph::check_output(output, inputs)?)
}
