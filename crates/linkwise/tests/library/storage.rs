//! Model files: what is refused, and that what was stored by any release still opens.

use linkwise::{FORMAT_VERSION, Model};

use crate::support::*;

fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn a_model_reads_back_as_it_was_written() {
    let model = nbfnet(small(), &random_graph(9, 3, 20, 0), 0);
    let read = Model::from_bytes(&model.to_bytes()).unwrap();
    assert!(read.parameters() == model.parameters() && read.architecture() == model.architecture());
}

#[test]
fn cut_off_foreign_altered_and_newer_files_are_named_as_such() {
    let bytes = nbfnet(small(), &random_graph(9, 3, 20, 0), 0).to_bytes();
    let problem = |bytes: &[u8]| Model::from_bytes(bytes).unwrap_err().to_string();
    for len in [100, bytes.len() / 2, bytes.len() - 1] {
        assert!(problem(&bytes[..len]).contains("cut off"));
    }
    assert!(problem(b"head\trelation\ttail\n").contains("not a linkwise model"));
    assert!(problem(&replaced(&bytes, "linkwise", "otherlib")).contains("not a linkwise model"));
    assert!(problem(&[&bytes[..bytes.len() - 4], b"oops"].concat()).contains("checksum"));
    assert!(problem(&replaced(&bytes, r#"dim\":8"#, r#"dim\":9"#)).contains("damaged"));
    assert!(problem(&replaced(&bytes, r#"layers\":3"#, r#"layers\":0"#)).contains("damaged"));
    assert!(
        problem(&replaced(&bytes, &format!(r#"version\":{FORMAT_VERSION}"#), r#"version\":9"#))
            .contains("upgrade linkwise")
    );
}
