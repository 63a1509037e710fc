//! Node states of one layer, each found either in the shared background or in one query's own rows.

/// Where a node's state is: a row of the background, or a row of the query's cone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Slot(u32);

impl Slot {
    /// A row of the background.
    #[inline]
    pub fn background(row: usize) -> Self {
        Self((row as u32) << 1)
    }

    /// A row of the cone.
    #[inline]
    pub fn cone(row: usize) -> Self {
        Self((row as u32) << 1 | 1)
    }

    /// The table and the offset in it. Indexing by table, not branching, spares a misprediction per edge.
    #[inline(always)]
    pub(crate) fn locate(self, width: usize) -> (usize, usize) {
        ((self.0 & 1) as usize, (self.0 >> 1) as usize * width)
    }
}

/// The states of one layer.
#[derive(Clone, Copy)]
pub struct States<'a> {
    /// Each node's place.
    pub slots: &'a [Slot],
    /// The background's rows, then the cone's.
    pub tables: [&'a [f32]; 2],
}

impl<'a> States<'a> {
    /// The table whose rows are all the nodes' in order, if there is one.
    pub(crate) fn whole_table(&self, width: usize) -> Option<&'a [f32]> {
        let table = self.slots.first()?.0 & 1;
        let rows = self.tables[table as usize].get(..self.slots.len() * width)?;
        let strays = self.slots.iter().zip(0..).fold(0, |bits, (slot, row)| bits | slot.0 ^ (row << 1 | table));
        (strays == 0).then_some(rows)
    }

    /// Copies every node's row into one table. That of a stale slot may be left out.
    pub(crate) fn copy_in_order(&self, width: usize, whole: &mut [f32]) {
        // Copies of a constant length need no call. Every row is a whole number of them.
        const LINE: usize = 16;
        for (slot, copy) in self.slots.iter().zip(whole.chunks_exact_mut(width)) {
            let (table, at) = slot.locate(width);
            let row = self.tables[table].get(at..at + width).unwrap_or_default();
            copy.as_chunks_mut::<LINE>().0.iter_mut().zip(row.as_chunks().0).for_each(|(copy, line)| *copy = *line);
        }
    }

    /// A node's padded row.
    #[inline]
    pub fn row(&self, node: u32, width: usize) -> &'a [f32] {
        let (table, at) = self.slots[node as usize].locate(width);
        &self.tables[table][at..at + width]
    }
}

/// The gradients of one layer's states, laid out like them.
pub struct StateGradients<'a>(pub [&'a mut [f32]; 2]);

impl StateGradients<'_> {
    /// The padded row at a slot.
    #[inline]
    pub fn row(&mut self, slot: Slot, width: usize) -> &mut [f32] {
        let (table, at) = slot.locate(width);
        &mut self.0[table][at..at + width]
    }
}
