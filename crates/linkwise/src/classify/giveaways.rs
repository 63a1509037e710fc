//! Finding the edges that state the classes. A classifier that saw them would learn only to read them, and would know
//! nothing about an entity that lacks one.

use std::collections::{BTreeMap, BTreeSet};

use linkwise_graph::{Dataset, EntityId, Id, Kind, RelationId};

use super::Giveaways;
use super::classes::Labelled;
use crate::Result;

/// A kind of edge states the class if, where it leads from a labelled entity to classes, one is the entity's own at
/// least this often.
const NEARLY_ALWAYS: f64 = 0.9;
/// Fewer such edges than this are chance.
const FEWEST: f64 = 3.0;

/// A text without its case or the marks between its words.
fn plain(text: &str) -> String {
    text.to_lowercase().replace([' ', '_', '-'], "")
}

impl Giveaways {
    pub(super) fn find(data: &Dataset, labelled: &[&Labelled], keep: &[String], leave_out: &[String]) -> Result<Self> {
        let (graph, ids) = (&data.train, data.train.entities());
        let relations = |texts: &[String]| -> Result<BTreeSet<RelationId>> {
            texts.iter().map(|text| Ok(data.labels.find_relation(graph, text)?)).collect()
        };
        let kept = relations(keep)?;
        let whole = relations(leave_out)?;
        let all: BTreeSet<String> = labelled.iter().flat_map(|(_, own)| own).map(|class| plain(class)).collect();
        // A class may be written as an entity's id, with or without its namespace, or as its name.
        let is_among = |classes: &BTreeSet<String>, entity: EntityId| {
            let id = ids.text(entity);
            let local = id.rsplit(['/', '#', ':']).find(|part| !part.is_empty());
            [id].into_iter().chain(local).chain(data.labels.entity_name(id)).any(|text| classes.contains(&plain(text)))
        };
        let is_class: Vec<bool> = ids.iter().map(|(entity, _)| is_among(&all, entity)).collect();
        let mut tallies: BTreeMap<Kind, (f64, f64)> = BTreeMap::new();
        for (entity, own) in labelled {
            let own: BTreeSet<String> = own.iter().map(|class| plain(class)).collect();
            let to_classes: Vec<_> = graph.edges(*entity).iter().filter(|edge| is_class[edge.target.index()]).collect();
            // The graph may state more of an entity's classes than its label does.
            for edges in to_classes.chunk_by(|a, b| a.kind == b.kind) {
                let (to_own, to_any) = tallies.entry(edges[0].kind).or_default();
                *to_own += f64::from(edges.iter().any(|edge| is_among(&own, edge.target)));
                *to_any += 1.0;
            }
        }
        let fewest = FEWEST.min(labelled.len() as f64);
        tallies
            .retain(|kind, tally| tally.0 >= (NEARLY_ALWAYS * tally.1).max(fewest) && !kept.contains(&kind.relation()));
        let sorted = |texts: BTreeSet<&str>| texts.into_iter().map(str::to_owned).collect();
        let classes = ids.iter().filter(|(entity, _)| !tallies.is_empty() && is_class[entity.index()]);
        Ok(Self {
            stating: sorted(tallies.keys().map(|kind| graph.relations().text(kind.relation())).collect()),
            classes: sorted(classes.map(|entry| entry.1).collect()),
            whole: sorted(whole.into_iter().map(|id| graph.relations().text(id)).collect()),
        })
    }
}
