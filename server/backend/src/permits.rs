//! Shares the cores among sources that index or extract in bulk.
//!
//! A permit is held for one batch and handed on in turn, so memory is bounded by the cores and not by
//! the number of sources, and a large refresh delays another by a batch at most.

use std::time::Duration;

use parking_lot::{Condvar, Mutex};

const MAX_PERMITS: usize = 8;

pub struct CpuPermits {
    pub capacity: usize,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    taken: usize,
    next_ticket: u64,
    now_serving: u64,
}

pub struct Permit<'a> {
    permits: &'a CpuPermits,
    pub threads: usize,
}

impl CpuPermits {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, queue: Mutex::default(), changed: Condvar::new() }
    }

    pub fn per_core() -> Self {
        Self::new(ymem_model::cores().min(MAX_PERMITS))
    }

    /// Takes all the free permits if nobody else is waiting, and otherwise one.
    pub fn acquire_free(&self) -> Permit<'_> {
        self.take(self.capacity)
    }

    pub fn acquire_one(&self) -> Permit<'_> {
        self.take(1)
    }

    /// Sleeps for `time`, and tells whether no permit was held meanwhile.
    pub fn stay_free_for(&self, time: Duration) -> bool {
        let tickets_if_free =
            || Some(self.queue.lock()).filter(|queue| queue.taken == 0).map(|queue| queue.next_ticket);
        let before = tickets_if_free();
        std::thread::sleep(time);
        before.is_some() && tickets_if_free() == before
    }

    fn take(&self, most: usize) -> Permit<'_> {
        let mut queue = self.queue.lock();
        let ticket = queue.next_ticket;
        queue.next_ticket += 1;
        self.changed.wait_while(&mut queue, |queue| queue.now_serving != ticket || queue.taken == self.capacity);
        queue.now_serving += 1;
        let threads = if queue.now_serving == queue.next_ticket { most.min(self.capacity - queue.taken) } else { 1 };
        queue.taken += threads;
        self.changed.notify_all();
        Permit { permits: self, threads }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.permits.queue.lock().taken -= self.threads;
        self.permits.changed.notify_all();
    }
}
