//! A command's outputs are claimed before it reads anything, so that a second run with one of them is refused at once.

use std::path::PathBuf;

use anyhow::Result;
use clap::ArgMatches;
use linkwise::graph::{FolderClaim, OutputClaim};

/// The arguments that name an output, in any command. Their value's name says whether that is a file or a folder.
const OUTPUT_ARGUMENTS: [&str; 5] = ["output", "folder", "svg", "ranks", "reliability"];

/// The claims of one run.
#[derive(Default)]
pub struct Claims {
    files: Vec<OutputClaim>,
    folders: Vec<FolderClaim>,
}

impl Claims {
    /// Claims whatever the `given` arguments of this command, or of its subcommand, name as an output.
    pub fn take(command: &clap::Command, given: &ArgMatches) -> Result<Self> {
        if let Some((name, given)) = given.subcommand()
            && let Some(subcommand) = command.find_subcommand(name)
        {
            return Self::take(subcommand, given);
        }
        let mut claims = Self::default();
        for argument in command.get_arguments().filter(|it| OUTPUT_ARGUMENTS.contains(&it.get_id().as_str())) {
            let Some(path) = given.try_get_one::<PathBuf>(argument.get_id().as_str())? else { continue };
            if argument.get_value_names().is_some_and(|names| names == ["DIR"]) {
                claims.folders.push(FolderClaim::take(path)?);
            } else {
                claims.files.push(OutputClaim::take(path)?);
            }
        }
        Ok(claims)
    }
}
