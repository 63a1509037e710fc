//! Reads and indexes a data set, and prints its counts. `benchmarks/reading.py` times it from start to exit.

use linkwise_graph::{Dataset, ReadOptions};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).filter(|argument| argument != "--bench").ok_or("usage: reading DATA")?;
    let graph = Dataset::read(path, &ReadOptions::default())?.train;
    println!("{} {} {}", graph.triples().len(), graph.entities().len(), graph.relations().len());
    Ok(())
}
