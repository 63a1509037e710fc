//! One thread's part: the cones of its queries, laid over the shared background, and its share of every gradient.

use linkwise_kernels::{
    Baseline, Changes, Corrections, Floats, InputGradients, Inputs, LayerGradient, LayerScratch, Slot, Source,
    StateGradients, States, add_scaled, is_zero,
};

use super::Network;
use super::background::Background;
use super::engine::Job;
use super::plan::Plan;
use super::sheet::{Room, Sheet, keep_rows};
use super::starts;

/// One query over a background.
#[derive(Clone, Copy)]
pub(super) struct Cone<'a> {
    pub job: Job<'a>,
    pub background: &'a Background,
    pub plan: &'a Plan,
    /// None if the background was computed with this query's source, and the plan is empty.
    pub source: Option<Source<'a>>,
    /// As in a [`Request`](super::Request).
    pub own_edges: &'a [Option<Floats>],
}

impl<'a> Cone<'a> {
    /// One that has the network's edge vectors in all layers.
    pub fn new(job: Job<'a>, background: &'a Background, plan: &'a Plan, source: Option<Source<'a>>) -> Self {
        Self { job, background, plan, source, own_edges: &[] }
    }

    /// What a layer's statistics are corrected from, if any are.
    fn baseline(&self, layer: usize) -> Option<Baseline<'a>> {
        let summaries = self.plan.is_corrected(layer).then(|| &self.background.summaries[layer])?;
        summaries.baseline(self.background.states(layer))
    }

    /// Each layer's nodes, from layer zero.
    fn layers(&self) -> impl Iterator<Item = &[u32]> {
        let first = self.source.as_ref().map_or(&[][..], |source| std::slice::from_ref(&source.node));
        [first].into_iter().chain(self.plan.layers.iter().map(Vec::as_slice))
    }
}

/// One thread's share of the gradients of what a layer reads for all the queries of a group.
#[derive(Default)]
pub(super) struct SharedGradients {
    pub edge_vectors: Floats,
    pub bundles: Floats,
    pub summaries: Floats,
}

impl SharedGradients {
    /// Joins them with the gradients of the layer's other inputs.
    pub fn of_inputs<'a>(
        &'a mut self,
        states: [&'a mut [f32]; 2],
        starts: &'a mut [f32],
        source: &'a mut [f32],
    ) -> InputGradients<'a> {
        let Self { edge_vectors, bundles, summaries } = self;
        InputGradients {
            states: StateGradients(states),
            edge_vectors,
            bundles,
            summaries,
            starts,
            source,
            importances: None,
        }
    }
}

/// `slots`, `sheets` and the gradients of states start at layer zero.
#[derive(Default)]
pub(super) struct Worker {
    /// The background's slots, with those of the current cone written over them.
    slots: Vec<Vec<Slot>>,
    slots_version: u64,
    sheets: Vec<Sheet>,
    /// For each layer from the first, what the current cone corrected.
    changes: Vec<Changes>,
    d_cone: Vec<Floats>,
    pub d_background: Vec<Floats>,
    pub d_layers: Vec<LayerGradient>,
    /// For each layer, from the first.
    pub d_shared: Vec<SharedGradients>,
    pub d_starts: Floats,
    pub d_source: Floats,
    pub features: Floats,
    pub scratch: LayerScratch,
}

/// The states after one query's forward pass.
pub(crate) struct Outcome<'a> {
    cone: Cone<'a>,
    slots: &'a [Vec<Slot>],
    sheets: &'a [Sheet],
    /// Whether a backward pass will follow.
    keep: bool,
}

fn first_read_layer(network: &Network) -> usize {
    network.depth() + 1 - network.read_layers
}

/// Where nothing will read the earlier layers again, two sheets take turns, and so stay in cache.
fn sheet_of(network: &Network, layer: usize, keep: bool) -> usize {
    if keep || network.read_layers > 1 || layer == 0 { layer } else { 2 - layer % 2 }
}

fn gather<'a>(network: &Network, states: impl Fn(usize) -> States<'a>, nodes: &[u32], features: &mut Floats) {
    let width = network.shape.width();
    let stride = network.feature_width();
    let features = features.reuse(nodes.len() * stride);
    for (part, layer) in (first_read_layer(network)..=network.depth()).enumerate() {
        let states = states(layer);
        for (&node, row) in nodes.iter().zip(features.chunks_exact_mut(stride)) {
            row[part * width..][..width].copy_from_slice(states.row(node, width));
        }
    }
}

impl<'a> Outcome<'a> {
    fn states(&self, layer: usize) -> States<'a> {
        let own = &self.sheets[sheet_of(self.cone.job.network, layer, self.keep)];
        let tables = [&*self.cone.background.sheets[layer].states, &*own.states];
        States { slots: &self.slots[layer], tables }
    }

    /// What the layer after this one reads.
    fn inputs(&self, layer: usize) -> Inputs<'a> {
        let Cone { job, background, source, own_edges, .. } = self.cone;
        let shared = background.inputs(job, layer, self.states(layer), source);
        match own_edges.get(layer) {
            // Bundles were reduced with the network's vectors.
            Some(Some(edge_vectors)) => Inputs { adjacency: job.unbundled, edge_vectors, bundles: &[], ..shared },
            _ => shared,
        }
    }

    /// The nodes whose features differ from the background's, unless the background holds this query's own states.
    pub fn changed(&self) -> Option<&'a [u32]> {
        self.cone.source.and(self.cone.plan.layers.last().map(Vec::as_slice))
    }

    /// Writes a row of features for each node.
    pub fn features(&self, nodes: &[u32], features: &mut Floats) {
        gather(self.cone.job.network, |layer| self.states(layer), nodes, features);
    }

    /// The features that the nodes would have with no source.
    pub fn background_features(&self, nodes: &[u32], features: &mut Floats) {
        gather(self.cone.job.network, |layer| self.cone.background.states(layer), nodes, features);
    }
}

impl Worker {
    /// Makes the gradients of the layers' weights zero.
    pub fn reset_layer_gradients(&mut self, network: &Network) {
        self.d_layers.resize_with(network.depth(), LayerGradient::default);
        self.d_layers.iter_mut().for_each(|gradient| gradient.reset(&network.shape));
    }

    /// Makes the gradients that belong to one group zero.
    pub fn reset_group_gradients(&mut self, network: &Network, background: &Background) {
        reset_like(&mut self.d_background, background.sheets.iter().map(|sheet| &sheet.states));
        self.d_shared.resize_with(network.depth(), SharedGradients::default);
        for (layer, gradients) in self.d_shared.iter_mut().enumerate() {
            gradients.edge_vectors.reset(network.edge_vectors[layer].len());
            gradients.summaries.reset(background.summaries[layer].rows.len());
            background.bundles[layer].reset_gradient(&mut gradients.bundles);
        }
        self.d_starts.reset(background.starts().len());
    }

    /// Runs a cone forward and looks at the result.
    pub fn visit<R>(&mut self, cone: Cone, look: impl FnOnce(&Outcome, &mut Floats) -> R) -> R {
        self.forward(cone, false);
        let result = look(&Outcome { cone, slots: &self.slots, sheets: &self.sheets, keep: false }, &mut self.features);
        self.restore(cone);
        result
    }

    /// Runs a cone forward and back. `turn` replaces the candidates' features with their gradient, and may add to the
    /// gradient of the source's vector, which is left in `d_source`.
    pub fn differentiate<R>(
        &mut self,
        cone: Cone,
        candidates: &[u32],
        turn: impl FnOnce(&mut [f32], &mut [f32]) -> R,
    ) -> R {
        let network = cone.job.network;
        let width = cone.job.network.shape.width();
        self.forward(cone, true);
        Outcome { cone, slots: &self.slots, sheets: &self.sheets, keep: true }.features(candidates, &mut self.features);
        let result = turn(&mut self.features, self.d_source.reset(width));
        reset_like(&mut self.d_cone, self.sheets.iter().map(|sheet| &sheet.states));
        for (part, layer) in (first_read_layer(network)..=network.depth()).enumerate() {
            let mut sums = StateGradients([&mut self.d_background[layer], &mut self.d_cone[layer]]);
            for (&node, row) in candidates.iter().zip(self.features.chunks_exact(network.feature_width())) {
                add_scaled(sums.row(self.slots[layer][node as usize], width), 1.0, &row[part * width..]);
            }
        }
        self.backward(cone);
        self.restore(cone);
        result
    }

    /// What the cone that has just gone back left for its own edge vectors, which no other cone may add to.
    pub fn take_own_edge_gradients(&mut self, cone: Cone) -> Vec<Option<Vec<f32>>> {
        let take = |(own, gradients): (&Option<Floats>, &mut SharedGradients)| {
            own.as_ref()?;
            let taken = gradients.edge_vectors.to_vec();
            gradients.edge_vectors.reset(taken.len());
            Some(taken)
        };
        cone.own_edges.iter().zip(&mut self.d_shared).map(take).collect()
    }

    fn forward(&mut self, cone: Cone, keep: bool) {
        let Cone { job: Job { network, .. }, background, plan, source, .. } = cone;
        if self.slots_version != background.version {
            self.slots.clone_from(&background.slots);
            self.slots_version = background.version;
        }
        for (slots, nodes) in self.slots.iter_mut().zip(cone.layers()) {
            nodes.iter().enumerate().for_each(|(row, &node)| slots[node as usize] = Slot::cone(row));
        }
        self.sheets.resize_with(network.depth() + 1, Sheet::default);
        self.changes.resize_with(network.depth(), Changes::default);
        let boundary = source.map_or(&[][..], |source| source.vector);
        self.sheets[0].states.reuse(boundary.len()).copy_from_slice(boundary);
        if let Some(source) = source {
            add_scaled(&mut self.sheets[0].states, 1.0, background.states(0).row(source.node, boundary.len()));
        }
        for (index, ((layer, nodes), senders)) in network.layers.iter().zip(&plan.layers).zip(cone.layers()).enumerate()
        {
            let place = sheet_of(network, index + 1, keep);
            let mut sheet = std::mem::take(&mut self.sheets[place]);
            let mut inputs = Outcome { cone, slots: &self.slots, sheets: &self.sheets, keep }.inputs(index);
            let Room { states, mut kept, .. } = sheet.room(cone.job, index, nodes, keep);
            if let (Some(baseline), Some(kept)) = (cone.baseline(index), &mut kept) {
                self.changes[index].correct(&network.shape, &inputs, &baseline, senders, nodes, kept.pooled);
                inputs.corrections = Some(Corrections { baseline, changes: &self.changes[index] });
            }
            layer.forward(&network.shape, &inputs, nodes, states, kept, &mut self.scratch);
            self.sheets[place] = sheet;
        }
    }

    /// Returns the nodes of a layer whose states have any gradient, and drops the others' rows from what goes back.
    fn drop_idle_rows(&mut self, layer: usize, nodes: &[u32], width: usize) -> Vec<u32> {
        let rows = self.d_cone[layer].chunks_exact(width).enumerate();
        let live: Vec<usize> = rows.filter(|(_, row)| !is_zero(row)).map(|(index, _)| index).collect();
        keep_rows(&mut self.d_cone[layer], nodes.len(), &live);
        self.sheets[layer].keep_only(&live);
        live.into_iter().map(|row| nodes[row]).collect()
    }

    fn backward(&mut self, cone: Cone) {
        let Cone { job: Job { network, .. }, plan, source, .. } = cone;
        let shape = &network.shape;
        for (index, (layer, nodes)) in network.layers.iter().zip(&plan.layers).enumerate().rev() {
            let nodes = &self.drop_idle_rows(index + 1, nodes, shape.width());
            let mut inputs = Outcome { cone, slots: &self.slots, sheets: &self.sheets, keep: true }.inputs(index);
            inputs.corrections =
                cone.baseline(index).map(|baseline| Corrections { baseline, changes: &self.changes[index] });
            let (before, after) = self.d_cone.split_at_mut(index + 1);
            let d_tables = [&mut *self.d_background[index], &mut before[index]];
            let mut d_inputs = self.d_shared[index].of_inputs(d_tables, &mut self.d_starts, &mut self.d_source);
            let kept = self.sheets[index + 1].kept(0..nodes.len());
            let d_layer = &mut self.d_layers[index];
            layer.backward(shape, &inputs, nodes, &mut after[0], kept, &mut d_inputs, d_layer, &mut self.scratch);
        }
        if let Some(source) = source {
            add_scaled(&mut self.d_source, 1.0, &self.d_cone[0]);
            starts::add_to_row(&mut self.d_starts, source.node, &self.d_cone[0]);
        }
    }

    fn restore(&mut self, cone: Cone) {
        for ((slots, shared), nodes) in self.slots.iter_mut().zip(&cone.background.slots).zip(cone.layers()) {
            nodes.iter().for_each(|&node| slots[node as usize] = shared[node as usize]);
        }
    }
}

fn reset_like<'a>(gradients: &mut Vec<Floats>, values: impl ExactSizeIterator<Item = &'a Floats>) {
    gradients.resize_with(values.len(), Floats::default);
    gradients.iter_mut().zip(values).for_each(|(gradient, values)| _ = gradient.reset(values.len()));
}
