//! What is told about a model.

use std::collections::BTreeMap;
use std::path::Path;

use linkwise_graph::Graph;
use linkwise_graph::message::Message;
use serde_json::{Map, Value, json};

use super::{counted, grouped};
use crate::Model;
use crate::model::UnknownRelations;
use crate::model::blend::Blend;
use crate::model::vectors::Embedder;

/// The file's or folder's own name, since a model file may be shared and should not show where its data was kept.
pub fn data_name(path: &Path) -> String {
    let whole = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    whole.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

impl Model {
    /// The parameters in each part of the model.
    pub fn part_sizes(&self) -> BTreeMap<&str, usize> {
        let mut parts: BTreeMap<&str, usize> = BTreeMap::new();
        for tensor in self.parameters().tensors() {
            *parts.entry(tensor.name.split('.').next().unwrap_or_default()).or_default() += tensor.span.range().len();
        }
        let with_weights = self.members.iter().filter(|member| member.parameter_count() > 0);
        parts.extend(with_weights.map(|member| (member.architecture().name(), member.parameter_count())));
        parts
    }

    /// The settings that decide its shape. A blend has none: its members have.
    pub fn shape(&self) -> Map<String, Value> {
        if self.blend().is_some() {
            return Map::new();
        }
        let Value::Object(mut shape) = json!(self.architecture()) else { unreachable!("an architecture has a tag") };
        shape.remove("model");
        shape.remove("sources");
        shape
    }

    /// What the model leaves unused of a graph, for the user to know.
    pub fn notes_on(&self, graph: &Graph) -> Vec<Message> {
        let mut notes = Vec::new();
        let unknown = UnknownRelations::new(self, graph);
        if self.abilities().follows_edges && !unknown.is_empty() {
            notes.push(
                format!(
                    "triples that the model does not use, because it was not trained on their relation ({}): {}",
                    unknown.listed(),
                    grouped(unknown.triples())
                )
                .into(),
            );
        }
        notes.extend(self.note_on_weights(graph));
        notes
    }

    /// The model as `info --json` describes it.
    pub fn info(&self) -> Value {
        let history = self.history();
        let hidden = |(asked, hidden, reversed)| json!({ "asked": asked, "hidden": hidden, "reversed": reversed });
        json!({
            "model": self.architecture().name(),
            "parameters": self.parameter_count(),
            "members": self.blend().map(Blend::report),
            "sources": self.sources(),
            "has_probabilities": self.has_probabilities(),
            "format_version": self.format_version(),
            "shape": self.shape(),
            "parts": self.part_sizes(),
            "table_parameters": self.table_parameters(),
            "entities": self.entities().map(|entities| entities.len()),
            "relations": self.relations().iter().map(|entry| entry.1).collect::<Vec<_>>(),
            "trained_on": history.trained_on,
            "steps": history.steps,
            "task": history.task,
            "targets": history.targets,
            "hiding": history.hiding.pairs().map(hidden).collect::<Value>(),
            "hiding_whole": history.hiding.whole().collect::<Value>(),
            "validation": history.validation.as_ref().map(|(metric, result)| json!({ metric: result })),
        })
    }
}

impl Embedder {
    /// What a reader of all the vectors of this graph should know.
    pub fn notes(&self, graph: &Graph) -> Vec<Message> {
        counted([
            (self.newcomers().len(), "new entities that the model has spelled from their edges"),
            (
                graph.entities().len() - self.entities().len(),
                "entities left out because the model has no vector for them",
            ),
        ])
    }
}
