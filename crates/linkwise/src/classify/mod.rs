//! Node classification: the classes of entities, from the graph around them.
//!
//! [`Classes`] says which classes some entities have. A [`Classifier`] learns from them, with NodePiece's tokens under
//! a graph network, and then answers for every entity of any graph with the same relations.
//!
//! ```
//! use linkwise::classify::{Classes, Classifier, ClassifierSettings};
//! use linkwise::{Dataset, Graph};
//!
//! let facts = (0..40).map(|n| (format!("p{n}"), ["wrote", "sang"][n % 2].to_owned(), format!("work{n}")));
//! let data = Dataset::from_graph(Graph::from_named(facts));
//! // `Classes::read` reads a file, and `Classes::of_types` takes the types that came with the data.
//! let known = Classes::from_pairs((0..30).map(|n| (format!("p{n}"), ["author", "singer"][n % 2])));
//! let classifier = Classifier::train(&data, &known, &ClassifierSettings::default())?;
//!
//! let stranger = data.labels.find_entity(&data.train, "p31")?;
//! assert_eq!(classifier.predict(&data.train, &[stranger], None)?[0][0].class, "singer");
//! # Ok::<(), linkwise::Error>(())
//! ```

mod classes;
mod examples;
mod giveaways;
mod leaks;
mod metrics;
mod objective;
mod recipe;
mod set_up;
mod settings;

use std::path::Path;

use linkwise_graph::message::{Job, message};
use linkwise_graph::{Dataset, EntityId, Graph};
use linkwise_kernels::Dropout;

pub use classes::Classes;
pub(crate) use metrics::COMMONEST;
pub use metrics::{ClassEvaluation, ClassFigures, PerClass};
pub use settings::ClassifierSettings;

use crate::model::Architecture;
use crate::model::classifier::Network;
pub use crate::model::classifier::{ClassifierShape, Giveaways};
use crate::parameters::Gradient;
use crate::progress::{Watch, unwatched};
use crate::train::{Control, Event, Progress};
use crate::{Error, Model, Result};

/// The most scores that are held at a time.
const MOST_SCORES: usize = 1 << 22;

/// A trained node classifier. It holds no triples.
#[derive(Clone, Debug)]
pub struct Classifier(Model);

/// A class that is predicted for an entity.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct ClassScore<'a> {
    /// The class, as it was written in the labels.
    pub class: &'a str,
    /// Higher is better. It is not a probability.
    pub score: f32,
}

impl TryFrom<Model> for Classifier {
    type Error = Error;

    fn try_from(model: Model) -> Result<Self> {
        match model.architecture() {
            Architecture::Classifier(_) => Ok(Self(model)),
            other => Err(Error::Unsuitable(message!(
                other.name(),
                " predicts links, not classes: ",
                Job::TrainClassifier,
                " makes a classifier"
            ))),
        }
    }
}

impl Classifier {
    /// Learns the `classes` on the training graph, with some held out to choose the best weights if they are many.
    /// [`train_watched`](Self::train_watched) also takes validation classes, and reports progress.
    pub fn train(data: &Dataset, classes: &Classes, settings: &ClassifierSettings) -> Result<Self> {
        Ok(Self::train_watched(data, classes, None, settings, &mut |_| Control::Continue)?.0)
    }

    /// Like [`train`](Self::train), with the best weights chosen on `valid` if that is given. The observer is told of
    /// notes, steps and validations, and can end the run. Also returns where the run stood at its end.
    pub fn train_watched(
        data: &Dataset,
        classes: &Classes,
        valid: Option<&Classes>,
        settings: &ClassifierSettings,
        observer: &mut dyn FnMut(Event) -> Control,
    ) -> Result<(Self, Progress)> {
        let trained = Self::trainer(data, classes, valid, settings, None)?.run(None, observer)?;
        Ok((Self(trained.model), trained.progress))
    }

    /// The settings of the run in a checkpoint, which say whether it holds out its own validation labels.
    pub fn settings_in(checkpoint: &Path) -> Result<ClassifierSettings> {
        Ok(set_up::read_checkpoint(checkpoint)?.state.settings)
    }

    /// Reads a classifier's file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Model::load(path)?.try_into()
    }

    /// Writes a model file. An existing file is replaced only once the new one is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.0.save(path)
    }

    /// See [`Model::for_data`]. A classifier that reads text or features needs it before any call that takes a `Graph`.
    pub fn for_data(&self, data: &Dataset, watch: Watch) -> Result<Self> {
        self.0.for_data(data, watch).map(Self)
    }

    /// Its weights, its history and its bytes. The model's entities are those whose classes it learned from.
    pub fn model(&self) -> &Model {
        &self.0
    }

    /// Its shape, its classes, and the edges that it does not look at.
    pub fn shape(&self) -> &ClassifierShape {
        ClassifierShape::of(&self.0)
    }

    /// The classes that it knows, the commonest first.
    pub fn classes(&self) -> &[String] {
        &self.shape().classes
    }

    /// For each entity in turn, a score for each of the [`classes`](Self::classes).
    pub fn scores(&self, graph: &Graph, entities: &[EntityId]) -> Result<Vec<f32>> {
        Network::new(&self.0, graph)?.scores(&self.0.parameters, entities)
    }

    /// The `k` best classes of each entity, best first. Without `k` it is the best one, and for a multi-label
    /// classifier also every other that scores above zero.
    pub fn predict(&self, graph: &Graph, entities: &[EntityId], k: Option<usize>) -> Result<Vec<Vec<ClassScore<'_>>>> {
        let best = |scores: &[f32]| {
            let named = self.classes().iter().zip(scores).map(|(class, &score)| ClassScore { class, score });
            let mut all: Vec<_> = named.collect();
            all.sort_by(|a, b| b.score.total_cmp(&a.score));
            let likely = if self.shape().multi_label { all.partition_point(|one| one.score > 0.0) } else { 1 };
            all[..k.unwrap_or(likely.max(1)).min(all.len())].to_vec()
        };
        let mut network = Network::new(&self.0, graph)?;
        let vectors = network.vectors(&self.0.parameters, entities);
        let count = self.classes().len();
        let mut lists = Vec::new();
        for vectors in vectors.chunks(MOST_SCORES.div_ceil(count) * self.shape().read_out_width()) {
            lists.extend(network.read_out(&self.0.parameters, vectors)?.chunks_exact(count).map(best));
        }
        Ok(lists)
    }

    /// Measures it on the answering graph, against classes that it did not learn from.
    pub fn evaluate(&self, data: &Dataset, classes: &Classes) -> Result<ClassEvaluation> {
        metrics::evaluate(&self.for_data(data, &mut unwatched)?, data, classes)
    }

    /// Adds the gradient of the mean loss on these classes to `gradient`, and returns that loss. The seed decides which
    /// units the dropout takes. It is for those who check the training, or write their own.
    pub fn gradient(
        &self,
        data: &Dataset,
        classes: &Classes,
        (dropout, seed): (f32, u32),
        gradient: &mut Gradient,
    ) -> Result<f32> {
        let mut examples = examples::numbered(&classes.find(&data.train, &data.labels)?.present, self.classes());
        examples.sort_unstable();
        let dropout = Dropout { rate: dropout, key: seed };
        Ok(Network::new(&self.0, &data.train)?.gradient(&self.0.parameters, &examples, dropout, gradient))
    }
}
