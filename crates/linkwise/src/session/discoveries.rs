//! The best missing facts, as values or as the rows of a table.

use linkwise_graph::message::{message, setting};
use linkwise_graph::{Cell, RelationId};

use super::{KnownFrom, Purpose, Session};
use crate::discover::{Basis, DiscoverOptions, Discovery, Expectation, discover};
use crate::named::{RowSink, grouped};
use crate::progress::Watch;
use crate::{Error, Message, Result};

impl Discovery {
    /// How many of its rows should be facts, in a sentence.
    pub(crate) fn outlook(&self) -> Option<String> {
        let Expectation { count, interval: [low, high], basis } = self.expected?;
        let what = match basis {
            _ if self.predicts_test() => "test facts".to_owned(),
            Basis::Validation(facts) | Basis::Hidden(facts) => {
                format!("facts, if the graph lacks {} of this kind", grouped(facts))
            }
        };
        let [count, low, high, all] = [count.round() as usize, low, high, self.facts.len()].map(grouped);
        Some(format!("about {count} of these {all} ({low} to {high}) are expected to be {what}"))
    }

    /// What a reader of the list should know.
    pub fn notes(&self) -> Vec<Message> {
        let lacking = "there are no probabilities, since too few held-out facts of this kind could be found";
        let mut notes = vec![Message::from(self.outlook().unwrap_or(lacking.to_owned()))];
        notes.extend(self.in_test.map(|found| message!("test facts in the list: ", grouped(found))));
        if self.has_seen_test {
            notes.push(
                "the model was trained on the test triples, so they cannot check the list, and are not marked".into(),
            );
        }
        if self.coverage < 1.0 {
            let remedy = match self.is_budget_spent {
                true => message!("; for more, raise ", setting("budget"), " or narrow the search"),
                false => Message::default(),
            };
            let percent = (100.0 * self.coverage).floor();
            notes.push(message!(
                "only the likeliest entities were asked about, which should hold {percent:.0}% of the missing facts",
                remedy
            ));
        }
        notes
    }
}

impl Session {
    /// The given relations, each of which the model must have learned, or else all that it has. They are sorted.
    pub(super) fn relations_to_ask(&self, given: &[RelationId]) -> Result<Vec<RelationId>> {
        self.scope.check_predicts_entities()?;
        given.iter().try_for_each(|&relation| self.scope.check_relation(relation))?;
        let graph = self.scope.graph();
        let all = graph.relations().iter().map(|(relation, _)| relation);
        let is_wanted = |relation: &RelationId| match given {
            [] => self.scope.can_answer(*relation) && graph.relation_size(*relation) > 0,
            _ => given.contains(relation),
        };
        let relations: Vec<RelationId> = all.filter(is_wanted).collect();
        if relations.is_empty() {
            return Err(Error::Unsuitable("the model has learned to predict none of this graph's relations".into()));
        }
        Ok(relations)
    }

    /// The likeliest facts that neither the graph nor the validation triples state.
    ///
    /// ```
    /// use linkwise::discover::DiscoverOptions;
    /// use linkwise::{Model, Session, families, unwatched};
    ///
    /// let session = Session::new(&Model::method("adamic-adar").expect("it needs no training"), families(0..3, 0))?;
    /// let relations = vec![session.names().relation("aunt of")?];
    /// let found = session.discover(&DiscoverOptions { k: 5, relations, ..DiscoverOptions::default() }, &mut unwatched)?;
    /// for fact in &found.facts {
    ///     println!("{:?} {:?}", session.names().captions(fact.triple), fact.probability);
    /// }
    /// # Ok::<(), linkwise::Error>(())
    /// ```
    pub fn discover(&self, options: &DiscoverOptions, watch: Watch) -> Result<Discovery> {
        let relations = self.relations_to_ask(&options.relations)?;
        discover(&mut *self.pool.lend(Purpose::Scoring)?, &self.data_with_unlinked, relations, options, watch)
    }

    /// The columns of [`write_discovery`](Self::write_discovery).
    pub fn discovery_columns(&self, explain: bool) -> Vec<&'static str> {
        let own = ["rank", "head", "relation", "tail", "score", "probability", "known"];
        [&own, self.names().name_columns(), explain.then_some("path").as_slice()].concat()
    }

    /// Writes a row for each fact. With `explain`, each has the path that raises its score most.
    pub fn write_discovery<S: RowSink>(
        &self,
        discovery: &Discovery,
        explain: bool,
        rows: &mut S,
        watch: Watch,
    ) -> Result<(), S::Error> {
        let names = self.names();
        for (done, fact) in discovery.facts.iter().enumerate() {
            let mut watch_rows = |_, _| watch(done, discovery.facts.len());
            let explanation =
                explain.then(|| self.explain_from_either_end(fact.triple, 1, &mut watch_rows)).transpose()?;
            let reason = explanation.and_then(|explanation| names.main_reason(&explanation));
            let figures = [
                Cell::Single(fact.score),
                fact.probability.map_or(Cell::Empty, Cell::Single),
                fact.is_test.then_some(KnownFrom::Test.name()).into(),
            ];
            let cells = [Cell::Integer(done as u64 + 1)].into_iter().chain(names.ids(fact.triple).map(Cell::Text));
            let cells = cells.chain(figures).chain(names.name_cells(fact.triple));
            rows.row(cells.chain(explain.then(|| reason.as_deref().into())))?;
        }
        Ok(())
    }
}
