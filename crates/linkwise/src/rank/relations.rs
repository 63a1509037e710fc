//! The filtered rank of each triple's relation, among all that could lead from its head to its tail.

use linkwise_graph::message::{message, setting};
use linkwise_graph::{Graph, RelationId, Side, Triple};

use super::{By, EvalOptions, Rank, Watch, report};
use crate::known::Known;
use crate::predict::{Tally, compare};
use crate::{Error, Model, Predictor, Result};

/// Scores between two reports of progress.
const CHUNK: usize = 1 << 15;

/// The options under which each triple is asked once. Those that are about an entity as the answer are refused.
pub(super) fn asked_once(options: &EvalOptions) -> Result<EvalOptions> {
    let unusable = [
        (message!(setting("side")), options.side.is_some()),
        (message!(setting("type"), " and ", setting("candidates")), options.candidates.is_some()),
        (
            message!(setting("by").word("side"), " and ", setting("by").word("degree")),
            options.by.iter().any(|&by| by != By::Relation),
        ),
    ];
    match unusable.into_iter().find(|option| option.1) {
        Some((settings, _)) => {
            Err(Error::Settings(message!("relations are ranked, not entities: leave out ", settings)))
        }
        None => Ok(EvalOptions { side: Some(Side::Tail), ..options.clone() }),
    }
}

/// The graph's relations, or only the model's targets if it can answer for no others.
pub(super) fn candidates(model: &Model, graph: &Graph) -> Vec<RelationId> {
    let targets = if model.abilities().is_tied_to_relations { &model.history.targets[..] } else { &[] };
    let is_wanted = |text: &str| targets.is_empty() || targets.iter().any(|target| target == text);
    graph.relations().iter().filter(|entry| is_wanted(entry.1)).map(|entry| entry.0).collect()
}

/// Ranks each triple, which must be among the `known`, against the `relations` that are not known to link its ends.
/// A rival that the model has not learned comes last.
pub(crate) fn rank_relations(
    predictor: &mut Predictor,
    known: &Known,
    triples: &[Triple],
    relations: &[RelationId],
    watch: Watch,
) -> Result<Vec<Rank>> {
    let mut ranks = Vec::with_capacity(triples.len());
    for chunk in triples.chunks(CHUNK.div_ceil(relations.len().max(1))) {
        report(watch, ranks.len(), triples.len())?;
        // Each answer, followed by the rivals that get a score; and for each, how many of those and of all there are.
        let mut scored = Vec::new();
        let mut counts = Vec::new();
        for &triple in chunk {
            let rivals = relations.iter().map(|&relation| Triple { relation, ..triple });
            let rivals: Vec<_> = rivals.filter(|rival| !known.contains(*rival)).collect();
            let before = scored.len();
            if predictor.can_answer(triple.relation) && predictor.knows(triple.head) && predictor.knows(triple.tail) {
                scored.extend([&triple].into_iter().chain(&rivals).filter(|one| predictor.can_answer(one.relation)));
            }
            counts.push((scored.len() - before, rivals.len() as u32));
        }
        let scores = predictor.score(&scored, Side::Tail)?;
        let mut rest = &scores[..];
        for (&triple, (count, rivals)) in chunk.iter().zip(counts) {
            let unlearned = Rank::unscored(triple, Side::Tail, rivals);
            let own = rest.split_off(..count).expect("the counts add up");
            ranks.push(own.split_first().map_or(unlearned, |(&score, others)| {
                let Tally { better, tied, .. } = compare(others.iter().copied(), score);
                Rank { score: Some(score), better, tied, ..unlearned }
            }));
        }
    }
    Ok(ranks)
}
