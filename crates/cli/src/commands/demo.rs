use std::collections::HashSet;

use anyhow::Result;
use linkwise::session::{AnswerOptions, NamedQuery};
use linkwise::train::{Control, Start, Trainer};
use linkwise::{EvalOptions, Session, Settings, Side, evaluate, families, unwatched};
use serde_json::json;

use super::explain::describe;
use crate::args::Global;
use crate::output::{count, print, print_json, table, tell};
use crate::progress::Status;

const TAUGHT: std::ops::Range<usize> = 0..60;
const STRANGERS: std::ops::Range<usize> = 60..100;
const STEPS: u64 = 1500;
const QUESTIONS: usize = 5;

/// Try it out on generated families. It trains on some, then answers about others that it has never seen
#[derive(clap::Args)]
#[command(after_help = "Example:\n  linkwise demo")]
pub struct Demo {}

/// The first held-out fact of each of a few relations, asked as a question, whether or not the model gets it right.
fn questions(session: &Session) -> Result<Vec<Vec<String>>> {
    let test = &session.data().test;
    let best_only = AnswerOptions { k: 1, ..AnswerOptions::default() };
    let mut relations = HashSet::new();
    let mut rows = Vec::new();
    for &fact in test.iter().step_by(test.len() / 20).filter(|fact| relations.insert(fact.relation)).take(QUESTIONS) {
        let [_, relation, tail] = session.names().ids(fact);
        let best = session.predict(NamedQuery::heads(relation, tail), &best_only)?.remove(0);
        let [head, relation, tail] = session.names().shown(best.triple);
        let verdict = if test.contains(&best.triple) { "right" } else { "wrong" };
        rows.push(vec![
            format!("Who is the {relation} {tail}?"),
            head,
            best.probability.map(|probability| format!("{probability:.2}")).unwrap_or_default(),
            verdict.to_owned(),
        ]);
    }
    Ok(rows)
}

impl Demo {
    pub fn run(self, global: &Global) -> Result<()> {
        let seed = global.seed.unwrap_or(0);
        let taught = families(TAUGHT, seed);
        let strangers = families(STRANGERS, seed);
        let facts = count(taught.train.triples().len());
        let people = count(taught.train.entities().len());
        tell(format_args!(
            "Training NBFNet on {facts} facts about {people} people in {} generated families.",
            TAUGHT.len()
        ));
        let settings = Settings {
            layers: Some(3),
            max_steps: Some(STEPS),
            validate_every: Some(STEPS / 5),
            seed: Some(seed),
            ..Settings::default()
        };
        let mut status = Status::new();
        let trained =
            Trainer::on(global.device()?, &[taught], &settings, Start::Fresh)?.run(None, &mut move |event| {
                status.show(event);
                Control::Continue
            })?;
        let evaluation = evaluate(&trained.model, &strangers, &EvalOptions::default())?;
        if global.json {
            let mut report = json!(evaluation);
            report["seconds"] = json!(trained.progress.seconds);
            return Ok(print_json(&report)?);
        }
        let session = Session::new(&trained.model, strangers)?;
        print(format_args!(
            "\nQuestions about {} other families. The model never saw these people, and the answers are not in their graph:\n",
            STRANGERS.len()
        ))?;
        print(table(&["question", "best answer", "probability", ""], questions(&session)?, |column| column == 2))?;
        let aunt = session.names().relation("aunt of")?;
        let test = &session.data().test;
        let fact = test.iter().find(|fact| fact.relation == aunt).unwrap_or(&test[0]);
        let explanation = session.explain_triple(*fact, Side::Tail, 3, &mut unwatched)?;
        print(format_args!("\nWhy? {}", describe(session.names(), &explanation)))?;
        let own = &evaluation.figures.metrics;
        let popular = &evaluation.baseline.metrics;
        print(format_args!(
            "\nOver all {} held-out questions: MRR {:.3}, Hits@1 {:.3}. Guessing by popularity gets MRR {:.3}.",
            count(own.queries),
            own.means.mrr,
            own.means.hits_at_1,
            popular.means.mrr
        ))?;
        Ok(print(
            "\nNext, on your own file:\n  linkwise train facts.tsv -o facts.model\n  linkwise predict facts.model facts.tsv --head NAME --relation RELATION",
        )?)
    }
}
