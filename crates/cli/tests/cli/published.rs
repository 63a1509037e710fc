//! ULTRA's published checkpoints, from the download to an explained answer.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;

use crate::support::*;

/// Serves one request on loopback, and returns its address.
fn serve(body: Vec<u8>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut stream = listener.accept().unwrap().0;
        BufReader::new(&stream).lines().map(Result::unwrap).find(String::is_empty);
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", body.len()).unwrap();
        stream.write_all(&body).unwrap();
    });
    address
}

#[test]
fn a_missing_checkpoint_names_the_command_and_a_wrong_body_is_not_kept() {
    let desk = Desk::new();
    desk.fails(&format!("download ultra_4g --mirror {}", serve(b"<html>Sign in</html>".to_vec())), 1, "wrong checksum");
    desk.fails("info ultra_4g", 1, "linkwise download ultra_4g");
    desk.fails("download ultra_5g", 2, "ultra_50g");
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn a_downloaded_checkpoint_answers_on_hetionet_as_the_authors_code_does() {
    let root = PathBuf::from(std::env::var_os("LINKWISE_REFERENCE").expect("LINKWISE_REFERENCE is not set"));
    let desk = Desk::new();
    for name in ["edges.sif.gz", "nodes.tsv.gz"] {
        std::fs::copy(root.join("data/hetionet").join(name), desk.path(name)).unwrap();
    }
    let mirror = serve(std::fs::read(root.join("checkpoints/ultra_4g.pth")).unwrap());
    assert!(desk.text(&format!("download ultra_4g --mirror {mirror}")).trim_end().ends_with("ultra_4g.pth"));
    let answers =
        desk.json("predict ultra_4g edges.sif.gz --nodes nodes.tsv.gz --relation CtD --tail Disease::DOID:2377 -k 3");
    assert_eq!(column(&answers, "head_name"), ["Hydrocortisone", "Etoposide", "Doxorubicin"]);
    for (score, expected) in column(&answers, "score").iter().zip([1.82, 1.52, 1.16]) {
        assert!((score.as_f64().unwrap() - expected).abs() < 0.01);
    }
    assert_eq!(desk.json("import cache/ultra_4g.pth -o ultra.model")["parameters"], 168_705);
    assert!(desk.text("info ultra.model").contains("NELL-995"));
    let why = desk.json(
        "explain ultra.model edges.sif.gz --nodes nodes.tsv.gz Hydrocortisone CtD Disease::DOID:2377 --side head -k 1",
    );
    assert!(why["paths"][0]["score_without"].as_f64().unwrap() < why["score"].as_f64().unwrap());

    let ask = "predict ultra_4g edges.sif.gz --nodes nodes.tsv.gz --head Prednisolone --relation CrC -k 5";
    assert!(column(&desk.json(ask), "mark").iter().all(|mark| mark.is_null()));
    assert!(column(&desk.json(&format!("{ask}0 --include-known")), "mark").contains(&"mirror".into()));
}
