//! An encoder of tokens with graph layers above it. Each layer updates only the entities that the asked ones depend on.

use linkwise_graph::Triple;
use linkwise_kernels::{Dropout, Floats, Shape, Slot, States};

use super::layer::{GraphLayer, LayerInput};
use super::view::{View, Viewer};
use crate::model::vectors::{Distinct, Encoder, reuse, zeroed};
use crate::parameters::{Gradient, Parameters};

/// The input of one layer, or the output of the last.
struct Level {
    nodes: Distinct,
    slots: Vec<Slot>,
    states: Floats,
    relations: Vec<f32>,
}

impl Level {
    fn input<'a>(
        &'a self,
        parameters: &'a Parameters,
        shape: &'a Shape,
        view: &'a View,
        nodes: &'a Distinct,
    ) -> LayerInput<'a> {
        let states = States { slots: &self.slots, tables: [&self.states, &[]] };
        LayerInput {
            parameters,
            shape,
            directions: &view.directions,
            nodes: nodes.members(),
            states,
            relations: &self.relations,
        }
    }
}

/// It takes a graph's own entity numbers, which must be sorted and distinct.
pub(crate) struct GraphEncoder {
    pub(super) viewer: Viewer,
    tokens: Box<dyn Encoder>,
    layers: Vec<Box<dyn GraphLayer>>,
    shape: Shape,
    levels: Vec<Level>,
    /// The vectors from the tokens, or their gradients.
    plain: Vec<f32>,
    d_states: [Floats; 2],
}

impl GraphEncoder {
    pub(super) fn new(
        viewer: Viewer,
        tokens: Box<dyn Encoder>,
        layers: Vec<Box<dyn GraphLayer>>,
        shape: Shape,
    ) -> Self {
        let level = |_| Level {
            nodes: Distinct::new(viewer.entities()),
            slots: vec![Slot::default(); viewer.entities()],
            states: Floats::default(),
            relations: Vec::new(),
        };
        let levels = (0..=layers.len()).map(level).collect();
        Self { viewer, tokens, layers, shape, levels, plain: Vec::new(), d_states: Default::default() }
    }

    /// From now on, encodes as on the graph without exactly these triples.
    pub fn hide(&mut self, triples: &[Triple]) {
        self.viewer.hide(triples);
    }

    /// Each level holds the one above it and all its neighbours.
    fn plan(levels: &mut [Level], view: &View, entities: &[u32]) {
        let mut levels = levels.iter_mut().rev();
        let mut above = levels.next().expect("there is an output");
        above.nodes.set(entities.iter().copied());
        assert_eq!(above.nodes.members(), entities);
        for level in levels {
            let nodes = above.nodes.members();
            // Nothing can be added to all of the nodes.
            let directions = if nodes.len() < level.slots.len() { &view.directions[..] } else { &[] };
            let edges = directions.iter().flat_map(|edges| nodes.iter().flat_map(|&node| edges.row(node)));
            level.nodes.set(nodes.iter().copied().chain(edges.map(|edge| edge.source)));
            for (row, &node) in level.nodes.members().iter().enumerate() {
                level.slots[node as usize] = Slot::background(row);
            }
            above = level;
        }
    }
}

impl Encoder for GraphEncoder {
    fn encode(&mut self, parameters: &Parameters, entities: &[u32], dropout: Dropout, vectors: &mut [f32]) {
        Self::plan(&mut self.levels, &self.viewer.current().0, entities);
        let (shape, Level { nodes, states, relations, .. }) = (&self.shape, &mut self.levels[0]);
        let plain = reuse(&mut self.plain, nodes.members().len() * shape.dim());
        self.tokens.encode(parameters, nodes.members(), dropout, plain);
        shape.pack(plain, states);
        *relations = self.viewer.kinds.clone().flat_map(|row| parameters.row(row)).copied().collect();
        let view = &self.viewer.current().0;
        for (number, layer) in self.layers.iter_mut().enumerate() {
            let [below, above] = self.levels.get_disjoint_mut([number, number + 1]).expect("a layer has two levels");
            let states = above.states.reuse(above.nodes.members().len() * shape.width());
            above.relations = layer.forward(below.input(parameters, shape, view, &above.nodes), states);
        }
        vectors.fill(0.0);
        shape.add_unpacked(&self.levels[self.layers.len()].states, vectors);
    }

    fn backward(
        &mut self,
        parameters: &Parameters,
        _: &[u32],
        dropout: Dropout,
        d_vectors: &mut Vec<f32>,
        gradient: &mut Gradient,
    ) {
        let (shape, [d_above, d_below]) = (&self.shape, &mut self.d_states);
        shape.pack(d_vectors, d_above);
        let mut d_relations = vec![0.0; self.levels[0].relations.len()];
        for (layer, levels) in self.layers.iter_mut().zip(self.levels.windows(2)).rev() {
            let view = &self.viewer.current().0;
            let input = levels[0].input(parameters, shape, view, &levels[1].nodes);
            d_relations =
                layer.backward(input, (d_above, d_relations), d_below.reset(levels[0].states.len()), gradient);
            std::mem::swap(d_above, d_below);
        }
        let nodes = self.levels[0].nodes.members();
        shape.add_unpacked(d_above, zeroed(&mut self.plain, nodes.len() * shape.dim()));
        self.tokens.backward(parameters, nodes, dropout, &mut self.plain, gradient);
        gradient.add_rows(&Vec::from_iter(self.viewer.kinds.clone()), &mut d_relations);
    }
}
