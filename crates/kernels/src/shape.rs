//! What a layer computes, and where each dimension of a state sits in a padded row.

use crate::{Aggregate, Floats, Isa, Message};

/// The options that all layers of a network share, with the row layout that follows from them.
#[derive(Debug)]
pub struct Shape {
    pub(crate) isa: Isa,
    pub(crate) message: Message,
    pub(crate) aggregate: Aggregate,
    width: usize,
    lanes: Vec<usize>,
    /// One where a row holds a dimension, zero in its padding.
    pub(crate) mask: Floats,
}

impl Shape {
    /// The layout of `dim` real numbers, which must be even for [`Message::Rotate`].
    pub fn new(isa: Isa, dim: usize, message: Message, aggregate: Aggregate) -> Self {
        let (strip, half) = (isa.strip(), isa.strip() / 2);
        let lane = |i: usize| match message {
            // A strip's first vector holds real parts, and its second holds their imaginary parts.
            Message::Rotate => {
                let (part, number) = (i / (dim / 2), i % (dim / 2));
                number / half * strip + part * half + number % half
            }
            _ => i,
        };
        let (width, lanes) = (dim.next_multiple_of(strip), (0..dim).map(lane).collect::<Vec<_>>());
        let mut mask = Floats::zeros(width);
        lanes.iter().for_each(|&lane| mask[lane] = 1.0);
        Self { isa, message, aggregate, width, lanes, mask }
    }

    /// How a node's messages become one vector.
    pub fn aggregate(&self) -> Aggregate {
        self.aggregate
    }

    /// The real numbers in a state.
    #[inline]
    pub fn dim(&self) -> usize {
        self.lanes.len()
    }

    /// The floats in a padded row.
    #[inline]
    pub fn width(&self) -> usize {
        self.width
    }

    /// Whether an all-zero state sends all-zero messages, whatever the edge.
    pub fn zero_is_silent(&self) -> bool {
        self.message.is_product()
    }

    /// Whether a layer can read a [bundled](crate::Adjacency::bundled) adjacency.
    pub fn reads_bundles(&self) -> bool {
        self.message.reads_bundles()
    }

    /// The floats in the statistics of one node's messages.
    pub fn pooled_width(&self) -> usize {
        self.aggregate.statistics() * self.width
    }

    /// The floats in the statistics of one bundle's vectors.
    pub fn bundle_width(&self) -> usize {
        self.aggregate.bundle_statistics() * self.width
    }

    /// Where the `i`th number of consecutive plain vectors sits in consecutive padded rows.
    pub(crate) fn position(&self, i: usize) -> usize {
        i / self.dim() * self.width + self.lanes[i % self.dim()]
    }

    /// Copies plain vectors into padded rows.
    pub fn pack(&self, plain: &[f32], rows: &mut Floats) {
        let rows = rows.reset(plain.len() / self.dim() * self.width);
        for (plain, row) in plain.chunks_exact(self.dim()).zip(rows.chunks_exact_mut(self.width)) {
            plain.iter().zip(&self.lanes).for_each(|(value, &lane)| row[lane] = *value);
        }
    }

    /// Adds padded rows to plain vectors: the backward pass of [`pack`](Self::pack).
    pub fn add_unpacked(&self, rows: &[f32], plain: &mut [f32]) {
        for (plain, row) in plain.chunks_exact_mut(self.dim()).zip(rows.chunks_exact(self.width)) {
            plain.iter_mut().zip(&self.lanes).for_each(|(value, &lane)| *value += row[lane]);
        }
    }
}
