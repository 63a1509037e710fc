//! The library's errors and notes in the command's words.

use linkwise::Message;
use linkwise::message::{Call, Job, Setting, Value, Wording};

/// Settings as flags, and jobs as commands.
pub struct Flags;

impl Wording for Flags {
    fn setting(&self, setting: &Setting) -> String {
        let name = setting.name.replace('_', "-");
        let dashes = match name.len() {
            // A file of settings has the same names, without dashes.
            _ if setting.is_brief => "",
            1 => "-",
            _ => "--",
        };
        match &setting.value {
            None | Some(Value::Switch(true)) => format!("{dashes}{name}"),
            Some(Value::Switch(false)) => format!("--no-{name}"),
            Some(value) => format!("{dashes}{name} {value}"),
        }
    }

    fn call(&self, call: &Call) -> String {
        let command = match call.job {
            Job::Evaluate => "eval",
            Job::TrainClassifier => "classify train",
            other => other.name(),
        };
        let mut words = Vec::from_iter((!call.is_brief).then(|| "linkwise".to_owned()));
        words.push(command.to_owned());
        words.extend(call.subject.clone());
        words.extend(call.setting.as_ref().map(|setting| self.setting(setting)));
        format!("`{}`", words.join(" "))
    }
}

pub fn worded(message: impl Into<Message>) -> String {
    message.into().worded(&Flags)
}

/// An error, followed by its causes.
pub fn worded_error(error: &anyhow::Error) -> String {
    worded(Message::join(error.chain().map(message_of), ": "))
}

fn message_of(error: &(dyn std::error::Error + 'static)) -> Message {
    if let Some(error) = error.downcast_ref::<linkwise::Error>() {
        error.message()
    } else if let Some(error) = error.downcast_ref::<linkwise::graph::Error>() {
        error.message()
    } else {
        error.to_string().into()
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use clap::CommandFactory;
    use linkwise::message::{message, setting};

    use super::*;

    #[test]
    fn settings_are_flags() {
        let cases = [
            (setting("max_time"), "--max-time"),
            (setting("max_time").briefly(), "max-time"),
            (setting("k").number(3), "-k 3"),
            (setting("prune").word("none"), "--prune none"),
            (setting("sheet").text("My links"), "--sheet \"My links\""),
            (setting("header").on(), "--header"),
            (setting("header").off(), "--no-header"),
            (setting("queries").file(), "--queries FILE"),
            (setting("nodes").with(Value::FileForSet("user".into())), "--nodes user=FILE"),
        ];
        for (setting, flag) in cases {
            assert_eq!(worded(setting), flag);
        }
    }

    fn flags_of(command: &clap::Command) -> Vec<String> {
        let own = command.get_arguments().filter_map(|argument| argument.get_long()).map(|name| format!("--{name}"));
        own.chain(command.get_subcommands().flat_map(flags_of)).collect()
    }

    /// The names that the source under a path gives to `setting`.
    fn settings_in(path: &Path) -> Vec<String> {
        if path.is_dir() {
            return path.read_dir().unwrap().flat_map(|entry| settings_in(&entry.unwrap().path())).collect();
        }
        let source = std::fs::read_to_string(path).unwrap();
        source.split("setting(\"").skip(1).map(|rest| rest.split('"').next().unwrap().to_owned()).collect()
    }

    #[test]
    fn every_setting_that_a_library_names_is_a_flag() {
        let flags = flags_of(&crate::Cli::command());
        let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap();
        let names = ["graph/src", "linkwise/src"].map(|folder| settings_in(&crates.join(folder))).concat();
        assert!(names.iter().any(|name| name == "id_sets"));
        for name in names {
            assert!(flags.contains(&worded(setting(&name))), "no command has a flag for {name}");
        }
    }

    #[test]
    fn jobs_are_commands() {
        assert_eq!(worded(Job::Split), "`linkwise split`");
        assert_eq!(worded(Job::TrainClassifier), "`linkwise classify train`");
        assert_eq!(worded(Job::Download.of("ultra_4g")), "`linkwise download ultra_4g`");
        assert_eq!(worded(Job::Evaluate.with(setting("seen_only").on()).briefly()), "`eval --seen-only`");
    }

    #[test]
    fn an_error_is_worded_wherever_it_is_in_a_chain() {
        let data_error = || linkwise::graph::Error::Invalid(message!("pass ", setting("id_sets")));
        for error in [anyhow::Error::from(data_error()), linkwise::Error::from(data_error()).into()] {
            assert_eq!(worded_error(&error.context("reading")), "reading: pass --id-sets");
        }
    }
}
