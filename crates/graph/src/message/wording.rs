//! How settings and jobs are spelled.

use super::{Call, Setting};
use crate::text::quoted;

/// A front end's way to spell what a [`Message`](super::Message) names.
pub trait Wording {
    /// A setting, with its value if it has one.
    fn setting(&self, setting: &Setting) -> String;

    /// A job, with what it is given.
    fn call(&self, call: &Call) -> String;
}

/// The wording for a Rust caller.
pub(super) struct FieldNames;

fn field(setting: &Setting) -> String {
    match &setting.value {
        Some(value) => format!("{} = {value}", setting.name),
        None => setting.name.clone(),
    }
}

impl Wording for FieldNames {
    fn setting(&self, setting: &Setting) -> String {
        if setting.is_brief { field(setting) } else { format!("`{}`", field(setting)) }
    }

    fn call(&self, call: &Call) -> String {
        let subject = call.subject.as_deref().map(|subject| format!("({})", quoted(subject))).unwrap_or_default();
        let setting = call.setting.as_ref().map(|setting| format!(" with `{}`", field(setting))).unwrap_or_default();
        format!("`{}{subject}`{setting}", call.job.name())
    }
}
