//! Splits one search's work over two cores, when one is spare.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, OnceLock};
use std::time::{Duration, Instant};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// How long the caller spins while the helper thread finishes. The wait is usually shorter than waking a sleeping
/// thread, above all in a virtual machine.
const STAY_AWAKE: Duration = Duration::from_micros(300);

/// A thread for each core but the caller's. `None` if there is no other, or threads cannot be started.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let others = std::thread::available_parallelism().ok().map(|cores| cores.get() - 1).filter(|&others| others > 0)?;
    ThreadPoolBuilder::new().num_threads(others).thread_name(|_| "search".into()).build().ok()
});

static BUSY_CORES: AtomicUsize = AtomicUsize::new(0);

/// Counts a core as taken by a search, a segment or a merge, while this lives.
pub(crate) struct BusyCore(());

impl BusyCore {
    pub fn new() -> Self {
        BUSY_CORES.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for BusyCore {
    fn drop(&mut self) {
        BUSY_CORES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Runs `work(0)` on this thread and `work(1)` on another. If no core is spare, both run on this thread.
pub(crate) fn run_on_two_threads<T: Send + Sync>(work: impl Fn(usize) -> T + Sync) -> [T; 2] {
    let spare = HELPERS.as_ref().filter(|helpers| BUSY_CORES.load(Ordering::Relaxed) <= helpers.current_num_threads());
    let Some(helpers) = spare else { return [work(0), work(1)] };
    let second = OnceLock::new();
    let first = helpers.in_place_scope(|scope| {
        scope.spawn(|_| drop(second.set(work(1))));
        let first = work(0);
        let ended = Instant::now();
        while second.get().is_none() && ended.elapsed() < STAY_AWAKE {
            std::thread::yield_now();
        }
        first
    });
    [first, second.into_inner().unwrap_or_else(|| work(1))]
}

/// Work that the two threads take from as they go, so that neither waits for a slow or late one.
pub(crate) struct WorkQueue<'a, T> {
    items: &'a [T],
    taken: AtomicUsize,
}

impl<'a, T> WorkQueue<'a, T> {
    pub fn new(items: &'a [T]) -> Self {
        Self { items, taken: AtomicUsize::new(0) }
    }

    /// Items that no one has taken yet, each with its index.
    pub fn take(&self) -> impl Iterator<Item = (usize, &'a T)> {
        std::iter::from_fn(|| {
            let index = self.taken.fetch_add(1, Ordering::Relaxed);
            Some((index, self.items.get(index)?))
        })
    }
}

/// Maps `items` on two threads, and keeps their order.
pub fn map_on_two_threads<T: Sync, U: Send + Sync>(items: &[T], map: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let queue = WorkQueue::new(items);
    let results = run_on_two_threads(|_| queue.take().map(|(index, item)| (index, map(item))).collect::<Vec<_>>());
    let mut mapped: Vec<_> = results.into_iter().flatten().collect();
    mapped.sort_unstable_by_key(|(index, _)| *index);
    mapped.into_iter().map(|(_, item)| item).collect()
}
