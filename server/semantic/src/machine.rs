//! Platform helpers: vector instructions, memory-mapped files and thread pools.

use std::fs::File;

use memmap2::Mmap;
use rayon::{ThreadPool, ThreadPoolBuilder};

const LANES: usize = 16;

/// Runs `work` with AVX2, FMA and POPCNT enabled, if the CPU has them. This only affects code that is inlined, so mark
/// `work` with `#[inline(always)]`.
#[inline(always)]
#[allow(unsafe_code)]
pub(crate) fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("popcnt") {
        #[target_feature(enable = "avx2,fma,popcnt")]
        fn wide<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the CPU has just been found to have these features.
        return unsafe { wide(work) };
    }
    work()
}

/// Computes a dot product. It keeps several partial sums, because the compiler cannot vectorise a single
/// running sum of floats.
#[inline(always)]
pub(crate) fn dot<T: Copy + Into<f32>>(a: &[f32], b: &[T]) -> f32 {
    let (a, a_rest) = a.as_chunks::<LANES>();
    let (b, b_rest) = b.as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane].into();
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, &b)| a * b.into()).sum::<f32>()
}

pub(crate) fn normalised(mut vector: Vec<f32>) -> Vec<f32> {
    let length = dot(&vector, &vector).sqrt();
    vector.iter_mut().for_each(|value| *value = if length.is_normal() { *value / length } else { 0.0 });
    vector
}

#[allow(unsafe_code)]
pub(crate) fn map(file: &File) -> std::io::Result<Mmap> {
    // SAFETY: ymem only appends to vector files while they are mapped, and a model's files are replaced by renaming.
    unsafe { Mmap::map(file) }
}

/// Two thread pools: `urgent` for work that a caller waits for, and `idle` for background work, which has the lowest
/// priority on Linux.
pub(crate) struct Pools {
    pub urgent: ThreadPool,
    pub idle: ThreadPool,
}

impl Pools {
    pub fn new(threads: Option<usize>) -> crate::Result<Self> {
        let threads = threads.unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from));
        let pool = |name: &'static str| ThreadPoolBuilder::new().thread_name(move |_| name.to_owned());
        let give_way = |_| {
            #[cfg(target_os = "linux")]
            let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 19);
        };
        // The urgent pool has at most four threads, since a short query gains nothing from more.
        let pools = [
            pool("model").num_threads(threads.min(4)).build(),
            pool("embed").num_threads(threads).start_handler(give_way).build(),
        ];
        let [urgent, idle] =
            pools.map(|pool| pool.map_err(|error| crate::Error::Model(format!("cannot start its threads: {error}"))));
        Ok(Self { urgent: urgent?, idle: idle? })
    }
}
