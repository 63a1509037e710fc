//! Trains a model on your own file, saves it as `example.model`, answers one question and explains the best answer.
//!
//! ```text
//! cargo run --release --example train_and_predict -- facts.tsv Aspirin treats
//! ```

use std::time::Duration;

use linkwise::session::{AnswerOptions, NamedQuery};
use linkwise::{Dataset, ReadOptions, Session, Settings, Side, train};

fn main() -> anyhow::Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, head, relation] = &arguments[..] else { anyhow::bail!("give DATA, HEAD and RELATION") };

    let data = Dataset::read(file, &ReadOptions::default())?;
    // Whatever is not set here is chosen to suit the data.
    let settings = Settings { max_time: Some(Duration::from_secs(30)), ..Settings::default() };
    let model = train(&data, &settings)?;
    model.save("example.model")?;

    // A session takes entities and relations by id or by name. Its answers are facts that the graph lacks.
    let session = Session::new(&model, data)?;
    let top_five = AnswerOptions { k: 5, ..AnswerOptions::default() };
    let answers = session.predict(NamedQuery::tails(head, relation), &top_five)?;
    for answer in &answers {
        println!("{}. {} (score {:.2})", answer.rank, session.names().caption(answer.triple.tail), answer.score);
    }

    if let Some(best) = answers.first() {
        let explanation = session.explain(best.head, best.relation, best.tail, Side::Tail, 3)?;
        println!("\n{}", session.names().explanation_heading(&explanation));
        for path in &explanation.paths {
            println!("  {}", session.names().path_line(path));
        }
    }
    Ok(())
}
