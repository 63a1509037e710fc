//! The library's errors and notes in the Python package's words.

use linkwise::Message;
use linkwise::message::{Call, Job, Setting, Value, Wording};
use linkwise_cli::Flags;

/// Settings as keywords with Python's values, and jobs as functions.
pub struct Keywords;

pub fn worded(message: impl Into<Message>) -> String {
    message.into().worded(&Keywords)
}

/// A string of JSON is one of Python too.
fn string_literal(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

fn literal(value: &Value) -> String {
    match value {
        Value::Number(digits) => digits.clone(),
        Value::Switch(true) => "True".to_owned(),
        Value::Switch(false) => "False".to_owned(),
        Value::Word(text) | Value::Text(text) => string_literal(text),
        _ => "...".to_owned(),
    }
}

fn argument(setting: &Setting) -> String {
    // `from` is a reserved word.
    let keyword = if setting.name == "from" { "from_" } else { &setting.name };
    match (keyword, &setting.value) {
        ("max_memory", None) => "set_max_memory".to_owned(),
        ("max_memory", Some(size)) => format!("set_max_memory({})", literal(size)),
        ("nodes", Some(Value::FileForSet(set))) => format!("set_nodes={{{}: ...}}", string_literal(set)),
        // Wherever a file will do, so will rows.
        (_, None | Some(Value::File)) => keyword.to_owned(),
        (_, Some(value)) => format!("{keyword}={}", literal(value)),
    }
}

fn function(job: Job) -> Option<&'static str> {
    Some(match job {
        Job::Split => "linkwise.split",
        Job::Pack => "Graph(...).pack",
        Job::Download => "linkwise.download",
        Job::Train => "linkwise.train",
        Job::Evaluate => "Model.evaluate",
        Job::Predict => "Model.predict",
        Job::Score => "Model.score",
        Job::Explain => "Model.explain",
        Job::Classify => "linkwise.classify",
        Job::TrainClassifier => "linkwise.classify.train",
        _ => return None,
    })
}

impl Wording for Keywords {
    fn setting(&self, setting: &Setting) -> String {
        if setting.is_brief { argument(setting) } else { format!("`{}`", argument(setting)) }
    }

    fn call(&self, call: &Call) -> String {
        // The package installs the command too, for the jobs that have no function.
        let Some(function) = function(call.job) else { return Flags.call(call) };
        let mut arguments = Vec::from_iter(call.subject.as_deref().map(string_literal));
        arguments.extend(call.setting.as_ref().map(|setting| match setting.value {
            None | Some(Value::File) => format!("{}=...", argument(setting)),
            Some(_) => argument(setting),
        }));
        if arguments.is_empty() { format!("`{function}`") } else { format!("`{function}({})`", arguments.join(", ")) }
    }
}
