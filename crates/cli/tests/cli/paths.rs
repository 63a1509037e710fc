//! `paths`, the classical methods as models, `rules`, and the picture of an explanation.

use serde_json::json;

use crate::support::*;

fn with_roads() -> Desk {
    let desk = Desk::new();
    desk.write("roads.csv", "source,target,weight\na,b,1\nb,c,2\na,c,5\nd,a,1\n");
    desk
}

#[test]
fn paths_lists_every_reached_entity_with_its_best_path() {
    let desk = with_roads();
    let found = desk.json("paths roads.csv --from a --method distance");
    assert_eq!(column(&found, "entity"), ["a", "b", "c"]);
    assert_eq!(column(&found, "value"), [0.0, 1.0, 3.0]);
    assert_eq!(column(&found, "path"), [json!(["a"]), json!(["a", "b"]), json!(["a", "b", "c"])]);
    assert_eq!(desk.json("paths roads.csv --from a --to c --method distance --max-hops 1")[0]["value"], 5.0);
    assert_eq!(column(&desk.json("paths roads.csv --from a --method widest -k 2"), "value"), [json!(null), json!(5.0)]);
    let katz = desk.json("paths roads.csv --from a --to c --method katz --beta 0.5");
    assert_eq!((&katz[0]["value"], &katz[0]["path"]), (&json!(3.0), &json!(null)));
}

#[test]
fn paths_follows_direction_unless_told_otherwise() {
    let (desk, line) = (with_roads(), "paths roads.csv --from b --to d --method distance");
    assert_eq!(desk.json(line), json!([]));
    desk.fails(line, 0, "'d' is not reached from 'b'");
    assert!(desk.text(&format!("{line} --undirected")).contains("b <-[edge]- a <-[edge]- d"));
    assert_eq!(column(&desk.json(&format!("{line} --undirected"))[0]["edges"], "head"), ["a", "d"]);
}

#[test]
fn paths_refuses_what_has_no_answer() {
    let desk = with_roads();
    desk.fails("paths roads.csv --from a --method reliable", 1, "roads.csv, line 4");
    desk.fails("predict reliable roads.csv --head a", 1, "roads.csv, line 4");
    desk.fails("paths roads.csv --from a --method katz --beta 2 --undirected", 1, "converges");
    desk.fails("paths roads.csv --from a --method katz --beta -1", 2, "above 0");
    desk.fails("paths roads.csv --from a --method ppr --alpha 1", 2, "below 1");
    desk.fails("paths roads.csv --from a --method distance --beta 0.1", 2, "belongs to katz");
    desk.write("debts.csv", "source,target,weight\na,b,1\nb,a,-2\n");
    desk.fails("paths debts.csv --from a --method distance", 1, "line 3: the negative cycle a -> b -> a");
}

#[test]
fn every_method_is_a_model() {
    let desk = Desk::with_facts();
    desk.text("split facts.tsv -o parts --target citizen");
    desk.write("asked.tsv", "p0\tcitizen\tk0\np0\tcitizen\tk1\n");
    for method in ["katz", "ppr", "distance", "widest", "reliable"] {
        let scores = desk.json(&format!("score {method} facts.tsv asked.tsv"));
        assert!(scores[0]["score"].as_f64().unwrap() > scores[1]["score"].as_f64().unwrap(), "{method}: {scores}");
        assert!(desk.json(&format!("eval {method} parts"))["mr"].as_f64().unwrap() < 24.0);
        assert_eq!(
            column(&desk.json(&format!("predict {method} facts.tsv --head p0 --relation citizen")), "rank").len(),
            10
        );
    }
    desk.fails("train facts.tsv -o m --from ppr", 1, "nothing to learn");
}

#[test]
fn rules_are_printed_by_name_with_their_counts() {
    let desk = Desk::with_facts();
    for model in ["drum", "neurallp"] {
        desk.text(&format!("train facts.tsv -o {model} --model {model} {QUICK}"));
        // A learner may spend attention on the asked fact itself, which is always hidden and so costs it little.
        let rules = desk.json(&format!("rules {model} facts.tsv --relation citizen"));
        let first =
            rules.as_array().unwrap().iter().find(|rule| rule["rule"] != "citizen(X, Y) <- citizen(X, Y)").unwrap();
        assert_eq!(first["rule"], "citizen(X, Y) <- born(X, A), in(A, Y)");
        assert_eq!((&first["support"], &first["precision"]), (&json!(199), &json!(0.995)));
        assert!(desk.text(&format!("rules {model} --relation citizen --side head")).contains("born(X, A), in(A, Y)"));
        assert_eq!(column(&desk.json(&format!("rules {model} -k 1")), "relation"), ["born", "citizen", "in"]);
        let why = desk.json(&format!("explain {model} facts.tsv p0 citizen k0"));
        assert_eq!(column(&why["paths"][0]["edges"], "relation"), ["born", "in"]);
    }
    desk.fails("rules drum --relation citizn", 1, "citizen");
    desk.fails("rules degree", 1, "has no rules");
}

#[test]
fn explain_draws_its_paths_and_spares_its_inputs() {
    let desk = Desk::with_facts();
    desk.text("train facts.tsv -o facts.model --dim 8 --layers 2 --max-steps 1");
    desk.write("names.tsv", "id\tname\nc0\tTom & <Jerry>\n");
    desk.text("explain facts.model facts.tsv p0 citizen k0 --nodes names.tsv --svg why.svg");
    assert!(desk.read("why.svg").contains(">Tom &amp; &lt;Jerry&gt;</text>"));
    desk.fails("explain facts.model facts.tsv p0 citizen k0 --svg facts.tsv", 1, "is an input");
}
