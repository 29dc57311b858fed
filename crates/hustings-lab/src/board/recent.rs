//! The latest items of a flow, for readers that each keep their own place.

use std::collections::VecDeque;

pub struct Recent<T> {
    items: VecDeque<T>,
    capacity: usize,
    total: usize,
}

impl<T: Clone> Recent<T> {
    pub const fn new(capacity: usize) -> Self {
        Self { items: VecDeque::new(), capacity, total: 0 }
    }

    /// When full, the oldest is dropped.
    pub fn push(&mut self, item: T) {
        if self.items.len() == self.capacity {
            self.items.pop_front();
        }
        self.items.push_back(item);
        self.total += 1;
    }

    /// What is kept of the items after `place`, which then moves to the end.
    pub fn since(&self, place: &mut usize) -> Vec<T> {
        let new = self.total - std::mem::replace(place, self.total);
        self.items.range(self.items.len().saturating_sub(new)..).cloned().collect()
    }
}
