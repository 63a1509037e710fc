//! Names and descriptions, read by the tiny encoder of the text crate's tests.

use std::path::Path;

use crate::support::*;

const WORDS: [&str; 4] = ["red", "green", "blue", "yellow"];

fn copy_encoder(desk: &Desk, name: &str) {
    std::fs::create_dir(desk.path(name)).unwrap();
    for file in ["model.onnx", "tokenizer.json"] {
        let tiny = Path::new(env!("CARGO_MANIFEST_DIR")).join("../text/tests/tiny");
        std::fs::copy(tiny.join(file), desk.path(name).join(file)).unwrap();
    }
}

/// An apple goes with the boats of its colour. `a80` is in no triple.
fn desk_with_text() -> Desk {
    let desk = Desk::new();
    let facts = (0..80)
        .flat_map(|apple| (0..3).map(move |turn| format!("a{apple}\twith\tb{}\n", (apple + 4 * turn * turn) % 40)));
    desk.write("facts.tsv", &facts.collect::<String>());
    let apples = (0..=80).map(|apple| format!("a{apple},apple,{} fruit\n", WORDS[apple % 4]));
    let boats = (0..40).map(|boat| format!("b{boat},{} boat,\n", WORDS[boat % 4]));
    desk.write("nodes.csv", &format!("id,name,description\n{}", apples.chain(boats).collect::<String>()));
    copy_encoder(&desk, "tiny");
    desk
}

const DATA: &str = "facts.tsv --nodes nodes.csv";

#[test]
fn an_entity_with_only_a_text_gets_answers_that_show_descriptions() {
    let desk = desk_with_text();
    let printed =
        desk.text(&format!("train {DATA} -o m --text tiny --model auto --dim 8 --layers 1 --max-steps 1500 -v"));
    assert!(printed.contains("without edges"), "{printed}");
    assert_eq!(desk.json("info m")["sources"]["text"]["name"], "tiny");
    assert!(!String::from_utf8_lossy(&desk.bytes("m")).contains(desk.path("tiny").to_str().unwrap()));
    let answers = desk.json(&format!("predict m {DATA} --head a80 -k 5 --descriptions"));
    assert_eq!(column(&answers, "tail_name"), ["red boat"; 5]);
    assert_eq!(answers[0]["head_description"], "red fruit");
    desk.fails("predict m facts.tsv --head a1", 1, "--nodes");
}

#[test]
fn texts_are_encoded_once_and_only_by_the_model_s_own_encoder() {
    let desk = desk_with_text();
    desk.text(&format!("train {DATA} -o m --model text --text tiny --max-steps 3"));
    let question = format!("predict m {DATA} --head a1");
    let answers = desk.text(&question);
    std::fs::rename(desk.path("tiny"), desk.path("moved")).unwrap();
    assert_eq!(desk.text(&question), answers);

    std::fs::remove_dir_all(desk.path("cache")).unwrap();
    desk.fails(&question, 1, "cannot find the text encoder 'tiny'");
    copy_encoder(&desk, "other");
    desk.write("other/tokenizer.json", &desk.read("other/tokenizer.json").replace("\"red\"", "\"pink\""));
    desk.fails(&format!("{question} --text other"), 1, "another encoder than 'tiny'");
    assert_eq!(desk.text(&format!("{question} --text moved")), answers);

    let folders = std::fs::read_dir(desk.path("cache/text-vectors-1")).unwrap();
    for file in
        folders.flat_map(|folder| std::fs::read_dir(folder.unwrap().path()).unwrap()).map(|file| file.unwrap().path())
    {
        if file.extension().unwrap() == "vectors" {
            let mut bytes = std::fs::read(&file).unwrap();
            *bytes.last_mut().unwrap() ^= 0x40;
            std::fs::write(&file, bytes).unwrap();
        }
    }
    assert_eq!(desk.text(&question), answers);
}

#[test]
fn a_run_is_resumed_with_an_encoder_that_has_moved() {
    for job in ["train --model auto --layers 1", "train --model text", "classify train --labels classes.tsv"] {
        let desk = desk_with_text();
        desk.write("classes.tsv", "a1\tx\na2\ty\n");
        desk.text(&format!("{job} {DATA} -o m --text tiny --max-steps 2"));
        std::fs::rename(desk.path("tiny"), desk.path("moved")).unwrap();
        assert_eq!(desk.json(&format!("{job} {DATA} -o m --text moved --max-steps 4 --resume"))["steps"], 4);
    }
}

#[test]
fn train_says_when_there_is_text_and_when_it_cannot_be_read() {
    let desk = desk_with_text();
    assert!(desk.said(&format!("train {DATA} -o m --max-steps 1")).contains("--text minilm"));
    assert!(!desk.said("train facts.tsv -o m --max-steps 1").contains("--text"));
    desk.fails(&format!("train {DATA} -o m --text minilm"), 1, "linkwise download minilm");
    desk.fails(&format!("train {DATA} -o m --text nowhere"), 2, "minilm, multilingual or a folder");
    desk.fails(&format!("train {DATA} -o m --text ."), 1, "has no model.onnx");
    desk.fails(&format!("train {DATA} -o m --text tiny --model complex"), 2, "has no setting text");
    desk.fails("train facts.tsv -o m --text tiny", 1, "no entity has a name");
}

#[test]
fn a_classifier_reads_text() {
    let desk = desk_with_text();
    desk.write("classes.tsv", &(0..60).map(|apple| format!("a{apple}\t{}\n", WORDS[apple % 4])).collect::<String>());
    desk.text(&format!("classify train {DATA} --labels classes.tsv -o m --text tiny --anchors 0 --dim 8"));
    let classes = desk.json(&format!("classify predict m {DATA} --entity a77 --entity a80"));
    assert_eq!(column(&classes, "class"), ["green", "red"]);
    desk.write(
        "named.csv",
        &format!("id,label,text\n{}", desk.read("classes.tsv").replace('\t', ",").replace('\n', ",x\n")),
    );
    desk.fails(
        "classify train facts.tsv --nodes named.csv --labels classes.tsv -o m --text tiny",
        1,
        "are their classes",
    );
}
