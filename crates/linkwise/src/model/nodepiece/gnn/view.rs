//! The graph as a network sees it: the edges that carry messages, and the tokens that follow from the same edges.
//!
//! A hidden edge must show in neither. It can change the nearest anchors of entities far from it, so both are derived
//! afresh from the graph without it, which costs little beside the layers.

use std::cmp::Reverse;
use std::sync::{Arc, RwLock, RwLockReadGuard};

use linkwise_graph::message::{message, setting};
use linkwise_graph::{EntityId, Graph, Id, Side, Triple};
use linkwise_kernels::{Adjacency, InEdge};
use rayon::prelude::*;

use super::super::nearest;
use super::super::pieces::{Pieces, Slot};
use super::super::respell::without;
use super::super::tokens::{EMPTY, split_token};
use crate::model::{Model, RelationRows};
use crate::{Error, Result};

/// Where the tokens' vectors are among the rows of the parameters. Those of the anchors come first.
#[derive(Clone, Copy)]
pub(super) struct Speller {
    /// The slots that an entity has for anchors, and for kinds of edge.
    pub slots: [usize; 2],
    pub first_distance: u32,
    pub first_kind: u32,
}

pub(super) struct View {
    /// The edges that arrive at each entity: those that run from head to tail, and the inverse ones.
    pub directions: [Adjacency; 2],
    /// [entity, slot]
    slots: Vec<Slot>,
}

struct Source {
    graph: Graph,
    relations: RelationRows,
    speller: Speller,
    /// The anchors that the graph has, and the row of each. A last row is for reaching none.
    anchors: (Vec<u32>, Vec<u32>),
}

/// One graph's current view. A clone shares it, so a learner can hide edges from an encoder that it has handed over.
#[derive(Clone)]
pub(super) struct Viewer {
    source: Arc<Source>,
    /// With the triples that are hidden from it, sorted.
    current: Arc<RwLock<(View, Vec<Triple>)>>,
    /// The rows of the parameters that hold the relation vectors.
    pub kinds: std::ops::Range<u32>,
}

impl Source {
    fn view(&self, graph: &Graph) -> View {
        let arriving = |toward: Side| {
            Adjacency::new(graph.entities().len(), |entity, row| {
                let edges =
                    graph.edges(EntityId::from_index(entity)).iter().filter(|edge| edge.kind.toward() != toward);
                let kinds = edges.map(|edge| (self.relations.directed(edge.kind.inverse()), edge.target.0));
                row.extend(kinds.map(|(kind, source)| InEdge { kind, source }));
            })
        };
        View { directions: Side::BOTH.map(arriving), slots: self.spell(graph) }
    }

    fn spell(&self, graph: &Graph) -> Vec<Slot> {
        let Speller { slots: [anchors, kinds], first_distance, first_kind } = self.speller;
        let all: Vec<EntityId> = (0..graph.entities().len()).map(EntityId::from_index).collect();
        let nearest = nearest::find(graph, &all, &self.anchors.0, anchors);
        let mut slots = vec![Slot([EMPTY; 2]); all.len() * (anchors + kinds)];
        let entities = slots.par_chunks_exact_mut(anchors + kinds).zip(&all).with_min_len(1024);
        entities.for_each_init(Vec::new, |counted, (slots, &entity)| {
            let tokens = nearest[entity.index() * anchors..][..anchors].iter().filter(|&&token| token != EMPTY);
            for (slot, (anchor, hops)) in slots.iter_mut().zip(tokens.map(|&token| split_token(token))) {
                *slot = Slot([self.anchors.1[anchor as usize], (first_distance + hops).min(first_kind - 1)]);
            }
            // An entity with too many kinds keeps its commonest, which no seed decides and one hidden edge seldom changes.
            let runs = graph.edges(entity).chunk_by(|a, b| a.kind == b.kind);
            counted.clear();
            counted.extend(runs.map(|run| (Reverse(run.len()), self.relations.directed(run[0].kind))));
            if counted.len() > kinds {
                counted.select_nth_unstable(kinds);
                counted.truncate(kinds);
            }
            counted.sort_unstable_by_key(|kind| kind.1);
            slots[anchors..]
                .iter_mut()
                .zip(&*counted)
                .for_each(|(slot, kind)| *slot = Slot([first_kind + kind.1, EMPTY]));
        });
        slots
    }
}

impl Viewer {
    pub fn new(model: &Model, graph: &Graph, speller: Speller) -> Result<Self> {
        let present = model.anchors.iter().zip(0..).filter_map(|(id, row)| Some((graph.entities().get(id)?.0, row)));
        let mut anchors: (Vec<u32>, Vec<u32>) = present.unzip();
        if anchors.0.is_empty() && !model.anchors.is_empty() {
            return Err(Error::Unsuitable(message!(
                "this graph has none of the model's anchors: a model trained with ",
                setting("anchors").number(0),
                " answers on any graph"
            )));
        }
        anchors.1.push(model.anchors.len() as u32);
        let source = Source { graph: graph.clone(), relations: RelationRows::new(model, graph)?, speller, anchors };
        Ok(Self {
            current: Arc::new(RwLock::new((source.view(graph), Vec::new()))),
            source: Arc::new(source),
            kinds: speller.first_kind..speller.first_kind + 2 * model.relations.len() as u32,
        })
    }

    pub fn entities(&self) -> usize {
        self.source.graph.entities().len()
    }

    pub fn current(&self) -> RwLockReadGuard<'_, (View, Vec<Triple>)> {
        self.current.read().expect("no writer panics")
    }

    /// From now on, shows the graph without exactly these triples.
    pub fn hide(&self, triples: &[Triple]) {
        let mut hidden = triples.to_vec();
        hidden.sort_unstable();
        if self.current().1 != hidden {
            let view = self.source.view(&without(&self.source.graph, &hidden));
            *self.current.write().expect("no reader panics") = (view, hidden);
        }
    }

    /// What spells entities for an encoder, always by the current view.
    pub fn pieces(&self, model: &Model, dim: usize) -> Pieces {
        let (viewer, width) = (self.clone(), self.source.speller.slots.iter().sum());
        let spell = move |entities: &[u32], slots: &mut Vec<Slot>| {
            let all = &viewer.current().0.slots;
            entities.iter().for_each(|&entity| slots.extend_from_slice(&all[entity as usize * width..][..width]));
        };
        Pieces::spelled_by(Box::new(spell), self.kinds.end as usize, width, dim, model.device.isa())
    }
}
