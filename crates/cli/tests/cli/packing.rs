//! `generate` and `pack`.

use crate::support::*;

#[test]
fn every_command_gives_the_same_on_a_packed_folder() {
    let desk = Desk::new();
    desk.text("generate --entities 300 --triples 1500 --relations 30 --negatives 9 --folder data");
    assert_eq!(desk.json("pack data -o data.pack")["triples"], 1500);
    for data in ["data", "data.pack"] {
        desk.text(&format!("train {data} -o {data}.model --dim 8 --layers 2 --max-steps 5"));
    }
    for command in [
        "eval DATA.model DATA",
        "eval DATA.model DATA --all-entities",
        "predict DATA.model DATA --head 5 --relation r0 --type type1",
        "score DATA.model DATA data/test.tsv",
        "explain DATA.model DATA 5 r0 6",
        "paths DATA --from 5 --method distance",
        "tokenize DATA --entity 5",
    ] {
        assert_eq!(desk.text(&command.replace("DATA", "data")), desk.text(&command.replace("DATA", "data.pack")));
    }
    assert_eq!(desk.json("eval degree data.pack")["fixed_negatives"], 9);
    assert!(desk.json("eval degree data.pack --all-entities").get("fixed_negatives").is_none());
    desk.fails("pack data.pack -o data.pack", 1, "is an input");
    desk.fails("pack data -o data/test-head-negatives.npy", 1, "is an input");
    desk.fails("generate --size 0 -o none.pack", 2, "entities must number between");
    desk.fails("generate --size 0.001 --folder data", 1, "not empty");
}
