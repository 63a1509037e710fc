//! The `linkwise` command, as a function. It only converts arguments and presents results: the `linkwise` crate does
//! the work.

mod args;
mod claims;
mod commands;
mod help;
mod interruption;
mod members;
mod output;
mod panics;
mod progress;
mod rows;
mod signals;
mod wording;

use std::ffi::OsString;
use std::io::ErrorKind;

use clap::{ArgMatches, CommandFactory, FromArgMatches, Parser};

use args::Global;
use claims::Claims;
use commands::Command;
pub use panics::hide_panics_of_damaged_files;
pub use wording::Flags;

/// Predict and explain the missing links of a knowledge graph
#[derive(Parser)]
#[command(
    name = "linkwise",
    bin_name = "linkwise",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  linkwise demo
  linkwise predict pretrained facts.tsv --head Aspirin --relation treats
  linkwise train facts.tsv -o facts.model
  linkwise help train"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

impl Cli {
    fn run(self, given: &ArgMatches) -> anyhow::Result<()> {
        let Self { command, global } = self;
        linkwise::memory::set_limit(global.max_memory.map(|size| size.as_u64()));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(global.threads.map_or(0, usize::from)).build()?;
        signals::clean_up_and_end_on_signal()?;
        pool.install(|| {
            // A claim belongs to its thread, so it is taken on the one that runs the command.
            let _claims = Claims::take(&Self::command(), given)?;
            command.run(&global)
        })
    }
}

/// Runs a command line, whose first word is the program's name. Returns the exit status: 0, 1 for a failed job, or 2
/// for wrong usage.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    hide_panics_of_damaged_files();
    let parsed = help::grouped(Cli::command()).try_get_matches_from(arguments);
    let (cli, given) = match parsed.and_then(|given| Ok((Cli::from_arg_matches(&given)?, given))) {
        Ok(parsed) => parsed,
        Err(error) => {
            _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    match cli.run(&given) {
        Ok(()) => 0,
        // Whoever was reading, such as `head`, has all that it wants.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            output::tell(format!("error: {}", wording::worded_error(&error)));
            if matches!(error.downcast_ref(), Some(linkwise::Error::Settings(_))) { 2 } else { 1 }
        }
    }
}
