//! Downloads, from a server on loopback that the test starts.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use linkwise::download::{Download, RemoteFile};

const BODY: &str = "abc";

/// Answers one request with each (declared length, body), and then stops listening. Returns its address.
fn serve(answers: &'static [(usize, &'static str)]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (length, body) in answers {
            let mut stream = listener.accept().unwrap().0;
            let request: Vec<_> =
                BufReader::new(&stream).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let status = if request[0].starts_with("GET /owner/data/train.txt ") { "200 OK" } else { "404 Not Found" };
            write!(stream, "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}").unwrap();
        }
    });
    address
}

#[test]
fn only_a_whole_file_with_the_right_checksum_reaches_the_cache() {
    // The SHA-256 of "abc", from the standard's own example.
    let sha256 = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad".into();
    let files = vec![RemoteFile { name: "train.tsv".into(), path: "data/train.txt".into(), sha256 }];
    let download =
        Download { name: "tiny".into(), credit: String::new(), trained_on: vec![], source: "owner".into(), files };
    let (cache, origin) = (tempfile::tempdir().unwrap(), serve(&[(3, "ab"), (3, "abd"), (3, BODY), (3, BODY)]));
    let (file, mut reported) = (cache.path().join("tiny/train.tsv"), Vec::new());
    let mut fetch = || download.fetch(&origin, cache.path(), &mut |_, done, total| reported.push((done, total)));
    for problem in ["cannot download", "wrong checksum"] {
        assert!(fetch().unwrap_err().to_string().contains(problem));
        assert_eq!(std::fs::read_dir(file.parent().unwrap()).unwrap().count(), 0);
    }
    assert_eq!(fetch().unwrap(), cache.path().join("tiny"));
    std::fs::write(&file, "damaged").unwrap();
    fetch().unwrap();
    // The server has no answer left, so this one comes from the cache.
    fetch().unwrap();
    assert_eq!((std::fs::read_to_string(&file).unwrap().as_str(), reported.last()), (BODY, Some(&(3, Some(3)))));
}

#[test]
fn every_data_set_ends_with_its_training_file() {
    let others = Download::all().into_iter().filter(|download| !download.is_encoder());
    let (checkpoints, data): (Vec<_>, Vec<_>) = others.partition(Download::is_checkpoint);
    assert_eq!((checkpoints.len(), data.len()), (3, 10));
    assert!(data.iter().all(|set| set.files.last().unwrap().name == "train.tsv"));
}
