//! The generator of graphs for benchmarks.

use linkwise_graph::{Dataset, GenerateOptions, Graph, Kind, Query, Side, Triple, generate, inspect};

use crate::common::*;
use crate::packing::contents;

fn options() -> GenerateOptions {
    GenerateOptions { relations: 40, negatives: 7, ..GenerateOptions::sized(3000, 20_000) }
}

fn whole(data: &Dataset) -> Graph {
    data.train.with_triples([data.train.triples(), &data.valid, &data.test].concat())
}

#[test]
fn it_has_the_size_and_shape_that_were_asked_for() {
    let data = generate(&options()).unwrap().data;
    let report = inspect(&data);
    assert_eq!((counts(&data), data.valid.len(), data.test.len()), ((20_000, 3000, 40), 400, 400));
    assert_eq!((whole(&data).triples().len(), report.degrees.isolated, report.self_loops), (20_800, 0, 0));
    assert!(report.degrees.max > 1200 && report.degrees.median < 12, "{:?}", report.degrees);
    assert!(report.by_relation[0].triples > 10 * report.by_relation[39].triples && report.by_relation[39].triples > 0);
    assert_eq!(report.types.iter().map(|kind| kind.entities).sum::<usize>(), 3000);
    assert!(
        generate(&GenerateOptions::sized(200, 4000)).is_ok() && generate(&GenerateOptions::sized(200, 600)).is_ok()
    );
    assert_mentions(GenerateOptions::sized(3000, 100).check().unwrap_err(), &["triples must number between 9000"]);
}

#[test]
fn conclusions_follow_from_their_premises_and_negatives_are_false() {
    let data = generate(&options()).unwrap().data;
    let graph = whole(&data);
    let relation = |name: &str| graph.relations().get(name).unwrap();
    for (conclusion, premises, side) in [
        ("rule1_a_then_b", &["rule1_a", "rule1_b"][..], Side::Tail),
        ("rule3_a_then_b_then_c", &["rule3_a", "rule3_b", "rule3_c"], Side::Tail),
        ("rule5_inverse_of_a", &["rule5_a"], Side::Head),
    ] {
        let step =
            |source, name: &&str| graph.answers(Query { source, kind: Kind::new(relation(name), Side::Tail) }).next();
        let stated: Vec<&Triple> =
            graph.triples().iter().filter(|fact| fact.relation == relation(conclusion)).collect();
        assert!(stated.len() > 100);
        for (query, answer) in stated.iter().map(|fact| fact.query(side)) {
            assert_eq!(premises.iter().try_fold(query.source, step), Some(answer));
        }
    }
    for (&triple, side) in data.test.iter().flat_map(|triple| Side::BOTH.map(|side| (triple, side))) {
        let rivals = data.test_negatives().unwrap().of(triple, side).unwrap();
        assert!(rivals.len() == 7 && !rivals.iter().any(|&rival| graph.contains(triple.query(side).0.triple(rival))));
    }
}

#[test]
fn the_seed_alone_decides_it_and_a_folder_holds_the_same() {
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| generate(&GenerateOptions { seed, ..options() }).unwrap())
    };
    let (generated, files) = (on(1, 0), folder::<&str>(&[]));
    assert!(contents(&generated.data).unwrap() == contents(&on(3, 0).data).unwrap());
    assert_ne!(generated.data.test, on(1, 1).data.test);
    generated.write_folder(files.path()).unwrap();
    let described = |data: &Dataset| {
        let (id, last) = (|entity| data.train.entities().text(entity), data.valid[399]);
        let rivals = data.valid_negatives().unwrap().of(last, Side::Head).unwrap();
        let rivals: Vec<_> =
            rivals.iter().map(|&rival| (id(rival), data.labels.entity_types(id(rival)).next())).collect();
        format!("{:?}", (train_texts(data), texts(&data.train, &data.test), rivals))
    };
    assert!(described(&read(files.path())) == described(&generated.data));
    assert_mentions(generated.write_folder(files.path()).unwrap_err(), &["not empty"]);
}
