//! RuleNet's query and edge vectors: a small network's reading of each kind's profile.

use std::sync::Arc;

use hashbrown::HashMap;
use linkwise_graph::{EntityId, Graph, Kind, Triple};
use linkwise_kernels::{Floats, Shape, add_scaled};

use super::RuleNet;
use super::census::{Census, Lottery};
use super::clues::{CLUES, Clues};
use super::profile::{PROFILE, profiles};
use super::tally::{Counting, Tally};
use super::view::View;
use crate::model::network::{Conditioning, Evidence, Vectors};
use crate::model::nodepiece::{Linear, relu, relu_backward};
use crate::parameters::{Gradient, Init, Layout, Parameters, Span};

const HIDDEN: usize = 64;
/// The kept tallies are dropped when they hold this many chains, which take about 50 MB.
pub(super) const MOST_KEPT_CHAINS: usize = 1 << 20;

pub(super) struct VectorSpans {
    hidden: [Linear; 2],
    query: Linear,
    /// For each layer.
    edges: Vec<Linear>,
    clues: Span,
}

impl VectorSpans {
    pub fn declare(layout: &mut Layout, &RuleNet { dim, layers }: &RuleNet) -> Self {
        Self {
            hidden: [
                Linear::declare(layout, "profile.0", PROFILE, HIDDEN),
                Linear::declare(layout, "profile.2", HIDDEN, HIDDEN),
            ],
            query: Linear::declare(layout, "query", HIDDEN, dim),
            edges: (0..layers).map(|layer| Linear::declare(layout, &format!("edges.{layer}"), HIDDEN, dim)).collect(),
            clues: layout.add("clues.weight", &[CLUES, dim], Init::Normal(0.5)),
        }
    }
}

/// What the last forward pass kept.
#[derive(Default)]
struct Pass {
    tally: Arc<Tally>,
    profiles: Vec<f32>,
    hidden: [Vec<f32>; 2],
}

pub(super) struct CountedVectors {
    spans: VectorSpans,
    shape: Shape,
    lottery: Lottery,
    /// The graph that the census and the tallies are of.
    counted: View,
    census: Census,
    tallies: HashMap<Kind, Arc<Tally>>,
    kept_chains: usize,
    /// In training, that graph without the step's triples.
    in_step: Option<View>,
    clue_weights: Floats,
    pass: Pass,
}

impl CountedVectors {
    pub fn new(graph: &Graph, shape: Shape, spans: VectorSpans) -> Self {
        let lottery = Lottery::new(graph);
        let counted = View::new(graph, &[]);
        Self {
            census: Census::of(&counted, &lottery),
            spans,
            shape,
            lottery,
            counted,
            tallies: HashMap::new(),
            kept_chains: 0,
            in_step: None,
            clue_weights: Floats::default(),
            pass: Pass::default(),
        }
    }

    fn counting(&self, asked: Kind) -> Counting<'_> {
        Counting { view: &self.counted, lottery: &self.lottery, asked }
    }

    fn forget_tallies(&mut self) {
        self.tallies.clear();
        self.kept_chains = 0;
    }

    /// The tallies of a kind and of its inverse.
    fn tallies(&mut self, asked: Kind) -> [Arc<Tally>; 2] {
        let kinds = [asked, asked.inverse()];
        if !self.tallies.contains_key(&asked) {
            if self.kept_chains > MOST_KEPT_CHAINS {
                self.forget_tallies();
            }
            let count = |kind| Arc::new(Tally::of(self.counting(kind), &self.census));
            let (forward, back) = rayon::join(|| count(asked), || count(asked.inverse()));
            self.kept_chains += forward.chains.len() + back.chains.len();
            self.tallies.extend(kinds.into_iter().zip([forward, back]));
        }
        kinds.map(|kind| {
            let mut tally = Arc::clone(&self.tallies[&kind]);
            if let Some(rest) = &self.in_step {
                Arc::make_mut(&mut tally).recount(self.counting(kind), rest, &self.census);
            }
            tally
        })
    }
}

impl Conditioning for CountedVectors {
    fn group(&self, kind: Kind) -> u32 {
        kind.index() as u32
    }

    fn query_row(&self, _: Kind) -> u32 {
        0
    }

    fn edge_row(&self, kind: Kind) -> u32 {
        kind.index() as u32
    }

    fn load(&mut self, parameters: &Parameters) {
        self.shape.pack(&parameters[self.spans.clues], &mut self.clue_weights);
    }

    fn hide(&mut self, graph: &Graph, triples: &[Triple]) {
        self.counted = View::new(graph, triples);
        self.census = Census::of(&self.counted, &self.lottery);
        self.forget_tallies();
    }

    fn hide_for_step(&mut self, triples: &[Triple]) {
        self.in_step = Some(View::new(self.counted.graph(), triples));
    }

    fn forward(&mut self, parameters: &Parameters, kind: Kind) -> Vectors {
        let [tally, inverse] = self.tallies(kind);
        let profiles = profiles(kind, [&tally, &inverse], &self.census);
        let mut lower = self.spans.hidden[0].forward(parameters, &profiles);
        relu(&mut lower);
        let mut upper = self.spans.hidden[1].forward(parameters, &lower);
        relu(&mut upper);
        let vectors = Vectors {
            queries: self.spans.query.forward(parameters, &upper[kind.index() * HIDDEN..][..HIDDEN]),
            edges: self.spans.edges.iter().map(|map| map.forward(parameters, &upper)).collect(),
            starts: Vec::new(),
        };
        self.pass = Pass { tally, profiles, hidden: [lower, upper] };
        vectors
    }

    fn backward(&mut self, parameters: &Parameters, kind: Kind, d_vectors: Vectors, gradient: &mut Gradient) {
        let Pass { profiles, hidden: [lower, upper], .. } = &self.pass;
        let VectorSpans { hidden, query, edges, .. } = &self.spans;
        let mut back_through = |map: &Linear, input: &[f32], d_output: &[f32]| {
            map.backward(parameters, input, d_output, &mut gradient.values_mut()[map.own()])
        };
        let mut d_upper = vec![0.0; upper.len()];
        for (map, d_edges) in edges.iter().zip(&d_vectors.edges) {
            add_scaled(&mut d_upper, 1.0, &back_through(map, upper, d_edges));
        }
        let asked = kind.index() * HIDDEN..(kind.index() + 1) * HIDDEN;
        add_scaled(&mut d_upper[asked.clone()], 1.0, &back_through(query, &upper[asked], &d_vectors.queries));
        relu_backward(upper, 0.0, &mut d_upper);
        let mut d_lower = back_through(&hidden[1], lower, &d_upper);
        relu_backward(lower, 0.0, &mut d_lower);
        hidden[0].add_own_gradient(profiles, &d_lower, &mut gradient.values_mut()[hidden[0].own()]);
    }

    fn evidence(&self, asked: Kind, source: Option<EntityId>) -> Option<Box<dyn Evidence + '_>> {
        let clues = Clues {
            view: self.in_step.as_ref().unwrap_or(&self.counted),
            tally: &self.pass.tally,
            asked,
            asked_facts: self.census.size(asked).facts,
            weights: &self.clue_weights,
        };
        Some(Box::new(clues.gather(source)))
    }

    fn add_evidence_gradient(&self, d_weights: &[f32], gradient: &mut Gradient) {
        self.shape.add_unpacked(d_weights, &mut gradient[self.spans.clues]);
    }
}
