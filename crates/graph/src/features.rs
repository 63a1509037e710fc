//! Vectors that come with the entities, such as fingerprints of molecules or embeddings of pictures.

use std::sync::Arc;

use hashbrown::HashSet;

use crate::column::Column;
use crate::message::{Message, message};
use crate::text::{counted, quoted};
use crate::{Dataset, EntityId, Error, Id, Result, Vocabulary};

/// The most numbers in a vector. More mean that rows and columns were exchanged.
pub(crate) const MAX_FEATURES: usize = 16_384;

/// A vector of finite numbers for each of some entities, which are known by their keys. A clone shares them.
#[derive(Clone, Debug)]
pub struct Features {
    pub(crate) keys: Arc<Vocabulary<EntityId>>,
    pub(crate) width: usize,
    pub(crate) values: Column<f32>,
    pub(crate) columns: Arc<[String]>,
}

impl Features {
    /// The numbers in a vector.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The name of each number in a vector, or none if they came without names.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The keys of the entities that have a vector.
    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> {
        self.keys.iter().map(|(_, key)| key)
    }

    /// The vector of the entity with this key.
    pub fn of(&self, key: &str) -> Option<&[f32]> {
        Some(&self.values[self.keys.get(key)?.index() * self.width..][..self.width])
    }
}

/// The error is the problem alone, for the caller to say where it is.
type Checked<T> = std::result::Result<T, Message>;

/// Features that are being matched to a data set's entities, a row at a time.
pub(crate) struct FeatureRows<'a> {
    data: &'a Dataset,
    /// The set that all the ids are in, if the table says so.
    pub set: Option<&'a str>,
    /// The keys that a table of nodes has for entities in no triple.
    unlinked: HashSet<&'a str>,
    keys: Vocabulary<EntityId>,
    values: Vec<f32>,
    matched: usize,
}

impl<'a> FeatureRows<'a> {
    pub fn new(data: &'a Dataset) -> Self {
        let unlinked = data.labels.unlinked.keys().collect();
        Self { data, set: None, unlinked, keys: Vocabulary::default(), values: Vec::new(), matched: 0 }
    }

    fn width(&self) -> Option<usize> {
        self.values.len().checked_div(self.keys.len())
    }

    /// None for an unknown id among separate sets of ids, since nothing says which set it would join.
    fn key_of(&self, id: &str) -> Checked<Option<String>> {
        let labels = &self.data.labels;
        if let Some(set) = self.set {
            return Ok(Some(labels.id_sets.key(set, id).into_owned()));
        }
        let mut found = labels.keys_for(id).filter(|key| self.data.has_entity(key) || self.unlinked.contains(&**key));
        match [found.next(), found.next()] {
            [Some(first), Some(second)] if first != id => Err(message!(
                quoted(id),
                " could be ",
                quoted(&first),
                " or ",
                quoted(&second),
                "; write it so, or call the column of the ids after their set"
            )),
            [Some(key), _] => Ok(Some(key.into_owned())),
            [None, _] => Ok((!labels.has_id_sets() || labels.entity_set(id).is_some()).then(|| id.to_owned())),
        }
    }

    /// Whether the data has an entity with this id.
    pub fn is_id(&self, id: &str) -> bool {
        self.data.labels.keys_for(id).any(|key| self.data.has_entity(&key))
    }

    /// The separate set of ids that has this name, if the data has one.
    pub fn find_set(&self, name: &str) -> Option<&'a str> {
        self.data.labels.id_sets.find(name).filter(|_| self.data.labels.has_id_sets())
    }

    pub fn add(&mut self, id: &str, vector: &[f32]) -> Checked<()> {
        let shown = || quoted(id);
        let numbers = || counted(vector.len(), "number");
        if let Some(width) = self.width().filter(|&width| width != vector.len()) {
            return Err(message!(shown(), " has ", numbers(), ", and the rows above have {width}; give all the same"));
        }
        if !(1..=MAX_FEATURES).contains(&vector.len()) {
            return Err(message!(shown(), " has ", numbers(), "; give each entity a row of 1 to {MAX_FEATURES}"));
        }
        if let Some(place) = vector.iter().position(|value| !value.is_finite()).map(|at| at + 1) {
            let remedy = "fill it in, or leave the entity's row out";
            return Err(message!("number {place} of ", shown(), " is missing, NaN or infinite; {remedy}"));
        }
        let Some(key) = self.key_of(id)? else { return Ok(()) };
        let rows = self.keys.len();
        if self.keys.insert(&key).index() < rows {
            return Err(message!(shown(), " has a row already; remove one of the two"));
        }
        self.matched += usize::from(self.data.has_entity(&key));
        self.values.extend_from_slice(vector);
        Ok(())
    }

    pub fn finish(self) -> Checked<Features> {
        let width = self.width().ok_or("there are no features of any known entity in it")?;
        if self.matched == 0 {
            let [own, wanted] = [&self.keys, self.data.train.entities()]
                .map(|keys| quoted(keys.iter().next().map_or("", |(_, key)| key)));
            return Err(message!(
                "none of its ids is in the graph: they look like {own}, and the graph's like {wanted}"
            ));
        }
        Ok(Features { keys: self.keys.into(), width, values: self.values.into(), columns: Arc::default() })
    }
}

impl Dataset {
    /// Gives these entities a vector each, in place of any earlier features. `values` has one vector after another.
    pub fn set_features(&mut self, ids: &[impl AsRef<str>], values: &[f32]) -> Result<()> {
        let refuse = |problem| Error::Invalid(message!("features: ", problem));
        let width = values.len().checked_div(ids.len()).unwrap_or(0);
        if width * ids.len() != values.len() {
            return Err(refuse(
                format!("{} numbers do not make a row for each of {} ids", values.len(), ids.len()).into(),
            ));
        }
        let mut rows = FeatureRows::new(self);
        for (row, id) in ids.iter().enumerate() {
            rows.add(id.as_ref(), &values[row * width..][..width]).map_err(refuse)?;
        }
        self.labels.features = Some(rows.finish().map_err(refuse)?);
        Ok(())
    }

    /// Names the numbers of its features, so that a model can tell when they come in another order. Names that are not
    /// one for each number, such as that of a column of lists, are left out.
    pub fn name_features(&mut self, columns: Vec<String>) {
        if let Some(features) = self.labels.features.as_mut().filter(|features| features.width == columns.len()) {
            features.columns = columns.into();
        }
    }

    /// Whether any of its graphs has an entity with this key.
    pub(crate) fn has_entity(&self, key: &str) -> bool {
        self.train.entities().get(key).is_some() || self.answering_graph().entities().get(key).is_some()
    }
}
