//! Times a path method, loading aside, for `benchmarks/paths.py`.
//!
//!     cargo bench --bench time_paths -- DATA METHOD directed|undirected REPEATS SOURCE...
//!
//! Prints the best time for each source, in seconds.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use linkwise::paths::{Options, Search};
use linkwise::{Dataset, ReadOptions};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [data, method, direction, repeats, sources @ ..] = &arguments[..] else {
        return Err("usage: time_paths DATA METHOD directed|undirected REPEATS SOURCE...".into());
    };
    let data = Dataset::read(data, &ReadOptions::default())?;
    let options = Options { undirected: direction == "undirected", ..Options::default() };
    let search = Search::new(&data.train, method.parse()?, &options)?;
    for source in sources {
        let (source, mut best) = (data.labels.find_entity(&data.train, source)?, f64::INFINITY);
        for _ in 0..repeats.parse::<u32>()? {
            let start = Instant::now();
            black_box(search.run(source)?);
            best = best.min(start.elapsed().as_secs_f64());
        }
        println!("{best}");
    }
    Ok(())
}
