//! Staggers the scans of many sources, so that they do not all hold a worker and its threads at once.
//!
//! A scan counts against the limit only for its first second, so a long or hung one blocks no other.

use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

const AT_ONCE: usize = 8;
const COUNTS_FOR: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct ScanLimiter {
    /// When each scan that still counts began, oldest first.
    inside: Mutex<Vec<Instant>>,
    left: Condvar,
}

pub struct ScanPermit<'a>(&'a ScanLimiter, Instant);

impl ScanLimiter {
    pub fn enter(&self) -> ScanPermit<'_> {
        let mut inside = self.inside.lock();
        loop {
            inside.retain(|since| since.elapsed() < COUNTS_FOR);
            if inside.len() < AT_ONCE {
                let now = Instant::now();
                inside.push(now);
                return ScanPermit(self, now);
            }
            let next_expiry = inside[0] + COUNTS_FOR;
            self.left.wait_until(&mut inside, next_expiry);
        }
    }
}

impl Drop for ScanPermit<'_> {
    fn drop(&mut self) {
        self.0.inside.lock().retain(|since| *since != self.1);
        self.0.left.notify_one();
    }
}
