//! `classify`, and relation prediction, from files.

use serde_json::json;

use crate::support::*;

const SMALL: &str = "--dim 16 --max-steps 100";

fn labels(people: std::ops::Range<usize>) -> String {
    people.map(|person| format!("p{person}\tk{}\n", person % 10)).collect()
}

#[test]
fn a_folder_of_labels_is_trained_on_measured_and_answered_for() {
    let desk = Desk::with_facts();
    std::fs::create_dir(desk.path("d")).unwrap();
    desk.write("d/train.tsv", &desk.read("facts.tsv"));
    desk.write("d/labels-train.tsv", &labels(0..120));
    desk.write("d/labels-valid.tsv", &labels(120..150));
    desk.write("d/labels-test.csv", &format!("person,country\n{}", labels(150..200).replace('\t', ",")));
    assert_eq!(desk.json(&format!("classify train d -o m {SMALL}"))["classes"], 10);
    let found = desk.json("classify eval m d");
    assert!(found["entities"] == 50 && found["absent"] == 0 && found["accuracy"].as_f64() > Some(0.9), "{found}");
    assert!(desk.text("classify eval m d --by-class").contains("\nk7 "));

    let answers = desk.json("classify predict m d --entity p153 -k 2");
    assert_eq!((&answers[0]["class"], column(&answers, "rank")), (&json!("k3"), vec![json!(1), json!(2)]));
    desk.text("classify predict m d -o all.csv");
    assert_eq!(desk.read("all.csv").lines().count(), 241);
    let info = desk.json("info m");
    assert!(info["model"] == "classifier" && info["shape"]["giveaways"]["stating"] == json!(["citizen"]));

    desk.fails("classify train d -o d/labels-test.csv", 1, "is an input");
    desk.fails("classify train facts.tsv -o m", 2, "give --labels FILE");
    desk.fails("classify train d -o m --aggregate pna", 2, "mean, sum or max");
    desk.fails("classify predict m d --entity p1533", 1, "did you mean");
    for line in ["predict m d --head p0 --relation born", "embed m d -o v.tsv", "train d -o n --from m"] {
        desk.fails(line, 1, "linkwise classify");
    }
}

#[test]
fn a_classifier_that_is_resumed_equals_one_that_never_stopped() {
    let desk = Desk::with_facts();
    desk.write("labels.tsv", &labels(0..150));
    let train = "classify train facts.tsv --labels labels.tsv";
    let settings = "--dim 8 --batch-size 50 --valid-share 0.2";
    desk.text(&format!("{train} -o whole {settings} --max-steps 50"));
    desk.text(&format!("{train} -o stopped {settings} --max-steps 25"));
    assert_eq!(desk.json(&format!("{train} -o stopped --resume --max-steps 50"))["steps"], 50);
    let [whole, stopped] = ["whole", "stopped"].map(|name| std::fs::read(desk.path(name)).unwrap());
    assert!(whole == stopped);

    desk.fails(&format!("{train} -o stopped --resume --dim 16"), 2, "8 in the run that is resumed");
    desk.fails("train facts.tsv -o stopped --resume", 1, "predicts classes");
    desk.text("train facts.tsv -o links --dim 4 --max-steps 1");
    desk.fails(&format!("{train} -o links --resume"), 1, "predicts links");
    desk.fails(&format!("{train} -o stopped --resume --valid labels.tsv"), 2, "takes no validation labels");
    for changed in [labels(1..150), labels(0..150) + "p1\tnew\n"] {
        desk.write("labels.tsv", &changed);
        desk.fails(&format!("{train} -o stopped --resume"), 1, "other data");
    }
}

#[test]
fn a_classifiers_run_is_refused_if_it_would_replace_its_labels_or_not_fit() {
    let desk = Desk::with_facts();
    desk.write("m.checkpoint", &labels(0..150));
    desk.fails("classify train facts.tsv --labels m.checkpoint -o m", 1, "is an input");
    assert_eq!(desk.read("m.checkpoint"), labels(0..150));
    desk.fails(
        "classify train facts.tsv --labels m.checkpoint -o n --dim 1024 --max-memory 300MiB",
        1,
        "training needs",
    );
}

#[test]
fn rdf_types_are_classes_and_their_edges_are_left_out() {
    let (desk, kind) = (Desk::new(), |n: usize| ["Author", "Singer"][n % 2]);
    let person = |n| format!(":p{n} a :{} ; :{} :w{n} .\n", kind(n), ["wrote", "sang"][n % 2]);
    desk.write("g.ttl", &format!("@prefix : <http://example.org/> .\n{}", (0..50).map(person).collect::<String>()));
    desk.text(&format!("classify train g.ttl --types --label-share 0.8 -o m {SMALL}"));
    assert_eq!(desk.json("info m")["relations"], json!(["http://example.org/sang", "http://example.org/wrote"]));
    let found = desk.json("classify eval m g.ttl --types");
    assert!(found["entities"] == 10 && found["learned_from"] == 40 && found["accuracy"] == 1.0, "{found}");
}

#[test]
fn a_node_table_gives_classes_and_names() {
    let desk = Desk::with_facts();
    let rows = (0..200)
        .map(|n| format!("p{n},Person {n},Person\n"))
        .chain((0..29).map(|n| format!("c{n},City {n},City|Place\n")));
    desk.write("nodes.csv", &format!("id,name,type\nc29,Newtown,\n{}", rows.collect::<String>()));
    assert_eq!(
        desk.json(&format!("classify train facts.tsv --nodes nodes.csv --types -o m {SMALL}"))["multi_label"],
        true
    );
    let answers = desk.json("classify predict m facts.tsv --nodes nodes.csv --entity Newtown");
    let mut classes = column(&answers, "class");
    classes.sort_by_key(ToString::to_string);
    assert_eq!((classes, &answers[0]["entity_name"]), (vec![json!("City"), json!("Place")], &json!("Newtown")));
}

#[test]
fn a_model_of_relations_is_ranked_and_asked_as_one() {
    let desk = Desk::with_facts();
    desk.text("split facts.tsv -o d");
    desk.text(&format!("train d -o m --model nodepiece --task relation {SMALL}"));
    let found = desk.json("eval m d --ranks ranks.tsv");
    assert!(found["task"] == "relation" && found["mrr"].as_f64() > Some(0.9), "{found}");
    assert!(desk.read("ranks.tsv").lines().skip(1).all(|row| row.split('\t').nth(3) == Some("relation")));
    assert_eq!(desk.json("eval m d --task entity")["queries"], 2 * found["queries"].as_u64().unwrap());
    assert_eq!(desk.json("predict m d --head p1 --tail k5 -k 1")[0]["relation"], "citizen");
    desk.fails("predict m d --head p1 --relation citizen", 1, "trained to predict relations");
    desk.fails("eval m d --side head", 2, "relations are ranked");
}
