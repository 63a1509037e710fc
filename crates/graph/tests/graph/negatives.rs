//! Fixed negatives from `.npy` files. NumPy wrote those in `stored/source`, each with another type or order.

use std::fs;

use linkwise_graph::{Dataset, ReadOptions, Side};

use crate::common::*;
use crate::packing::stored;

#[test]
fn rows_follow_the_file_and_values_are_ids() {
    let data = read(stored("source"));
    let (valid, test) = ((&data.train, data.valid_negatives()), (data.answering_graph(), data.test_negatives()));
    let rivals =
        [(valid, data.valid[0]), (valid, data.valid[1]), (test, data.test[0])].map(|((graph, all), triple)| {
            [Side::Head, Side::Tail].map(|side| {
                let rivals = all.unwrap().of(triple, side).unwrap();
                rivals.iter().map(|&rival| graph.entities().text(rival)).collect::<Vec<_>>().join(" ")
            })
        });
    assert_eq!(rivals, [["10 20", "20 12"], ["11 99", "10 11"], ["31 31 10", "10 30 32"]]);
    assert!(data.train.edges(data.train.entities().get("99").unwrap()).is_empty());
    assert_mentions(joined(data.notes()), &["1 of the 5 different negatives, such as 99, are in no triple"]);
    assert!(data.valid_negatives().unwrap().of(data.train.triples()[0], Side::Tail).is_err());
}

fn npy(dtype: &str, shape: &str, values: &[i32]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': {shape}, }}\n");
    let values: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), &values].concat()
}

#[test]
fn files_that_do_not_fit_are_refused() {
    let good = npy("<i4", "(2, 1)", &[1, 2]);
    let files = folder(&[("train.tsv", "1\tr\t2\n2\tr\t3\n"), ("test.tsv", "1\tr\t3\n1\tr\t3\n")]);
    let refusal = |name: &str, bytes: &[u8]| {
        fs::write(files.path().join(format!("{name}-negatives.npy")), bytes).unwrap();
        Dataset::read(files.path(), &ReadOptions::default()).map(drop).unwrap_err().to_string()
    };
    assert_mentions(refusal("test-tail", &good), &["no test-head-negatives.npy beside it"]);
    for (bytes, problem) in [
        (b"1 2".to_vec(), "not an .npy file"),
        (good[..good.len() - 1].to_vec(), "cut off"),
        (npy("<f4", "(2, 1)", &[1, 2]), "not whole numbers"),
        (npy("<i4", "(2,)", &[1, 2]), "rows and columns"),
        (npy("<i4", "(1, 1)", &[1]), "the test file has 2 rows"),
        (npy("<i4", "(2, 2)", &[1, 2, 3, 1]), "as many negatives as the other side"),
        (npy("<i4", "(2, 1)", &[1, -1]), "row 2 has a value"),
    ] {
        assert_mentions(refusal("test-head", &bytes), &["test-head-negatives.npy", problem]);
    }
    fs::write(files.path().join("test-tail-negatives.npy"), npy("<i4", "(2, 1)", &[7, 8])).unwrap();
    assert_mentions(
        refusal("test-head", &npy("<i4", "(2, 1)", &[9, 1])),
        &["3 of the 4", "these numbers as their ids"],
    );
}
