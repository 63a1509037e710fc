//! NBFNet and ULTRA on an NVIDIA GPU. Building needs nothing of CUDA, and running needs only its driver.
//!
//! [`Gpu::open`] loads the driver and the kernels. A [`Network`] is a [`Design`] with a graph's [`Link`]s on the
//! device. Given weights as [`Values`], it ranks, scores and differentiates [`Ask`]s, in as many passes as it takes to
//! fit in memory. An [`Optimiser`] applies the gradient where it lies.
//!
//! The kernels are in `kernels/`, and the modules of `ops` launch them. `emulator/` builds a stand-in for the driver
//! that runs them on the host, and the tests of the `linkwise` crate check them through it.

mod conditioning;
mod driver;
mod error;
mod gpu;
mod layout;
mod library;
mod memory;
mod model;
mod network;
mod ops;
mod optimiser;
mod pass;
mod readout;
mod split;
mod stack;
mod topology;

pub use error::{Error, Result};
pub use gpu::Gpu;
pub use layout::Values;
pub use model::{Ask, Design, Origin};
pub use network::Network;
pub use optimiser::Optimiser;
pub use topology::Link;
