//! Learned rules, by name.

use linkwise_graph::{Labels, Side};
use serde_json::{Value, json};

use crate::model::rules::{Coverage, Rule};
use crate::{Model, Result};

impl Model {
    /// The relation with this id or name, or else all [that have rules](Self::rule_relations).
    pub fn find_rule_relations(&self, text: Option<&str>, labels: &Labels) -> Result<Vec<&str>> {
        let all = self.rule_relations()?;
        let Some(text) = text else { return Ok(all) };
        Ok(vec![self.relations().text(labels.find_relation_among(self.relations(), text)?)])
    }
}

impl Rule {
    /// Such as `aunt(X, Y) <- sister(X, A), parent(A, Y)`.
    pub fn spelled(&self, labels: &Labels) -> String {
        let fact = |relation: &str, head, tail| format!("{}({head}, {tail})", labels.relation_caption(relation));
        let variables: Vec<char> = ['X'].into_iter().chain(('A'..).take(self.body.len() - 1)).chain(['Y']).collect();
        let body = self.body.iter().zip(variables.windows(2)).map(|(atom, ends)| match atom.toward {
            Side::Tail => fact(&atom.relation, ends[0], ends[1]),
            Side::Head => fact(&atom.relation, ends[1], ends[0]),
        });
        format!("{} <- {}", fact(&self.relation, 'X', 'Y'), body.collect::<Vec<_>>().join(", "))
    }

    /// The rule as `rules --json` prints it.
    pub fn to_json(&self, labels: &Labels, coverage: Option<Coverage>) -> Value {
        let body = self.body.iter().map(|atom| json!({ "relation": atom.relation, "toward": atom.toward }));
        json!({
            "relation": self.relation,
            "body": body.collect::<Value>(),
            "rule": self.spelled(labels),
            "confidence": self.confidence,
            "support": coverage.map(|coverage| coverage.support),
            "pairs": coverage.map(|coverage| coverage.pairs),
            "precision": coverage.and_then(Coverage::precision),
        })
    }
}
