//! Lists the likeliest facts that a graph lacks. MODEL is a model file, or a method that needs no training, such as `ppr`.
//!
//! ```text
//! cargo run --release --example discover -- example.model facts.tsv
//! ```

use linkwise::discover::DiscoverOptions;
use linkwise::{Dataset, Model, ReadOptions, Session, unwatched};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [model, file] = &arguments[..] else { anyhow::bail!("give MODEL and DATA") };

    let session = Session::new(&Model::open(model)?, Dataset::read(file, &ReadOptions::default())?)?;
    let options = DiscoverOptions { k: 10, ..DiscoverOptions::default() };
    // A closure in place of `unwatched` would be told the progress, and could cancel.
    let discovery = session.discover(&options, &mut unwatched)?;

    for fact in &discovery.facts {
        let [head, relation, tail] = session.names().shown(fact.triple);
        let chance = fact.probability.map(|probability| format!("{probability:.2}")).unwrap_or_default();
        println!("{head}\t{relation}\t{tail}\t{chance}");
    }
    for note in discovery.notes() {
        eprintln!("note: {note}");
    }
    Ok(())
}
