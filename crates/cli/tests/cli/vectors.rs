//! NodePiece and the tables: `tokenize`, `embed` and `info`.

use serde_json::json;

use crate::support::*;

fn trained(model: &str) -> Desk {
    let desk = Desk::with_facts();
    desk.write("facts.tsv", &(desk.read("facts.tsv") + "=1+1\tborn\tc0\n"));
    desk.text(&format!("train facts.tsv -o facts.model --model {model} --dim 8 --max-steps 20"));
    desk
}

#[test]
fn tokenize_names_an_entitys_tokens_and_counts_what_is_lost() {
    let desk = Desk::new();
    desk.write("facts.tsv", "a\tin\thub\nb\tin\thub\nhub\tnear\tc\nx\tnear\ty\n");
    desk.write("nodes.tsv", "id\tname\nhub\tThe Hub\n");
    let command = "tokenize facts.tsv --anchors 1 --anchor-shares 1,0,0";
    let summary = desk.json(&format!("{command} -o tokens.tsv"));
    assert_eq!(["entities", "unreached", "ambiguous"].map(|field| summary[field].clone()), [6, 2, 2]);
    assert!(desk.read("tokens.tsv").contains("c\tanchor\thub\t1\nc\ttail of\tnear\t\n"));
    let tokens = desk.json(&format!("{command} --entity a"));
    assert_eq!((column(&tokens, "token"), &tokens[0]["hops"]), (vec![json!("hub"), json!("in")], &json!(1)));
    assert!(desk.text(&format!("{command} --entity a --nodes nodes.tsv")).contains("The Hub (hub)"));
    desk.fails(&format!("{command} --anchors-per-node 2"), 2, "anchors-per-node must be between 1 and 1");
    desk.fails("tokenize facts.tsv --anchor-shares 1,nan,0", 2, "three proportions");
    desk.fails(&format!("{command} -o facts.tsv"), 1, "is an input");
}

#[test]
fn embed_writes_the_same_vectors_in_every_format() {
    let desk = trained("nodepiece");
    for extension in ["npy", "tsv", "parquet"] {
        assert_eq!(desk.json(&format!("embed facts.model facts.tsv -o vectors.{extension}"))["entities"], 241);
    }
    let (table, npy) = (desk.read("vectors.tsv"), desk.bytes("vectors.npy"));
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split('\t').collect()).collect();
    let numbers: Vec<u8> = rows[1..]
        .iter()
        .flat_map(|row| &row[1..])
        .flat_map(|cell| cell.parse::<f32>().unwrap().to_le_bytes())
        .collect();
    assert!(String::from_utf8_lossy(&npy[..128]).contains("'shape': (241, 8)") && npy[128..] == numbers);
    assert!(desk.read("vectors.ids.tsv").lines().eq(rows.iter().map(|row| row[0])));
    assert_eq!(rows[241][0], "\"'=1+1\"");
    let parquet = desk.bytes("vectors.parquet");
    assert!(parquet.ends_with(b"PAR1") && parquet.windows(numbers.len()).any(|window| window == numbers));
    desk.fails("embed facts.model facts.tsv -o vectors.ods", 2, "choose npy, parquet");
    desk.fails("embed facts.model facts.tsv -o facts.tsv", 1, "is an input");
    desk.fails("embed degree facts.tsv -o vectors.npy", 1, "no vector per entity");
}

#[test]
fn embedded_vectors_are_the_ones_that_are_scored() {
    let desk = trained("transe --norm l2");
    desk.text("embed facts.model facts.tsv -o vectors.tsv");
    let table = desk.read("vectors.tsv");
    let vector = |id: &str| -> Vec<f64> {
        let line = table.lines().find(|line| line.split('\t').next() == Some(id)).unwrap();
        line.split('\t').skip(1).map(|cell| cell.parse().unwrap()).collect()
    };
    let dot = |a: &str, b: &str| vector(a).iter().zip(vector(b)).map(|(a, b)| a * b).sum::<f64>();
    // In this sum of squared distances the relation's vector cancels out.
    desk.write("asked.tsv", "p1\tborn\tc1\np2\tborn\tc2\np1\tborn\tc2\np2\tborn\tc1\n");
    let scores = column(&desk.json("score facts.model facts.tsv asked.tsv"), "score");
    let found: f64 =
        scores.iter().zip([1.0, 1.0, -1.0, -1.0]).map(|(s, sign)| sign * s.as_f64().unwrap().powi(2)).sum();
    let expected = 2.0 * (dot("p1", "c2") + dot("p2", "c1") - dot("p1", "c1") - dot("p2", "c2"));
    assert!((found - expected).abs() < 1e-4 && expected.abs() > 1e-3, "{found} is not {expected}");
}

#[test]
fn info_sets_the_parts_beside_a_table() {
    let desk = trained("nodepiece --anchors 10 --anchors-per-node 3 --relations-per-node 2");
    let info = desk.json("info facts.model");
    assert_eq!((&info["entities"], &info["table_parameters"]), (&json!(241), &json!((241 + 6) * 8)));
    let parts = ["anchors", "relations", "encoder"].map(|part| info["parts"][part].clone());
    assert_eq!(parts, [11 * 8, 6 * 8, (5 * 8 + 1) * 16 + (16 + 1) * 8]);
    assert!(desk.text("info facts.model").contains("a table would need"));
}

#[test]
fn nodepiece_answers_about_a_new_entity() {
    let desk = trained("nodepiece");
    desk.write("newer.tsv", &(desk.read("facts.tsv") + "newcomer\tborn\tc0\n"));
    desk.write("asked.tsv", "newcomer\tcitizen\tk0\n");
    let answers = desk.json("predict facts.model newer.tsv --head newcomer --relation citizen -k 999");
    let listed = answers.as_array().unwrap().iter().find(|answer| answer["tail"] == "k0").unwrap()["score"].as_f64();
    let scored = desk.json("score facts.model newer.tsv asked.tsv")[0]["score"].as_f64();
    assert!(column(&answers, "tail").len() == 241 && (listed.unwrap() - scored.unwrap()).abs() < 1e-4);
    let report = desk.json("embed facts.model newer.tsv -o vectors.npy");
    assert_eq!(["entities", "new", "left_out"].map(|field| report[field].clone()), [242, 1, 0]);
    desk.text("split facts.tsv -o later --new-entities 0.1");
    desk.text("train later -o later.model --model nodepiece --dim 8 --max-steps 5");
    let evaluation = desk.json("eval later.model later");
    assert_eq!(evaluation["counts"]["new_entity"], evaluation["queries"]);
}

#[test]
fn a_table_names_a_new_entity_and_never_scores_it() {
    let desk = trained("complex");
    desk.write("newer.tsv", &(desk.read("facts.tsv") + "newcomer\tborn\tc0\n"));
    desk.write("asked.tsv", "p1\tborn\tc0\nnewcomer\tborn\tc1\n");
    desk.fails("predict facts.model newer.tsv --head newcomer --relation citizen", 1, "no vector for 'newcomer'");
    desk.fails("score facts.model newer.tsv asked.tsv", 1, "line 2: the model has no vector for 'newcomer'");
    let answers = desk.json("predict facts.model newer.tsv --relation born --tail c1 -k 999 --include-known");
    assert_eq!(column(&answers, "head").len(), 241);
    assert_eq!(desk.json("embed facts.model newer.tsv -o vectors.npy")["left_out"], 1);
}
