//! How far a search is pruned.

use std::str::FromStr;

use linkwise_graph::Graph;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::propagate::pruned::Budget;

/// How many of the reached entities each layer expands. It is written as `500`, `10%` or `none`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Beam {
    /// No search: every entity is updated, as in the published NBFNet.
    #[default]
    Unpruned,
    /// This many, on any graph.
    Entities(usize),
    /// This percentage of the graph's entities.
    Percent(f64),
}

impl Beam {
    /// The expanded entities keep as many edges as the same number of average ones would have.
    pub(crate) fn on(self, graph: &Graph) -> Option<Budget> {
        let entities = graph.entities().len().max(1);
        let nodes = match self {
            Self::Unpruned => return None,
            Self::Entities(count) => count,
            Self::Percent(percent) => (percent * entities as f64 / 100.0).ceil() as usize,
        };
        let nodes = nodes.clamp(1, entities);
        Some(Budget {
            nodes,
            edges: (nodes as f64 * 2.0 * graph.triples().len() as f64 / entities as f64).ceil() as usize,
        })
    }
}

impl FromStr for Beam {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let beam = match text.strip_suffix('%') {
            Some(number) => number.parse().ok().filter(|&percent| percent > 0.0 && percent <= 100.0).map(Self::Percent),
            None if text == "none" => Some(Self::Unpruned),
            None => text.parse().ok().filter(|&count| count > 0).map(Self::Entities),
        };
        beam.ok_or("it must be a number of entities such as 500, a share of them such as 10%, or \"none\"")
    }
}

impl TryFrom<Value> for Beam {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl From<Beam> for Value {
    fn from(beam: Beam) -> Self {
        match beam {
            Beam::Unpruned => "none".into(),
            Beam::Entities(count) => count.into(),
            Beam::Percent(percent) => format!("{percent}%").into(),
        }
    }
}
