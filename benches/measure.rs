//! Clocks, percentiles, and what `/proc` says of a process and its children.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

pub const MB: f64 = 1e6;

pub fn machine() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = info
        .lines()
        .find_map(|line| line.strip_prefix("model name"))
        .unwrap_or_default()
        .trim_start_matches(['\t', ':', ' ']);
    format!("{} cores of {model}; ymem {}", std::thread::available_parallelism().unwrap(), env!("CARGO_PKG_VERSION"))
}

/// The result, and the seconds it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let started = Instant::now();
    (work(), started.elapsed().as_secs_f64())
}

/// Milliseconds, sorted.
pub struct Times(Vec<f64>);

impl Times {
    pub fn of<T>(items: impl IntoIterator<Item = T>, mut work: impl FnMut(T)) -> Self {
        Self::from_seconds(items.into_iter().map(|item| timed(|| work(item)).1))
    }

    pub fn from_seconds(seconds: impl IntoIterator<Item = f64>) -> Self {
        let mut times: Vec<f64> = seconds.into_iter().map(|seconds| seconds * 1000.0).collect();
        times.sort_by(f64::total_cmp);
        Self(times)
    }

    /// By nearest rank.
    fn percentile(&self, share: f64) -> f64 {
        self.0[((self.0.len() as f64 * share).ceil() as usize).max(1) - 1]
    }

    pub fn p50(&self) -> f64 {
        self.percentile(0.5)
    }

    pub fn p99(&self) -> f64 {
        self.percentile(0.99)
    }

    pub fn max(&self) -> f64 {
        self.percentile(1.0)
    }
}

/// Summed over a process and all below it. Memory is in MB, and shared pages count once for each process.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub rss: f64,
    /// Resident memory that is not a mapped file.
    pub heap: f64,
    pub threads: f64,
    pub open_files: f64,
    pub processes: f64,
}

impl Usage {
    pub fn of(pid: u32) -> Self {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        let field = |name: &str| {
            status
                .lines()
                .find_map(|line| line.strip_prefix(name)?.split_whitespace().next()?.parse().ok())
                .unwrap_or(0.0)
        };
        let open_files = fs::read_dir(format!("/proc/{pid}/fd")).map_or(0, Iterator::count) as f64;
        let own = Self {
            rss: field("VmRSS:") * 1024.0 / MB,
            heap: field("RssAnon:") * 1024.0 / MB,
            threads: field("Threads:"),
            open_files,
            processes: 1.0,
        };
        let tasks = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let children: String = tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
        children
            .split_whitespace()
            .map(|child| Self::of(child.parse().unwrap()))
            .fold(own, |sum, child| sum.with(child, |a, b| a + b))
    }

    /// The most that one process has ever had resident, which the kernel records without sampling.
    pub fn highest_rss(pid: u32) -> f64 {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.split_whitespace().next());
        kilobytes.unwrap().parse::<f64>().unwrap() * 1024.0 / MB
    }

    fn with(self, other: Self, combine: fn(f64, f64) -> f64) -> Self {
        Self {
            rss: combine(self.rss, other.rss),
            heap: combine(self.heap, other.heap),
            threads: combine(self.threads, other.threads),
            open_files: combine(self.open_files, other.open_files),
            processes: combine(self.processes, other.processes),
        }
    }

    /// The greatest of each measure, sampled while `work` runs.
    pub fn peak<T>(pid: u32, work: impl FnOnce() -> T) -> (T, Self) {
        let done = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let sampler = scope.spawn(|| {
                let mut peak = Self::default();
                while !done.load(Ordering::Relaxed) {
                    peak = peak.with(Self::of(pid), f64::max);
                    std::thread::sleep(Duration::from_millis(100));
                }
                peak
            });
            let result = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
            done.store(true, Ordering::Relaxed);
            (result.unwrap(), sampler.join().unwrap())
        })
    }
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { rss, heap, threads, open_files, processes } = self;
        write!(
            f,
            "RSS {rss:.0} MB, heap {heap:.0} MB, {threads} threads, {open_files} open files, {processes} processes"
        )
    }
}

/// How much CPU time a process has used, in steps of 10 ms.
pub fn cpu_seconds(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    let user_and_system = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
    user_and_system.map(|ticks| ticks.parse::<f64>().unwrap()).sum::<f64>() / 100.0
}

/// Waits until a process has stopped using the CPU, as after its background merges. Gives the seconds until then.
pub fn await_idle(pid: u32) -> f64 {
    const STEP: f64 = 0.25;
    let is_busy = || {
        let before = cpu_seconds(pid);
        std::thread::sleep(Duration::from_secs_f64(STEP));
        cpu_seconds(pid) > before + 0.015
    };
    timed(|| while is_busy() {}).1 - STEP
}
