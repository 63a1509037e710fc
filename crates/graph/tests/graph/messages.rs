//! Errors and notes keep the settings that they name as data.

use std::path::Path;

use linkwise_graph::message::{Call, Job, Part, Setting, Wording, message, setting};
use linkwise_graph::{Error, Location, Message, ReadOptions, inspect};

use crate::common::*;

struct Capitals;

impl Wording for Capitals {
    fn setting(&self, setting: &Setting) -> String {
        setting.name.to_uppercase()
    }

    fn call(&self, call: &Call) -> String {
        call.job.name().to_uppercase()
    }
}

#[test]
fn a_rust_caller_reads_the_names_of_fields() {
    let cases = [
        (message!(setting("max_time")), "`max_time`"),
        (message!(setting("batch-size").briefly()), "batch_size"),
        (message!(setting("prune").word("none")), "`prune = none`"),
        (message!(setting("header").off()), "`header = false`"),
        (message!(setting("sheet").text("My links")), "`sheet = \"My links\"`"),
        (message!(Job::Download.of("ultra_4g")), "`download(\"ultra_4g\")`"),
        (message!(Job::Split.with(setting("time").number(4))), "`split` with `time = 4`"),
    ];
    for (message, text) in cases {
        assert_eq!(message.to_string(), text);
    }
}

#[test]
fn texts_that_meet_become_one_part() {
    let count = 2;
    let joined = message!("{count} rows", "", String::from("; pass "), setting("seed"));
    assert_eq!(joined.parts(), [Part::Text("2 rows; pass ".into()), Part::Setting(setting("seed"))]);
}

#[test]
fn an_error_gives_the_settings_that_it_advises() {
    let error = read_bytes_with("g.txt", "start end\nend rest\nrest start\n", &ReadOptions::default()).unwrap_err();
    assert_eq!(Vec::from_iter(error.message().settings()), [&setting("header").on(), &setting("header").off()]);
}

#[test]
fn an_error_inside_another_keeps_its_settings() {
    let inner = Error::Invalid(message!("pass ", setting("nodes"), " to ", Job::Pack));
    let outer = Location::line(Path::new("g.tsv"), 3).error(&inner);
    assert_eq!(outer.message().worded(&Capitals), "g.tsv, line 3: pass NODES to PACK");
}

#[test]
fn a_note_that_quotes_an_error_keeps_its_settings() {
    let files = folder(&[("train.txt", "a b 0.5\nb c 1.5\n")]);
    let data = read(files.path());
    assert_mentions(data.notes()[0].worded(&Capitals), &["pass COLUMNS to read", "as was done"]);
    assert_mentions(inspect(&data).worded(&Capitals), &["pass COLUMNS to read"]);
}

#[test]
fn a_user_s_text_is_made_printable_and_is_not_reworded() {
    let typed = "--seed `seed` {seed}\u{1b}";
    let error = Error::Invalid(message!(typed, " ", setting("truth").word(typed)));
    assert_eq!(error.message().worded(&Capitals), r"--seed `seed` {seed}\u{1b} TRUTH");
    assert!(!error.to_string().contains(char::is_control));
    assert_eq!(Message::from(typed).settings().count(), 0);
}
