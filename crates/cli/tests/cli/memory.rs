//! `--max-memory`: a job that cannot fit is refused before it starts, and its advice works.

use crate::support::Desk;

fn with_chain() -> Desk {
    let desk = Desk::new();
    desk.write("chain.tsv", &(0..60_000).map(|at| format!("e{at}\tr{}\te{}\n", at % 3, at + 1)).collect::<String>());
    desk
}

fn refusal(desk: &Desk, line: &str) -> String {
    let output = desk.run(line);
    assert_eq!(output.status.code(), Some(1));
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn each_change_that_a_refusal_suggests_lets_the_run_start() {
    let desk = with_chain();
    let train = "train chain.tsv -o chain.model --max-steps 1 --valid none --threads 2";
    let problem = refusal(&desk, &format!("{train} --max-memory 300MiB"));
    assert!(problem.contains("training needs about") && !desk.path("chain.model.checkpoint").exists(), "{problem}");
    let changes: Vec<_> = problem.trim_end().split_once("it would fit with ").unwrap().1.split(", or ").collect();
    assert!(changes.len() >= 3 && changes[0] == "--prune 512", "{problem}");
    for change in changes {
        let limit = if change.starts_with("--max-memory") { "" } else { "--max-memory 300MiB" };
        desk.text(&format!("{train} {change} {limit}"));
    }
}

#[test]
fn a_job_beyond_any_machine_is_refused_without_a_limit() {
    let train = "train chain.tsv -o chain.model --dim 1024 --layers 64 --negatives 60000 --batch-size 60000";
    let problem = refusal(&with_chain(), &format!("{train} --prune 100% --threads 64"));
    assert!(problem.contains("can be spared"), "{problem}");
}

#[test]
fn answers_are_the_same_when_memory_leaves_room_for_fewer_threads() {
    let desk = with_chain();
    desk.text("train chain.tsv -o chain.model --max-steps 1 --valid none");
    desk.write("asked.tsv", &(0..12).map(|at| format!("e{at}\tr0\t?\n")).collect::<String>());
    let predict = "predict chain.model chain.tsv --queries asked.tsv --threads 8";
    assert_eq!(desk.text(&format!("{predict} --max-memory 250MiB")), desk.text(predict));
    let problem = refusal(&desk, &format!("{predict} --max-memory 80MiB"));
    assert!(problem.contains("trained with --prune"), "{problem}");
}

#[test]
fn a_file_that_cannot_be_indexed_is_refused_while_it_is_read() {
    let desk = Desk::new();
    desk.write("long.tsv", &"a\tr\tb\n".repeat(300_000));
    let problem = refusal(&desk, "inspect long.tsv --max-memory 20MiB");
    assert!(problem.contains("long.tsv, line 262144") && problem.contains("linkwise pack"), "{problem}");
}
