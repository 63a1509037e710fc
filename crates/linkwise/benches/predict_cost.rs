//! Times a prepared model on one query at a time, with one thread. `benchmarks/python_calls.py` runs it.
//!
//! ```text
//! cargo bench --bench predict_cost -- MODEL DATA QUERIES
//! ```
//!
//! QUERIES is a file of heads and relations. It is answered twice, and the seconds that each query took the second
//! time are printed as a JSON list.

use std::time::Instant;

use linkwise::graph::{QueryRow, read_queries};
use linkwise::named::Names;
use linkwise::{Dataset, Kind, Model, PredictOptions, Query, ReadOptions, Side};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [model, data, listed] = &arguments[..] else { return Err("give MODEL, DATA and QUERIES".into()) };
    let data = Dataset::read(data, &ReadOptions::default())?;
    let names = Names::of(&data);
    let mut queries = Vec::new();
    for row in read_queries(listed, &ReadOptions::default())? {
        let QueryRow { head: Some(head), relation: Some(relation), .. } = row? else {
            return Err("each query needs a head and a relation".into());
        };
        queries.push(Query { source: names.entity(&head)?, kind: Kind::new(names.relation(&relation)?, Side::Tail) });
    }
    let time_each = || -> linkwise::Result<Vec<f64>> {
        let mut predictor = Model::open(model)?.prepare(names.graph)?;
        let mut time = |&query: &Query| {
            let started = Instant::now();
            predictor.predict(&[query], &PredictOptions::default())?;
            Ok(started.elapsed().as_secs_f64())
        };
        let _warming_up = queries.iter().map(&mut time).collect::<linkwise::Result<Vec<_>>>()?;
        queries.iter().map(time).collect()
    };
    let seconds = rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(time_each)?;
    println!("{}", serde_json::json!(seconds));
    Ok(())
}
