use linkwise_graph::{ReadOptions, Result, read_classes};

use crate::common::*;

fn rows(name: &str, text: &str) -> Result<Vec<String>> {
    rows_with(name, text, &ReadOptions::default())
}

fn rows_with(name: &str, text: &str, options: &ReadOptions) -> Result<Vec<String>> {
    let folder = folder(&[(name, text)]);
    let rows = read_classes(folder.path().join(name), options)?;
    rows.map(|row| row.map(|row| format!("{}: {}", row.entity, row.classes.join(" ")))).collect()
}

#[test]
fn every_layout_gives_the_same_classes() {
    for (name, text) in [
        ("plain.tsv", "a\tx|y\nb\t\nc\tz\n"),
        ("turned.csv", "Label;Node ID\nx | y;a\n;b\nz;c\n"),
        ("nodes.csv", "id,name,type\na,Ann,x|y\nb,Bo,\nc,Cy,z\n"),
        ("neo4j.csv", ":ID,name,:LABEL\na,Ann,x;y\nb,Bo,\nc,Cy,z\n"),
        (
            "rows.jsonl",
            "{\"classes\":[\"x\",\"y\"],\"id\":\"a\"}\n{\"classes\":[],\"id\":\"b\"}\n{\"classes\":\"z\",\"id\":\"c\"}\n",
        ),
    ] {
        assert_eq!(rows(name, text).unwrap(), ["a: x y", "b: ", "c: z"], "{name}");
    }
}

#[test]
fn of_two_columns_that_could_hold_the_classes_the_user_chooses() {
    let text = "id,type,label\na,Person,fraud\nb,Firm,honest\n";
    let by_type = "`label_column = \"type\"`, so that \"a\" has the class \"Person\"";
    let by_label = "`label_column = \"label\"`, so that \"a\" has the class \"fraud\"";
    assert_mentions(rows("labels.csv", text).unwrap_err(), &["labels.csv, line 1", by_type, by_label]);

    let with = |column: &str| {
        rows_with("labels.csv", text, &ReadOptions { label_column: Some(column.into()), ..Default::default() })
    };
    assert_eq!(with("label").unwrap(), ["a: fraud", "b: honest"]);
    assert_eq!(with("2").unwrap(), ["a: Person", "b: Firm"]);
    assert_mentions(with("colour").unwrap_err(), &["no column \"colour\""]);
}

#[test]
fn a_table_that_does_not_show_its_two_columns_is_refused() {
    for text in ["a\tborn\tb\nb\tborn\tc\n", "a\nb\n"] {
        assert_mentions(rows("labels.tsv", text).unwrap_err(), &["line 1", "two columns"]);
    }
    assert_mentions(rows("labels.tsv", "a\tx\n\ty\n").unwrap_err(), &["line 2", "entity is missing"]);
}
