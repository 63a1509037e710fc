//! The distinct numbers in a list, at a cost that follows the list and not the range of the numbers.

/// Zero, so that the memory for numbers that never come is never touched.
const ABSENT: u32 = 0;

pub(crate) struct Distinct {
    members: Vec<u32>,
    /// Counted from one.
    positions: Vec<u32>,
}

impl Distinct {
    /// For numbers below `bound`.
    pub fn new(bound: usize) -> Self {
        Self { members: Vec::new(), positions: vec![ABSENT; bound] }
    }

    /// Replaces the members.
    pub fn set(&mut self, numbers: impl IntoIterator<Item = u32>) {
        self.members.drain(..).for_each(|member| self.positions[member as usize] = ABSENT);
        numbers.into_iter().for_each(|number| {
            if std::mem::replace(&mut self.positions[number as usize], 1) == ABSENT {
                self.members.push(number);
            }
        });
        self.members.sort_unstable();
        self.members.iter().zip(1..).for_each(|(&member, position)| self.positions[member as usize] = position);
    }

    /// In rising order.
    pub fn members(&self) -> &[u32] {
        &self.members
    }

    /// Where a member stands among the others.
    #[inline]
    pub fn position(&self, member: u32) -> u32 {
        self.positions[member as usize] - 1
    }
}
