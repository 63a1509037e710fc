//! The first page of help, which lists the commands by job.

use std::fmt::Write;

use clap::Command;

/// The common ones come first.
const JOBS: &[(&str, &[&str])] = &[
    ("Get answers", &["predict", "explain", "discover", "audit", "serve", "score"]),
    ("Make a model of your graph", &["demo", "inspect", "split", "train", "eval", "info"]),
    ("Other tasks", &["classify", "embed", "tokenize", "paths", "rules"]),
    ("Data and set-up", &["download", "import", "pack", "generate", "selftest", "completions"]),
];

/// The first sentence of a command's description.
fn summary(command: &Command) -> String {
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    about.split_once(". ").map_or(&*about, |(first, _)| first).to_owned()
}

/// Replaces clap's single list of commands, which cannot have headings.
pub fn grouped(program: Command) -> Command {
    let heading = *program.get_styles().get_header();
    let literal = *program.get_styles().get_literal();
    let mut lists = String::new();
    for (job, names) in JOBS {
        _ = writeln!(lists, "{heading}{job}:{heading:#}");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            _ = writeln!(lists, "  {literal}{:<13}{literal:#}{}", command.get_name(), summary(command));
        }
        lists.push('\n');
    }
    program.help_template(format!(
        "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{lists}{heading}Options:{heading:#}\n{{options}}{{after-help}}"
    ))
}
