//! Splits one search's work over two cores, when one is spare.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// `None` if threads cannot be started.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    ThreadPoolBuilder::new().num_threads(cores).thread_name(|_| "search".into()).build().ok()
});

static BUSY_CORES: AtomicUsize = AtomicUsize::new(0);

/// Counts a core as taken by a search, a segment or a merge, while this lives.
pub(crate) struct Busy(());

impl Busy {
    pub fn new() -> Self {
        BUSY_CORES.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        BUSY_CORES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Runs `half(0)` on this thread, and `half(1)` on another unless that would have to wait for a core.
pub(crate) fn in_halves<T: Send>(half: impl Fn(usize) -> T + Sync) -> [T; 2] {
    let spare = HELPERS.as_ref().filter(|helpers| BUSY_CORES.load(Ordering::Relaxed) < helpers.current_num_threads());
    let Some(helpers) = spare else { return [half(0), half(1)] };
    let mut second = None;
    let first = helpers.in_place_scope(|scope| {
        scope.spawn(|_| second = Some(half(1)));
        half(0)
    });
    [first, second.unwrap_or_else(|| half(1))]
}
