//! A classifier's answers as rows, and the run that made it as JSON.

use linkwise_graph::{Cell, EntityId};
use serde_json::{Value, json};

use super::{Names, RowSink};
use crate::classify::{ClassScore, Classifier};
use crate::train::Progress;

impl Classifier {
    /// The run that ended at `progress`, as `classify train --json` reports it.
    pub fn report(&self, progress: &Progress) -> Value {
        let (model, metric) = (self.model(), progress.metric);
        json!({
            "model": model.architecture().name(),
            "parameters": model.parameters().values().len(),
            "classes": self.classes().len(),
            "multi_label": self.shape().multi_label,
            "steps": progress.step,
            "epochs": progress.epoch,
            "seconds": progress.seconds,
            "loss": progress.loss,
            "validation": progress.best.map(|best| json!({ metric: best, "step": model.history().steps })),
        })
    }
}

impl Names<'_> {
    /// The columns of [`write_classes`](Self::write_classes).
    pub fn class_columns(self) -> Vec<&'static str> {
        let names = if self.labels.has_names() { &["entity_name", "class_name"][..] } else { &[] };
        [&["entity", "rank", "class", "score"], names].concat()
    }

    /// Writes what [`Classifier::predict`] gives for these entities, or for all of the graph's.
    pub fn write_classes<S: RowSink>(
        self,
        classifier: &Classifier,
        entities: Option<Vec<EntityId>>,
        k: Option<usize>,
        rows: &mut S,
    ) -> Result<(), S::Error> {
        let entities = entities.unwrap_or_else(|| self.graph.entities().iter().map(|entry| entry.0).collect());
        for (&entity, classes) in entities.iter().zip(classifier.predict(self.graph, &entities, k)?) {
            let id = self.graph.entities().text(entity);
            for (rank, ClassScore { class, score }) in (1..).zip(classes) {
                let cells = [Cell::Text(id), Cell::Integer(rank), Cell::Text(class), Cell::Single(score)];
                let names = [id, class].map(|id| Cell::from(self.labels.entity_name(id)));
                rows.row(cells.into_iter().chain(names.into_iter().filter(|_| self.labels.has_names())))?;
            }
        }
        Ok(())
    }
}
