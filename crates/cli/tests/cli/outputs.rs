//! Outputs under signals, kills and second runs, and what `split` may replace.

use std::io::Write;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::support::Desk;

const PREDICT: &str = "predict degree facts.tsv --queries - -o answers.tsv";

/// The names of the hidden files in a folder of the desk.
fn hidden(desk: &Desk, folder: &str) -> Vec<String> {
    let entries = desk.path(folder).read_dir().into_iter().flatten();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.filter(|name| name.starts_with('.')).collect()
}

/// Starts a command whose standard input stays open, and waits for it to make a hidden file with this ending.
fn start(desk: &Desk, line: &str, folder: &str, ending: &str) -> Child {
    let mut child = desk.command(line).stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"p1\tborn\t?\n").unwrap();
    while !hidden(desk, folder).iter().any(|name| name.ends_with(ending)) {
        assert_eq!(child.try_wait().unwrap(), None, "{line} has ended");
        std::thread::sleep(Duration::from_millis(5));
    }
    child
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_the_old_file_and_no_other() {
    use std::os::unix::process::ExitStatusExt;

    let desk = Desk::with_facts();
    desk.write("answers.tsv", "old");
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
        for (line, folder, ending) in [
            (PREDICT, ".", ".part"),
            ("split - -o new/parts", "new/parts", ".lock"),
            ("train - -o facts.model", ".", ".lock"),
        ] {
            let mut child = start(&desk, line, folder, ending);
            let _still_open = child.stdin.take();
            let kill = format!("kill -{signal} {}", child.id());
            assert!(std::process::Command::new("sh").args(["-c", &kill]).status().unwrap().success());
            assert_eq!(child.wait().unwrap().signal(), Some(signal));
            assert_eq!(desk.path(".").read_dir().unwrap().count(), 2, "{line}: {:?}", hidden(&desk, folder));
            assert_eq!(desk.read("answers.tsv"), "old");
        }
    }
}

#[test]
fn the_next_run_in_the_folder_clears_what_a_killed_run_left() {
    let desk = Desk::with_facts();
    for next in ["predict degree facts.tsv --head p1 --relation born -o answers.tsv", "pack facts.tsv -o facts.pack"] {
        let mut child = start(&desk, PREDICT, ".", ".part");
        child.kill().unwrap();
        child.wait().unwrap();
        assert_ne!(hidden(&desk, "."), [""; 0]);
        desk.text(next);
        assert_eq!(hidden(&desk, "."), [""; 0]);
    }
}

#[test]
fn a_second_run_with_the_same_output_is_refused() {
    let desk = Desk::with_facts();
    let mut first = start(&desk, PREDICT, ".", ".part");
    // None of these gets as far as finding that its inputs are missing.
    for line in [
        "predict m d --head a -o",
        "score m d t -o",
        "paths d --from a --method ppr -o",
        "embed m d -o",
        "pack d -o",
        "tokenize d -o",
        "import c -o",
        "generate -o",
        "eval m d --ranks",
        "explain m d a r b --svg",
        "train d -o",
        "classify train d -o",
        "classify predict m d -o",
    ] {
        desk.fails(&format!("{line} answers.tsv"), 1, "cannot write answers.tsv: another run is writing it");
    }
    desk.text("pack facts.tsv -o facts.pack");
    assert!(first.wait().unwrap().success());
    assert_eq!((desk.read("answers.tsv").lines().count(), hidden(&desk, ".").len()), (11, 0));

    let mut first = start(&desk, "split - -o parts", "parts", ".lock");
    desk.fails("split facts.tsv -o parts", 1, "another run is writing it");
    desk.fails("generate --folder parts", 1, "another run is writing it");
    first.kill().unwrap();
    first.wait().unwrap();
    desk.text("generate --entities 500 --triples 3000 --relations 30 --negatives 0 --folder parts");
    assert_eq!(hidden(&desk, "parts"), [""; 0]);
}

#[test]
fn split_needs_force_for_a_users_files() {
    let desk = Desk::with_facts();
    ["test.tsv", "inference.tsv", "entities.tsv"].iter().for_each(|name| desk.write(name, "mine"));
    desk.fails("split facts.tsv -o .", 1, "test.tsv, inference.tsv, entities.tsv");
    assert_eq!((desk.read("test.tsv"), desk.path(".").read_dir().unwrap().count()), ("mine".into(), 4));
    desk.text("split facts.tsv -o . --force");
    desk.text("split facts.tsv -o . --seed 1");
    assert!(!desk.path("inference.tsv").exists() && desk.json("inspect .")["named_entities"] == 0);
}
