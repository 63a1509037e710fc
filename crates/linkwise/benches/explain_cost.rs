//! What an explanation costs, in ranking queries.
//!
//!     cargo bench --bench explain_cost -- DATA [MODEL]
//!
//! Without a model it uses an untrained NBFNet of the published shape, which does the same work as a trained one.
//! A ranking query is one prediction against all entities, asked alone as an explanation is.

use std::error::Error;
use std::time::Instant;

use linkwise::model::Architecture;
use linkwise::model::nbfnet::Nbfnet;
use linkwise::{Dataset, Model, PredictOptions, ReadOptions, Side};

const TRIPLES: usize = 12;

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1).filter(|argument| argument != "--bench");
    let data = Dataset::read(arguments.next().ok_or("usage: explain_cost DATA [MODEL]")?, &ReadOptions::default())?;
    let model = match arguments.next() {
        Some(path) => Model::load(path)?,
        None => Model::new(Architecture::Nbfnet(Nbfnet::default()), &data.train, 0)?,
    };
    let mut predictor = model.prepare(&data.train)?;
    let triples: Vec<_> = data.valid.iter().copied().step_by(data.valid.len().div_ceil(TRIPLES).max(1)).collect();
    let first = *triples.first().ok_or("DATA has no validation triples to explain")?;
    // The first call allocates the working memory.
    predictor.explain(first, Side::Tail, 1)?;

    let start = Instant::now();
    for triple in &triples {
        predictor.predict(&[triple.query(Side::Tail).0], &PredictOptions::default())?;
    }
    let query = start.elapsed().as_secs_f64() / triples.len() as f64;
    println!(
        "{} triples, {} threads; a ranking query takes {:.2} ms",
        triples.len(),
        rayon::current_num_threads(),
        1e3 * query
    );

    let start = Instant::now();
    for &triple in &triples {
        predictor.explain(triple, Side::Tail, 5)?;
    }
    let explanation = start.elapsed().as_secs_f64() / triples.len() as f64;
    println!("an explanation takes {:.2} ms, or {:.1} ranking queries", 1e3 * explanation, explanation / query);
    Ok(())
}
