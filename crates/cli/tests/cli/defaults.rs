//! What the command says when a figure could mislead, or when something that was given has no effect.

use crate::support::*;

/// 900 triples with no pattern to learn, in `noise.tsv`, and split into `noise`.
fn with_noise() -> Desk {
    let mut state = 1u64;
    let mut draw = |below: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % below
    };
    let rows: String = (0..900).map(|_| format!("e{}\tr{}\te{}\n", draw(150), draw(3), draw(150))).collect();
    let desk = Desk::new();
    desk.write("noise.tsv", &rows);
    desk.text("split noise.tsv -o noise");
    desk
}

#[test]
fn eval_stops_for_a_model_that_was_trained_before_the_split() {
    let desk = with_noise();
    desk.text("train noise.tsv -o m --model complex --dim 32 --epochs 30 --valid none");
    desk.fails("eval m noise", 1, "train it on this split");
    let leaked = desk.json("eval m noise --allow-leak");
    assert!(leaked["trained_on_share"].as_f64() > Some(0.7) && leaked["mrr"].as_f64() > Some(0.3), "{leaked}");
}

#[test]
fn train_and_eval_say_when_a_model_is_no_better_than_the_baseline() {
    let desk = with_noise();
    for line in
        ["train noise -o m --model complex --dim 8 --max-steps 5 --validation-triples 30", "eval m noise --sample 30"]
    {
        assert!(desk.said(line).contains("beat the baseline"), "{line}");
    }
    assert!(!desk.said("eval degree noise").contains("beat the baseline"));
    let desk = Desk::with_facts();
    desk.text("split facts.tsv -o parts --target citizen");
    for line in [&format!("train parts -o m --target citizen {QUICK}"), "eval m parts"] {
        assert!(!desk.said(line).contains("beat the baseline"), "{line}");
    }
}

#[test]
fn validation_is_evals_figure_unless_both_commands_say_why_not() {
    let desk = with_noise();
    let train = "train noise -o m --dim 8 --layers 2 --max-steps 5";
    assert!(desk.text(train).contains("here test triples count as wrong answers"));
    assert!(desk.said("eval m noise --split valid").contains("training counts them as wrong answers"));
    std::fs::remove_file(desk.path("noise/test.tsv")).unwrap();
    assert!(!desk.text(train).contains("test triples") && desk.text(train).contains("the popularity baseline has"));
    let (own, evaluated) = (desk.json(train)["validation"].take(), desk.json("eval m noise --split valid"));
    let close = |a: &serde_json::Value, b: &serde_json::Value| (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-9;
    assert!(close(&own["mrr"], &evaluated["mrr"]) && close(&own["baseline"], &evaluated["baseline"]["mrr"]));
}

#[test]
fn a_weight_column_is_used_or_is_said_to_be_unused() {
    let desk = Desk::new();
    let rows: String = (0..40).map(|at| format!("n{at},n{},0.5\n", (at + 1) % 40)).collect();
    desk.write("ring.csv", &format!("source,target,weight\n{rows}"));
    desk.write("asked.txt", "n0 n2\n");
    let unused =
        ["train ring.csv -o m --max-steps 1", "predict m ring.csv --head n0", "score degree ring.csv asked.txt"];
    for line in unused {
        assert!(desk.said(line).contains("does not use the weight column"), "{line}");
    }
    assert!(!desk.said("predict ppr ring.csv --head n0").contains("weight column"));
}

#[test]
fn a_setting_without_effect_gets_a_note_and_one_with_effect_does_not() {
    let desk = Desk::with_facts();
    let said = |options: &str| desk.said(&format!("train facts.tsv -o m --dim 4 --max-steps 1 {options}"));
    let cases = [
        ("--temperature 2", "--temperature"),
        ("--valid none --patience 3", "--patience"),
        ("--valid none --validate-every 3", "--validate-every"),
        ("--model transe --filtered true", "--filtered"),
        ("--both-ends", "--both-ends"),
    ];
    for (options, name) in cases {
        assert!(said(options).contains(&format!("note: {name} has no effect")), "{options}");
    }
    assert!(!said("--temperature 2 --loss adversarial --patience 3").contains("no effect"));
    assert!(said("--resume --from m").contains("--from has no effect"));
    desk.write("some.txt", "k0\n");
    desk.fails("predict m facts.tsv --head p0 --tail k0 --candidates some.txt", 2, "leave out --type and --candidates");
}

#[test]
fn numbers_that_are_not_finite_are_refused_in_a_file_of_settings() {
    let desk = Desk::with_facts();
    for (line, name) in [
        ("learning-rate = nan", "learning-rate"),
        ("epochs = inf", "epochs"),
        ("anchor-shares = [1, -inf, 1]", "anchor-shares"),
    ] {
        desk.write("run.toml", line);
        desk.fails(
            "train facts.tsv -o m --config run.toml",
            2,
            &format!("run.toml: {name}: it is not a finite number"),
        );
    }
}

#[test]
fn a_file_that_is_named_like_a_word_is_not_passed_over_in_silence() {
    let desk = Desk::with_facts();
    desk.text("train facts.tsv -o distance --dim 4 --max-steps 1");
    desk.fails("predict distance facts.tsv --head p0 --relation citizen", 2, "./distance");
    assert_eq!(desk.json("info ./distance")["model"], "nbfnet");
    desk.write("ppr", "results that were saved here");
    assert_eq!(desk.json("info ppr")["model"], "ppr");
    desk.write("none", "p0\tcitizen\tk0\n");
    assert!(desk.said("train facts.tsv -o m --dim 4 --max-steps 1 --valid none").contains("./none"));
}

#[test]
fn answers_are_marked_in_every_format_and_an_unknown_relation_is_only_a_note() {
    let desk = Desk::with_model();
    desk.write("more.tsv", &(desk.read("facts.tsv") + "p0\tadmires\tk1\n"));
    let ask = "predict facts.model more.tsv --head p0 --relation citizen -k 999";
    let answers = desk.json(ask);
    let mark =
        |id: &str| answers.as_array().unwrap().iter().find(|row| row["tail"] == id).map(|row| row["mark"].clone());
    assert_eq!([mark("p0"), mark("k0"), mark("k1")], [None, Some(serde_json::Value::Null), Some("no path".into())]);
    assert!(desk.text(ask).contains("no path") && desk.said(ask).contains("'admires'"));
    assert!(desk.text(&format!("{ask} --include-known --format tsv")).contains("\tself\t"));
}

#[test]
fn a_model_that_was_trained_without_sets_of_ids_says_how_to_read_the_file_for_it() {
    let desk = Desk::new();
    let rows: String = (0..60).map(|at| format!("{},{}\n", at % 7, 100 + at % 11)).collect();
    desk.write("seen.csv", &format!("userId,movieId\n{rows}"));
    desk.text("train seen.csv -o m --model complex --dim 4 --max-steps 1 --id-sets shared");
    desk.fails("predict m seen.csv --head 1", 1, "--id-sets shared");
    assert!(!column(&desk.json("predict m seen.csv --head 1 --id-sets shared"), "tail").is_empty());
}
