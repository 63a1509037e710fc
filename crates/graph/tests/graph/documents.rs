//! Files that have nodes and edges, and other formats of graph programs, in the forms that each program writes.

use linkwise_graph::{Dataset, ReadOptions};

use crate::common::*;

pub const GRAPHML: &str = r#"<?xml version='1.0' encoding='utf-8'?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
  <key id="d0" for="node" attr.name="name" attr.type="string"/>
  <key id="d1" for="node" attr.name="type" attr.type="string"><default>Site</default></key>
  <key id="d2" for="edge" attr.name="relation" attr.type="string"/>
  <key id="d3" for="edge" attr.name="source" attr.type="string"/>
  <graph edgedefault="directed">
    <data key="d0">The works</data>
    <node id="a"><data key="d0">Mill &amp; <![CDATA[Co]]></data></node>
    <node id="b"/>
    <edge source="a" target="b"><data key="d2">supplies</data><data key="d3">a survey</data></edge>
  </graph>
</graphml>
"#;

const APOC_MILL: &str =
    r#"{"type":"node","id":"a","labels":["Site"],"properties":{"id":7,"name":"Mill & Co","type":"x"}}"#;
const APOC_EDGE: &str = r#"{"id":"0","type":"relationship","label":"supplies","properties":{"label":"x","start":1850},
    "start":{"id":"a","labels":["Site"]},"end":{"id":"b","labels":["Site"]}}"#;

pub const OBO: &str = "format-version: 1.2\nimport: http://example.org/other.obo\n\n\
    [Term]\nid: a\nname: Mill \\& Co ! a remark\nnamespace: Site\nrelationship: supplies b {source=\"x\"} ! yard\n\
    intersection_of: b\n\n[Term]\nid: old\nis_a: a\nis_obsolete: true\n\n[Typedef]\nid: supplies\nname: sends to\nis_a: x\n";

#[test]
fn every_program_gives_the_same_graph() {
    let mill = r#""id":"a","name":"Mill & Co""#;
    let edge = r#""source":"a","target":"b""#;
    for (name, text) in [
        ("networkx.graphml", GRAPHML.to_owned()),
        ("no-extension", GRAPHML.to_owned()),
        (
            "multigraph.graphml",
            GRAPHML.replace(r#"target="b"><data key="d2">supplies</data>"#, r#"target="b" id="supplies">"#),
        ),
        (
            "apoc.xml",
            r#"<graphml><graph><node id="a" labels=":Site"><data key="labels">:Site</data>
            <data key="name">Mill &amp; Co</data></node><edge id="e0" source="a" target="b" label="supplies"/></graph></graphml>"#
                .to_owned(),
        ),
        (
            "yed.graphml",
            r#"<graphml xmlns:y="y"><key id="d5" for="node" yfiles.type="nodegraphics"/><key id="t" attr.name="labelV"/>
            <graph><node id="group"><graph><node id="a"><data key="t">Site</data><data key="d5"><y:ShapeNode>
            <y:NodeLabel>Mill &amp; Co<y:LabelModel/></y:NodeLabel></y:ShapeNode></data></node></graph></node>
            <edge id="e0" source="a" target="b"><data key="d9"><y:EdgeLabel>supplies</y:EdgeLabel></data></edge>
            </graph></graphml>"#
                .to_owned(),
        ),
        (
            "networkx.json",
            format!(r#"{{"multigraph":true,"graph":{{}},"nodes":[{{{mill},"type":"Site"}}],"edges":[{{{edge},"key":"supplies"}}]}}"#),
        ),
        (
            "positions.json",
            format!(r#"{{"links":[{{"source":1,"target":0,"type":"supplies"}}],"nodes":[{{"id":"b"}},{{{mill},"type":"Site"}}]}}"#),
        ),
        (
            "kgx.json",
            format!(
                r#"{{"nodes":[{{{mill},"category":["Site"]}}],
                "edges":[{{"id":"e1","subject":"a","predicate":"supplies","object":"b","source":"a survey"}}]}}"#
            ),
        ),
        (
            "cytoscape.cyjs",
            format!(
                r#"{{"data":{{}},"elements":{{"nodes":[{{"data":{{{mill},"type":"Site"}}}}],
                "edges":[{{"data":{{{edge},"interaction":"supplies"}}}}]}}}}"#
            ),
        ),
        ("apoc-lines.json", format!("{APOC_MILL}\n{APOC_EDGE}\n")),
        ("apoc-array.json", format!("[{APOC_MILL},{APOC_EDGE}]")),
        ("apoc-lists.json", format!(r#"{{"nodes":[{APOC_MILL}],"rels":[{APOC_EDGE}]}}"#)),
        ("apoc-maps.json", format!(r#"{{"nodes":{{"a":{APOC_MILL}}},"rels":{{"0":{APOC_EDGE}}}}}"#)),
        (
            "apoc.csv",
            "_id,_labels,id,name,title,type,weight,_start,_end,_type,since\n\
             a,:Site,7,,Mill & Co,x,heavy,,,,\n,,,,,,,a,b,supplies,1850\n"
                .to_owned(),
        ),
        ("sites.obo", OBO.to_owned()),
    ] {
        let data = read_bytes(name, text);
        assert_eq!(train_texts(&data), [["a", "supplies", "b"]], "{name}");
        assert_eq!(data.labels.entity_name("a"), Some("Mill & Co"), "{name}");
        assert_eq!(data.labels.entity_types("a").collect::<Vec<_>>(), ["Site"], "{name}");
    }
}

#[test]
fn nodes_without_ids_are_known_by_position_or_by_name() {
    let nodes = r#""nodes":[{"name":"Ann"},{"name":"Bo"}]"#;
    let by_position = read_bytes("g.json", format!(r#"{{{nodes},"links":[{{"source":1,"target":0,"value":2}}]}}"#));
    assert_eq!(train_texts(&by_position), [["1", "edge", "0"]]);
    assert_eq!(by_position.labels.entity_name("1"), Some("Bo"));
    let by_name = read_bytes("g.json", format!(r#"{{{nodes},"links":[{{"source":"Bo","target":"Ann"}}]}}"#));
    assert_eq!(train_texts(&by_name), [["Bo", "edge", "Ann"]]);
    let numbered_from_one = read_bytes("g.json", r#"{"nodes":[{"id":1},{"id":2}],"links":[{"source":0,"target":1}]}"#);
    assert_eq!(train_texts(&numbered_from_one), [["1", "edge", "2"]]);
}

#[test]
fn a_document_may_be_larger_than_a_record() {
    let links: Vec<_> = (0..150_000).map(|at| format!(r#"{{"source":{at},"target":{}}}"#, at + 1)).collect();
    let data = read_bytes("g.json", format!(r#"{{"nodes":[],"links":[{}]}}"#, links.join(",")));
    assert_eq!(counts(&data), (150_000, 150_001, 1));
}

#[test]
fn a_file_says_which_edges_are_undirected() {
    for (name, text) in [
        ("g.graphml", r#"<graphml><graph edgedefault="undirected"><edge source="1" target="2"/></graph></graphml>"#),
        ("g.graphml", r#"<graphml><graph><edge source="1" target="2" directed="false"/></graph></graphml>"#),
        ("g.json", r#"{"directed":false,"links":[{"source":1,"target":2}]}"#),
        ("g.mtx", "%%MatrixMarket matrix coordinate pattern symmetric\n% a remark\n2 2 1\n1 2\n"),
    ] {
        let data = read_bytes(name, text);
        assert_eq!(train_texts(&data), [["1", "edge", "2"]], "{text}");
        assert!(data.labels.is_undirected("edge"), "{text}");
    }
    let mixed = read_bytes("g.csv", "Source,Target,Type\na,b,Directed\nb,c,Undirected\n");
    assert!(!mixed.labels.is_undirected("edge"));
    assert_mentions(&mixed.notes()[0], &["directed and undirected"]);
}

#[test]
fn networkx_writes_attributes_as_python_does() {
    let text = "a b {'weight': np.float64(0.5), 'relation': \"it's, {x}\", 'at': (1, 2)}\nb c {}\n";
    for text in [text.to_owned(), text.replace("a b ", "a,b,").replace("b c ", "b,c,")] {
        let data = read_bytes("g.txt", text);
        assert_eq!(train_texts(&data), [["a", "it's, {x}", "b"], ["b", "edge", "c"]]);
        assert_eq!(data.train.weights(), Some(&[0.5, 1.0][..]));
        assert_mentions(joined(data.notes()), &["line 2: the edge has no weight", "line 2: the edge has no relation"]);
    }
}

#[test]
fn a_matrix_that_is_not_square_has_two_sets_of_ids() {
    let data = read_bytes("g.mtx", "%MatrixMarket matrix coordinate integer general\n2 3 2\n1 1 5\n2 3 1\n");
    assert_eq!(train_texts(&data), [["row:1", "edge", "column:1"], ["row:2", "edge", "column:3"]]);
}

#[test]
fn obo_names_its_relations_and_says_what_it_leaves_out() {
    let data = read_bytes("g.obo", OBO);
    assert_eq!(data.labels.relation_name("supplies"), Some("sends to"));
    assert_mentions(joined(data.notes()), &["1 obsolete term", "1 logical axiom", "1 import"]);
}

#[test]
fn sif_may_have_spaces_for_tabs_and_nodes_alone() {
    let data = read_bytes("g.sif", "alone\na r b c d\nb s c\nlast\n");
    assert_eq!(train_texts(&data), [["a", "r", "b"], ["a", "r", "c"], ["a", "r", "d"], ["b", "s", "c"]]);
    assert_mentions(&data.notes()[0], &["line 1: left out a node that stands alone (and in 1 later row)"]);
    let mostly_alone = read_bytes("g.sif", "x\ny\nz\nold mill\tsupplies\tyard\n");
    assert_eq!(train_texts(&mostly_alone), [["old mill", "supplies", "yard"]]);
}

#[test]
fn such_a_file_can_name_the_entities_of_another() {
    let files = folder(&[("nodes.graphml", GRAPHML)]);
    let options = ReadOptions { nodes: Some(files.path().join("nodes.graphml")), ..Default::default() };
    let Dataset { labels, .. } = read_bytes_with("g.tsv", "a\tr\tz\n", &options).unwrap();
    assert_eq!(labels.entity_name("a"), Some("Mill & Co"));
}

#[test]
fn xml_is_read_in_the_encoding_that_it_declares() {
    let text = GRAPHML.replace("utf-8", "ISO-8859-1").replace("Mill", "M\u{fc}hle");
    let latin: Vec<u8> = text.chars().map(|c| c as u8).collect();
    assert_eq!(read_bytes("g.graphml", latin).labels.entity_name("a"), Some("Mühle & Co"));
}

#[test]
fn bad_files_are_refused_with_their_line() {
    let outside =
        r#"<!DOCTYPE graphml [<!ENTITY x SYSTEM "other.txt">]><graphml><graph><node id="&x;"/></graph></graphml>"#;
    let matrix = "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 0.5\n";
    for (name, text, parts) in [
        ("g.graphml", GRAPHML.replace("</graphml>", ""), &["cut off"][..]),
        ("g.graphml", GRAPHML.replace(" target=\"b\"", ""), &["line 11", "has no target"]),
        ("g.graphml", GRAPHML.replace("<node id=\"b\"/>", "<hyperedge/>"), &["line 10", "hyperedge"]),
        ("g.graphml", outside.to_owned(), &["line 1", "not valid GraphML"]),
        ("g.json", "{\"nodes\":[],\n\"links\":[{\"source\":1,\n".to_owned(), &["line 3", "not valid JSON"]),
        (
            "g.json",
            "{\"links\":[{\"source\":1,\"target\":2},\n{\"source\":1}]}".to_owned(),
            &["line 2", "tail is missing"],
        ),
        ("g.edgelist", "a b {}\nold mill b {}\n".to_owned(), &["line 2", "two nodes and a dict"]),
        ("g.mtx", matrix.to_owned(), &["promises 2 entries but the file has 1"]),
        ("g.mtx", format!("{matrix}3 1 1\n"), &["line 4", "2 by 2"]),
        ("g.mtx", "2 2 1\n1 2 5\n".to_owned(), &["line 1", "%%MatrixMarket"]),
        ("g.mtx", matrix.replace("coordinate", "array"), &["line 1", "sparse"]),
        ("g.obo", "[Term]\nid: a\nis_a:\n".to_owned(), &["line 3", "its target"]),
        ("g.sif", "a r b 0.9\n".to_owned(), &["line 1", "`columns = 1,2,3,4`"]),
    ] {
        assert_mentions(refusal(name, text), parts);
    }
}

#[test]
fn a_format_that_is_not_read_is_named() {
    for (name, text, format) in [
        ("g.gml", "# a graph\n", "GML"),
        ("g", "graph [\n  node [ id 0 ]\n]\n", "GML"),
        ("g.xml", "<?xml version=\"1.0\"?>\n<gexf version=\"1.2\"/>", "GEXF"),
        ("g.json", "{\n \"head\": {\"vars\": [\"s\"]}, \"results\": {}}", "a SPARQL result in XML or JSON"),
        ("g.json", "{\"graphs\" : [ {\"nodes\": []} ]}", "OBO Graphs JSON"),
        ("g.net", "*Vertices 2\n1 \"a\"\n", "Pajek"),
        ("g.owl", "<?xml version=\"1.0\"?>\n<Ontology xmlns=\"o\"/>", "OWL/XML"),
        ("g.ttl", "@prefix : <http://x/> .\n<< :a :r :b >> :by :c .\n", "RDF-star"),
        ("g.ttl", "@prefix : <http://x/> .\n:a :r :b {| :by :c |} .\n", "RDF-star"),
        ("g.nt", "<< <a:a> <a:r> <a:b> >> <a:by> <a:c> .\n", "RDF-star"),
    ] {
        assert_mentions(refusal(name, text), &[name, &format!("this is {format},")]);
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let deep = "[".repeat(MAX_DEPTH);
    let keys: String = (0..MAX_COLUMNS).map(|at| format!(",\"k{at}\":1")).collect();
    let chain: String = (0..2 * MAX_DEPTH).map(|at| format!("\"a{at}\":\"a{}:x/\",", at + 1)).collect();
    let long = "x".repeat(MAX_ROW_BYTES + 1);
    for (name, text, limit) in [
        ("g.graphml", format!("<graphml>{}", "<graph>".repeat(MAX_DEPTH)), "limit of 128"),
        ("g.json", format!("{{\"links\":{deep}"), "limit of 128"),
        ("g.jsonld", format!("{{\"@graph\":{deep}"), "limit of 128"),
        ("g.json", format!("{{\"links\":[{{\"source\":1,\"target\":2{keys}}}]}}"), "limit of 4096"),
        ("g.graphml", GRAPHML.replace("supplies", &long), "limit of 1 MiB"),
        ("g.jsonld", format!("{{\"@context\":{{{chain}\"b\":\"http://x/\"}}}}"), "limit of 128 terms"),
        ("g.obo", format!("[Term]\nid: {long}\n"), "limit of 1 MiB"),
    ] {
        assert_mentions(refusal(name, text), &[name, limit]);
    }
}

#[test]
fn the_attributes_of_graphml_cannot_fill_the_memory() {
    let graph = |name: &str, values| {
        let data = r#"<data key="k"/>"#.repeat(values);
        format!(r#"<graphml><key id="k" attr.name="{name}"/><graph><node id="a">{data}</node></graph></graphml>"#)
    };
    assert_mentions(refusal("g.graphml", graph(&"n".repeat(2000), 1)), &["line 1", "limit of 1 KiB"]);
    assert_mentions(refusal("g.graphml", graph("n", MAX_COLUMNS)), &["line 1", "4096 attributes"]);
}

#[test]
fn a_whole_number_after_words_is_not_taken_for_a_target_in_sif() {
    assert_mentions(refusal("g.sif", "a pp b 5\nb pp c 7\n"), &["line 1", "`columns = 1,2,3,4`"]);
    assert_eq!(counts(&read_bytes("g.sif", "1 pp 2 5\n")), (2, 3, 1));
}
