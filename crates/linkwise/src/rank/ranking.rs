//! One evaluation: what is asked, and the figures that the ranks give, wherever those were computed.

use linkwise_graph::message::{Message, message};
use linkwise_graph::{Dataset, EntityId, FixedNegatives, Graph, Side, Triple};

use super::best_simple::{self, BestSimple, Choice, Winner};
use super::lists::Listing;
use super::protocol::Protocol;
use super::reliability::{Reliability, reliability};
use super::sources::shared_source;
use super::{
    EvalOptions, Evaluation, FalseTriples, Figures, Metrics, Rank, Split, Watch, rank_all, rank_fixed, rank_relations,
    relations, sample_false, separate,
};
use crate::known::Known;
use crate::recipe::TaskKind;
use crate::{Error, Model, Predictor, Result};

/// The steps of work to rank an answer against one more rival, beside scoring it. A rival in a row of all entities
/// costs far less than one that is listed, or a relation.
const STEPS_PER_ENTITY: f64 = 1.0;
const STEPS_PER_LISTED_RIVAL: f64 = 100.0;

pub(super) struct Ranking {
    model: Model,
    options: EvalOptions,
    task: TaskKind,
    protocol: Protocol,
    fixed: Option<FixedNegatives>,
    false_triples: Option<Vec<Triple>>,
    /// What the model and the data mean for the figures.
    pub remarks: Vec<Message>,
}

fn check_false(known: &Known, given: &[Triple]) -> Result<Vec<Triple>> {
    match given.iter().filter(|triple| known.contains(**triple)).count() {
        0 if given.is_empty() => Err(Error::Unsuitable("no false triples were given".into())),
        0 => Ok(given.to_vec()),
        true_ones => Err(Error::Unsuitable(message!(
            "{true_ones} of the false triples are stated as true in the data: remove them"
        ))),
    }
}

impl Ranking {
    pub fn new(model: &Model, data: &Dataset, options: &EvalOptions) -> Result<Self> {
        let task = options.task.unwrap_or(model.history.task);
        let options = if task.is_entity() { options.clone() } else { relations::asked_once(options)? };
        let protocol = Protocol::new(model, data, &options)?;
        let Protocol { known, triples, candidates, .. } = &protocol;
        let false_triples = match &options.false_triples {
            FalseTriples::Auto if !(model.is_undirected() && task.is_entity()) => None,
            FalseTriples::Auto | FalseTriples::Sampled => Some(sample_false(known, triples, options.seed)?),
            FalseTriples::Given(given) => Some(check_false(known, given)?),
        };
        let fixed = options.split.negatives(data).filter(|_| candidates.is_none() && task.is_entity());
        let mut remarks = model.notes_on(known.graph());
        remarks.extend(model.note_on_features(data));
        remarks.extend(shared_source(model, known.graph()));
        if options.split == Split::Valid
            && model.history.validation.is_some()
            && fixed.is_none()
            && data.inference.is_none()
            && !data.test.is_empty()
        {
            remarks.push(message!(
                "test triples are left out of the rivals here; ",
                "training counts them as wrong answers, so its own validation figure is lower"
            ));
        }
        Ok(Self { model: model.clone(), options, task, protocol, fixed: fixed.cloned(), false_triples, remarks })
    }

    /// The same kind of ranking for a sample of other triples, with only them and the graph as known facts. It has
    /// fixed negatives if this one does and some are given. None if no triple is left to rank.
    pub fn of_other_triples(
        &self,
        graph: &Graph,
        triples: Vec<Triple>,
        negatives: Option<&FixedNegatives>,
        sample: usize,
    ) -> Option<Self> {
        let options =
            EvalOptions { split: Split::Valid, sample: Some(sample), allow_leak: true, ..self.options.clone() };
        let protocol = Protocol::new(&self.model, &Dataset::new(graph.clone(), triples, Vec::new()), &options).ok()?;
        Some(Self {
            model: self.model.clone(),
            options,
            task: self.task,
            protocol,
            fixed: self.fixed.as_ref().and(negatives).cloned(),
            false_triples: None,
            remarks: Vec::new(),
        })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    pub fn split(&self) -> Split {
        self.options.split
    }

    pub fn task(&self) -> TaskKind {
        self.task
    }

    pub fn has_fixed_negatives(&self) -> bool {
        self.fixed.is_some()
    }

    /// Roughly the steps of work that a rank takes beside its scores.
    pub fn comparing_steps_per_rank(&self) -> f64 {
        match &self.fixed {
            Some(negatives) => STEPS_PER_LISTED_RIVAL * negatives.per_side() as f64,
            None if self.task.is_entity() => STEPS_PER_ENTITY * self.graph().entities().len() as f64,
            None => STEPS_PER_LISTED_RIVAL * self.graph().relations().len() as f64,
        }
    }

    /// Which ranks make one list. None if a sample has left out some of a list's answers.
    fn listing(&self) -> Option<Listing> {
        match &self.fixed {
            Some(_) => Some(Listing::Alone),
            None if self.protocol.is_sample => None,
            None if self.task.is_entity() => Some(Listing::Entities),
            None => Some(Listing::Relations),
        }
    }

    pub fn graph(&self) -> &Graph {
        self.protocol.known.graph()
    }

    pub fn asked(&self) -> &[(Triple, Side)] {
        &self.protocol.asked
    }

    /// Ranks some of what is [asked](Self::asked).
    pub fn rank(&self, predictor: &mut Predictor, asked: &[(Triple, Side)], watch: Watch) -> Result<Vec<Rank>> {
        let Protocol { known, candidates, .. } = &self.protocol;
        if let Some(negatives) = &self.fixed {
            rank_fixed(predictor, (negatives.per_side(), &|triple, side| Ok(negatives.of(triple, side)?)), asked, watch)
        } else if self.task.is_entity() {
            rank_all(predictor, known, asked, candidates.as_deref(), watch)
        } else {
            let triples: Vec<Triple> = asked.iter().map(|asked| asked.0).collect();
            rank_relations(predictor, known, &triples, &relations::candidates(&self.model, self.graph()), watch)
        }
    }

    fn figures(&self, mut predictor: Predictor, ranks: &[Rank], watch: Watch) -> Result<Figures> {
        let against = |others: &Vec<Triple>| separate(&mut predictor, &self.protocol.triples, others, watch);
        let separation = self.false_triples.as_ref().map(against).transpose()?;
        let lists = self.listing().map(|listing| listing.measure(ranks, self.options.ties));
        Ok(Figures { metrics: Metrics::new(ranks, self.options.ties), lists, separation })
    }

    fn reliability(&self, predictor: &mut Predictor, data: &Dataset, watch: Watch) -> Result<Option<Reliability>> {
        if self.fixed.is_some() || !self.task.is_entity() {
            return Ok(None);
        }
        let held_out = if self.options.split == Split::Test { &data.test } else { &data.valid };
        reliability(predictor, self.asked(), held_out, self.options.seed, watch)
    }

    /// The figures of a method that stands beside the model.
    fn method_figures(&self, mut predictor: Predictor, watch: Watch) -> Result<Figures> {
        let ranks = self.rank(&mut predictor, self.asked(), watch)?;
        self.figures(predictor, &ranks, watch)
    }

    /// `own` are the model's figures, which serve again if it is that method.
    fn best_simple(&self, Winner { method, predictor }: Winner, own: &Figures, watch: Watch) -> Result<BestSimple> {
        let is_model = self.model.architecture().name() == method.name();
        let figures = if is_model { own.clone() } else { self.method_figures(predictor, watch)? };
        Ok(BestSimple { method, figures })
    }

    /// The whole evaluation, with this predictor's scores.
    pub fn run(&self, mut predictor: Predictor, data: &Dataset, watch: Watch) -> Result<Evaluation> {
        let ranks = self.rank(&mut predictor, self.asked(), watch)?;
        self.summarise(predictor, ranks, data, watch)
    }

    /// All but the model's ranks: its figures, those of the methods beside it, the counts and the breakdowns.
    pub fn summarise(
        &self,
        mut predictor: Predictor,
        ranks: Vec<Rank>,
        data: &Dataset,
        watch: Watch,
    ) -> Result<Evaluation> {
        let graph = self.graph();
        let EvalOptions { split, ties, .. } = self.options;
        let count_with = |entities: &[EntityId]| {
            let is_among = |end: &EntityId| entities.binary_search(end).is_ok();
            ranks.iter().filter(|rank| is_among(&rank.triple.head) || is_among(&rank.triple.tail)).count()
        };
        let mut counts = self.protocol.counts.clone();
        counts.unlearned_entity = count_with(&predictor.scope.lacking());
        counts.new_entity = count_with(predictor.newcomers());
        counts.unlearned_relation = ranks.iter().filter(|rank| rank.score.is_none()).count() - counts.unlearned_entity;
        let reliability = self.reliability(&mut predictor, data, watch)?;
        let figures = self.figures(predictor, &ranks, watch)?;
        let baseline = self.method_figures(Model::popularity().prepare(graph)?, watch)?;
        let choice =
            if self.options.without_simple { Choice::default() } else { best_simple::choose(self, data, watch)? };
        let best_simple = choice.winner.map(|winner| self.best_simple(winner, &figures, watch)).transpose()?;
        let by = self.options.by.iter().map(|&by| (by, by.groups(graph, &ranks, ties, self.listing()))).collect();
        Ok(Evaluation {
            reliability,
            figures,
            baseline,
            best_simple,
            skipped_simple: choice.skipped,
            split,
            task: self.task,
            fixed_negatives: self.fixed.as_ref().map(FixedNegatives::per_side),
            ties,
            counts,
            by,
            trained_on_share: self.protocol.trained_on_share,
            remarks: self.remarks.clone(),
            ranks,
        })
    }
}
