//! What the readers find, as the commands use it.

use crate::support::*;

/// With `ml`, a folder in the shape of MovieLens. Users and films are both numbered from 1.
fn desk_with_ratings() -> Desk {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("ml")).unwrap();
    let rating = |at: usize| format!("{},{},4.5,{}\n", 1 + at / 10, 1 + (at / 10 * 3 + at % 10) % 25, 1000 + at % 10);
    desk.write(
        "ml/ratings.csv",
        &format!("userId,movieId,rating,timestamp\n{}", (0..300).map(rating).collect::<String>()),
    );
    let films: String = (1..=25).map(|film| format!("{film},Film {film},Drama\n")).collect();
    desk.write("ml/movies.csv", &format!("movieId,title,genres\n{films}"));
    desk
}

#[test]
fn ratings_go_from_a_split_by_time_to_films_with_titles() {
    let desk = desk_with_ratings();
    let sizes = desk.json("split ml --time timestamp --per-head -o parts");
    assert_eq!([&sizes["train"], &sizes["valid"], &sizes["test"]], [240, 30, 30]);
    assert!(
        desk.read("parts/test.tsv").starts_with("head\trelation\ttail\thead_set\ttail_set\n1\tedge\t10\tuser\tmovie\n")
    );
    desk.text("train parts -o ml.model --model distmult --dim 8 --max-steps 20");
    assert_eq!(desk.json("eval ml.model parts")["queries"], 60);
    desk.text("pack parts -o parts.pack");
    for asked in ["ml.model parts", "ml.model ml", "ml.model parts.pack", "ppr ml"] {
        let answers = desk.json(&format!("predict {asked} --head 1 -k 40"));
        assert!(column(&answers, "tail").len() >= 15, "{asked}");
        for answer in answers.as_array().unwrap() {
            assert_eq!(
                [&answer["head"], &answer["head_type"], &answer["tail_type"]],
                ["1", "user", "movie"],
                "{asked}"
            );
            assert_eq!(answer["tail_name"], format!("Film {}", answer["tail"].as_str().unwrap()), "{asked}");
        }
    }
    desk.text("predict ml.model ml --head 1 -k 3 -o answers.csv");
    assert_eq!(column(&desk.json("score ml.model ml answers.csv"), "tail_type"), ["movie"; 3]);
    desk.fails("paths ml --from 1 --method distance", 1, "\"user:1\"");
    let reached = desk.json("paths ml --from user:1 --to movie:1 --method distance");
    assert_eq!([&reached[0]["entity"], &reached[0]["entity_type"]], ["1", "movie"]);
}

#[test]
fn options_name_the_sets_their_nodes_and_the_relations() {
    let desk = Desk::new();
    desk.write("loans.txt", "1 1\n1 2\n2 1\n");
    desk.write("books.csv", "Dune,1\nEmma,2\n");
    desk.write("relations.csv", "edge,borrowed\n");
    let reading = "--id-sets reader,book --nodes book=books.csv --nodes-key 2 --relations relations.csv";
    let answers = desk.json(&format!("predict degree loans.txt {reading} --head 2 --relation borrowed"));
    assert_eq!(column(&answers, "tail_name"), ["Emma"]);
}

#[test]
fn the_neighbours_along_undirected_edges_are_not_new() {
    let desk = Desk::new();
    let edges = ["ash,oak", "elm,oak", "ash,elm", "oak,yew", "yew,fir"].map(|edge| format!("{edge},Undirected\n"));
    desk.write("trees.csv", &format!("Source,Target,Type\n{}", edges.concat()));
    assert_eq!(column(&desk.json("predict ppr trees.csv --head oak"), "tail"), ["fir"]);
    assert_eq!(desk.json("paths trees.csv --from fir --to ash --method distance")[0]["value"], 3.0);
}

#[test]
fn the_rows_that_are_marked_false_serve_as_false_triples() {
    let desk = Desk::new();
    std::fs::create_dir(desk.path("data")).unwrap();
    desk.write("data/train.tsv", "a\tr\tb\nb\tr\tc\nc\tr\td\n");
    desk.write("data/test.csv", "head,relation,tail,label\na,r,c,1\nb,r,d,1\nd,r,a,0\n");
    let report = desk.json("eval degree data --false-triples data/test.csv");
    assert_eq!(report["queries"], 4);
    assert!(report.to_string().contains("\"false_triples\":1"), "{report}");
}

#[test]
fn prefixes_shorten_only_what_people_read() {
    let desk = Desk::new();
    desk.write("g.ttl", "@prefix e: <http://x/> .\ne:a e:on e:b .\ne:b e:on e:c .\n");
    let query = "predict ppr g.ttl --head e:a --relation e:on";
    assert_eq!(column(&desk.json(query), "tail"), ["http://x/c"]);
    assert!(desk.text(&format!("{query} --format tsv")).contains("http://x/a\thttp://x/on\thttp://x/c"));
    for command in [query, "paths g.ttl --from e:a --method distance", "inspect g.ttl"] {
        let text = desk.text(command);
        assert!(text.contains("e:on") && !text.contains("http://x/"), "{text}");
    }
}

#[test]
fn a_damaged_file_gives_an_error_and_no_panic_s_noise() {
    let desk = Desk::new();
    std::fs::write(desk.path("g.parquet"), include_bytes!("../../../graph/tests/cases/panics.parquet")).unwrap();
    let said = String::from_utf8(desk.run("inspect g.parquet").stderr).unwrap();
    assert!(said.starts_with("error: g.parquet: cannot read this as Parquet (it is damaged"), "{said}");
    assert_eq!(said.lines().count(), 1, "{said}");
}

#[test]
fn the_reader_s_remedies_are_flags() {
    let desk = Desk::new();
    desk.write("g.txt", "start end\nend rest\nrest start\n");
    desk.fails("inspect g.txt", 1, "pass --header to read it as the names of the columns; or --no-header to read it");
    desk.write("g.tsv", "a\tr\tb\t2020-01-01\nb\tr\tc\t2020-01-02\n");
    let remedy = "`split --time 4` uses it";
    assert!(desk.said("pack g.tsv -o g.pack").contains(remedy));
    assert!(desk.text("inspect g.tsv").contains(remedy));
    assert!(desk.json("inspect g.tsv")["notes"].to_string().contains(remedy));
}
