//! Sets up the memory allocator, so that the server's memory does not grow with the number of its threads.

/// musl's own allocator has one lock for all threads, for which indexing would spend much of its time waiting.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Call this before any thread is started.
///
/// glibc gives threads heaps of their own, and by default each keeps as much memory as the largest block that was ever
/// freed. Every source has its own threads, so the documents of eight sources would take 2.5 times the memory of one.
pub fn limit_heaps() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        /// A block of this size is mapped on its own, and goes back to the system as soon as it is freed.
        const LARGE_BLOCK_BYTES: i32 = 1 << 20;
        /// A heap keeps this much free memory. With less, each scan would have to ask the system for its memory again.
        const KEPT_BYTES: i32 = 2 << 20;
        #[allow(unsafe_code)]
        // SAFETY: mallopt takes no pointer, and no other thread runs yet.
        unsafe {
            libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK_BYTES);
            libc::mallopt(libc::M_TRIM_THRESHOLD, KEPT_BYTES);
        }
    }
}
