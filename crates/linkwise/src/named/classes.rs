//! Where classes come from, a classifier's answers as rows, and the run that made it as JSON.

use std::path::{Path, PathBuf};

use linkwise_graph::message::{Message, message, setting};
use linkwise_graph::{Cell, EntityId, Graph, ReadOptions, class_file};
use serde_json::Value;

use super::{Names, RowSink, counted};
use crate::classify::{COMMONEST, ClassEvaluation, ClassScore, Classes, Classifier, ClassifierSettings};
use crate::rank::BaselineComparison;
use crate::train::Trained;
use crate::{Error, Result};

/// A classifier with this ROC-AUC has learned something, whatever its accuracy.
const CLEAR_ROC_AUC: f64 = 0.8;

/// Where the classes come from.
#[derive(Clone, Debug)]
pub enum ClassSource {
    /// A table of entities and their classes.
    File(PathBuf),
    /// The entities' types.
    Types,
    /// The tails of the relation with this id or name.
    Relation(String),
    /// The `labels` files in this folder.
    Folder(PathBuf),
}

impl ClassSource {
    /// The one that is given, or else the folder that the `data` was read from.
    pub fn new(labels: Option<PathBuf>, types: bool, relation: Option<String>, data: &Path) -> Result<Self> {
        match (labels, types, relation) {
            (None, false, None) => Ok(Self::Folder(data.to_owned())),
            (Some(path), false, None) => Ok(Self::File(path)),
            (None, true, None) => Ok(Self::Types),
            (None, false, Some(relation)) => Ok(Self::Relation(relation)),
            _ => Err(Error::Settings(message!(
                "give only one of ",
                setting("labels"),
                ", ",
                setting("types"),
                " and ",
                setting("relation")
            ))),
        }
    }

    /// The classes, and the file that they were read from. `split` chooses among a folder's files.
    pub fn read(&self, names: Names, split: &str, options: &ReadOptions) -> Result<(Classes, Option<PathBuf>)> {
        let path = match self {
            Self::Types => return Ok((Classes::of_types(names.graph, names.labels)?, None)),
            Self::Relation(text) => return Ok((Classes::of_relation(names.graph, names.relation(text)?), None)),
            Self::File(path) => path.clone(),
            Self::Folder(folder) => class_file(folder, split)?.ok_or_else(|| {
                let remedy = message!(
                    "give ",
                    setting("labels").file(),
                    ", ",
                    setting("types").on(),
                    " or ",
                    setting("relation"),
                    ", or a folder with a labels-{split} file"
                );
                Error::Settings(remedy)
            })?,
        };
        Ok((Classes::read(&path, options)?, Some(path)))
    }

    /// A folder's validation labels, which go with its training labels and with no others. A run that is to hold out a
    /// share of those, by its `settings` or by the `checkpoint` that it goes on from, takes none.
    pub fn valid_file(&self, settings: &ClassifierSettings, checkpoint: Option<&Path>) -> Result<Option<PathBuf>> {
        let Self::Folder(folder) = self else { return Ok(None) };
        let stored = checkpoint.map(Classifier::settings_in).transpose()?.unwrap_or_default();
        if settings.or(&stored).valid_share.is_some() { Ok(None) } else { Ok(class_file(folder, "valid")?) }
    }
}

impl ClassEvaluation {
    /// What a reader of the figures should know.
    pub fn notes(&self) -> Vec<Message> {
        let remarks = [
            (self.learned_from, "entities left out because the classifier learned from them"),
            (self.absent, "entities counted as wrong because the graph lacks them"),
            (self.unlearned_classes, "classes counted as ties because the classifier has not learned them"),
        ];
        let standing = BaselineComparison {
            metric: "accuracy",
            value: self.figures.accuracy,
            least: self.accuracy_interval[0],
            baseline: self.baseline.accuracy,
        };
        // Where nearly all entities share one class, the others show only in the ROC-AUC.
        let separates = self.figures.roc_auc.is_some_and(|area| area >= CLEAR_ROC_AUC);
        let warning = standing.warning(COMMONEST).filter(|_| !separates);
        counted(remarks).into_iter().chain(warning).collect()
    }
}

impl Classifier {
    /// What the classifier leaves unused of a graph, beside the edges that state the classes.
    pub fn notes_on(&self, graph: &Graph) -> Vec<Message> {
        self.model().notes_on(&self.shape().giveaways.removed_from(graph))
    }

    /// The run that made it, as `classify train --json` reports it.
    pub fn report(&self, trained: &Trained, settings: &ClassifierSettings) -> Value {
        let mut report = trained.report(settings);
        report["classes"] = self.classes().len().into();
        report["multi_label"] = self.shape().multi_label.into();
        if let Some(validation) = report["validation"].as_object_mut() {
            validation.remove("ranks_against_test");
            let entities = validation.remove("triples");
            validation.extend(entities.map(|count| ("entities".to_owned(), count)));
        }
        report
    }
}

impl Names<'_> {
    /// The columns of [`write_classes`](Self::write_classes).
    pub fn class_columns(self) -> Vec<&'static str> {
        let names = if self.labels.has_names() { &["entity_name", "class_name"][..] } else { &[] };
        let entity_type = self.labels.has_id_sets().then_some("entity_type");
        [&["entity", "rank", "class", "score"], names, entity_type.as_slice()].concat()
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
            let key = self.graph.entities().text(entity);
            let entity_type = self.labels.has_id_sets().then(|| Cell::from(self.labels.entity_set(key)));
            for (rank, ClassScore { class, score }) in (1..).zip(classes) {
                let cells = [Cell::Text(self.id(entity)), Cell::Integer(rank), Cell::Text(class), Cell::Single(score)];
                let names = [key, class].map(|key| Cell::from(self.labels.entity_name(key)));
                let names = names.into_iter().filter(|_| self.labels.has_names());
                rows.row(cells.into_iter().chain(names).chain(entity_type))?;
            }
        }
        Ok(())
    }
}
