//! Training on tokens that do not give the answer away.
//!
//! An edge shows in the tokens of its two ends: their distances to any anchor differ by at most a hop, and each has its
//! kind. A model that sees only those tokens learns to find neighbours, but the ends of a missing link are seldom
//! neighbours. So some steps spell the graph again without the triples that they ask for.
//!
//! Not all steps do. The model would learn to read the answer from what is missing from an entity's usual tokens.

use std::sync::{Arc, RwLock};

use linkwise_graph::{EntityId, Graph, Id, Triple};

use super::pieces::{PieceRows, Pieces, Slot};
use super::tokenizer::kinds_of;
use super::tokens::{EMPTY, anchor_token, split_token};
use super::{NodePiece, Tokens, nearest};
use crate::Result;
use crate::model::{Batch, Entities, EntityRows, Learner, Model, RelationRows};
use crate::parameters::{Gradient, Layout, Parameters};

/// The graph without a step's triples, and its entities' nearest anchors.
struct Thinned {
    graph: Graph,
    /// The graph's entity at each of the model's positions.
    entities: Vec<Option<EntityId>>,
    /// [entity, slot], with the anchors numbered among those that the graph has.
    nearest: Vec<u32>,
    /// The model's number for each of those anchors, and last for reaching none.
    anchor_numbers: Vec<u32>,
}

impl Thinned {
    fn new(graph: Graph, tokens: &Tokens, rows: &EntityRows) -> Self {
        let all: Vec<EntityId> = (0..graph.entities().len()).map(EntityId::from_index).collect();
        let mut entities = vec![None; tokens.len()];
        for &entity in &all {
            if let Some(position) = rows.get(entity) {
                entities[position as usize] = Some(entity);
            }
        }
        let numbered = tokens.anchors.iter().zip(0..);
        let present = numbered.filter_map(|(&position, number)| Some((entities[position as usize]?.0, number)));
        let (anchors, mut anchor_numbers): (Vec<u32>, Vec<u32>) = present.unzip();
        anchor_numbers.push(tokens.anchors.len() as u32);
        let nearest = nearest::find(&graph, &all, &anchors, tokens.slots()[0]);
        Self { graph, entities, nearest, anchor_numbers }
    }
}

/// What the encoder spells by, which the learner changes from step to step.
struct Speller {
    own: Arc<Entities>,
    rows: EntityRows,
    relations: RelationRows,
    /// None while the model's own tokens are in use.
    thinned: RwLock<Option<Thinned>>,
}

impl Speller {
    fn new(model: &Model, graph: &Graph) -> Result<Self> {
        Ok(Self {
            rows: EntityRows::trained(model, graph)?,
            own: model.entities.clone().expect("the rows are of its entities"),
            relations: RelationRows::new(model, graph)?,
            thinned: RwLock::default(),
        })
    }

    fn tokens(&self) -> &Tokens {
        self.own.tokens.as_ref().expect("a NodePiece model has tokens")
    }

    /// From now on, spells by this graph, or without one by the model's own tokens.
    fn follow(&self, graph: Option<Graph>) {
        let thinned = graph.map(|graph| Thinned::new(graph, self.tokens(), &self.rows));
        *self.thinned.write().expect("no reader panics") = thinned;
    }

    fn spell(&self, positions: &[u32], rows: PieceRows, slots: &mut Vec<Slot>) {
        let tokens = self.tokens();
        let thinned = self.thinned.read().expect("no writer panics");
        let Some(Thinned { graph, entities, nearest, anchor_numbers }) = &*thinned else {
            return positions.iter().for_each(|&position| rows.spell(tokens, position as usize, slots));
        };
        let [anchor_slots, kind_slots] = tokens.slots();
        let renumbered = |&token: &u32| match split_token(token) {
            _ if token == EMPTY => EMPTY,
            (anchor, hops) => anchor_token(anchor_numbers[anchor as usize], hops),
        };
        let mut kinds_left = Vec::new();
        for &position in positions {
            let entity = entities[position as usize].expect("a batch holds the graph's entities");
            let own_nearest = &nearest[entity.index() * anchor_slots..][..anchor_slots];
            slots.extend(own_nearest.iter().map(renumbered).map(|token| rows.anchor_slot(token)));
            kinds_left.clear();
            kinds_left.extend(kinds_of(graph, entity).map(|kind| self.relations.directed(kind)));
            let kinds = tokens.kinds(position as usize).filter(|kind| kinds_left.contains(kind));
            slots.extend(kinds.chain(std::iter::repeat(EMPTY)).take(kind_slots).map(|token| rows.kind_slot(token)));
        }
    }
}

/// A NodePiece's learner. A batch that hides nothing is spelled with the model's own tokens.
pub(super) struct RespellingLearner {
    graph: Graph,
    speller: Arc<Speller>,
    learner: Box<dyn Learner>,
}

impl RespellingLearner {
    pub fn new(shape: &NodePiece, model: &Model, graph: &Graph) -> Result<Self> {
        let speller = Arc::new(Speller::new(model, graph)?);
        let shared = speller.clone();
        let respelled = |pieces: Pieces, rows: PieceRows| {
            pieces.respelled_by(Box::new(move |positions, slots| shared.spell(positions, rows, slots)))
        };
        let parts = shape.lay_out_with(model, &mut Layout::default(), respelled)?;
        Ok(Self { graph: graph.clone(), speller, learner: parts.learner(model, graph)? })
    }
}

impl Learner for RespellingLearner {
    fn gradient(&mut self, parameters: &Parameters, batch: &Batch, gradient: &mut Gradient) -> Result<f32> {
        self.speller.follow((!batch.hidden.is_empty()).then(|| without(&self.graph, &batch.hidden)));
        self.learner.gradient(parameters, batch, gradient)
    }
}

/// The graph without these triples.
pub(super) fn without(graph: &Graph, hidden: &[Triple]) -> Graph {
    let mut hidden = hidden.to_vec();
    hidden.sort_unstable();
    let mut ahead = hidden.iter().peekable();
    let mut is_hidden = |triple: &Triple| {
        while ahead.next_if(|other| *other < triple).is_some() {}
        ahead.peek() == Some(&triple)
    };
    graph.with_triples(graph.triples().iter().filter(|triple| !is_hidden(triple)).copied().collect())
}
