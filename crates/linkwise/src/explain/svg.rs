//! An explanation as a picture that needs no script, font or other file.

use std::borrow::Cow;

use linkwise_graph::{EntityId, Graph, Labels, RelationId, Side, printable};

use super::Explanation;
use super::layout::{Cell, Stop, grid};
use super::wrap::{width, wrap};

/// Okabe and Ito's colours for colour-blind readers, less the yellow, which is lost on white.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];
const INK: &str = "#1f2933";
const FAINT: &str = "#52606d";

// Lengths, in pixels.
const MARGIN: f64 = 24.0;
const LEAST_WIDTH: f64 = 640.0;
const LANE: f64 = 210.0;
const BOX: f64 = 190.0;
const PADDING: f64 = 7.0;
const FONT: f64 = 13.0;
const LINE: f64 = 17.0;
const ROW_GAP: f64 = 46.0;
const ARROW: f64 = 10.0;
/// Between the lines of paths that share a box.
const STRAND: f64 = 20.0;
const MOST_LINES: usize = 7;

fn escaped(text: &str) -> String {
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn colour(path: usize) -> &'static str {
    COLOURS[path % COLOURS.len()]
}

/// A cell, with its text and its place.
struct Placed<'a> {
    cell: Cell,
    name: Cow<'a, str>,
    lines: Vec<String>,
    x: f64,
    y: f64,
    height: f64,
}

impl Placed<'_> {
    /// Where a path's line passes through.
    fn strand(&self, path: usize) -> f64 {
        let (paths, at) = (self.cell.paths.len() as f64, self.cell.paths.iter().position(|&other| other == path));
        self.x + (at.unwrap_or(0) as f64 - (paths - 1.0) / 2.0) * STRAND.min((BOX - 2.0 * STRAND) / paths)
    }

    fn top(&self) -> f64 {
        self.y - self.height / 2.0
    }

    fn bottom(&self) -> f64 {
        self.y + self.height / 2.0
    }
}

struct Row<'a> {
    cells: Vec<Placed<'a>>,
    top: f64,
    bottom: f64,
}

impl<'a> Row<'a> {
    fn of(&self, path: usize) -> &Placed<'a> {
        self.cells.iter().find(|placed| placed.cell.paths.contains(&path)).expect("every path crosses every row")
    }
}

/// A page that is filled from the top.
struct Page<'a> {
    graph: &'a Graph,
    labels: &'a Labels,
    elements: Vec<String>,
    width: f64,
    /// Where the next part begins.
    y: f64,
}

impl<'a> Page<'a> {
    fn entity(&self, entity: EntityId) -> Cow<'a, str> {
        self.labels.entity_caption(self.graph.entities().text(entity))
    }

    fn relation(&self, relation: RelationId) -> Cow<'a, str> {
        self.labels.relation_caption(self.graph.relations().text(relation))
    }

    /// `y` is the middle of the line.
    fn text(&mut self, (x, y): (f64, f64), style: &str, text: &str) {
        self.elements.push(format!(r#"<text x="{x:.1}" y="{:.1}" {style}>{}</text>"#, y + 0.35 * FONT, escaped(text)));
    }

    fn paragraph(&mut self, size: f64, ink: &str, text: &str) {
        for line in wrap(text, size, self.width - 2.0 * MARGIN, MOST_LINES) {
            self.text((MARGIN, self.y + size / 2.0), &format!(r#"font-size="{size}" fill="{ink}""#), &line);
            self.y += size * LINE / FONT;
        }
        self.y += PADDING;
    }

    fn heading(&mut self, explanation: &Explanation) {
        let Explanation { triple, side, score, hidden, .. } = explanation;
        let (head, relation, tail) =
            (self.entity(triple.head), self.relation(triple.relation), self.entity(triple.tail));
        self.paragraph(17.0, INK, &format!("{head} — {relation} → {tail}"));
        let mut summary = format!("Scores {score:.4}, with the {} predicted.", side.name());
        if !hidden.is_empty() {
            summary += " The graph states this fact, so it was hidden first.";
        }
        if let Some(division) = explanation.division_among_members() {
            summary += &format!(" {division}");
        }
        if let Some(lack) = explanation.lack_of_reasons(if *side == Side::Tail { &tail } else { &head }) {
            summary += &format!(" {lack}");
        }
        if !explanation.shown().is_empty() {
            summary += " Arrows point from a fact's head to its tail.";
        }
        self.paragraph(FONT, FAINT, &summary);
    }

    /// A path's number, so that colour is not the only way to tell it.
    fn badge(&mut self, (x, y): (f64, f64), path: usize) {
        self.elements.push(format!(r#"<circle cx="{x:.1}" cy="{y:.1}" r="8.5" fill="{}"/>"#, colour(path)));
        let style = r##"text-anchor="middle" font-size="11" font-weight="bold" fill="#fff""##;
        self.text((x, y - 0.5), style, &(path + 1).to_string());
    }

    fn legend(&mut self, explanation: &Explanation) {
        for (number, path) in explanation.shown().iter().enumerate() {
            let y = self.y + LINE / 2.0;
            self.badge((MARGIN + 9.0, y), number);
            self.text((MARGIN + 28.0, y), "", &format!("weight {:.4}", path.weight));
            self.text((MARGIN + 170.0, y), "", &format!("score without this path {:.4}", path.score_without));
            self.y += LINE + 4.0;
        }
    }

    fn place(&mut self, cells: Vec<Cell>, lanes: usize) -> Row<'a> {
        let place = |cell: Cell| {
            let name = match cell.stop {
                Stop::Entity(entity) => self.entity(entity),
                Stop::Fact(triple, _) => self.relation(triple.relation),
                Stop::Gap(_) => Cow::Borrowed(""),
            };
            let lines = wrap(&name, FONT, BOX - 2.0 * PADDING, MOST_LINES);
            let x = self.width / 2.0 + (cell.lane - (lanes - 1) as f64 / 2.0) * LANE;
            Placed { height: lines.len() as f64 * LINE + 2.0 * PADDING, cell, name, lines, x, y: 0.0 }
        };
        let mut cells: Vec<Placed> = cells.into_iter().map(place).collect();
        let (top, height) = (self.y, cells.iter().map(|placed| placed.height).fold(0.0, f64::max));
        cells.iter_mut().for_each(|placed| placed.y = top + height / 2.0);
        self.y += height;
        Row { cells, top, bottom: self.y }
    }

    /// Lines bend only between rows, so none runs behind a box that is not its own.
    fn line(&mut self, rows: &[Row], path: usize) {
        let mut course = format!("M{:.1} {:.1}", rows[0].of(path).strand(path), rows[0].of(path).y);
        for pair in rows.windows(2) {
            let (from, to) = (pair[0].of(path).strand(path), pair[1].of(path).strand(path));
            let (start, end) = (pair[0].bottom + ARROW, pair[1].top - ARROW);
            let middle = (start + end) / 2.0;
            course += &format!("V{start:.1}C{from:.1} {middle:.1} {to:.1} {middle:.1} {to:.1} {end:.1}");
        }
        let (end, ink) = (rows[rows.len() - 1].top, colour(path));
        self.elements.push(format!(r#"<path d="{course}V{end:.1}" fill="none" stroke="{ink}" stroke-width="2"/>"#));
    }

    fn arrowheads(&mut self, rows: &[Row], path: usize) {
        let stops: Vec<&Placed> = rows.iter().map(|row| row.of(path)).collect();
        let stops: Vec<&Placed> = stops.into_iter().filter(|placed| placed.cell.stop != Stop::Gap(path)).collect();
        for step in stops.windows(3) {
            let (x, y, back) = match step[1].cell.stop {
                Stop::Fact(_, Side::Tail) => (step[2].strand(path), step[2].top(), -ARROW),
                Stop::Fact(_, Side::Head) => (step[0].strand(path), step[0].bottom(), ARROW),
                _ => continue,
            };
            self.elements.push(format!(r#"<path d="M{x:.1} {y:.1}l-6 {back}h12z" fill="{}"/>"#, colour(path)));
        }
    }

    fn label(&mut self, placed: &Placed, is_end: bool) {
        let (look, ink) = match placed.cell.stop {
            Stop::Entity(_) if is_end => (format!(r#"rx="8" fill="{INK}""#), "#fff"),
            Stop::Entity(_) => (format!(r##"rx="8" fill="#e4e7eb" stroke="{FAINT}""##), INK),
            Stop::Fact(..) => (r##"fill="#fff" stroke="#cbd2d9" stroke-dasharray="3 3""##.to_owned(), FAINT),
            Stop::Gap(_) => return,
        };
        let text_width = placed.lines.iter().map(|line| width(line, FONT) + 2.0 * PADDING).fold(0.0, f64::max);
        let wide = text_width.max(STRAND * (placed.cell.paths.len() + 1) as f64).min(BOX);
        let left = placed.x - wide / 2.0;
        let top = placed.top();
        let high = placed.height;
        let title = escaped(&placed.name);
        self.elements.push(format!(
            r#"<g><title>{title}</title><rect x="{left:.1}" y="{top:.1}" width="{wide:.1}" height="{high}" {look}/>"#
        ));
        for (index, line) in placed.lines.iter().enumerate() {
            let y = top + PADDING + (index as f64 + 0.5) * LINE;
            self.text((placed.x, y), &format!(r#"text-anchor="middle" fill="{ink}""#), line);
        }
        self.elements.push("</g>".to_owned());
    }

    fn paths(&mut self, explanation: &Explanation) {
        let (lanes, mut rows) = (explanation.shown().len(), Vec::new());
        for cells in grid(explanation) {
            // Many paths fan out from the first row and in to the last, which takes room.
            self.y += if rows.is_empty() { LINE } else { ROW_GAP + 4.0 * lanes.min(10) as f64 };
            rows.push(self.place(cells, lanes));
        }
        (0..lanes).rev().for_each(|path| self.line(&rows, path));
        for (index, row) in rows.iter().enumerate() {
            row.cells.iter().for_each(|placed| self.label(placed, index == 0 || index + 1 == rows.len()));
        }
        for path in 0..lanes {
            self.arrowheads(&rows, path);
            for placed in
                rows.iter().map(|row| row.of(path)).filter(|placed| matches!(placed.cell.stop, Stop::Fact(..)))
            {
                self.badge((placed.strand(path), placed.top() - 5.0), path);
            }
        }
    }
}

impl Explanation {
    /// The paths as an SVG document, with the given end at the top. `graph` is the one that was explained on.
    pub fn to_svg(&self, graph: &Graph, labels: &Labels) -> String {
        let mut page = Page::new(self, graph, labels, LEAST_WIDTH);
        page.heading(self);
        page.legend(self);
        page.paths(self);
        page.finish()
    }

    /// The paths alone, for a page that has its own words around them.
    pub(crate) fn to_bare_svg(&self, graph: &Graph, labels: &Labels) -> String {
        let mut page = Page { y: 0.0, ..Page::new(self, graph, labels, 0.0) };
        page.paths(self);
        page.finish()
    }
}

impl<'a> Page<'a> {
    fn new(explanation: &Explanation, graph: &'a Graph, labels: &'a Labels, least_width: f64) -> Self {
        let width = (explanation.shown().len() as f64 * LANE + 2.0 * MARGIN).max(least_width);
        Self { graph, labels, elements: vec![], width, y: MARGIN }
    }

    fn finish(self) -> String {
        let width = self.width;
        let height = (self.y + MARGIN).ceil();
        format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="{FONT}" fill="{INK}">
<rect width="100%" height="100%" fill="#fff"/>
{}
</svg>
"##,
            self.elements.join("\n")
        )
    }
}
