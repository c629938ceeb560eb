//! Splits one search's work over the cores that are spare.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// How long the caller spins while the helper threads finish. The wait is usually shorter than waking a sleeping
/// thread, above all in a virtual machine.
const STAY_AWAKE: Duration = Duration::from_micros(300);
/// Waking a thread is not worth it for fewer items than this.
const ITEMS_PER_THREAD: usize = 2;

/// A thread for each core but the caller's. `None` if there is no other, or threads cannot be started.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let others = std::thread::available_parallelism().ok().map(|cores| cores.get() - 1).filter(|&others| others > 0)?;
    ThreadPoolBuilder::new().num_threads(others).thread_name(|_| "search".into()).build().ok()
});

static BUSY_CORES: AtomicUsize = AtomicUsize::new(0);

/// Counts a core as taken by a search, a segment or a merge, while this lives.
pub struct BusyCore(());

impl BusyCore {
    pub fn take() -> Self {
        BUSY_CORES.fetch_add(1, Ordering::Relaxed);
        Self(())
    }
}

impl Drop for BusyCore {
    fn drop(&mut self) {
        BUSY_CORES.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Work that the threads take from as they go, so that none waits for a slow or late one.
pub struct WorkQueue<'a, T> {
    items: &'a [T],
    taken: AtomicUsize,
}

impl<'a, T: Sync> WorkQueue<'a, T> {
    pub fn new(items: &'a [T]) -> Self {
        Self { items, taken: AtomicUsize::new(0) }
    }

    /// Items that no one has taken yet, in their order, each with its index.
    pub fn take(&self) -> impl Iterator<Item = (usize, &'a T)> {
        std::iter::from_fn(|| {
            let index = self.taken.fetch_add(1, Ordering::Relaxed);
            Some((index, self.items.get(index)?))
        })
    }

    /// Runs `work`, which takes from this queue, on this thread and on each spare core. The results are in no order.
    pub fn share<U: Send>(&self, work: impl Fn() -> U + Sync) -> Vec<U> {
        let Some(pool) = HELPERS.as_ref() else { return vec![work()] };
        let others_busy = BUSY_CORES.load(Ordering::Relaxed).saturating_sub(1);
        let spare = pool.current_num_threads().saturating_sub(others_busy);
        let helpers = spare.min(self.items.len().div_ceil(ITEMS_PER_THREAD).saturating_sub(1));
        if helpers == 0 {
            return vec![work()];
        }
        let results = Mutex::new(Vec::new());
        let ended = AtomicUsize::new(0);
        let run = || {
            let result = work();
            results.lock().push(result);
            ended.fetch_add(1, Ordering::Relaxed);
        };
        pool.in_place_scope(|scope| {
            (0..helpers).for_each(|_| scope.spawn(|_| run()));
            run();
            let since = Instant::now();
            while ended.load(Ordering::Relaxed) <= helpers && since.elapsed() < STAY_AWAKE {
                std::thread::yield_now();
            }
        });
        results.into_inner()
    }
}

/// Maps `items` on the spare cores, and keeps their order.
pub fn map_in_parallel<'a, T: Sync, U: Send>(items: &'a [T], map: impl Fn(&'a T) -> U + Sync) -> Vec<U> {
    let queue = WorkQueue::new(items);
    let results = queue.share(|| queue.take().map(|(index, item)| (index, map(item))).collect::<Vec<_>>());
    let mut mapped: Vec<_> = results.into_iter().flatten().collect();
    mapped.sort_unstable_by_key(|(index, _)| *index);
    mapped.into_iter().map(|(_, item)| item).collect()
}

/// Works on all `items` at once, each on a thread of its own. The first stays on this thread.
pub fn side_by_side<T: Send, U: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> U + Sync) -> Vec<U> {
    let mut items = items.into_iter();
    let first = items.next();
    std::thread::scope(|scope| {
        let work = &work;
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let own = first.map(work);
        let joined =
            others.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        own.into_iter().chain(joined).collect()
    })
}
