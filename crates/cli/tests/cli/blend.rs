//! The default model, as its user sees it.

use crate::support::*;

fn desk_with_blend() -> (Desk, String) {
    let desk = Desk::with_facts();
    desk.text("split facts.tsv -o facts --valid 0.15");
    let printed = desk.text(&format!("train facts -o facts.model --model auto --verbose {QUICK}"));
    (desk, printed)
}

#[test]
fn a_bare_run_says_what_it_will_make_and_how_long_that_takes() {
    let said = Desk::with_facts().said("train facts.tsv -o facts.model --max-steps 2");
    assert!(said.contains("simple methods will be blended, in about 1 minute or less"), "{said}");
}

#[test]
fn train_and_info_show_each_member_and_answers_lead_with_a_probability() {
    let (desk, printed) = desk_with_blend();
    for text in [printed, desk.text("info facts.model")] {
        assert!(["validation MRR alone", "nbfnet", "co-answer", "dropped"].iter().all(|word| text.contains(word)));
    }
    assert_eq!(column(&desk.json("info facts.model")["members"], "model")[0], "nbfnet");

    let question = "predict facts.model facts.tsv --head p0 --relation citizen";
    assert!(desk.text(question).lines().next().unwrap().contains("probability   score"));
    let best = &desk.json(question)[0];
    assert!(best["tail"] == "k0" && best["probability"].as_f64().unwrap() > 0.3, "{best}");
}

#[test]
fn eval_measures_and_draws_the_probabilities() {
    let (desk, _) = desk_with_blend();
    let report = desk.json("eval facts.model facts --reliability curve.svg");
    assert!((0.0..0.2).contains(&report["calibration_error"].as_f64().unwrap()), "{report}");
    assert_eq!(desk.read("curve.svg").matches("<circle").count(), report["reliability"].as_array().unwrap().len());
    desk.fails("eval degree facts --reliability curve.svg", 1, "no probabilities");
}
