//! Holding out the latest facts.

use linkwise_graph::split::split;
use linkwise_graph::{Dataset, Latest, ReadOptions, RelationId, Result, SplitOptions, Triple};
use proptest::prelude::*;

use crate::common::*;

fn timed(rows: &str) -> Result<Dataset> {
    let options = ReadOptions { time: Some("when".into()), ..Default::default() };
    read_bytes_with("g.csv", format!("head,relation,tail,when\n{rows}"), &options)
}

fn quarters(latest: Latest) -> SplitOptions {
    SplitOptions { time: Some(latest), valid: 0.25, test: 0.25, ..Default::default() }
}

fn tails(data: &Dataset, triples: &[Triple]) -> String {
    texts(&data.train, triples).iter().map(|[_, _, tail]| *tail).collect()
}

#[test]
fn dates_are_compared_as_instants() {
    let rows = "h,r,d,2020-01-02 00:30:00.5 +00:00\nh,r,c,2020-01-02T01:00:00+02:00\nh,r,b,2020-01-01\nh,r,a,2019-12\n";
    let data = timed(rows).unwrap();
    let parts = split(&data, &quarters(Latest::Overall)).unwrap();
    assert_eq!([&parts.train, &parts.valid, &parts.test].map(|part| tails(&data, part)), ["ab", "c", "d"]);
    assert_mentions(&parts.notes[0], &["1 of 1 test triple", "training lacks"]);
}

#[test]
fn a_fact_dates_from_its_first_row() {
    let data = timed("h,r,a,100\nh,r,a,1\nh,r,b,2\nh,r,c,9\nh,r,d,10\n").unwrap();
    let again = Dataset::from_bytes(&data.to_bytes().unwrap()).unwrap();
    assert_eq!(tails(&again, &split(&again, &quarters(Latest::Overall)).unwrap().test), "d");
}

#[test]
fn late_triples_that_are_not_held_out_stay_out_of_training() {
    let data = timed("h,r,a,1\nh,s,x,1\nh,r,b,2\nh,r,c,3\nh,r,d,4\nh,s,y,5\na,r,h,6\n").unwrap();
    let options = SplitOptions { targets: vec![RelationId(0)], undirected: true, ..quarters(Latest::Overall) };
    let parts = split(&data, &options).unwrap();
    assert_eq!([&parts.train, &parts.test, &parts.unused].map(|part| tails(&data, part)), ["abx", "d", "hy"]);
}

#[test]
fn another_head_does_not_give_a_held_out_fact_away() {
    // The last fact of h is at time 4, and its mirror image is the first fact of d.
    for (mirror_time, unused) in [(3, ""), (4, "h"), (5, "h")] {
        let of_d = format!("d,r,h,{mirror_time}\nd,r,x,6\nd,r,y,7\nd,r,z,8\n");
        let data = timed(&format!("h,r,a,1\nh,r,b,2\nh,r,c,3\nh,r,d,4\n{of_d}")).unwrap();
        let parts = split(&data, &quarters(Latest::PerHead)).unwrap();
        assert_eq!([&parts.test, &parts.unused].map(|part| tails(&data, part)), ["zd", unused]);
        assert_eq!(tails(&data, &parts.train).contains('h'), unused.is_empty());
    }
}

#[test]
fn times_that_cannot_be_ordered_are_refused() {
    for (rows, parts) in [
        ("a,r,b,1\na,r,c,01/02/2024\n", &["line 3", "\"01/02/2024\"", "2024-01-31"][..]),
        ("a,r,b,2024-02-30\n", &["line 2", "nor an ISO date"]),
        ("a,r,b,2024\na,r,c,2024-01-01\n", &["line 3", "all as numbers, or all as dates"]),
        ("a,r,b,\n", &["line 2", "the time is missing"]),
    ] {
        assert_mentions(timed(rows).unwrap_err(), parts);
    }
    let options = quarters(Latest::Overall);
    assert_mentions(split(&timed("a,r,b,1\na,r,c,1\n").unwrap(), &options).unwrap_err(), &["too few different times"]);
    assert_mentions(split(&read(export("edges.tsv")), &options).unwrap_err(), &["no times"]);
}

#[test]
#[ignore = "needs LINKWISE_REFERENCE"]
fn movielens_is_split_for_each_user_as_it_comes() {
    let path = reference("inputs/movielens");
    let data = Dataset::read(path, &ReadOptions { time: Some("timestamp".into()), ..Default::default() }).unwrap();
    assert_eq!(counts(&data), (100_004, 671 + 9_066, 1));
    assert_eq!(
        [data.labels.entity_name("movie:1"), data.labels.entity_name("user:1")],
        [Some("Toy Story (1995)"), None]
    );
    let parts = split(&data, &SplitOptions { time: Some(Latest::PerHead), ..Default::default() }).unwrap();
    assert!((9_500..10_500).contains(&parts.test.len()), "{}", parts.test.len());
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn equal_times_never_fall_on_both_sides(rows in prop::collection::vec((0..3, 0..8), 30..60), is_per_head: bool) {
        // Each tail holds its row's time.
        let text: String = rows.iter().zip(0..).map(|((head, time), at)| format!("h{head},r,{time}/{at},{time}\n")).collect();
        let data = timed(&text).unwrap();
        let parts = split(&data, &quarters(if is_per_head { Latest::PerHead } else { Latest::Overall })).unwrap();
        prop_assert_eq!(parts.train.len() + parts.valid.len() + parts.test.len(), rows.len());
        let time = |triple: &Triple| data.train.entities().text(triple.tail).as_bytes()[0];
        for [earlier, later] in [[&parts.train, &parts.valid], [&parts.train, &parts.test], [&parts.valid, &parts.test]] {
            for first in earlier {
                prop_assert!(later.iter().all(|second| is_per_head && first.head != second.head || time(first) < time(second)));
            }
        }
    }
}
