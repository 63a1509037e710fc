//! An inspection as text for a terminal.

use std::fmt::{self, Display, Formatter};

use super::{Inspection, Leakage, RelationPair};
use crate::text::{counted, printable, quoted};
use crate::{FileReport, Location, Prefixes};

/// The most lines in a list. JSON has them all.
const SHOWN: usize = 25;

impl Display for Inspection {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let prefixes = &self.prefixes;
        let mut sections = Vec::new();
        let mut section = |title: &str, lines: Vec<String>| {
            let more = (lines.len() > SHOWN).then(|| format!("and {} more", lines.len() - SHOWN));
            let shown = lines.into_iter().take(SHOWN).chain(more);
            let body: String = shown.map(|line| format!("\n  {}", printable(&line))).collect();
            sections.extend((!body.is_empty()).then(|| format!("{title}{body}")));
        };
        for (index, file) in self.files.iter().enumerate() {
            section(&format!("{}: {}", file.split, Location::file(&file.path)), file_lines(file, index == 0, prefixes));
        }
        section("Training graph", self.graph_lines());
        section("Triples by relation", self.relation_lines());
        section(
            "Entities by type",
            self.types.iter().map(|kind| format!("{:>9}  {}", kind.entities, prefixes.shorten(&kind.name))).collect(),
        );
        section("Inverse relations", self.inverse_relations.iter().map(|pair| pair_line(pair, prefixes)).collect());
        section("Duplicate relations", self.duplicate_relations.iter().map(|pair| pair_line(pair, prefixes)).collect());
        if let Some(graph) = &self.inference {
            let entities = format!("{}, of which {} are in the training graph", graph.entities, graph.shared_entities);
            section("Inference graph", vec![field("triples", graph.triples), field("entities", entities)]);
        }
        for leakage in &self.leakage {
            section(
                &format!("Leakage: {}, {}", leakage.split, counted(leakage.triples, "triple")),
                leakage_lines(leakage),
            );
        }
        section("Notes", self.notes.iter().map(ToString::to_string).collect());
        out.write_str(&sections.join("\n\n"))
    }
}

fn field(name: &str, value: impl Display) -> String {
    format!("{name:<12}{value}")
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}

fn with_share(part: usize, whole: usize) -> String {
    if part == 0 { "0".into() } else { format!("{part} ({})", percent(part as f64 / whole as f64)) }
}

fn file_lines(file: &FileReport, with_triples: bool, prefixes: &Prefixes) -> Vec<String> {
    let mut lines = vec![field("format", &file.format), field("columns", &file.columns), field("rows", file.rows)];
    for (index, triple) in file.first_triples.iter().enumerate().filter(|_| with_triples) {
        lines.push(field(
            if index == 0 { "first rows" } else { "" },
            triple.each_ref().map(|id| quoted(&prefixes.shorten(id))).join("  "),
        ));
    }
    lines
}

fn pair_line(RelationPair { relations, shares }: &RelationPair, prefixes: &Prefixes) -> String {
    let [a, b] = relations.each_ref().map(|id| prefixes.shorten(id));
    format!("{a} ({} repeated) and {b} ({})", percent(shares[0]), percent(shares[1]))
}

fn leakage_lines(leakage: &Leakage) -> Vec<String> {
    let counts = [
        (leakage.in_graph, "are in the graph"),
        (leakage.in_valid, "are among the validation triples"),
        (leakage.mirrored, "are in the graph the other way round"),
        (leakage.inverse_or_duplicate, "are in the graph under an inverse or duplicate relation"),
        (leakage.unseen_entity, "have an entity without an edge in the graph"),
        (leakage.unseen_relation, "have a relation without a training triple"),
        (leakage.no_path, "have entities that no path in the graph joins"),
    ];
    let found = counts.iter().filter(|(count, _)| *count > 0);
    let lines: Vec<_> = found.map(|(count, what)| format!("{} {what}", with_share(*count, leakage.triples))).collect();
    if lines.is_empty() { vec!["none found".into()] } else { lines }
}

impl Inspection {
    fn graph_lines(&self) -> Vec<String> {
        let degrees = &self.degrees;
        let hub =
            degrees.hub.as_ref().map(|hub| format!(" at {}", quoted(&self.prefixes.shorten(hub)))).unwrap_or_default();
        let mirrored = if self.fully_mirrored {
            "fully mirrored: every triple is stored in both directions".into()
        } else {
            with_share(self.mirrored, self.triples)
        };
        vec![
            field("triples", format!("{}{}", self.triples, if self.weighted { ", with weights" } else { "" })),
            field(
                "entities",
                format!("{} ({} named, {} isolated)", self.entities, self.named_entities, degrees.isolated),
            ),
            field("relations", self.relations),
            field(
                "degrees",
                format!(
                    "min {}, median {}, mean {:.1}, max {}{hub}",
                    degrees.min, degrees.median, degrees.mean, degrees.max
                ),
            ),
            field(
                "components",
                format!("{}, the largest with {}", self.components, counted(self.largest_component, "entity")),
            ),
            field("duplicates", self.duplicates),
            field("self-loops", self.self_loops),
            field("mirrored", mirrored),
        ]
    }

    fn relation_lines(&self) -> Vec<String> {
        let lines = self.by_relation.iter().map(|relation| {
            let name = relation.name.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
            let symmetry =
                relation.is_symmetric().then(|| format!(", symmetric ({} mirrored)", percent(relation.mirrored_share)));
            format!(
                "{:>9}  {}{name}{}",
                relation.triples,
                self.prefixes.shorten(&relation.relation),
                symmetry.unwrap_or_default()
            )
        });
        lines.collect()
    }
}
