//! Training as a process: signals, files and settings.

#[cfg(unix)]
use std::{io::BufRead, io::BufReader, process::Stdio};

use crate::support::*;

#[cfg(unix)]
#[test]
fn ctrl_c_and_kill_lose_nothing_that_resume_cannot_make_again() {
    let desk = Desk::with_facts();
    let settings = "--dim 8 --layers 2 --validate-every 20 --patience 9999";
    for signal in ["-INT", "-KILL"] {
        desk.write("stopped.model", "an older model");
        let line = format!("train facts.tsv -o stopped.model {settings} --epochs 99999");
        let mut child = desk.command(&line).stderr(Stdio::piped()).spawn().unwrap();
        let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        said.find(|line| line.contains("step 40")).unwrap();
        std::process::Command::new("kill").args([signal, &child.id().to_string()]).status().unwrap();
        assert_eq!(said.last().is_some_and(|line| line.contains("--resume")), signal == "-INT");
        assert_eq!(child.wait().unwrap().code(), (signal == "-INT").then_some(1));
        assert_eq!(desk.read("stopped.model"), "an older model");

        let reached = desk.json("train facts.tsv -o stopped.model --resume --max-steps 0")["steps"].as_u64().unwrap();
        assert!(reached >= 20);
        desk.text(&format!("train facts.tsv -o stopped.model --resume --max-steps {}", reached + 30));
        desk.text(&format!("train facts.tsv -o whole.model {settings} --max-steps {}", reached + 30));
        assert!(desk.bytes("stopped.model") == desk.bytes("whole.model"));
    }
}

#[test]
fn flags_override_the_file_which_overrides_the_preset() {
    let desk = Desk::with_facts();
    desk.write("run.toml", "preset = \"published\"\nlayers = 2\nbatch_size = 8\ndim = 4\nepochs = 50\n");
    let report = desk.json("train facts.tsv -o m --config run.toml --dim 6 --max-steps 3 --valid none --seed 7");
    let chosen =
        ["dim", "layers", "batch-size", "negatives", "seed"].map(|name| report["settings"][name].as_u64().unwrap());
    assert_eq!((chosen, report["steps"].as_u64(), report["validation"].is_null()), ([6, 2, 8, 32, 7], Some(3), true));
    let info = desk.json("info m");
    assert!(info["model"] == "nbfnet" && info["parameters"] == report["parameters"] && info["format_version"] == 1);
    desk.write("run.toml", "layer = 2\n");
    desk.fails("train facts.tsv -o m --config run.toml", 2, "run.toml: layer");
}

#[test]
fn a_time_limit_ends_the_run() {
    let report = Desk::with_facts().json("train facts.tsv -o m --max-time 300ms --valid none");
    assert!(report["ending"] == "time" && report["steps"].as_u64() > Some(0));
}

#[test]
fn bad_outputs_and_inputs_are_refused_and_nothing_is_overwritten() {
    let desk = Desk::with_facts();
    let facts = desk.read("facts.tsv");
    desk.fails("train facts.tsv -o facts.tsv", 1, "is an input");
    desk.fails("train facts.tsv -o nowhere/m", 1, "cannot write");
    desk.fails("train facts.tsv -o m --learning-rate 1e30", 1, "not finite");
    desk.fails("train facts.tsv -o m --target citzen", 1, "did you mean");
    desk.fails("info facts.tsv", 1, "not a linkwise model");
    assert!(desk.read("facts.tsv") == facts && !desk.path("m").exists());
}

#[test]
fn the_smallest_graphs_train() {
    for facts in ["a\tr\tb\n", "a\tr\ta\n", "a\tr\tb\nb\tr\ta\n"] {
        let desk = Desk::new();
        desk.write("tiny.tsv", facts);
        for options in ["", "--undirected"] {
            desk.text(&format!("train tiny.tsv -o m --max-steps 3 {options}"));
            assert!(
                !column(&desk.json("predict m tiny.tsv --head a --relation r --include-known"), "score").is_empty()
            );
        }
    }
}

/// One step of this run takes minutes, so a command that waited for it would seem to hang.
#[cfg(unix)]
#[test]
fn a_signal_does_not_wait_for_a_long_step() {
    let desk = Desk::new();
    let edges =
        (0..3000).flat_map(|node| (1..9).map(move |step| format!("n{node} n{}\n", (node * 7 + step * step) % 3000)));
    desk.write("mesh.txt", &edges.collect::<String>());
    let line = "train mesh.txt -o m --layers 12 --dim 64 --batch-size 20000 --answers 1 --valid none --threads 1";
    let mut child = desk.command(line).stderr(Stdio::piped()).spawn().unwrap();
    while !desk.path("m.checkpoint").exists() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    std::process::Command::new("kill").args(["-TERM", &child.id().to_string()]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("--resume"));
    assert_eq!(desk.json("train mesh.txt -o m --resume --max-steps 0")["steps"], 0);
}
