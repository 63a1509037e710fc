//! The `linkwise` command, as a function. It only converts arguments and presents results: the `linkwise` crate does
//! the work.

mod args;
mod commands;
mod interruption;
mod output;
mod progress;
mod rows;

use std::ffi::OsString;
use std::io::ErrorKind;

use clap::Parser;

use args::Global;
use commands::Command;

/// Link prediction on knowledge graphs without a vector per entity
#[derive(Parser)]
#[command(
    name = "linkwise",
    bin_name = "linkwise",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  linkwise demo
  linkwise train facts.tsv -o facts.model
  linkwise predict facts.model facts.tsv --head Aspirin --relation treats"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

/// Runs a command line, whose first word is the program's name. Returns the exit status: 0, 1 for a failed job, or 2
/// for wrong usage.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let Cli { command, global } = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        Err(error) => {
            _ = error.print();
            return if error.use_stderr() { 2 } else { 0 };
        }
    };
    linkwise::memory::set_limit(global.max_memory.map(|size| size.as_u64()));
    let pool = rayon::ThreadPoolBuilder::new().num_threads(global.threads.map_or(0, usize::from)).build();
    match pool.map_err(anyhow::Error::from).and_then(|pool| pool.install(|| command.run(&global))) {
        Ok(()) => 0,
        // Whoever was reading, such as `head`, has all that it wants.
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            0
        }
        Err(error) => {
            output::tell(format!("error: {error:#}"));
            if matches!(error.downcast_ref(), Some(linkwise::Error::Settings(_))) { 2 } else { 1 }
        }
    }
}
