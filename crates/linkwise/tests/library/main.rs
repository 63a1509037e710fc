//! The library through its public interface. One binary, because each would link the kernels again.

mod classification;
mod dense;
mod downloads;
mod evaluation;
mod exactness;
mod explanations;
mod fixed_negatives;
mod fixtures;
mod gnn;
mod golden;
#[cfg(target_os = "linux")]
mod gpu;
mod hiding;
mod leaks;
mod new_answers;
mod new_relations;
mod newcomers;
mod observing;
mod paths;
mod picture;
mod pruned;
mod pruned_plain;
mod recipes;
mod relations;
mod rules;
mod rules_dense;
mod session;
mod storage;
mod support;
mod sweeps;
mod task_golden;
mod tokens;
mod training;
mod ultra;
mod vector_golden;
mod vectors;
