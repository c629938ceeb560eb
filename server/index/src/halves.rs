//! Splits one search's work over two cores.

use std::sync::LazyLock;

use rayon::{ThreadPool, ThreadPoolBuilder};

/// `None` on a single core, or if threads cannot be started.
static HELPERS: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    (cores > 1).then(|| ThreadPoolBuilder::new().num_threads(cores).thread_name(|_| "search".into()).build().ok())?
});

/// Runs `half(0)` on this thread and `half(1)` on another.
pub(crate) fn in_halves<T: Send>(half: impl Fn(usize) -> T + Sync) -> [T; 2] {
    let Some(helpers) = &*HELPERS else { return [half(0), half(1)] };
    let mut second = None;
    let first = helpers.in_place_scope(|scope| {
        scope.spawn(|_| second = Some(half(1)));
        half(0)
    });
    [first, second.unwrap_or_else(|| half(1))]
}
