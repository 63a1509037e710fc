use linkwise_graph::{ReadOptions, Result, read_columns, read_entities, read_queries, read_triples};

use crate::common::*;

fn queries(text: &str) -> Result<Vec<String>> {
    let rows = read_queries(folder(&[("q", text)]).path().join("q"), &ReadOptions::default())?;
    let show = |part: Option<String>| part.unwrap_or("_".into());
    rows.map(|row| row.map(|row| format!("{}:{}", row.line, [row.head, row.relation, row.tail].map(show).join("/"))))
        .collect()
}

#[test]
fn triples_come_in_order_with_their_lines() {
    let folder = folder(&[("t.csv", "head,relation,tail\nb,r,c\n\na,r,b\nb,r,c\nx,r\na,r,b\n")]);
    let mut rows = read_triples(folder.path().join("t.csv"), &ReadOptions::default()).unwrap();
    let good: Vec<_> = rows.by_ref().take(3).map(|row| row.map(|row| (row.line, row.head)).unwrap()).collect();
    assert_eq!(good, [(2, "b".into()), (4, "a".into()), (5, "b".into())]);
    assert_mentions(rows.next().unwrap().unwrap_err(), &["line 6"]);
    assert!(rows.next().is_none());
    assert_mentions(rows.location(4), &["t.csv, line 4"]);
}

#[test]
fn a_query_leaves_one_part_open() {
    assert_eq!(queries("a\tr\t?\n\tr\tb\na\t\tb\na\tr\n").unwrap(), ["1:a/r/_", "2:_/r/b", "3:a/_/b", "4:a/r/_"]);
    assert_eq!(queries("New York,lies on\n").unwrap(), ["1:New York/lies on/_"]);
    assert_eq!(queries("Tail,Relation\nb,r\n").unwrap(), ["2:_/r/b"]);
    assert_eq!(queries("head,tail\na,b\na,?\n").unwrap(), ["2:a/_/b", "3:a/edge/_"]);
    assert_eq!(queries("{\"head\":1,\"relation\":2}\n{\"tail\":3,\"relation\":2}").unwrap(), ["1:1/2/_", "2:_/2/3"]);
    assert_eq!(queries(&("a\tr\n".repeat(150) + "?\tr\tb\n")).unwrap()[150], "151:_/r/b");
    assert_mentions(queries("a,r,?\na,r,b\n").unwrap_err(), &["line 2", "is not a query"]);
    assert_mentions(queries("a,?,?\n").unwrap_err(), &["line 1", "is not a query"]);
}

#[test]
fn a_list_of_entities_keeps_commas_and_spaces() {
    for (name, text) in [
        ("c.txt", "Washington, D.C.\nNew York, NY\n"),
        ("c.csv", "id\n\"Washington, D.C.\"\n\"New York, NY\"\n"),
        ("c.tsv", "name\tid\nx\tWashington, D.C.\ny\tNew York, NY\n"),
    ] {
        let rows = read_entities(folder(&[(name, text)]).path().join(name), &ReadOptions::default()).unwrap();
        assert_eq!(rows.map(|row| row.unwrap().entity).collect::<Vec<_>>(), ["Washington, D.C.", "New York, NY"]);
    }
}

#[test]
fn columns_are_found_by_name_position_or_option() {
    let cells = |text: &str, options: &ReadOptions| -> Result<Vec<_>> {
        read_columns(folder(&[("t", text)]).path().join("t"), &["entity", "class"], options)?
            .map(|row| Ok(row?.cells))
            .collect()
    };
    let default = ReadOptions::default();
    assert_eq!(cells("Class,x,Entity\nc,1,e\n", &default).unwrap(), [["e", "c"]]);
    assert_eq!(cells("e\tc\n", &default).unwrap(), [["e", "c"]]);
    assert_eq!(cells("who,x,what\ne,1,c\n", &columns("who,what")).unwrap(), [["e", "c"]]);
    assert_mentions(cells("e,1,c\n", &default).unwrap_err(), &["\"entity\", \"class\" are needed"]);
}
