//! Prints what a data set holds: `cargo run --example inspect -- DATA [--triples | --counts]`.
//!
//! `--triples` lists the training graph. `--counts` stops after reading and indexing, which `benchmarks/reading.py`
//! times.

use std::process::ExitCode;

use linkwise_graph::{Dataset, ReadOptions, inspect};

fn main() -> ExitCode {
    let mut arguments = std::env::args().skip(1);
    let path = arguments.next().unwrap_or_else(|| "-".into());
    let data = match Dataset::read(path, &ReadOptions::default()) {
        Ok(data) => data,
        Err(error) => {
            eprintln!("error: {error}");
            return ExitCode::FAILURE;
        }
    };
    let (graph, entities, relations) = (&data.train, data.train.entities(), data.train.relations());
    match arguments.next().as_deref() {
        Some("--counts") => println!("{} {} {}", graph.triples().len(), entities.len(), relations.len()),
        Some("--triples") => {
            data.notes().iter().for_each(|note| eprintln!("note: {note}"));
            for &triple in graph.triples() {
                let ids = triple.texts(entities, relations);
                println!("{ids:?} {}", graph.weight(triple).unwrap_or(1.0));
            }
        }
        _ => println!("{}", inspect(&data)),
    }
    ExitCode::SUCCESS
}
