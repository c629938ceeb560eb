//! Keeps background work from taking the memory and the processor time that searches need.

/// Returns freed memory to the system. glibc would keep it, which doubles an idle server's memory after indexing.
pub fn release_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code)]
    // SAFETY: malloc_trim takes no pointer and may be called from any thread at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}

/// Lowers the priority of this thread, and of the threads and workers that it starts.
pub fn yield_to_searches() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::setpriority_process(Some(rustix::thread::gettid()), 10);
}
