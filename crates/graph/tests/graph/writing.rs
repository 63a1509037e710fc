use std::{fs, io};

use linkwise_graph::{
    Cell, FolderClaim, OutputClaim, ReadOptions, TableFormat, TableWriter, VectorFile, check_writable, read_triples,
    write_atomically,
};
use proptest::prelude::*;

use crate::common::*;

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = folder(&[("out", "old")]);
    let path = folder.path().join("out");
    let failure = write_atomically(&path, |out| out.write_all(b"half").and(Err(io::Error::other("disk full"))));
    assert_mentions(failure.unwrap_err(), &["cannot write", "out", "disk full"]);
    check_writable(&path).unwrap();
    assert_eq!((fs::read_to_string(&path).unwrap(), folder.path().read_dir().unwrap().count()), ("old".into(), 1));
    write_atomically(&path, |out| out.write_all(b"new")).unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap(), "new");
}

#[test]
fn a_new_file_has_ordinary_permissions() {
    let folder = folder(&[("plain", "")]);
    write_atomically(folder.path().join("new"), |_| Ok(())).unwrap();
    let permissions = |name| folder.path().join(name).metadata().unwrap().permissions();
    assert_eq!(permissions("new"), permissions("plain"));
}

#[cfg(unix)]
#[test]
fn a_link_to_a_missing_file_is_followed() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("link");
    std::os::unix::fs::symlink("store/out", &link).unwrap();
    assert_mentions(check_writable(&link).unwrap_err(), &["folder does not exist"]);
    fs::create_dir(folder.path().join("store")).unwrap();
    write_atomically(&link, |out| out.write_all(b"new")).unwrap();
    assert!(link.is_symlink());
    assert_eq!(fs::read_to_string(folder.path().join("store/out")).unwrap(), "new");
}

#[test]
fn a_pack_is_replaced_while_it_is_mapped() {
    let folder = folder(&[("old.tsv", "a\tr\tb\n"), ("new.tsv", "c\tr\td\n")]);
    let pack = folder.path().join("facts.pack");
    read(folder.path().join("old.tsv")).pack(&pack).unwrap();
    let mapped = read(&pack);
    read(folder.path().join("new.tsv")).pack(&pack).unwrap();
    assert_eq!(train_texts(&mapped), [["a", "r", "b"]]);
    assert_eq!(train_texts(&read(&pack)), [["c", "r", "d"]]);
    drop(mapped);
    check_writable(&pack).unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 3);
}

#[cfg(windows)]
#[test]
fn a_file_that_a_spreadsheet_holds_is_refused_before_the_work() {
    use std::os::windows::fs::OpenOptionsExt;

    const FILE_SHARE_READ: u32 = 1;
    let folder = folder(&[("out.csv", "old")]);
    let path = folder.path().join("out.csv");
    let held = fs::File::options().read(true).share_mode(FILE_SHARE_READ).open(&path).unwrap();
    assert_mentions(check_writable(&path).unwrap_err(), &["another program has it open"]);
    drop(held);
    check_writable(&path).unwrap();
}

#[test]
fn a_file_of_ids_is_replaced_only_along_with_its_vectors() {
    let folder = folder(&[("v.ids.tsv", "mine")]);
    let (ids, file) = (folder.path().join("v.ids.tsv"), VectorFile::new(folder.path().join("v.npy")).unwrap());
    let write = |id| file.write(&[id], 1, &mut |_| vec![0.0]);
    assert_mentions(write("a").unwrap_err(), &["v.ids.tsv", "move it"]);
    assert_eq!((fs::read_to_string(&ids).unwrap(), folder.path().read_dir().unwrap().count()), ("mine".into(), 1));
    fs::remove_file(&ids).unwrap();
    write("a").unwrap();
    write("b").unwrap();
    assert_eq!(fs::read_to_string(&ids).unwrap(), "id\nb\n");
}

#[test]
fn unwritable_paths_are_found_early() {
    let folder = folder(&[("file", "")]);
    assert_mentions(check_writable(&folder).unwrap_err(), &["it is a folder"]);
    assert_mentions(check_writable(folder.path().join("missing/out")).unwrap_err(), &["folder does not exist"]);
    assert_mentions(check_writable(folder.path().join("file/out")).unwrap_err(), &["cannot write"]);
}

#[test]
fn a_claim_admits_its_holder_and_nobody_else() {
    let folder = folder(&[("out", "old")]);
    let path = folder.path().join("out");
    let write_elsewhere = |name: &str| {
        let path = folder.path().join(name);
        std::thread::spawn(|| write_atomically(path, |out| out.write_all(b"theirs"))).join().unwrap()
    };
    let claim = OutputClaim::take(&path).unwrap();
    write_atomically(&path, |out| out.write_all(b"ours")).unwrap();
    write_elsewhere("other").unwrap();
    assert_mentions(write_elsewhere("./out").unwrap_err(), &["out", "another run is writing it"]);
    assert_eq!(fs::read_to_string(&path).unwrap(), "ours");
    drop(claim);
    write_elsewhere("out").unwrap();
    assert_eq!(folder.path().read_dir().unwrap().count(), 2);
}

#[test]
fn clearing_a_folder_spares_a_write_in_progress() {
    let folder = folder(&[(".linkwise-notes.txt", "mine")]);
    let path = folder.path().join("out");
    write_atomically(&path, |out| {
        std::thread::scope(|scope| scope.spawn(|| check_writable(folder.path().join("other"))).join().unwrap())
            .unwrap();
        out.write_all(b"whole")
    })
    .unwrap();
    assert_eq!((fs::read_to_string(&path).unwrap(), folder.path().read_dir().unwrap().count()), ("whole".into(), 2));
}

#[test]
fn a_folder_has_one_writer_too() {
    let folder = tempfile::tempdir().unwrap();
    let _claim = FolderClaim::take(&folder).unwrap();
    let second = std::thread::scope(|scope| scope.spawn(|| FolderClaim::take(&folder).map(drop)).join().unwrap());
    assert_mentions(second.unwrap_err(), &["another run"]);
}

#[test]
fn formulas_are_guarded_and_numbers_are_not() {
    let written = |name| {
        let mut table =
            TableWriter::new(Vec::new(), TableFormat::of_path(name).unwrap(), &["a", "b", "c", "d"]).unwrap();
        table.write_row(&[Cell::Text("@SUM(A1)"), Cell::Text("-1"), Cell::Single(-0.1), Cell::Empty]).unwrap();
        String::from_utf8(table.finish().unwrap()).unwrap()
    };
    assert_eq!(written("out.tsv"), "a\tb\tc\td\n\"'@SUM(A1)\"\t-1\t-0.1\t\n");
    assert_eq!(written("out.CSV"), "a,b,c,d\n\"'@SUM(A1)\",-1,-0.1,\n");
    assert_eq!(written("out.jsonl"), "{\"a\":\"@SUM(A1)\",\"b\":\"-1\",\"c\":-0.1,\"d\":null}\n");
    assert_mentions(TableFormat::of_path("out.ods").unwrap_err(), &["tsv, csv, jsonl or xlsx"]);
}

proptest! {
    #![proptest_config(seeded(600))]

    #[test]
    fn any_ids_read_back_unchanged(
        name in prop::sample::select(vec!["out.tsv", "out.csv", "out.jsonl"]),
        mut rows in prop::collection::vec([awkward_text(), awkward_text(), awkward_text()], 1..6),
    ) {
        rows.push(["head", "relation", "tail"].map(String::from));
        let mut table = TableWriter::new(Vec::new(), TableFormat::of_path(name)?, &["head", "relation", "tail"])?;
        rows.iter().try_for_each(|row| table.write_row(&row.each_ref().map(|id| Cell::Text(id))))?;
        let back = read_triples(folder(&[(name, table.finish()?)]).path().join(name), &ReadOptions::default())?;
        let back: Vec<_> = back.map(|row| row.map(|row| [row.head, row.relation, row.tail])).collect::<Result<_, _>>()?;
        prop_assert_eq!(back, rows);
    }
}
