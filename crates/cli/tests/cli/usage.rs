//! Help, exit statuses, pipes and the demo.

use std::collections::BTreeSet;
use std::fs::File;
use std::process::Stdio;

use crate::support::*;

#[test]
fn the_demo_learns_families_that_it_never_saw() {
    let text = Desk::new().text("demo");
    let mrr: f64 = text.split("questions: MRR ").nth(1).unwrap()[..5].parse().unwrap();
    assert!(mrr > 0.9 && text.contains("score without"), "{text}");
}

#[test]
fn every_command_has_help_with_an_example_and_completions() {
    let desk = Desk::new();
    let (help, script) = (desk.text("--help"), desk.text("completions bash"));
    let listed = help.split("Options:\n").next().unwrap().lines();
    let commands: BTreeSet<_> = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next()).collect();
    let completed = script.lines().filter_map(|line| line.trim().strip_prefix("linkwise,")?.strip_suffix(')'));
    assert_eq!(commands, completed.filter(|name| *name != "help").collect());
    assert!(commands.contains("train") && help.lines().all(|line| line.len() <= 110), "{help}");
    for command in commands {
        assert!(desk.text(&format!("{command} --help")).contains(&format!("\n  linkwise {command}")));
    }
}

#[test]
fn settings_and_their_reasons_wait_for_verbose_and_are_logged() {
    let desk = Desk::with_facts();
    let said = |options: &str| {
        let line = format!("train facts.tsv -o m --dim 8 --layers 2 --max-steps 2 {options}");
        String::from_utf8(desk.command(&line).output().unwrap().stderr).unwrap()
    };
    let brief = said("--log run.jsonl");
    let verbose = said("--verbose");
    let log = std::fs::read_to_string(desk.path("run.jsonl")).unwrap();
    for detail in ["learning-rate", "three hops reach", "does not see a triple"] {
        assert!(!brief.contains(detail) && verbose.contains(detail) && log.contains(detail), "{detail}");
    }
    assert!(brief.contains("held out"), "{brief}");
}

#[test]
fn wrong_usage_is_status_two() {
    let desk = Desk::with_facts();
    desk.fails("train facts.tsv", 2, "--output");
    desk.fails("train facts.tsv -o m --layers 0", 2, "layers must be between");
    desk.fails("train facts.tsv -o m --message rotate --dim 7", 2, "must be even");
    desk.fails("train facts.tsv -o m --learning-rate nan", 2, "finite");
    desk.write("wide.tsv", &(0..999).map(|relation| format!("a\tr{relation}\tb\n")).collect::<String>());
    desk.fails("train wide.tsv -o m --edge-vectors query --dim 1024", 2, "the limit is");
    desk.fails("predict degree facts.tsv --head p0", 2, "give two of");
    desk.fails("split facts.tsv -o parts --test 2", 2, "share");
}

#[test]
fn data_can_come_from_standard_input_and_columns_can_be_chosen() {
    let desk = Desk::with_facts();
    let output = desk.command("inspect - --json").stdin(File::open(desk.path("facts.tsv")).unwrap()).output().unwrap();
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(["triples", "entities", "relations"].map(|field| report[field].as_u64().unwrap()), [429, 240, 3]);
    assert_eq!(desk.json("inspect facts.tsv --columns 2,1,3 --no-header")["relations"], 230);
}

#[test]
fn a_closed_pipe_is_a_quiet_end() {
    let desk = Desk::with_facts();
    desk.write("queries.tsv", &"p0\tcitizen\t?\n".repeat(200));
    for style in ["", "--json", "--format jsonl"] {
        let mut command = desk.command(&format!("predict degree facts.tsv --queries queries.tsv -k 200 {style}"));
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        drop(child.stdout.take());
        let output = child.wait_with_output().unwrap();
        assert!(output.status.success() && output.stderr.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
