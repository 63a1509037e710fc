//! Times a session's predictions, as the baseline of `benchmarks/serve.py`.
//!
//! ```text
//! cargo bench --bench session_cost -- MODEL DATA QUERIES BATCH ROUNDS
//! ```
//!
//! The queries are answered BATCH at a time, once to warm up and then ROUNDS times. It prints, as JSON, the seconds that
//! each batch took in each round.

use std::time::Instant;

use linkwise::graph::{QueryRow, read_queries};
use linkwise::session::{AnswerOptions, NamedQuery};
use linkwise::{Dataset, Model, ReadOptions, Session, unwatched};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let [model, data, listed, batch, rounds] = &arguments[..] else {
        return Err("give MODEL, DATA, QUERIES, BATCH and ROUNDS".into());
    };
    let batch: usize = batch.parse()?;
    let rounds: usize = rounds.parse()?;
    let mut queries = Vec::new();
    for row in read_queries(listed, &ReadOptions::default())? {
        let QueryRow { head, relation, tail, .. } = row?;
        queries.push(NamedQuery { head, relation, tail, ..NamedQuery::default() });
    }
    let time_rounds = || -> linkwise::Result<Vec<Vec<f64>>> {
        let session = Session::new(&Model::open(model)?, Dataset::read(data, &ReadOptions::default())?)?;
        let time = |batch: &[NamedQuery]| {
            let started = Instant::now();
            session.predict_many(batch.to_vec(), &AnswerOptions::default(), &mut unwatched)?;
            Ok(started.elapsed().as_secs_f64())
        };
        (0..=rounds).map(|_| queries.chunks(batch).map(time).collect()).collect()
    };
    let seconds = rayon::ThreadPoolBuilder::new().build()?.install(time_rounds)?;
    println!("{}", serde_json::json!({ "rounds": seconds[1..] }));
    Ok(())
}
