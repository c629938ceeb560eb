//! Wakes the thread that decides which source works next.

use std::time::Instant;

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Alarm {
    has_rung: Mutex<bool>,
    rung: Condvar,
}

impl Alarm {
    pub fn ring(&self) {
        *self.has_rung.lock() = true;
        self.rung.notify_one();
    }

    /// Returns once it has rung since the last call, or at `until`.
    pub fn wait(&self, until: Option<Instant>) {
        let mut has_rung = self.has_rung.lock();
        match until {
            Some(until) => drop(self.rung.wait_while_until(&mut has_rung, |has_rung| !*has_rung, until)),
            None => self.rung.wait_while(&mut has_rung, |has_rung| !*has_rung),
        }
        *has_rung = false;
    }
}
