//! Whether probabilities mean what they say: how often the answers that get each are held-out facts.

use linkwise_graph::{Query, Side, Triple};
use rand::seq::SliceRandom;
use serde::Serialize;

use super::Watch;
use crate::known::Known;
use crate::random::{Purpose, stream};
use crate::{PredictOptions, Predictor, Result};

/// The answers of each query that are looked at.
const ANSWERS: usize = 10;
const BINS: usize = 10;
/// Each query is answered once more for this, so only so many are. Ten thousand answers settle the error to about 0.005.
const MOST_QUERIES: usize = 1000;
/// An undirected model scores each listed answer again from its own end.
const MOST_RESCORED_QUERIES: usize = 100;

/// The answers whose probabilities lie in one tenth of the range.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Bin {
    /// Their mean probability.
    pub probability: f64,
    /// The share of them that are held-out facts.
    pub observed: f64,
    /// How many there are.
    pub answers: usize,
}

/// How the probabilities of the first ten answers to a split's queries compare with what was held out.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Reliability {
    /// The mean gap, over the answers, between their bin's probability and its share of facts.
    pub calibration_error: f64,
    /// The bins that have any answers, in rising order.
    #[serde(rename = "reliability")]
    pub bins: Vec<Bin>,
}

impl Reliability {
    /// From each answer's probability, and whether it is a fact. None if there are no answers.
    pub fn new(answers: impl IntoIterator<Item = (f32, bool)>) -> Option<Self> {
        let mut bins = vec![Bin { probability: 0.0, observed: 0.0, answers: 0 }; BINS];
        for (probability, is_fact) in answers {
            let bin = &mut bins[((probability * BINS as f32) as usize).min(BINS - 1)];
            bin.probability += f64::from(probability);
            bin.observed += f64::from(is_fact);
            bin.answers += 1;
        }
        bins.retain(|bin| bin.answers > 0);
        let total: usize = bins.iter().map(|bin| bin.answers).sum();
        let gaps: f64 = bins.iter().map(|bin| (bin.probability - bin.observed).abs()).sum();
        for bin in &mut bins {
            bin.probability /= bin.answers as f64;
            bin.observed /= bin.answers as f64;
        }
        (total > 0).then(|| Self { calibration_error: gaps / total as f64, bins })
    }

    /// The curve of the shares of facts against the probabilities, as a picture. A point's area follows its answers.
    pub fn to_svg(&self) -> String {
        const SIDE: f64 = 320.0;
        const MARGIN: f64 = 56.0;
        let x = |share: f64| MARGIN + SIDE * share;
        let y = |share: f64| MARGIN + SIDE * (1.0 - share);
        let whole = SIDE + 2.0 * MARGIN;
        let middle = whole / 2.0;
        let mut lines = vec![
            format!(
                r#"<svg xmlns="http://www.w3.org/2000/svg" width="{whole}" height="{whole}" viewBox="0 0 {whole} {whole}" font-family="sans-serif" font-size="12" text-anchor="middle">"#
            ),
            r#"<rect width="100%" height="100%" fill="white"/>"#.to_owned(),
            format!(
                r#"<text x="{middle}" y="32" font-size="14">Calibration error {:.3}</text>"#,
                self.calibration_error
            ),
            format!(r#"<text x="{middle}" y="{}">Probability given</text>"#, whole - 16.0),
            format!(r#"<text transform="translate(18 {middle}) rotate(-90)">Share that are held-out facts</text>"#),
        ];
        for share in [0.0, 0.25, 0.5, 0.75, 1.0] {
            let grid = format!("M{} {}V{}M{} {}H{}", x(share), y(0.0), y(1.0), x(0.0), y(share), x(1.0));
            lines.push(format!(r##"<path d="{grid}" stroke="#e3e3e3"/>"##));
            lines.push(format!(r#"<text x="{}" y="{}">{share}</text>"#, x(share), y(0.0) + 18.0));
            lines.push(format!(
                r#"<text x="{}" y="{}" text-anchor="end">{share}</text>"#,
                x(0.0) - 6.0,
                y(share) + 4.0
            ));
        }
        let diagonal = format!("M{} {}L{} {}", x(0.0), y(0.0), x(1.0), y(1.0));
        lines.push(format!(r##"<path d="{diagonal}" stroke="#888" stroke-dasharray="4 4"/>"##));
        let points: Vec<_> =
            self.bins.iter().map(|bin| format!("{:.1},{:.1}", x(bin.probability), y(bin.observed))).collect();
        lines.push(format!(
            r##"<polyline points="{}" fill="none" stroke="#1f6fb2" stroke-width="2"/>"##,
            points.join(" ")
        ));
        let most = self.bins.iter().map(|bin| bin.answers).max().unwrap_or(1) as f64;
        for Bin { probability, observed, answers } in &self.bins {
            let radius = 2.5 + 7.0 * (*answers as f64 / most).sqrt();
            let place = format!(r#"cx="{:.1}" cy="{:.1}" r="{radius:.1}""#, x(*probability), y(*observed));
            lines.push(format!(r##"<circle {place} fill="#1f6fb2"><title>{answers} answers</title></circle>"##));
        }
        lines.join("\n") + "\n</svg>\n"
    }
}

/// On a sample of the `asked` queries. `held_out` has every triple of the split. None if the model has no probabilities.
pub(super) fn reliability(
    predictor: &mut Predictor,
    asked: &[(Triple, Side)],
    held_out: &[Triple],
    seed: u64,
    watch: Watch,
) -> Result<Option<Reliability>> {
    let mut queries: Vec<Query> = asked.iter().map(|&(triple, side)| triple.query(side).0).collect();
    queries.sort_unstable();
    queries.dedup();
    queries.retain(|&query| {
        predictor.can_answer(query.kind.relation())
            && predictor.knows(query.source)
            && predictor.has_probabilities(query)
    });
    let is_undirected = predictor.scope.model.is_undirected();
    let most = if is_undirected { MOST_RESCORED_QUERIES } else { MOST_QUERIES };
    let (sample, _) = queries.partial_shuffle(&mut stream(seed, Purpose::Sample, [2, 0]), most);
    if sample.is_empty() {
        return Ok(None);
    }
    let facts = Known::new(&predictor.graph().with_triples(held_out.to_vec()), Vec::new(), is_undirected);
    let lists =
        predictor.predict_watched(sample, &PredictOptions { k: ANSWERS, ..PredictOptions::default() }, watch)?;
    let answers =
        lists.iter().flatten().filter_map(|answer| Some((answer.probability?, facts.contains(answer.triple))));
    Ok(Reliability::new(answers))
}
