//! Paths and explanations, by name.

use linkwise_graph::{Side, Triple};
use serde_json::{Value, json};

use super::Names;
use crate::explain::{Explanation, Path, Step};
use crate::model::Contribution;

const WAS_HIDDEN: &str = "The graph states this fact, so it was hidden first, as in training.";

/// What stands in place of a path.
pub(crate) fn chosen_by(member: Contribution) -> String {
    format!("chosen by {} ({})", member.role.name(), member.member)
}

impl Names<'_> {
    /// A path from its first entity, by name, with each arrow pointing from a fact's head to its tail.
    pub fn path_line(self, path: &Path) -> String {
        self.walk_line(path.steps.iter().map(|step| (step.triple, step.toward)))
    }

    /// Like [`path_line`](Self::path_line), from each fact and the end that is walked to.
    pub fn walk_line(self, steps: impl Iterator<Item = (Triple, Side)>) -> String {
        let mut line = String::new();
        for (triple, toward) in steps {
            let [head, relation, tail] = self.captions(triple);
            let (from, arrow, to) = match toward {
                Side::Tail => (head, format!("-[{relation}]->"), tail),
                Side::Head => (tail, format!("<-[{relation}]-"), head),
            };
            line += &format!("{} {arrow} {to}", if line.is_empty() { &*from } else { "" });
        }
        line
    }

    /// The path that does most for an answer or, if another member of a blend does more than its paths, that member.
    pub(crate) fn main_reason(self, explanation: &Explanation) -> Option<String> {
        let member = explanation.chosen_without_paths().map(chosen_by);
        member.or_else(|| explanation.paths.first().map(|path| self.path_line(path)))
    }

    /// The lines that stand above an explanation's paths, or in their place. They are safe for a terminal.
    pub fn explanation_heading(self, explanation: &Explanation) -> String {
        let Explanation { triple, side, score, hidden, .. } = explanation;
        let [head, relation, tail] = self.shown(*triple);
        let mut text = format!("{head} -[{relation}]-> {tail} scores {score:.4}, with the {} predicted", side.name());
        if !hidden.is_empty() {
            text += &format!("\n{WAS_HIDDEN}");
        }
        if let Some(division) = explanation.division_among_members() {
            text += &format!("\n{division}");
        }
        if let Some(lack) = explanation.lack_of_reasons(if *side == Side::Tail { &tail } else { &head }) {
            text += &format!("\n{lack}");
        }
        text
    }

    /// What the [heading](Self::explanation_heading) says beside its figures, a sentence at a time.
    pub fn explanation_notes(self, explanation: &Explanation) -> Vec<String> {
        let predicted = self.caption(explanation.triple.query(explanation.side).1);
        let hidden = (!explanation.hidden.is_empty()).then_some(WAS_HIDDEN);
        let fixed = hidden.into_iter().chain(explanation.caveats_of_blend()).map(str::to_owned);
        fixed.chain(explanation.lack_of_reasons(&predicted)).collect()
    }

    /// An explanation as `explain --json` prints it.
    pub fn explanation(self, explanation: &Explanation) -> Value {
        let edge = |step: &Step| {
            let mut edge = self.fact(step.triple);
            edge["toward"] = json!(step.toward);
            edge["importance"] = json!(step.importance);
            edge
        };
        let path = |path: &Path| {
            let edges: Value = path.steps.iter().map(edge).collect();
            json!({ "weight": path.weight, "score_without": path.score_without, "edges": edges })
        };
        let mut whole = self.fact(explanation.triple);
        whole["side"] = json!(explanation.side);
        whole["score"] = json!(explanation.score);
        whole["members"] = json!(explanation.members);
        whole["hidden"] = explanation.hidden.iter().map(|&triple| self.fact(triple)).collect();
        whole["paths"] = explanation.paths.iter().map(path).collect();
        whole["against"] = explanation.against.iter().map(path).collect();
        whole
    }
}
