//! The library's errors and notes in the command's words.

use linkwise::Message;
use linkwise::message::{Call, Job, Setting, Value, Wording};

/// Settings as flags, and jobs as commands.
pub struct Flags;

impl Wording for Flags {
    fn setting(&self, setting: &Setting) -> String {
        let name = setting.name.replace('_', "-");
        let dashes = if name.len() == 1 { "-" } else { "--" };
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
    use linkwise::message::{message, setting};

    use super::*;

    #[test]
    fn settings_are_flags() {
        let cases = [
            (setting("max_time"), "--max-time"),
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
