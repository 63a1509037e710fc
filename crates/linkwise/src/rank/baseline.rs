//! How a model stands beside the baseline, in words.

use linkwise_graph::message::{Message, message};

/// A figure beside the baseline's on the same questions. Higher is better.
pub(crate) struct BaselineComparison<'a> {
    /// What is measured, as people read it.
    pub metric: &'a str,
    pub value: f64,
    /// The lower end of the value's 95% interval.
    pub least: f64,
    pub baseline: f64,
}

impl BaselineComparison<'_> {
    /// How the model falls short, unless it is clearly better.
    fn shortfall(&self, rival: &str, advice: &str) -> Option<Message> {
        let Self { metric, value, least, baseline } = self;
        let figures = format!("{metric} {value:.4} against {baseline:.4}");
        if value <= baseline {
            Some(message!("the model does not beat {rival} ({figures}): {advice}"))
        } else if least <= baseline {
            Some(message!("the model does not clearly beat {rival} ({figures}): the gap may be luck"))
        } else {
            None
        }
    }

    /// A warning, unless the model is clearly better. `method` says what the baseline does.
    pub fn warning(&self, method: &str) -> Option<Message> {
        self.shortfall(&format!("the baseline, which {method}"), "do not rely on its answers")
    }

    /// Likewise, where the baseline is the best simple method, which has this name.
    pub fn warning_about_simple(&self, name: &str) -> Option<Message> {
        self.shortfall(
            &format!("the best simple method, {name}"),
            "that needs no training, and can be used in its place",
        )
    }
}

/// What the `degree` baseline does.
pub(crate) const POPULARITY: &str = "guesses by popularity";
