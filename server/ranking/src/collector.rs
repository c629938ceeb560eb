//! What a search keeps of its matches.

use std::cmp::Ordering;

/// Keeps the first `limit` matches in an order, such as by score or by date, and a count of all hits.
/// Its memory depends on `limit` and not on the number of matches.
pub struct Collector<T, Order> {
    limit: usize,
    order: Order,
    kept: Vec<T>,
    cutoff: Option<T>,
    total: usize,
}

impl<T: Clone, Order: Fn(&T, &T) -> Ordering> Collector<T, Order> {
    pub fn new(limit: usize, order: Order) -> Self {
        Self { limit, order, kept: Vec::new(), cutoff: None, total: 0 }
    }

    /// A match that comes after this one will not be kept, so it need only be counted.
    #[inline]
    pub fn cutoff(&self) -> Option<&T> {
        self.cutoff.as_ref()
    }

    #[inline]
    pub fn count(&mut self, hits: usize) {
        self.total += hits;
    }

    #[inline]
    pub fn offer(&mut self, item: T) {
        if self.cutoff.as_ref().is_some_and(|cutoff| (self.order)(&item, cutoff).is_gt()) {
            return;
        }
        self.kept.push(item);
        // Trimming only when there are twice `limit` matches keeps the average cost of a match constant.
        if self.kept.len() == self.limit.saturating_mul(2) {
            self.trim();
        }
    }

    /// Drops the matches beyond the first `limit`, and returns the last that stays. `None` while there are fewer.
    pub fn trim(&mut self) -> Option<&T> {
        if self.kept.len() > self.limit || (self.kept.len() == self.limit && self.cutoff.is_none()) {
            let (_, last, _) = self.kept.select_nth_unstable_by(self.limit - 1, &self.order);
            self.cutoff = Some(last.clone());
            self.kept.truncate(self.limit);
        }
        self.cutoff.as_ref()
    }

    /// The first `limit` matches in order, and the count.
    pub fn finish(mut self) -> (Vec<T>, usize) {
        self.kept.sort_unstable_by(&self.order);
        self.kept.truncate(self.limit);
        (self.kept, self.total)
    }
}
