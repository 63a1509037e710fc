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

/// The last change that a refusal suggests.
fn advised_limit(problem: &str) -> &str {
    problem.trim_end().split_once("it would fit with ").unwrap().1.rsplit(", or ").next().unwrap()
}

#[test]
fn the_first_advised_limit_is_accepted() {
    let desk = with_chain();
    desk.write("asked.tsv", "e0\tr0\te2\n");
    desk.text("split chain.tsv -o parts --valid 0.0002 --test 0.0002");
    desk.text("pack parts -o parts.pack");
    for line in [
        "train chain.tsv -o chain.model --max-steps 1 --valid none --layers 2 --dim 8",
        "train parts -o pieces.model --model nodepiece --max-steps 1 --dim 8",
        "predict chain.model chain.tsv --head e0 --relation r0",
        "predict chain.model chain.tsv --head e0 --relation r0 --explain -k 1",
        "explain chain.model chain.tsv e0 r0 e2",
        "score chain.model chain.tsv asked.tsv",
        "eval pieces.model parts.pack",
        "eval ppr parts",
        "embed pieces.model parts -o vectors.npy",
        "paths chain.tsv --from e0 --method distance -k 100",
    ] {
        let problem = refusal(&desk, &format!("{line} --max-memory 1MiB"));
        desk.text(&format!("{line} {}", advised_limit(&problem)));
    }
}

/// Runs a command in a shell, after the command that sets a limit.
#[cfg(target_os = "linux")]
fn run_under(desk: &Desk, ulimit: &str, line: &str) -> std::process::Output {
    let script = format!("{ulimit} && exec \"$0\" {line}");
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &script, env!("CARGO_BIN_EXE_linkwise")]).current_dir(desk.path(".")).output().unwrap()
}

#[cfg(target_os = "linux")]
#[test]
fn a_ulimit_counts_and_the_advised_one_is_accepted() {
    let desk = with_chain();
    let train = "train chain.tsv -o chain.model --model complex --dim 256 --max-steps 1 --valid none --threads 2";
    for ulimit in ["ulimit -v", "ulimit -d"] {
        let refused = run_under(&desk, &format!("{ulimit} 450000"), train);
        let problem = String::from_utf8(refused.stderr).unwrap();
        assert!(refused.status.code() == Some(1) && problem.contains(&format!("{ulimit} leaves")), "{problem}");
        let accepted = run_under(&desk, advised_limit(&problem), train);
        assert!(accepted.status.success(), "{problem}{}", String::from_utf8_lossy(&accepted.stderr));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_threads_leave_a_low_ulimit_to_the_job() {
    let desk = with_chain();
    for kibibytes in [400_000, 1_000_000] {
        let predict = "predict ppr chain.tsv --head e0 --relation r0 --threads 32";
        let done = run_under(&desk, &format!("ulimit -v {kibibytes}"), predict);
        assert!(done.status.success(), "{kibibytes}: {}", String::from_utf8_lossy(&done.stderr));
    }
}

/// `ulimit -d` stands in for a measurement of the peak: beyond it, the process dies.
#[cfg(target_os = "linux")]
#[test]
fn paths_stays_in_its_limit_on_a_long_chain() {
    let desk = Desk::new();
    desk.write("chain.tsv", &(0..2500).map(|at| format!("e{at}\tnext\te{}\n", at + 1)).collect::<String>());
    let done = run_under(
        &desk,
        "ulimit -d 102400",
        "paths chain.tsv --from e0 --method distance --max-memory 100MiB --threads 2",
    );
    let table = String::from_utf8(done.stdout).unwrap();
    assert!(done.status.success() && table.lines().count() == 2502, "{}", String::from_utf8_lossy(&done.stderr));
    assert_eq!(table.lines().last().unwrap().matches("-[next]->").count(), 2500);
}

/// Each round finds a better path to every entity further on.
#[cfg(target_os = "linux")]
#[test]
fn paths_forgets_the_walks_that_it_has_bettered() {
    let desk = Desk::new();
    let rows: String = (1..=5000).map(|at| format!("e{},e{at},1\ns,e{at},{}\n", at - 1, 2 * at)).collect();
    desk.write("detours.csv", &format!("source,target,weight\n{rows}"));
    let line = "paths detours.csv --from s --to e5000 --method distance --json --max-memory 100MiB --threads 2";
    let found: serde_json::Value = serde_json::from_slice(&run_under(&desk, "ulimit -d 102400", line).stdout).unwrap();
    assert_eq!((found[0]["value"].as_f64(), found[0]["edges"].as_array().unwrap().len()), (Some(5001.0), 5000));

    desk.write("debts.csv", &format!("source,target,weight\n{rows}e4000,e3000,-1001\n"));
    desk.fails("paths debts.csv --from s --method distance", 1, "and 961 more links weighs -1,");
}

#[test]
fn each_change_that_a_refusal_suggests_lets_the_run_start() {
    let desk = with_chain();
    let train = "train chain.tsv -o chain.model --max-steps 1 --valid none --threads 2";
    let problem = refusal(&desk, &format!("{train} --max-memory 400MiB"));
    assert!(problem.contains("training needs about") && !desk.path("chain.model.checkpoint").exists(), "{problem}");
    let changes: Vec<_> = problem.trim_end().split_once("it would fit with ").unwrap().1.split(", or ").collect();
    assert!(changes.len() >= 3 && changes[0] == "--prune 512", "{problem}");
    for change in changes {
        let limit = if change.starts_with("--max-memory") { "" } else { "--max-memory 400MiB" };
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
    desk.text(&format!("predict degree long.tsv --head a {}", advised_limit(&problem)));
}
