//! One evaluation: what is asked, and the figures that the ranks give, wherever those were computed.

use linkwise_graph::{Dataset, EntityId, FixedNegatives, Graph, Side, Triple};

use super::protocol::Protocol;
use super::sources::shared_source;
use super::{
    EvalOptions, Evaluation, FalseTriples, Figures, Metrics, Rank, Split, Watch, rank_all, rank_fixed, rank_relations,
    relations, sample_false, separate,
};
use crate::known::Known;
use crate::recipe::TaskKind;
use crate::{Error, Model, Predictor, Result};

pub(super) struct Ranking {
    model: Model,
    options: EvalOptions,
    task: TaskKind,
    protocol: Protocol,
    fixed: Option<FixedNegatives>,
    false_triples: Option<Vec<Triple>>,
    /// What the model and the data mean for the figures.
    pub remarks: Vec<String>,
}

fn check_false(known: &Known, given: &[Triple]) -> Result<Vec<Triple>> {
    match given.iter().filter(|triple| known.contains(**triple)).count() {
        0 if given.is_empty() => Err(Error::Unsuitable("no false triples were given".into())),
        0 => Ok(given.to_vec()),
        true_ones => Err(Error::Unsuitable(format!(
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
        remarks.extend(shared_source(model, known.graph()));
        if options.split == Split::Valid
            && model.history.validation.is_some()
            && fixed.is_none()
            && data.inference.is_none()
            && !data.test.is_empty()
        {
            remarks.push(
                "test triples are left out of the rivals here; training counts them as wrong answers, so its own validation figure is lower".to_owned(),
            );
        }
        Ok(Self { model: model.clone(), options, task, protocol, fixed: fixed.cloned(), false_triples, remarks })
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
        Ok(Figures { metrics: Metrics::new(ranks, self.options.ties), separation })
    }

    /// The whole evaluation, with this predictor's scores.
    pub fn run(&self, mut predictor: Predictor, watch: Watch) -> Result<Evaluation> {
        let ranks = self.rank(&mut predictor, self.asked(), watch)?;
        self.summarise(predictor, ranks, watch)
    }

    /// All but the model's ranks: its figures, the baseline's, the counts and the breakdowns.
    pub fn summarise(&self, predictor: Predictor, ranks: Vec<Rank>, watch: Watch) -> Result<Evaluation> {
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
        let figures = self.figures(predictor, &ranks, watch)?;
        let mut popularity = Model::popularity().prepare(graph)?;
        let popular = self.rank(&mut popularity, self.asked(), watch)?;
        let baseline = self.figures(popularity, &popular, watch)?;
        let by = self.options.by.iter().map(|&by| (by, by.groups(graph, &ranks, ties))).collect();
        Ok(Evaluation {
            figures,
            baseline,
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
