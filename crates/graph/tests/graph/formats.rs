//! Compression, JSON Lines, RDF and Parquet.

use std::io::Read;
use std::sync::Arc;

use parquet::data_type::{ByteArray, ByteArrayType, FixedLenByteArrayType, Int64Type};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use crate::common::*;

pub const TURTLE: &str = r#"@prefix : <http://x/> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
:a a :City ; rdfs:label "Köln"@de, "Cologne"@en, "Colonia"@it ; :size 5 ; :on [ :near :b ] .
:on rdfs:label "lies on" .
"#;

pub const XML: &str = r#"<?xml version="1.0"?>
<!DOCTYPE rdf:RDF [ <!ENTITY x "http://x/"> ]>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="http://x/">
  <rdf:Description rdf:about="&x;a"><r rdf:resource="&x;b"/><size>5</size></rdf:Description>
</rdf:RDF>
"#;

pub fn compressed(format: &str, text: impl AsRef<[u8]>) -> Vec<u8> {
    let (text, mut bytes) = (text.as_ref(), Vec::new());
    let mut encoder: Box<dyn Read> = match format {
        "gzip" => Box::new(flate2::read::GzEncoder::new(text, flate2::Compression::fast())),
        "bzip2" => Box::new(bzip2::read::BzEncoder::new(text, bzip2::Compression::fast())),
        "xz" => Box::new(liblzma::read::XzEncoder::new(text, 1)),
        _ => Box::new(zstd::stream::read::Encoder::new(text, 1).unwrap()),
    };
    encoder.read_to_end(&mut bytes).unwrap();
    bytes
}

/// Two rows, with numbers for heads and a relation that may be null.
pub fn parquet(relations: [Option<&str>; 2]) -> Vec<u8> {
    let schema = "message graph { required int64 head; optional binary relation (UTF8); required binary tail (UTF8); }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let properties = WriterProperties::builder().set_compression(parquet::basic::Compression::SNAPPY).build();
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties)).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut heads = group.next_column().unwrap().unwrap();
    heads.typed::<Int64Type>().write_batch(&[7, 1 << 60], None, None).unwrap();
    heads.close().unwrap();
    for texts in [relations, [Some("007"), Some("7")]] {
        let values: Vec<ByteArray> = texts.iter().flatten().map(|&text| text.into()).collect();
        let mut column = group.next_column().unwrap().unwrap();
        column
            .typed::<ByteArrayType>()
            .write_batch(&values, Some(&texts.map(|text| text.is_some().into())), None)
            .unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn compressed_files_are_read_to_their_end_or_refused() {
    for format in ["gzip", "bzip2", "xz", "zstd"] {
        let joined = [compressed(format, "a\tr\tb\n"), compressed(format, "b\tr\tc\n")].concat();
        assert_eq!(train_texts(&read_bytes("graph", &joined)), [["a", "r", "b"], ["b", "r", "c"]], "{format:?}");
        assert_mentions(refusal("graph", &joined[..joined.len() - 3]), &["cannot read", "graph"]);
    }
}

#[test]
fn json_values_stay_as_typed() {
    for text in [
        "{\"head\":1.50,\"relation\":\"r\",\"tail\":\"\\u00e9\"}\n\n{\"tail\":\" b\",\"x\":[],\"relation\":\"r\",\"head\":true}",
        "[1.50,\"r\",\"é\"]\r\n[true,\"r\",\" b\"]\r\n",
        "[\n {\"s\": 1.50,\n \"p\": \"r\", \"o\": \"é\"},\n {\"s\": true, \"p\": \"r\", \"o\": \" b\"}\n]\n",
    ] {
        assert_eq!(train_texts(&read_bytes("g.jsonl", text)), [["1.50", "r", "é"], ["true", "r", " b"]]);
    }
    assert_eq!(train_texts(&read_bytes("g", "{\"from\":\"a\",\"to\":\"b\"}")), [["a", "edge", "b"]]);
}

#[test]
fn bad_json_is_refused_with_its_line() {
    for (line, cause) in [
        (r#"{"head":"a","relation":"r"}"#, "the tail is missing"),
        (r#"{"head":"a","relation":"r","tail":["b"]}"#, "not a single value"),
        (r#"{"head":"a","head":"b","relation":"r","tail":"b"}"#, "occurs twice"),
        (r#"{"head":"a","rel"#, "not a valid JSON record"),
        (r#"["a","r","b"]"#, "mixes objects and arrays"),
        ("{}", "the head is missing"),
    ] {
        assert_mentions(
            refusal("g.jsonl", format!("{{\"head\":1,\"relation\":2,\"tail\":3}}\n{line}\n")),
            &["line 2", cause],
        );
    }
    assert_mentions(refusal("g.jsonl", r#"{"x":"a","y":"r","z":"b"}"#), &["\"x\", \"y\", \"z\"", "`columns = "]);
    assert_mentions(refusal("g.json", r#"[{"from":"a","to":"b"},"#), &["cut off"]);
}

#[test]
fn every_rdf_syntax_is_known_by_its_extension_or_its_start() {
    for (name, text) in [
        ("g.nt", "<http://x/a> <http://x/r> <http://x/b> .\n<http://x/a> <http://x/size> \"5\" .\n"),
        ("g.nq", "<http://x/a> <http://x/r> <http://x/b> <http://x/g> .\n<http://x/a> <http://x/size> \"5\" ."),
        ("g.ttl", "# A remark\nPREFIX : <http://x/>\n:a :r :b ; :size 5 ."),
        ("g.rdf", XML),
    ] {
        for data in [read_bytes(name, text), read_bytes("g", text)] {
            assert_eq!(train_texts(&data), [["http://x/a", "http://x/r", "http://x/b"]], "{name}");
            assert_mentions(&data.notes()[0], &["left out 1 statement"]);
        }
    }
}

#[test]
fn rdf_gives_names_types_and_repeatable_blank_nodes() {
    let data = read_bytes("g.ttl", TURTLE);
    assert_eq!(data.labels.entity_name("http://x/a"), Some("Cologne"));
    assert_eq!(data.labels.relation_name("http://x/on"), Some("lies on"));
    assert_eq!(data.labels.entity_types("http://x/a").collect::<Vec<_>>(), ["http://x/City"]);
    assert_eq!(train_texts(&data)[0], ["_:g/1", "http://x/near", "http://x/b"]);
    assert_eq!(counts(&data), (3, 4, 3));
}

#[test]
fn bad_rdf_is_refused() {
    assert_mentions(refusal("g.nt", "<a:a> <a:r> <a:b> .\n<a:a> <a:r> .\n"), &["line 2", "not valid RDF"]);
    assert_mentions(refusal("g.ttl", &TURTLE[..TURTLE.len() - 3]), &["line 4", "not valid RDF"]);
    assert_mentions(refusal("g.rdf", XML.replace("</size>", "</other>")), &["line 4", "not valid RDF"]);
    assert_mentions(refusal("g.rdf", XML.replace("</rdf:RDF>", "")), &["line 4", "cut off"]);
    assert_mentions(refusal("g.xml", "<library><book/></library>"), &["no rdf:RDF element"]);
    let doubling: String = (1..40).map(|i| format!("<!ENTITY x{i} \"&x{0};&x{0};\">", i - 1)).collect();
    let remote = r#"{"@context":"https://example.org/context","@id":"a","knows":{"@id":"b"}}"#;
    assert_mentions(refusal("g.jsonld", remote), &["fetches none", "@context"]);
    assert_mentions(refusal("g.rdf", XML.replace("]>", &format!("<!ENTITY x0 \"x\">{doubling}]>"))), &["1 KiB"]);
}

#[test]
fn parquet_values_become_text() {
    let bytes = parquet([Some("r"); 2]);
    for name in ["g.parquet", "g"] {
        assert_eq!(train_texts(&read_bytes(name, &bytes)), [["1152921504606846976", "r", "7"], ["7", "r", "007"]]);
    }
    assert_mentions(refusal("g.parquet", parquet([Some("r"), None])), &["row 2", "the relation is missing"]);
    assert_mentions(refusal("g.parquet", &bytes[..bytes.len() - 9]), &["cannot read this as Parquet"]);
}

#[test]
fn parquet_ids_may_be_uuids_beside_columns_of_odd_types() {
    let schema = "message graph {
        required fixed_len_byte_array(16) source (UUID);
        required fixed_len_byte_array(12) lasted (INTERVAL);
        required group place { required fixed_len_byte_array(2) code; }
        required fixed_len_byte_array(16) target;
    }";
    let schema = Arc::new(parquet::schema::parser::parse_message_type(schema).unwrap());
    let mut file = SerializedFileWriter::new(Vec::new(), schema, Arc::default()).unwrap();
    let mut group = file.next_row_group().unwrap();
    for bytes in [(0..16).collect(), vec![1; 12], vec![1; 2], vec![0xff; 16]] {
        let mut column = group.next_column().unwrap().unwrap();
        column.typed::<FixedLenByteArrayType>().write_batch(&[bytes.into()], None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    let data = read_bytes("g.parquet", file.into_inner().unwrap());
    let expected = ["00010203-0405-0607-0809-0a0b0c0d0e0f", "edge", "ffffffff-ffff-ffff-ffff-ffffffffffff"];
    assert_eq!(train_texts(&data), [expected]);
}
