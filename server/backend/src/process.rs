//! Starting this binary again as a child, and telling whether an earlier child still runs.

use std::io;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

/// The child shares no stream with the server: one that is stuck must not hold a caller's pipe open.
pub(crate) fn spawn(argument: &str) -> io::Result<(Child, ChildStdin, ChildStdout)> {
    let mut program = std::env::current_exe()?;
    if cfg!(target_os = "linux") && program.to_string_lossy().ends_with(" (deleted)") {
        // The binary was replaced while the server runs. Children must run the server's own version.
        program = "/proc/self/exe".into();
    }
    let mut command = Command::new(program);
    command.arg(argument).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    // A child's many threads mostly wait, and glibc's heaps for each would double its memory.
    command.env("MALLOC_ARENA_MAX", "1");
    if argument == crate::worker::ARGUMENT {
        // Every source has a worker, and glibc would let each keep the memory of the largest file that it has read.
        command.env("MALLOC_MMAP_THRESHOLD_", "2000000").env("MALLOC_TRIM_THRESHOLD_", "4000000");
    }
    // The child gets its own process group, so that Ctrl-C reaches only the server and writes can finish.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0).current_dir("/");
    // It also gets a console of its own with no window, since a server that has no console would open one for it.
    #[cfg(windows)]
    {
        const CREATE_NO_WINDOW: u32 = 0x0800_0000;
        std::os::windows::process::CommandExt::creation_flags(&mut command, CREATE_NO_WINDOW);
    }
    let mut child = command.spawn()?;
    match (child.stdin.take(), child.stdout.take()) {
        (Some(input), Some(output)) => Ok((child, input, output)),
        _ => Err(io::Error::other("the child has no pipes")),
    }
}

/// The boot id and start time of a process, which tell it from a later one with the same id. `None` once all its
/// threads have ended, and on systems other than Linux, where a worker is taken to end with its server.
pub(crate) fn birth(pid: u32) -> Option<String> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let state = *fields.first()?;
    let threads = *fields.get(17)?;
    let started = *fields.get(19)?;
    let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    (state != "Z" || threads != "1").then(|| format!("{}/{started}", boot.trim()))
}
