//! Workbooks, archives, and tables in several parts.

use std::fs;
use std::io::{Cursor, Write};

use linkwise_graph::{Dataset, ReadOptions};
use zip::write::SimpleFileOptions;

use crate::common::*;
use crate::formats::{compressed, parquet};

pub fn zip(files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in files {
        let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        archive.start_file(name.as_ref(), options).unwrap();
        archive.write_all(bytes.as_ref()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn tar(files: &[(impl AsRef<str>, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, name.as_ref(), text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

/// The XML of the rows of comma-separated text. Its numbers become numbers, and `#N/A` an error.
pub fn sheet(text: &str) -> String {
    let cell = |place: String, value: &str| match value {
        "" => String::new(),
        "#N/A" => format!(r#"<c r="{place}" t="e"><v>{value}</v></c>"#),
        _ if value.parse::<f64>().is_ok() => format!(r#"<c r="{place}"><v>{value}</v></c>"#),
        _ => format!(r#"<c r="{place}" t="inlineStr"><is><t>{value}</t></is></c>"#),
    };
    let row = |(line, number): (&str, usize)| {
        let cells = line.split(',').zip('A'..).map(|(value, column)| cell(format!("{column}{number}"), value));
        format!(r#"<row r="{number}">{}</row>"#, cells.collect::<String>())
    };
    text.lines().zip(1..).map(row).collect()
}

/// A workbook of sheets, each with its name and the XML of its rows.
pub fn workbook(sheets: &[(&str, String)]) -> Vec<u8> {
    const TYPES: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut files = Vec::new();
    let mut listed = String::new();
    let mut links = String::new();
    for (at, (name, rows)) in sheets.iter().enumerate() {
        listed += &format!(r#"<sheet name="{name}" sheetId="{at}" r:id="s{at}"/>"#);
        links += &format!(r#"<Relationship Id="s{at}" Type="{TYPES}/worksheet" Target="worksheets/{at}.xml"/>"#);
        files
            .push((format!("xl/worksheets/{at}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")));
    }
    let root = format!(r#"<Relationship Id="w" Type="{TYPES}/officeDocument" Target="xl/workbook.xml"/>"#);
    files.push(("_rels/.rels".into(), format!("<Relationships>{root}</Relationships>")));
    files.push((
        "xl/workbook.xml".into(),
        format!(r#"<workbook xmlns:r="{TYPES}"><sheets>{listed}</sheets></workbook>"#),
    ));
    files.push(("xl/_rels/workbook.xml.rels".into(), format!("<Relationships>{links}</Relationships>")));
    zip(&files)
}

#[test]
fn a_workbook_has_its_edges_and_its_nodes_found() {
    let bytes = workbook(&[
        ("About", sheet("Made by me")),
        ("Sites", sheet("id,name\n7,Mill")),
        ("Links", sheet(",Our links\n\n,source,type,target\n,7.0,supplies,12345678901")),
    ]);
    let data = read_bytes("g.xlsx", &bytes);
    assert_eq!(train_texts(&data), [["7", "supplies", "12345678901"]]);
    assert_eq!(data.labels.entity_name("7"), Some("Mill"));
    assert_mentions(joined(data.notes()), &["read the sheet \"Links\", and not \"About\""]);
}

#[test]
fn of_two_sheets_with_triples_the_user_chooses() {
    let bytes = workbook(&[("Old", sheet("head,tail\na,b")), ("New", sheet("head,tail\nc,d"))]);
    assert_mentions(refusal("g.xlsx", &bytes), &["`sheet = \"Old\"`", "`sheet = \"New\"`"]);
    let chosen = |name: &str| ReadOptions { sheet: Some(name.into()), ..Default::default() };
    assert_eq!(train_texts(&read_bytes_with("g.xlsx", &bytes, &chosen("New")).unwrap()), [["c", "edge", "d"]]);
    assert_mentions(read_bytes_with("g.xlsx", &bytes, &chosen("Next")).unwrap_err(), &["no sheet \"Next\""]);
    assert_mentions(read_bytes_with("g.csv", "a,b\n", &chosen("New")).unwrap_err(), &["`sheet` is for workbooks"]);
}

#[test]
fn bad_workbooks_are_refused() {
    let failed = workbook(&[("Links", sheet("head,tail\na,b\nb,#N/A"))]);
    assert_mentions(refusal("g.xlsx", failed), &["g.xlsx, row 3", "#N/A"]);
    let far = workbook(&[("Links", sheet("head,tail") + r#"<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>"#)]);
    assert_mentions(refusal("g.xlsx", far), &["row 1048576", "limit of 4096"]);

    let mut swollen = zip(&[("xl/sharedStrings.xml", "")]);
    let entry = swollen.windows(4).position(|mark| mark == b"PK\x01\x02").unwrap();
    swollen[entry + 24..][..4].copy_from_slice(&(MAX_WORKBOOK_BYTES as u32 + 1).to_le_bytes());
    assert_mentions(refusal("g.xlsx", swollen), &["limit of 1 GiB"]);
}

#[test]
fn an_archive_is_read_as_the_folder_or_the_file_in_it() {
    let files = [
        ("set/train.tsv", "a\tr\tb\n"),
        ("set/._train.tsv", "\0"),
        ("set/test.tsv", "b\tr\ta\n"),
        ("set/entities.tsv", "a\tAnn\n"),
        ("set/README.md", "About it"),
    ];
    for (name, bytes) in [("g.tar.gz", compressed("gzip", tar(&files))), ("g.tar", tar(&files)), ("g.zip", zip(&files))]
    {
        let data = read_bytes(name, bytes);
        assert_eq!((counts(&data), data.test.len()), ((1, 2, 1), 1), "{name}");
        assert_eq!(data.labels.entity_name("a"), Some("Ann"), "{name}");
    }
    assert_eq!(counts(&read_bytes("g.tgz", compressed("gzip", tar(&[("./facts.csv", "a,r,b\n")])))), (1, 2, 1));
    assert_mentions(refusal("g.tar", tar(&[("train.tsv", "a\tr\tb\nc\tr\n")])), &["g.tar", "train.tsv, line 2"]);
}

#[test]
fn bad_archives_are_refused() {
    let whole = compressed("gzip", tar(&[("train.tsv", "a\tr\tb\n")]));
    assert_mentions(refusal("g.tar.gz", &whole[..whole.len() - 4]), &["g.tar.gz", "cannot read"]);
    assert_mentions(refusal("g.gz", whole), &["tar archive"]);

    let files = folder(&[("outside.tsv", "a\tr\tb\n")]);
    let mut linked = tar::Builder::new(Vec::new());
    let mut header = tar::Header::new_gnu();
    header.set_entry_type(tar::EntryType::Symlink);
    header.set_size(0);
    linked.append_link(&mut header, "train.tsv", files.path().join("outside.tsv")).unwrap();
    assert_mentions(refusal("g.tar", linked.into_inner().unwrap()), &["no data files"]);

    let mut huge = tar::Header::new_gnu();
    huge.set_path("train.tsv").unwrap();
    huge.set_size(MAX_HELD_BYTES + 1);
    huge.set_cksum();
    assert_mentions(refusal("g.tar", huge.as_bytes()), &["limit of 2 GiB"]);
    let many: Vec<_> = (0..=MAX_ARCHIVE_FILES).map(|at| (format!("{at}.tsv"), "")).collect();
    assert_mentions(refusal("g.tar", tar(&many)), &["10000 files"]);
    assert_mentions(refusal("g.tar", tar(&[("a/".repeat(200) + "train.tsv", "a\tr\tb\n")])), &["128 levels"]);
    for name in ["numbered-entities.json", "test-tail-negatives.npy"] {
        assert_mentions(refusal("g.tar", tar(&[("train.tsv", "0\tr\t1\n"), (name, "")])), &[name, "unpack it"]);
    }
}

#[test]
fn the_parts_of_a_table_are_joined() {
    let files = folder(&[
        ("train-00000-of-00002.parquet", parquet([Some("r"); 2])),
        ("train-00001-of-00002.parquet", parquet([Some("s"); 2])),
    ]);
    let test = files.path().join("test.parquet");
    fs::create_dir(&test).unwrap();
    fs::write(test.join("part-00000-c000.snappy.parquet"), parquet([Some("t"); 2])).unwrap();
    fs::write(test.join("_SUCCESS"), "").unwrap();
    let data = read(&files);
    assert_eq!((data.train.triples().len(), data.test.len()), (4, 2));
    assert_eq!(read(&test).train.triples().len(), 2);

    fs::remove_file(files.path().join("train-00001-of-00002.parquet")).unwrap();
    assert_mentions(Dataset::read(&files, &ReadOptions::default()).unwrap_err(), &["one of 2 parts", "has 1"]);
}

#[test]
fn parts_must_have_the_same_columns_unless_they_are_empty() {
    let parts =
        [("part-0.csv", ""), ("part-1.csv", "src,dst\na,b\n"), ("part-2.csv", "src,dst\n"), ("part-3.csv", "a,r,c\n")];
    assert_eq!(counts(&read(folder(&parts[..3]))), (1, 2, 1));
    assert_mentions(
        Dataset::read(folder(&parts), &ReadOptions::default()).unwrap_err(),
        &["part-3.csv", "same header"],
    );
}

#[test]
fn a_dictionary_gives_names_only_to_numbers() {
    let dictionary = ("entities.dict", "0\tmill\n1\tyard\n");
    assert_eq!(read(folder(&[("train.txt", "0\t0\t1\n"), dictionary])).labels.entity_name("1"), Some("yard"));
    let by_name = read(folder(&[("train.txt", "mill\tr\tyard\n"), dictionary]));
    assert!(!by_name.labels.has_names() && by_name.notes().is_empty());
}

#[test]
fn the_nodes_of_a_workbook_keep_their_names_in_sets_of_ids() {
    let nodes = ("Nodes", sheet("id,name,type\n1,Ann,user\n1,Up,film"));
    let typed = workbook(&[("Edges", sheet("head,tail,head_type,tail_type\n1,1,user,film")), nodes]);
    let labels = read_bytes("g.xlsx", typed).labels;
    assert_eq!(["user:1", "film:1"].map(|key| labels.entity_name(key)), [Some("Ann"), Some("Up")]);

    let rated = workbook(&[("Edges", sheet("userId,itemId\n1,2")), ("Nodes", sheet("id,name\n2,Up"))]);
    assert_eq!(read_bytes("g.xlsx", rated).labels.entity_name("item:2"), Some("Up"));
}

#[test]
fn numbers_too_long_for_a_workbook_are_noted() {
    let data = read_bytes("g.xlsx", workbook(&[("Edges", sheet("source,target\n1,2\n1,9007199254740993"))]));
    assert_mentions(joined(data.notes()), &["row 3", "more than 15 digits"]);
}

#[test]
fn a_file_beside_the_parts_is_not_passed_over() {
    let files = folder(&[("part1.csv", "a,r,b\n"), ("test.csv", "b,r,a\n"), ("notes.txt", "Made by me")]);
    assert_eq!(counts(&read(files.path())), (1, 2, 1));
    fs::write(files.path().join("rest.csv"), "c,r,d\n").unwrap();
    assert_mentions(Dataset::read(files.path(), &ReadOptions::default()).unwrap_err(), &["rest.csv", "one more part"]);
}
