//! The arithmetic of linkwise, each forward pass beside its backward pass. No names and no files live here.
//!
//! An [`Isa`] picks the instruction set at run time, and a [`Shape`] lays vectors out for it. A [`Layer`] updates a
//! list of nodes from their neighbours' [`States`] over an [`Adjacency`]; a [`Readout`] turns states into scores, and
//! a [`Loss`] turns scores into their gradients. [`Adam`] or [`muon_step`] applies the result.
//! Nothing here starts a thread.
//! Models with a vector per entity compare them by a [`Metric`] or a [`Matrix`] product.
//!
//! ```
//! use linkwise_kernels::Loss;
//!
//! let mut gradient = [0.0; 2];
//! let loss = Loss::Softmax.evaluate(&[1.0, 1.0], 1.0, &mut gradient);
//! assert_eq!((loss, gradient), (2f32.ln(), [-0.5, 0.5]));
//! ```

mod adam;
mod adjacency;
mod aggregate;
mod bundle;
mod convolution;
mod correction;
mod floats;
mod gemm;
mod inverse;
mod isa;
mod layer;
mod links;
mod loss;
mod matmul;
mod message;
mod metric;
mod muon;
mod norm;
mod readout;
mod rows;
mod scalers;
mod scatter;
mod shape;
mod states;
mod statistics;
mod summary;
mod terms;

pub use adam::{Adam, AdamStep};
pub use adjacency::{Adjacency, BundleCounts, InEdge, ParallelEdges, SMALLEST_BUNDLE};
pub use aggregate::{Aggregate, InputGradients, Inputs, Source};
pub use bundle::{reduce_bundles, spread_over_bundles};
pub use convolution::{Convolution, ConvolutionScratch};
pub use correction::{Baseline, Changes, Corrections};
pub use floats::{Floats, add_scaled, dot, is_zero};
pub use gemm::Matrix;
pub use inverse::invert_positive_definite;
pub use isa::Isa;
pub use layer::{Kept, Layer, LayerGradient, LayerScratch, LayerTensors};
pub use loss::{Loss, sigmoid, softmax};
pub use message::Message;
pub use metric::{Metric, WithGradient, products_to_euclidean, tally_pulls};
pub use muon::muon_step;
pub use norm::Normalised;
pub use readout::{Readout, ReadoutGradient, ReadoutScratch, ReadoutTensors};
pub use rows::{Dropout, add, add_rows, blend};
pub use scalers::scalers;
pub use shape::Shape;
pub use states::{Slot, StateGradients, States};
pub use summary::{SUMMARY_ROWS, spread_over_summaries, summarise};
