//! The list of models. A new one is a folder beside this file, and a line here.

use super::architecture::models;
use super::{blend, classical, classifier, degree, nbfnet, nodepiece, rulenet, rules, simple, table, text, ultra};

models! {
    // Each line has the model's shape, and the kinds that `train` makes of it, with their names.
    trained {
        /// Several models, with the weights that suit the graph.
        Blend(blend::Blend): Auto = "auto";
        /// Learned Bellman-Ford.
        Nbfnet(nbfnet::Nbfnet): #[default] Nbfnet = "nbfnet";
        /// Entities spelled with a fixed vocabulary.
        Nodepiece(nodepiece::NodePiece): Nodepiece = "nodepiece";
        /// A vector for each entity, under a scoring function.
        Table(table::Table):
            Transe = "transe", Distmult = "distmult", Complex = "complex", Rotate = "rotate", Pairre = "pairre", Autosf = "autosf";
        /// Two NBFNets with no weights per relation.
        Ultra(ultra::Ultra): Ultra = "ultra";
        /// A path network with no weights per relation, which is told how often rules hold in the graph at hand.
        RuleNet(rulenet::RuleNet): Rulenet = "rulenet";
        /// Rules, learned by one LSTM with a memory of its steps.
        NeuralLp(rules::NeuralLp): NeuralLp = "neurallp";
        /// Rules, learned by three bidirectional LSTMs.
        Drum(rules::Drum): Drum = "drum";
        /// A small network over the entities' text and features.
        Text(text::Text): Text = "text";
        /// The least that a model needs, which only the tests have.
        #[cfg(test)] Toy(super::toy::Toy): #[cfg(test)] Toy = "toy";
    }
    // Each line has the model's shape, and its names.
    others {
        /// The popularity baseline.
        Degree(degree::Degree): "degree";
        /// A classical path method.
        Classical(classical::Classical): "katz", "ppr", "distance", "widest", "reliable";
        /// A method that scores by counts on the graph at hand.
        Simple(simple::Simple): "common-neighbours", "adamic-adar", "resource-allocation", "pair-ridge", "co-answer";
        /// A node classifier, which answers through [`Classifier`](crate::classify::Classifier).
        Classifier(classifier::ClassifierShape): "classifier";
    }
}
