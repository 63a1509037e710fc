//! Outputs under signals, kills and second runs, and what `split` may replace.

use std::io::Write;
use std::process::{Child, Command, Stdio};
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
    start_command(desk, desk.command(line), folder, ending)
}

fn start_command(desk: &Desk, mut command: Command, folder: &str, ending: &str) -> Child {
    let mut child = command.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(b"p1\tborn\t?\n").unwrap();
    while !hidden(desk, folder).iter().any(|name| name.ends_with(ending)) {
        assert_eq!(child.try_wait().unwrap(), None, "{command:?} has ended");
        std::thread::sleep(Duration::from_millis(5));
    }
    child
}

/// A shell script in which `$0` is the command.
#[cfg(unix)]
fn script(desk: &Desk, text: &str) -> Command {
    let mut shell = Command::new("sh");
    shell.args(["-c", text, env!("CARGO_BIN_EXE_linkwise")]).current_dir(desk.path("."));
    shell
}

#[cfg(unix)]
#[test]
fn a_redirected_stream_keeps_what_it_holds() {
    let desk = Desk::with_facts();
    let predict = "predict degree facts.tsv --head p1 --relation born -o";
    desk.text(&format!("{predict} answers.tsv"));
    let expected = format!("before\n{}", desk.read("answers.tsv"));
    for output in ["/dev/stdout >>", "/dev/stderr 2>>", "/dev/fd/3 3>>", "log.tsv >>"] {
        desk.write("log.tsv", "before\n");
        assert!(script(&desk, &format!("\"$0\" {predict} {output} log.tsv")).status().unwrap().success());
        let log = desk.read("log.tsv");
        assert!(log.starts_with(&expected), "{output}: {log}");
    }
    let shared = format!("{{ echo before; \"$0\" {predict} /dev/stdout; echo after; }} > log.tsv");
    assert!(script(&desk, &shared).status().unwrap().success());
    let log = desk.read("log.tsv");
    assert!(log.starts_with(&expected) && log.ends_with("after\n"), "{log}");
}

#[cfg(target_os = "linux")]
#[test]
fn an_ignored_signal_stays_ignored() {
    let desk = Desk::with_facts();
    let ignoring = script(&desk, &format!("trap '' HUP INT TERM; exec \"$0\" {PREDICT}"));
    let mut child = start_command(&desk, ignoring, ".", ".part");
    let kill = format!("for signal in HUP INT TERM; do kill -s $signal {}; done", child.id());
    assert!(script(&desk, &kill).status().unwrap().success());
    assert!(child.wait().unwrap().success());
    assert_eq!(desk.read("answers.tsv").lines().count(), 11);
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_the_old_file_and_no_other() {
    use std::os::unix::process::ExitStatusExt;
    use std::sync::Arc;

    use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

    let desk = Desk::with_facts();
    desk.write("answers.tsv", "old");
    let signals: &[_] = if cfg!(target_os = "linux") { &[SIGHUP, SIGINT, SIGTERM] } else { &[SIGTERM] };
    for &signal in signals {
        // The tests may have been started with the signal ignored. A child inherits that, but not a handler.
        signal_hook::flag::register_conditional_default(signal, Arc::new(true.into())).unwrap();
        for (line, folder, ending) in [
            (PREDICT, ".", ".part"),
            ("split - -o new/parts", "new/parts", ".lock"),
            ("train - -o facts.model", ".", ".lock"),
        ] {
            let mut child = start(&desk, line, folder, ending);
            let _still_open = child.stdin.take();
            let kill = format!("kill -{signal} {}", child.id());
            assert!(script(&desk, &kill).status().unwrap().success());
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
