//! Text tables as people and programs save them.

use linkwise_graph::ReadOptions;

use crate::common::*;

const CLEAN: [[&str; 3]; 2] = [["a", "r", "b"], ["b", "r", "c"]];

#[test]
fn every_spelling_of_a_table_gives_the_same_triples() {
    for text in [
        "a\tr\tb\nb\tr\tc",
        "a,r,b\r\nb,r,c\r\n",
        "a;r;b\rb;r;c\r",
        "a|r|b\n\n\nb|r|c\n||\n",
        "  a   r b\nb r  c \n",
        "a, r, b\nb , \"r\" , c\n",
        "a\tr\tb\t\nb\tr\tc\t\n",
        "\u{feff}\"a\"\t\"r\"\t\"b\"\n\"b\"\t\"r\"\t\"c\"\n",
        "Tail,HEAD, Relation \nb,a,r\nc,b,r\n",
        "My graph\nExported today, by me\n\nsource;type;target\na;r;b\nb;r;c\n",
        "Links from here to there,,\n,,\nsubject,predicate,object\na,r,b\nb,r,c\n",
        "sep=;\na;r;b\nb;r;c\n",
        "# a comment\n#another\na\tr\tb\nb\tr\tc\n",
        "head,relation,tail\na,r,b\n\u{feff}head,relation,tail\nb,r,c\n",
        "source,verb,target\na,r,b\nb,r,c\n",
        "source,subject,predicate,object\nweb,a,r,b\nweb,b,r,c\n",
        "head\trelation\ttail\tnote\na\tr\tb\t\"two\nlines\"\nb\tr\tc\t\"a\ttab\"\n",
        "s p o\na r b\nb r c\n",
    ] {
        assert_eq!(train_texts(&read_bytes("graph", text)), CLEAN, "{text:?}");
    }
}

#[test]
fn whatever_is_skipped_or_changed_is_noted() {
    for (text, note) in [
        ("Title\nhead,relation,tail\na,r,b\n", "line 1: skipped 1 line above the table, starting \"Title\""),
        ("a\tr\tb\nb \tr\tc\n", "line 2: spaces around a cell were removed"),
        ("a\tr\t\"b\"\n", "line 1: quotes around a whole cell were removed"),
        ("head,relation,tail\na,r,b\nhead,relation,tail\n", "line 3: skipped a repeat of the header"),
        ("\"a,r,b\nc\",r,d\n", "line 1: an id holds a line break"),
        ("drug,effect,protein\na,r,b\nb,r,c\n", "\"drug\", \"effect\", \"protein\" was read as a triple"),
        ("Köln,r,b\nKo\u{308}ln,r,b\n", "1 pair, such as \"Ko\\u{308}ln\" and \"K\\u{f6}ln\""),
        ("a,lies on,b\nb,lies\u{a0}on,c\n", "ids that look the same are read as different"),
        ("a,owns,b\nb,ｏｗｎｓ,c\n", "ids that look the same are read as different"),
        ("a,owns,b\nb,owns.,c\n", "differ only in a full stop"),
        ("a has 0.5\nb has 1.5\n", "`columns = 1,-,2,3`"),
    ] {
        assert_mentions(joined(read_bytes("graph", text).notes()), &[note]);
    }
}

#[test]
fn ids_that_look_like_something_else_are_kept() {
    for head in ["PAR1", "BZh", "BZW1", "#tag", "'=x", "\"Weird Al\" Yankovic", "a, b; c | d", "5\""] {
        assert_eq!(train_texts(&read_bytes("graph", format!("{head}\tr\tb\n"))), [[head, "r", "b"]]);
    }
    assert_eq!(train_texts(&read_bytes("graph", "\"a\tr\tb\"\nc\tr\td\n")), [["\"a", "r", "b\""], ["c", "r", "d"]]);
    assert_eq!(train_texts(&read_bytes("graph", "a b")), [["a", "edge", "b"]]);
}

#[test]
fn bad_tables_are_refused_with_the_line_and_a_remedy() {
    for (text, parts) in [
        ("a,r,b,x\nb,r,c,y\n", &["line 1", "\"a\", \"r\", \"b\", \"x\"", "`columns = "][..]),
        ("source,target,colour\na,b,red\n", &["unclear which is the relation", "`columns = "]),
        ("head,head,relation,tail\na,b,r,c\n", &["two columns are called \"head\""]),
        ("a,r,b\n\"b,r,c\nc,r,d\n", &["line 2", "quote"]),
        ("a,r,\"b\nb\"\nb,r,c\nc,r,d,e\n", &["line 4", "expected 3 columns but found 4"]),
        ("a,lies on,b\nb,lies on,c\nc,lies on\n", &["line 3", "expected 3 columns"]),
        ("a,r,b\nb,,c\n", &["line 2", "the relation is missing"]),
        ("head,relation,tail\n", &["no triples"]),
        ("", &["no triples"]),
        ("a\nb\n", &["a head and a tail"]),
        ("3\n0 1 0\n1 2 0\n", &["promises 3 triples but the file has 2"]),
        ("PK\x03\x04....", &["save the sheet as CSV"]),
        ("a\tr\tb\n\x1b[2J\tr\n", &["\\u{1b}[2J"]),
    ] {
        assert_mentions(refusal("graph", text), parts);
    }
}

#[test]
fn options_choose_columns_and_header() {
    let text = "Title\nprotein,year,drug,effect\nb,1,a,r\nc,2,b,r\n";
    assert_eq!(train_texts(&read_bytes_with("g", text, &columns("Drug,effect,protein")).unwrap()), CLEAN);
    let with_header = ReadOptions { header: Some(true), ..columns("3,4,1") };
    assert_eq!(train_texts(&read_bytes_with("g", text, &with_header).unwrap()), CLEAN);
    let without = ReadOptions { header: Some(false), ..Default::default() };
    assert_eq!(train_texts(&read_bytes_with("g", "head,type,tail\n", &without).unwrap()), [["head", "type", "tail"]]);
    assert_mentions(read_bytes_with("g", "a,r,b\n", &columns("1,2,4")).unwrap_err(), &["no column \"4\"", "1 to 3"]);
    assert_mentions(read_bytes_with("g", "a,r,b\n", &columns("1,2,1")).unwrap_err(), &["same column twice"]);
}

#[test]
fn edge_lists_have_one_relation() {
    let data = read_bytes("graph.txt", "# Directed graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n");
    assert_eq!(train_texts(&data), [["0", "edge", "1"], ["1", "edge", "2"]]);
}

#[test]
fn encodings_come_from_the_mark_or_the_option_and_are_never_guessed() {
    let utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    assert_eq!(train_texts(&read_bytes("g", utf16("\u{feff}Köln\tr\tb\r\n"))), [["Köln", "r", "b"]]);
    assert_mentions(refusal("g", utf16("a\tr\tb\n")), &["`encoding = utf-16le`"]);
    let latin = b"a,r,b\nK\xf6ln,r,b\n";
    assert_mentions(refusal("g", latin), &["line 2", "not valid UTF-8", "`encoding = "]);
    let options = ReadOptions { encoding: Some("latin-1".into()), ..Default::default() };
    assert_eq!(train_texts(&read_bytes_with("g", latin, &options).unwrap())[0], ["Köln", "r", "b"]);
}

#[test]
fn weights_keep_every_row_and_its_line() {
    let data = read_bytes("g.csv", "source;target;weight\nb;c;0,5\na;b;-2\nb;c;1e3\n");
    assert_eq!(data.train.weights(), Some(&[0.5, -2.0][..]));
    let rows = data.weighted_rows();
    assert_eq!(rows.iter().map(|row| (row.weight, row.line)).collect::<Vec<_>>(), [(0.5, 2), (-2.0, 3), (1e3, 4)]);
    assert_mentions(data.weight_location(&rows[1]), &["g.csv, line 3"]);
    assert_mentions(joined(data.notes()), &["line 4: a triple is repeated with another weight"]);
    for weight in ["1,234", "NaN", "heavy", ""] {
        let text = format!("source;target;weight\na;b;{weight}\n");
        assert_mentions(refusal("g.csv", &text), &["line 2", "weight", weight]);
        assert_eq!(read_bytes_with("g.csv", text, &columns("1,-,2,-")).unwrap().train.weights(), None);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    assert_mentions(refusal("g", format!("a\tr\tb\n{}\tr\tb\n", "x".repeat(MAX_ROW_BYTES))), &["line 2", "1 MiB"]);
    assert_mentions(refusal("g", "x".repeat(5 * MAX_ROW_BYTES)), &["line 1", "1 MiB"]);
    assert_mentions(refusal("g", "x,".repeat(MAX_COLUMNS + 1)), &["line 1", "4096 columns"]);
}

#[test]
fn rows_survive_the_ends_of_buffers() {
    let long = "é".repeat(40);
    let text: String = (0..60_000).map(|i| format!("{long}{i},r,\"{long}{}\"\r\n", i + 1)).collect();
    assert_eq!(counts(&read_bytes("g.csv", &text)), (60_000, 60_001, 1));
    assert_mentions(refusal("g.csv", text + "a,r\r\n"), &["line 60001"]);
}
