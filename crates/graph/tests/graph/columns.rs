//! The rule for columns: a table is read as its header, its name or its values say, and otherwise it is refused.

use linkwise_graph::{ReadOptions, read_triples};

use crate::common::*;

/// The rows that `row` makes of the numbers below `count`.
fn lines(count: usize, row: impl Fn(usize) -> String) -> String {
    (0..count).map(|at| row(at) + "\n").collect()
}

#[test]
fn two_plausible_readings_stop_with_the_option_for_each() {
    let relation_last =
        lines(40, |at| format!("n{}\tn{}\t{}", at % 20, (at * 7 + at / 20) % 20, ["likes", "knows"][at % 2]));
    let ratings = lines(300, |at| format!("{},{},{}", at / 30, 100 + at * 7 % 90, 1 + at % 5));
    let indexed = lines(78, |at| format!("{at},{},{}", at / 3, at * 7 % 34));
    let stamped = lines(60, |at| format!("{} {} {}", at % 9, at * 5 % 7, 1_600_000_000 + at));
    for (text, options) in [
        ("a b 0.5\nb c 1.5\n", &["`columns = 1,-,2,3`", "`columns = 1,2,3`"][..]),
        ("ann,bo,2\nbo,cy,7\n", &["`columns = 1,-,2,3`", "`columns = 1,2,3`"]),
        (&indexed, &["`columns = 2,3`", "`columns = 1,2,3`"]),
        (&relation_last, &["`columns = 1,3,2`", "`columns = 1,2,3`"]),
        (&ratings, &["`columns = 1,-,2,3`", "`columns = 1,2,3`"]),
        (&stamped, &["`columns = 1,2` to", "`columns = 1,2,3`"]),
        ("p1 p2 score\na b 900\nb c 150\n", &["`columns = p1,-,p2,score`", "`columns = p1,p2,score`"]),
        ("source,target,value\na,b,3\n", &["`columns = source,target` to", "`columns = source,-,target,value`"]),
        ("source,score,target\na,0.5,b\n", &["`columns = source,target` to", "`columns = source,-,target,score`"]),
        ("source,target,type,label\na,b,x,y\n", &["`columns = source,type,target`", "`columns = source,label,target`"]),
        ("source,target,label\na,b,1\nb,c,0\n", &["`columns = source,label,target`", "`truth = label`"]),
        ("a\tr\tb\t1\na\tr\tc\t-1\n", &["`truth = 4`", "`columns = 1,2,3`"]),
        ("start end\nend rest\nrest start\n", &["`header = true`", "`header = false`"]),
    ] {
        assert_mentions(refusal("graph.txt", text), options);
    }
    let sets = ReadOptions { id_sets: Some(vec!["user".into(), "film".into()]), ..Default::default() };
    assert_mentions(read_bytes_with("graph.txt", ratings, &sets).unwrap_err(), &["`columns = 1,-,2,3`"]);
}

#[test]
fn numbered_triples_stay_triples() {
    let few_relations = lines(600, |at| format!("{}\t{}\t{}", at % 100, at % 7, at * 13 % 97));
    let more_relations_than_entities = lines(900, |at| format!("{}\t{}\t{}", at % 14, at % 55, at / 5 % 14));
    let two_kinds = lines(600, |at| format!("{}\t{}\t{}", at % 50, at % 3, 50 + at * 7 % 41));
    let chain = lines(30, |at| format!("{at}\t{}\t{}", at % 2, at + 1));
    let one_pair = lines(90, |at| format!("1\t{at}\t2"));
    let first_rows = lines(30, |at| format!("{}\t{}\t{}", 2 * at, at % 17, 2 * at + 1));
    for (text, relations) in [
        (one_pair, 90),
        (first_rows, 17),
        (few_relations, 7),
        (more_relations_than_entities, 55),
        (two_kinds, 3),
        (chain, 2),
    ] {
        let data = read_bytes("graph.txt", text);
        assert_eq!(counts(&data).2, relations);
        assert!(!data.notes().iter().any(|note| note.settings().count() > 0), "{:?}", data.notes());
    }
}

#[test]
fn a_header_or_the_values_settle_the_reading() {
    for (text, first) in [
        ("source,target,year\na,b,1999\n", ["a", "edge", "b"]),
        ("source,date,target\na,2020-01-01,b\n", ["a", "edge", "b"]),
        ("source,target,type,label\na,b,r,\n", ["a", "r", "b"]),
        ("Source,Target,Type,Kind,Id,Label,timeset,Weight\na,b,Directed,r,0,,,1\n", ["a", "r", "b"]),
        (",0,1\n0,a,b\n1,b,c\n", ["a", "edge", "b"]),
        (",drug,effect,protein\n0,a,r,b\n1,b,r,c\n", ["a", "r", "b"]),
        ("0,1,2\na,r,b\nb,r,c\n", ["a", "r", "b"]),
        ("paper,cited\n1,2\n2,3\n", ["1", "edge", "2"]),
        ("# edges from here to there\n1 2\n2 3\n", ["1", "edge", "2"]),
        ("# it has, \"three\n1,2\n# and, \"more\n2,3\n", ["1", "edge", "2"]),
        ("source,target\nsource,a\na,sink\n", ["a", "edge", "sink"]),
        ("head,relation,tail\nhead,on,body\ntail,on,body\n", ["head", "on", "body"]),
        ("a,r,b\na,r,b\na,r,b\n", ["a", "r", "b"]),
        ("a\tr\t#b\n#b\tr\ta\n", ["#b", "r", "a"]),
    ] {
        assert_eq!(train_texts(&read_bytes("graph.txt", text))[0], first, "{text:?}");
    }
    let comments = "# a line of the licence\n".repeat(300);
    assert_eq!(counts(&read_bytes("graph.txt", comments + "a\tr\tb\n")), (1, 2, 1));
}

#[test]
fn rows_that_say_false_are_no_facts_in_any_format() {
    for (name, text) in [
        ("g.csv", "source,target,label\na,b,True\na,c,False\n"),
        ("g.tsv", "subject\tpredicate\tobject\tqualifier\na\tr\tb\t\na\tr\tc\tNOT|enables\n"),
        ("g.csv", "subject,predicate,object,negated,qualifier\na,r,b,,\na,r,c,,NOT\n"),
        ("g.csv", "head,relation,tail,negated,label\na,r,b,,1\na,r,c,,0\n"),
        ("g.csv", "subject_id,predicate_id,predicate_modifier,object_id\na,r,,b\na,r,Not,c\n"),
        ("g.jsonl", r#"{"subject":"a","object":"b"} {"subject":"a","object":"c","negated":true}"#),
        ("g.json", r#"{"edges":[{"subject":"a","object":"b"},{"subject":"a","object":"c","negated":true}]}"#),
        ("g.edgelist", "a b {}\na c {'negated': True}\n"),
    ] {
        let data = read_bytes(name, text);
        assert_eq!(counts(&data), (1, 2, 1), "{text}");
        assert_mentions(joined(data.notes()), &["1 row marked as false"]);
    }
    let truth = |column: &str| ReadOptions { truth: Some(column.into()), ..Default::default() };
    assert_eq!(counts(&read_bytes_with("g", "a r b 1\na r c -1\n", &truth("4")).unwrap()), (1, 2, 1));
    let labelled = format!("head,relation,tail,label\n{}a,r,c,2\n", "a,r,b,1\n".repeat(200));
    assert_mentions(refusal("g.csv", &labelled), &["line 202", "neither true nor false", "`truth = -`"]);
    assert_eq!(counts(&read_bytes_with("g.csv", labelled, &truth("-")).unwrap()), (2, 3, 1));
    assert_mentions(refusal("g.csv", "head,tail,negated\na,b,1\n"), &["every row is marked as false"]);
    assert_eq!(read_triples(export("negated.tsv"), &ReadOptions::default()).unwrap().count(), 3);
}

#[test]
fn literals_are_no_entities_in_any_table() {
    for (text, literals) in [
        ("node1\tlabel\tnode2\nQ1\tP1\tQ2\nQ1\tP2\t\"a text\"\nQ1\tP3\t+5.5\nQ1\tP4\t@1.5/2.5\nQ1\tP5\t12\n", 4),
        (
            "?s\t?p\t?o\n<a:a>\t<a:r>\t<a:b>\n<a:a>\t<a:n>\t5\n<a:a>\t<a:t>\t\"say \\\"it\\\"\"\n<a:a>\t<a:t>\t\"x\"\n",
            3,
        ),
        ("s,p,o\nhttp://x/a,http://x/r,http://x/b\nhttp://x/a,http://x/n,5\nhttp://x/a,http://x/t,A text\n", 2),
        ("<a>\t<r>\t<b>\n<a>\t<born>\t\"1850\"^^xsd:gYear\n", 1),
        ("a\tr\tb\na\tmotto\t\"Onward\"@en\n", 1),
    ] {
        let data = read_bytes("graph", text);
        assert_eq!(counts(&data), (1, 2, 1), "{text}");
        assert_eq!(linkwise_graph::inspect(&data).literals, literals, "{text}");
    }
    assert_eq!(counts(&read_bytes("graph", "node1,label,node2\n1,r,2\n\"3\",\"r\",\"4\"\n")), (2, 4, 1));
    assert_eq!(counts(&read_bytes("graph", "node1,label,node2\na,in,Rome\nb,in,\"Paris, Texas\"\n")), (2, 4, 1));
}

#[test]
fn columns_beside_the_ends_give_their_names() {
    let text = "?item\t?itemLabel\t?up\t?upLabel\n<a:a>\t\"Ash\"@en\t<a:b>\t\"Tree\"@en\n";
    let data = read_bytes_with("query.tsv", text, &columns("item,up")).unwrap();
    assert_eq!(train_texts(&data), [["a:a", "edge", "a:b"]]);
    assert_eq!(data.labels.entity_name("a:b"), Some("Tree"));
}

#[test]
fn a_negation_is_never_passed_over() {
    for [no, yes] in [["NA", "TRUE"], ["f", "t"], ["\\N", "1"]] {
        let text = format!("subject,predicate,object,negated\na,r,b,{no}\na,r,c,{yes}\n");
        assert_eq!(train_texts(&read_bytes("g.csv", text)), [["a", "r", "b"]]);
    }
    assert_mentions(refusal("g.csv", "head,relation,tail,negated\na,r,b,maybe\n"), &["line 2", "`truth = -`"]);
    assert_eq!(counts(&read_bytes("g.csv", "head,relation,tail,negative\na,r,b,c\n")), (1, 2, 1));

    let facts = lines(1100, |at| format!(r#"{{"subject":"a{at}","object":"b"}}"#));
    let late = facts + r#"{"subject":"x","object":"y","negated":true}"#;
    assert_mentions(refusal("g.jsonl", &late), &["line 1101", "`truth = negated`", "`truth = -`"]);
    for (column, triples) in [("negated", 1100), ("-", 1101)] {
        let options = ReadOptions { truth: Some(column.into()), ..Default::default() };
        assert_eq!(counts(&read_bytes_with("g.jsonl", &late, &options).unwrap()).0, triples);
    }
}

#[test]
fn one_known_word_in_a_header_counts() {
    let options = ReadOptions { header: Some(true), ..Default::default() };
    for text in ["drug,disease,relation\na,b,r\n", "relation,drug,disease\nr,a,b\n", "item,property,value\na,r,b\n"] {
        assert_eq!(train_texts(&read_bytes_with("g.csv", text, &options).unwrap()), [["a", "r", "b"]], "{text}");
    }
    assert_eq!(counts(&read_bytes("g.csv", "person,attribute,value\nann,age,31\nbo,age,40\n")), (2, 4, 1));
    let owned = read_bytes_with("g.csv", "owner,verb,property\na,r,b\n", &options).unwrap_err();
    assert_mentions(owned, &["`columns = owner,verb,property`"]);
    let typed = read_bytes_with("g.csv", "drug,disease,type\na,b,r\n", &options).unwrap_err();
    assert_mentions(typed, &["`columns = drug,type,disease`", "`columns = drug,disease,type`"]);
    assert_mentions(refusal("g.csv", "user,film,rating\nann,up,5\nbo,up,3\n"), &["`columns = user,-,film,rating`"]);
}

#[test]
fn signs_weights_and_times_are_not_taken_for_something_else() {
    let plays = lines(400, |at| format!("u{}\tsong{}\t{}", at % 37, at % 61, 1 + at % 83));
    let clicks = lines(400, |at| format!("{} {} {}", at * 7 % 397, at % 61, 1_600_000_000 + at));
    let visits = lines(400, |at| format!("u{},p{},20{:02}-01-01", at % 37, at % 61, at % 83));
    for (text, options) in [
        (
            "source,target,label\na,b,positive\nb,c,negative\n",
            &["`columns = source,label,target`", "`truth = label`"][..],
        ),
        ("source,target,label\na,b,0.5\nb,c,2\n", &["`columns = source,-,target,label`"]),
        (&plays, &["`columns = 1,-,2,3`", "`columns = 1,2,3`"]),
        (&clicks, &["`columns = 1,2` to", "`columns = 1,2,3`"]),
        (&visits, &["`columns = 1,2` to", "`columns = 1,2,3`"]),
    ] {
        assert_mentions(refusal("graph.txt", text), options);
    }
}
