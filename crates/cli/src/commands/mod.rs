//! A file for each command.

mod audit;
mod classify;
mod demo;
mod discover;
mod download;
mod embed;
mod eval;
mod explain;
mod generate;
mod import;
mod info;
mod inspect;
mod pack;
mod paths;
mod predict;
mod rules;
mod score;
mod selftest;
mod serve;
mod split;
mod tokenize;
mod train;

use std::io::Write;

use anyhow::Result;
use clap::{CommandFactory, Subcommand};

use crate::args::Global;

#[derive(Subcommand)]
#[expect(clippy::large_enum_variant, reason = "there is one per process")]
pub enum Command {
    Demo(demo::Demo),
    Inspect(inspect::Inspect),
    Split(split::Split),
    Pack(pack::Pack),
    Generate(generate::Generate),
    Train(train::Train),
    Eval(eval::Eval),
    Predict(predict::Predict),
    Score(score::Score),
    Explain(explain::Explain),
    Discover(discover::Discover),
    Audit(audit::Audit),
    Serve(serve::Serve),
    Classify(classify::Classify),
    Tokenize(tokenize::Tokenize),
    Embed(embed::Embed),
    Paths(paths::Paths),
    Rules(rules::Rules),
    Info(info::Info),
    Download(download::Download),
    Import(import::Import),
    Selftest(selftest::Selftest),
    /// Print a script that completes linkwise's commands in a shell
    #[command(
        after_help = "Example:\n  linkwise completions bash > ~/.local/share/bash-completion/completions/linkwise"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    pub fn run(self, global: &Global) -> Result<()> {
        match self {
            Self::Demo(command) => command.run(global),
            Self::Inspect(command) => command.run(global),
            Self::Split(command) => command.run(global),
            Self::Pack(command) => command.run(global),
            Self::Generate(command) => command.run(global),
            Self::Train(command) => command.run(global),
            Self::Eval(command) => command.run(global),
            Self::Predict(command) => command.run(global),
            Self::Score(command) => command.run(global),
            Self::Explain(command) => command.run(global),
            Self::Discover(command) => command.run(global),
            Self::Audit(command) => command.run(global),
            Self::Serve(command) => command.run(global),
            Self::Classify(command) => command.run(global),
            Self::Tokenize(command) => command.run(global),
            Self::Embed(command) => command.run(global),
            Self::Paths(command) => command.run(global),
            Self::Rules(command) => command.run(global),
            Self::Info(command) => command.run(global),
            Self::Download(command) => command.run(global),
            Self::Import(command) => command.run(global),
            Self::Selftest(command) => command.run(global),
            Self::Completions { shell } => {
                // The generator panics if it cannot write, so it writes to memory.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut crate::Cli::command(), "linkwise", &mut script);
                Ok(std::io::stdout().write_all(&script)?)
            }
        }
    }
}
