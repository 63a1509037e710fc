//! From a file to ranked, named and explained answers.

use serde_json::json;

use crate::support::*;

#[test]
fn predict_score_and_explain_agree_and_known_facts_are_left_out() {
    let desk = Desk::with_model();
    let answers = desk.json("predict facts.model facts.tsv --head p0 --relation citizen -k 3 --explain");
    assert_eq!((column(&answers, "rank"), &answers[0]["tail"]), (vec![json!(1), json!(2), json!(3)], &json!("k0")));
    assert!(answers[0]["path"].as_str().unwrap().starts_with("p0 -[born]-> c0"));
    desk.write("asked.csv", "tail,relation,head\nk1,citizen,p0\nk0,citizen,p0\nk1,citizen,p0\n");
    let scores = desk.json("score facts.model facts.tsv asked.csv");
    assert_eq!(
        (column(&scores, "tail"), &scores[1]["score"]),
        (vec![json!("k1"), json!("k0"), json!("k1")], &answers[0]["score"])
    );
    let explanation = desk.json("explain facts.model facts.tsv p0 citizen k0");
    assert!((explanation["score"].as_f64().unwrap() - answers[0]["score"].as_f64().unwrap()).abs() < 1e-6);
    assert_eq!(column(&explanation["paths"][0]["edges"], "relation"), ["born", "in"]);

    let heads = desk.json("predict facts.model facts.tsv --tail k0 --relation citizen -k 1");
    let from_tail = desk.json("score facts.model facts.tsv asked.csv --side head");
    assert_eq!((&heads[0]["head"], &heads[0]["score"]), (&json!("p0"), &from_tail[1]["score"]));
    let all = desk.json("predict facts.model facts.tsv --tail k0 --relation citizen -k 999 --include-known");
    assert_eq!(column(&all, "known").iter().filter(|known| *known == "graph").count(), 19);
    // The model has not learned to compare relations, so their order is not asserted.
    let relations = desk.json("predict facts.model facts.tsv --head p0 --tail k0");
    let citizen = relations.as_array().unwrap().iter().find(|answer| answer["relation"] == "citizen").unwrap();
    assert!((citizen["score"].as_f64().unwrap() - answers[0]["score"].as_f64().unwrap()).abs() < 1e-4);
}

#[test]
fn a_model_answers_about_entities_that_it_never_saw() {
    let desk = Desk::with_model();
    desk.write("new.tsv", &desk.read("facts.tsv").replace("\tk", "\tland ").replace("\np", "\nperson "));
    assert_eq!(desk.json("predict facts.model new.tsv --head person~0 --relation citizen")[0]["tail"], "land 0");
}

#[test]
fn names_and_types_are_used_and_never_guessed() {
    let desk = Desk::with_model();
    desk.write(
        "nodes.tsv",
        "id\tname\ttype\np0\tAda\tPerson\np1\tKim\tPerson\np2\tKim\tPerson\nk0\t=1+1\u{1b}[2J\tLand\nk1\tPeru\tLand\n",
    );
    let ask = "predict facts.model facts.tsv --nodes nodes.tsv --relation citizen";
    assert_eq!(column(&desk.json(&format!("{ask} --head Ada --type Land")), "tail"), ["k0", "k1"]);
    desk.write("some.txt", "Peru\nk7\n");
    assert_eq!(
        column(&desk.json(&format!("{ask} --head Ada --type Land --candidates some.txt")), "tail_name"),
        ["Peru"]
    );
    let table = desk.text(&format!("{ask} --head Ada"));
    assert!(table.contains("Ada (p0)") && !table.contains('\u{1b}'));
    assert!(desk.text(&format!("{ask} --head Ada --format csv")).contains("\"'=1+1"));
    desk.fails(&format!("{ask} --head Kim"), 1, "names more than one");
    desk.fails(&format!("{ask} --head Adda"), 1, "did you mean");
}

#[test]
fn bulk_prediction_reports_unknown_ids_by_line_and_answers_the_rest() {
    let desk = Desk::with_model();
    desk.write("queries.tsv", "p0\tcitizen\t?\nnobody\tcitizen\t?\n?\tcitizen\tk0\n");
    desk.fails("predict facts.model facts.tsv --queries queries.tsv -k 1 -o answers.jsonl", 1, "queries.tsv, line 2");
    let rows: serde_json::Value =
        desk.read("answers.jsonl").lines().map(|line| line.parse::<serde_json::Value>().unwrap()).collect();
    assert_eq!((column(&rows, "line"), column(&rows, "head")), (vec![json!(1), json!(3)], vec![json!("p0"); 2]));
    desk.fails("predict facts.model facts.tsv --queries queries.tsv -o queries.tsv", 1, "is an input");
}

#[test]
fn split_train_and_eval_beat_popularity() {
    let desk = Desk::with_facts();
    let held_out = desk.json("split facts.tsv -o parts --target citizen")["test"].as_u64().unwrap();
    desk.text(&format!("train parts -o parts.model --target citizen {QUICK}"));
    let report = desk.json("eval parts.model parts --by relation,side --ranks ranks.tsv --false-triples sample");
    assert_eq!(
        (&report["queries"], desk.read("ranks.tsv").lines().count() as u64),
        (&json!(2 * held_out), 2 * held_out + 1)
    );
    for metric in ["mrr", "hits@1", "hits@3"] {
        assert!(
            report[metric].as_f64().unwrap() > report["baseline"][metric].as_f64().unwrap().max(0.7),
            "{metric}: {report}"
        );
    }
    assert!(report["auroc"].as_f64().unwrap() > 0.9);
    let method = report["best_simple"]["name"].as_str().unwrap();
    assert_eq!(desk.json(&format!("eval {method} parts"))["ndcg@10"], report["best_simple"]["ndcg@10"]);
    assert!(desk.json("eval parts.model parts --without-simple")["best_simple"].is_null());
    let shown = desk.text("eval parts.model parts");
    assert!(shown.contains(method) && shown.contains("recall@10"), "{shown}");
    assert_eq!(column(&report["by"]["side"], "group"), ["head", "tail"]);
    assert!(desk.text("eval parts.model parts --split valid --by degree").contains("95% interval"));
    desk.fails("eval parts.model facts.tsv", 1, "linkwise split");
}

#[test]
fn an_undirected_model_scores_a_pair_the_same_from_both_ends() {
    let desk = Desk::new();
    let ring = (0..60).flat_map(|node| (1..4).map(move |step| format!("n{node} n{}\n", (node + step) % 60)));
    desk.write("ring.txt", &ring.collect::<String>());
    desk.text("split ring.txt -o ring --undirected");
    assert!(desk.json(&format!("train ring -o ring.model --undirected {QUICK}"))["validation"]["auroc"].is_number());
    assert!(desk.json("eval ring.model ring")["auroc"].as_f64().unwrap() > 0.9);
    let best = &desk.json("predict ring.model ring --head n0")[0];
    let other = best["tail"].as_str().unwrap();
    desk.write("pairs.txt", &format!("n0 {other}\n{other} n0\n"));
    assert_eq!(column(&desk.json("score ring.model ring pairs.txt"), "score"), vec![best["score"].clone(); 2]);
}
