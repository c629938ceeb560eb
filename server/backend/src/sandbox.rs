//! The child process in which documents are parsed, so that a parser that crashes or hangs fails only that file.

use std::io::{self, BufReader, Write};
use std::process::{Child, ChildStdin};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use ymem_extract::Method;
use ymem_model::Problem;

use crate::{frame, process};

pub(crate) const ARGUMENT: &str = "--internal-extractor";
const CHECK_EVERY: Duration = Duration::from_millis(25);
/// Parsers recurse as deep as a document nests.
const STACK_BYTES: usize = 32 << 20;

/// The text, or why there is none.
pub type Extracted = Result<String, Problem>;

/// An `Extracted` as it is sent through the pipe, with the problem as JSON.
type Encoded = Result<String, String>;

#[derive(Clone, Copy)]
pub struct Limits {
    pub time: Duration,
    /// Resident memory. Enforced on Linux.
    pub memory_mb: u64,
}

/// Takes one document at a time. It is killed when dropped.
pub struct Sandbox {
    child: Child,
    input: ChildStdin,
    replies: Receiver<Encoded>,
}

impl Sandbox {
    pub fn start() -> io::Result<Self> {
        let (child, input, output) = process::spawn(ARGUMENT)?;
        let (sender, replies) = crossbeam_channel::bounded(1);
        let mut output = BufReader::new(output);
        let listen = move || while frame::read(&mut output).is_ok_and(|reply| sender.send(reply).is_ok()) {};
        let sandbox = Self { child, input, replies };
        std::thread::Builder::new().name("extractor-replies".into()).spawn(listen).map(|_| sandbox)
    }

    pub fn is_alive(&mut self) -> bool {
        self.child.try_wait().is_ok_and(|status| status.is_none())
    }

    /// Parses one document. `None` if `cancelled` returns true before that ends.
    pub fn extract(
        &mut self,
        bytes: &[u8],
        method: Method,
        limits: Limits,
        cancelled: &dyn Fn() -> bool,
    ) -> Option<Extracted> {
        let Self { child, input, replies } = self;
        let deadline = Instant::now() + limits.time;
        std::thread::scope(|scope| {
            // Writes from another thread, since the write blocks if the child stops reading.
            scope.spawn(|| frame::write(input, &(method.code(), bytes)));
            let problem = loop {
                match replies.recv_timeout(CHECK_EVERY) {
                    Ok(encoded) => return Some(encoded.map_err(Problem::from_json)),
                    _ if cancelled() => break None,
                    Err(RecvTimeoutError::Disconnected) => break Some(Problem::ParserCrashed),
                    _ if Instant::now() > deadline => {
                        break Some(Problem::TookTooLong { seconds: limits.time.as_secs() });
                    }
                    _ if resident_mb(child.id()) > limits.memory_mb => {
                        break Some(Problem::TookTooMuchMemory { limit_mb: limits.memory_mb });
                    }
                    _ => {}
                }
            };
            end(child);
            problem.map(Err)
        })
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        end(&mut self.child);
    }
}

/// Kills the child, and the OCR programs that it started, which are in its process group.
fn end(child: &mut Child) {
    #[cfg(unix)]
    if child.try_wait().is_ok_and(|status| status.is_none()) {
        let _ =
            rustix::process::kill_process_group(rustix::process::Pid::from_child(child), rustix::process::Signal::KILL);
    }
    let _ = child.kill().and_then(|()| child.wait());
}

fn resident_mb(pid: u32) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    status
        .lines()
        .find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse::<u64>().ok())
        .unwrap_or(0)
        >> 10
}

/// Returns when the server closes the pipe or dies, even in the middle of a document.
pub(crate) fn serve() {
    let mut input = BufReader::new(io::stdin().lock());
    while let Ok((code, bytes)) = frame::read::<(u32, Vec<u8>)>(&mut input) {
        let parse = move || {
            let extract = || ymem_extract::extract(&bytes, Method::from_code(code).unwrap_or(Method::Document));
            let extracted = std::panic::catch_unwind(extract).unwrap_or(Err(Problem::ParserCrashed));
            let encoded: Encoded = extracted.map_err(|problem| problem.to_json());
            let mut output = io::stdout().lock();
            if frame::write(&mut output, &encoded).and_then(|()| output.flush()).is_err() {
                std::process::exit(1);
            }
        };
        if std::thread::Builder::new().stack_size(STACK_BYTES).spawn(parse).is_err() {
            return;
        }
    }
    #[cfg(unix)]
    if rustix::process::getpgrp() == rustix::process::getpid() {
        let _ = rustix::process::kill_current_process_group(rustix::process::Signal::KILL);
    }
}
