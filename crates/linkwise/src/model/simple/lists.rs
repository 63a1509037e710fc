//! Many short lists of numbers in one array: the rows of a sparse matrix of zeros and ones.

pub(super) struct Lists {
    /// Where each list starts, and where the last one ends.
    starts: Vec<usize>,
    items: Vec<u32>,
}

impl Default for Lists {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl Lists {
    /// This many lists, from a function that gives each item with its list's number. It is called twice.
    pub fn collect(count: usize, give_items: impl Fn(&mut dyn FnMut(usize, u32))) -> Self {
        let mut starts = vec![0; count + 1];
        give_items(&mut |list, _| starts[list + 1] += 1);
        (0..count).for_each(|list| starts[list + 1] += starts[list]);
        let mut items = vec![0; starts[count]];
        let mut next_slots = starts.clone();
        give_items(&mut |list, item| {
            items[next_slots[list]] = item;
            next_slots[list] += 1;
        });
        Self { starts, items }
    }

    /// Adds a list at the end.
    pub fn push(&mut self, items: impl IntoIterator<Item = u32>) {
        self.items.extend(items);
        self.starts.push(self.items.len());
    }

    /// For each number below `count`, the lists that hold it, in ascending order.
    pub fn transposed(&self, count: usize) -> Self {
        Self::collect(count, |add| {
            for (number, list) in self.iter().enumerate() {
                list.iter().for_each(|&item| add(item as usize, number as u32));
            }
        })
    }

    pub fn count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The items in all lists together.
    pub fn total_len(&self) -> usize {
        self.items.len()
    }

    #[inline]
    pub fn get(&self, list: usize) -> &[u32] {
        &self.items[self.starts[list]..self.starts[list + 1]]
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.starts.windows(2).map(|ends| &self.items[ends[0]..ends[1]])
    }
}
