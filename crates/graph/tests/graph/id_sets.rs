//! Separate sets of ids, and RDF's prefixes: how they are read and found, and that they last.

use linkwise_graph::split::split;
use linkwise_graph::{Dataset, NodeTable, ReadOptions, RelationId, Side, SplitOptions};

use crate::common::*;

const READINGS: &str =
    "head,head_type,relation,tail,tail_type\n1,Reader,read,1,Book\n2,Reader,read,1,Book\n1,Reader,read,3,Book\n";

fn with_nodes(text: &str, options: ReadOptions) -> linkwise_graph::Result<Dataset> {
    let files = folder(&[("nodes.csv", text)]);
    read_bytes_with("g.csv", READINGS, &ReadOptions { nodes: Some(files.path().join("nodes.csv")), ..options })
}

#[test]
fn types_that_share_no_id_change_no_id() {
    let data = read_bytes("g.csv", "head,head_type,tail,tail_type,head_name\nGO:1,GO,b,Book,Ann\n");
    assert_eq!(train_texts(&data), [["GO:1", "edge", "b"]]);
    assert!(!data.labels.has_id_sets());
    assert_eq!(data.labels.entity_name("GO:1"), Some("Ann"));
    assert_eq!(data.labels.entity_types("b").collect::<Vec<_>>(), ["Book"]);
}

#[test]
fn the_user_can_say_that_an_id_is_one_entity() {
    let options = ReadOptions { id_sets: Some(vec!["shared".into()]), ..Default::default() };
    let data = read_bytes_with("g.csv", READINGS, &options).unwrap();
    assert_eq!(counts(&data), (3, 3, 1));
    assert_eq!(data.labels.entity_types("1").collect::<Vec<_>>(), ["Reader", "Book"]);
}

#[test]
fn an_id_is_found_by_its_place_or_with_its_set() {
    let Dataset { train, labels, .. } = read_bytes("g.csv", READINGS);
    let at = |text, side| labels.find_end(&train, text, RelationId(0), side).map(|found| train.entities().text(found));
    assert_eq!([at("1", Side::Head).unwrap(), at("1", Side::Tail).unwrap()], ["Reader:1", "Book:1"]);
    assert_eq!(at("Book:1", Side::Head).unwrap(), "Book:1");
    assert_mentions(at("3", Side::Head).unwrap_err(), &["unknown entity \"3\"", "\"Book:3\""]);
    assert_eq!(train.entities().text(labels.find_entity(&train, "3").unwrap()), "Book:3");
    assert_mentions(labels.find_entity(&train, "1").unwrap_err(), &["\"Book:1\"", "\"Reader:1\""]);
    assert_eq!((labels.entity_set("Book:1"), labels.entity_id("Book:1")), (Some("Book"), "1"));
}

#[test]
fn nodes_name_either_set() {
    for text in ["bookId,title\n1,Dune\n2,Emma\n", "id:ID(Book),name\n1,Dune\n", "id,name,type\n1,Dune,book\n"] {
        let labels = with_nodes(text, ReadOptions::default()).unwrap().labels;
        let names = ["Book:1", "Reader:1", "Reader:2"].map(|key| labels.entity_name(key));
        assert_eq!(names, [Some("Dune"), None, None], "{text}");
    }
    assert_mentions(with_nodes("1,Dune\n", ReadOptions::default()).unwrap_err(), &["line 1", "`nodes = Reader=FILE`"]);

    let files = folder(&[("books.csv", "1,Dune\n"), ("readers.csv", "1,Ann\n")]);
    let table = |set: &str, name| NodeTable { path: files.path().join(name), set: Some(set.into()) };
    let more_nodes = vec![table("book", "books.csv"), table("Reader", "readers.csv")];
    let options = ReadOptions { more_nodes, ..Default::default() };
    let labels = read_bytes_with("g.csv", READINGS, &options).unwrap().labels;
    assert_eq!([labels.entity_name("Book:1"), labels.entity_name("Reader:1")], [Some("Dune"), Some("Ann")]);
    assert_mentions(read_bytes_with("g.csv", "a,r,b\n", &options).unwrap_err(), &["no set of ids", "`id_sets`"]);
}

#[test]
fn the_user_chooses_the_key_of_the_nodes_and_names_the_relations() {
    let files =
        folder(&[("nodes.csv", "rowId,codeId,title\n2,1,Ash\n1,2,Elm\n"), ("relations.csv", "r,lies beside\n")]);
    let mut options = ReadOptions { nodes: Some(files.path().join("nodes.csv")), ..Default::default() };
    let error = read_bytes_with("g.csv", "1,r,2\n", &options).unwrap_err();
    assert_mentions(error, &["`nodes_key = \"rowId\"`", "`nodes_key = \"codeId\"`"]);
    options.nodes_key = Some("codeId".into());
    options.relations = Some(files.path().join("relations.csv"));
    let labels = read_bytes_with("g.csv", "1,r,2\n", &options).unwrap().labels;
    assert_eq!([labels.entity_name("1"), labels.relation_name("r")], [Some("Ash"), Some("lies beside")]);
}

#[test]
fn a_held_out_file_without_types_takes_them_from_its_relations() {
    let files = folder(&[("train.csv", READINGS), ("valid.csv", "2,read,3\n2,read,1\n")]);
    read(files.path().join("train.csv")).pack(files.path().join("data.pack")).unwrap();
    let valid = files.path().join("valid.csv");
    let packed = Dataset::read_with_valid(files.path().join("data.pack"), valid, &ReadOptions::default()).unwrap();
    for data in [read(&files), packed] {
        assert_eq!(texts(&data.train, &data.valid), [["Reader:2", "read", "Book:1"], ["Reader:2", "read", "Book:3"]]);
        assert_eq!(data.train.entities().len(), 4);
    }
}

#[test]
fn declared_prefixes_work_in_queries_and_shorten_captions() {
    let json = r#"{"@context":{"e":"http://x/"},"@id":"e:a","@type":"e:City","e:on":{"@id":"e:b"}}"#;
    let xml = r#"<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://x/">
        <e:City rdf:about="http://x/a"><e:on rdf:resource="http://x/b"/></e:City></rdf:RDF>"#;
    for (name, text) in
        [("g.ttl", "@prefix e: <http://x/> .\ne:a a e:City ; e:on e:b ."), ("g.json", json), ("g.rdf", xml)]
    {
        let Dataset { train, labels, .. } = read_bytes(name, text);
        let city = labels.find_entity(&train, "e:a").unwrap();
        assert_eq!(train.entities().text(city), "http://x/a", "{name}");
        assert_eq!(train.relations().text(labels.find_relation(&train, "e:on").unwrap()), "http://x/on");
        assert_eq!(labels.entities_of_type(&train, "e:City").unwrap(), [city]);
        assert_eq!(labels.relation_caption("http://x/on"), "e:on");
    }
}

/// The data set after a split in memory, after one into a folder, and after packing.
fn after_each_journey(data: &Dataset) -> [Dataset; 3] {
    let parts = split(data, &SplitOptions::default()).unwrap();
    let written = folder::<&str>(&[]);
    parts.write(&written).unwrap();
    [parts.to_dataset(), read(&written), Dataset::from_bytes(&data.to_bytes().unwrap()).unwrap()]
}

#[test]
fn sets_last_through_splitting_and_packing() {
    let ratings: String = (0..36).map(|at| format!("{},{}\n", at / 6, at % 6)).collect();
    let files = folder(&[
        ("ratings.csv", format!("userId,movieId\n{ratings}")),
        ("movies.csv", "movieId,title\n1,Up\n".into()),
    ]);
    let source = read(&files);
    for data in after_each_journey(&source) {
        let all = [data.train.triples(), &data.valid, &data.test].concat();
        assert_eq!(texts(&data.train, &all), train_texts(&source));
        assert_eq!([data.labels.entity_name("movie:1"), data.labels.entity_name("user:1")], [Some("Up"), None]);
        let user = data.labels.find_end(&data.train, "1", RelationId(0), Side::Head).unwrap();
        assert_eq!(data.train.entities().text(user), "user:1");
    }
}

#[test]
fn prefixes_and_directions_last_through_splitting_and_packing() {
    let statements: String = (0..36).map(|at| format!(":a{} e:r :b{} .\n", at / 6, at % 6)).collect();
    let mut source = read_bytes("g.ttl", format!("@prefix : <http://x/> .\n@prefix e: <http://x/e#> .\n{statements}"));
    source.labels.set_undirected("http://x/e#r");
    for Dataset { labels, .. } in after_each_journey(&source) {
        assert_eq!([labels.entity_caption("http://x/a1"), labels.relation_caption("http://x/e#r")], [":a1", "e:r"]);
        assert!(labels.is_undirected("http://x/e#r"));
    }
}
