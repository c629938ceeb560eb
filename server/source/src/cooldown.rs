//! Keeps a large file that never stops changing, such as a log, from keeping a core busy.
//!
//! Each change of a file indexes all of it again. So after a change it is left alone for about ten times as long as
//! that takes, unless someone asks for a scan. Meanwhile its stored copy is marked stale.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const SECONDS_PER_MB: f64 = 3.0;
/// Smaller files get no cooldown. Changes are reported at most every two seconds, which is enough of a pause.
const SMALLEST_BYTES: u64 = 256 << 10;

#[derive(Default)]
pub struct Cooldowns(Mutex<HashMap<String, Instant>>);

impl Cooldowns {
    /// Starts the cooldown of a changed file that has just been read.
    pub fn begin(&self, path: &str, size: u64) {
        if size >= SMALLEST_BYTES {
            let length = Duration::from_secs_f64(size as f64 / 1e6 * SECONDS_PER_MB);
            self.0.lock().insert(path.to_owned(), Instant::now() + length);
        }
    }

    /// The paths that are to be left alone, and until when.
    pub fn current(&self) -> HashMap<String, Instant> {
        let mut ends = self.0.lock();
        ends.retain(|_, end| *end > Instant::now());
        ends.clone()
    }
}
