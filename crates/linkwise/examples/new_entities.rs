//! Trains on some generated families, and then answers about people that the model has never seen. It needs no file.
//!
//! ```text
//! cargo run --release --example new_entities
//! ```

use linkwise::session::{AnswerOptions, NamedQuery};
use linkwise::{Dataset, EvalOptions, Graph, Session, Settings, evaluate, families, train};

fn main() -> anyhow::Result<()> {
    let settings = Settings { layers: Some(3), max_steps: Some(500), ..Settings::default() };
    let model = train(&families(0..40, 0), &settings)?;

    // The model has learned how relations combine and nothing about anyone, so other families do as well.
    let evaluation = evaluate(&model, &families(40..50, 0), &EvalOptions::default())?;
    let first = 100.0 * evaluation.figures.metrics.means.hits_at_1;
    println!("In ten other families, the right answer comes first for {first:.0}% of the questions.");

    // So does a graph from your own program, if the model knows its relations.
    let graph = Graph::from_named([
        ("Ada", "sister of", "Ben"),
        ("Ben", "brother of", "Ada"),
        ("Ben", "father of", "Cleo"),
        ("Ben", "father of", "Finn"),
        ("Cleo", "daughter of", "Ben"),
        ("Finn", "son of", "Ben"),
        ("Cleo", "sister of", "Finn"),
        ("Finn", "brother of", "Cleo"),
        ("Ada", "aunt of", "Finn"),
        ("Finn", "nephew of", "Ada"),
        ("Cleo", "niece of", "Ada"),
    ]);
    let session = Session::new(&model, Dataset::from_graph(graph))?;
    let answers = session.predict(NamedQuery::heads("aunt of", "Cleo"), &AnswerOptions::default())?;
    println!("Who is the aunt of Cleo? {}", answers[0].head);
    Ok(())
}
