//! The child process in which documents are parsed, so that a parser that crashes or hangs fails only that file.

use std::io::{self, BufReader};
use std::process::{Child, ChildStdin};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError};
use ymem_extract::{Extracted, Listing, Member, Options, Preview, PreviewRequest};
use ymem_model::Problem;

use crate::parser::{ARGUMENT, Action, Reply, Request};
use crate::{frame, process};

const CHECK_EVERY: Duration = Duration::from_millis(25);

/// A file for the child to work on. Each call that takes one gives `None` if it is cancelled.
#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub bytes: &'a [u8],
    pub options: &'a Options,
    pub limits: Limits,
    pub is_cancelled: &'a dyn Fn() -> bool,
}

/// Takes a member's index in the listing, and its bytes. `None` cancels the unpacking.
pub type TakeMember<'a> = &'a mut dyn FnMut(usize, Result<Vec<u8>, Problem>) -> Option<()>;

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
    replies: Receiver<Reply>,
}

impl Sandbox {
    pub fn start() -> io::Result<Self> {
        let (child, input, output) = process::spawn(ARGUMENT)?;
        // The child waits while a member is worked on, so that an archive is never in memory all at once.
        let (sender, replies) = crossbeam_channel::bounded(0);
        let mut output = BufReader::new(output);
        let listen = move || while frame::read(&mut output).is_ok_and(|reply| sender.send(reply).is_ok()) {};
        let sandbox = Self { child, input, replies };
        std::thread::Builder::new().name("extractor-replies".into()).spawn(listen).map(|_| sandbox)
    }

    pub fn is_alive(&mut self) -> bool {
        self.child.try_wait().is_ok_and(|status| status.is_none())
    }

    pub fn extract(&mut self, task: Task<'_>) -> Option<Result<Extracted, Problem>> {
        Some(self.ask(Action::Extract, task, &mut |_, _| None)?.and_then(|reply| match reply {
            Reply::Text { text, cell_values, unread, guessed_encoding, has_members } => {
                let unread = serde_json::from_str(&unread).map_err(|_| Problem::ParserCrashed)?;
                Ok(Extracted { text, cell_values, unread, guessed_encoding, has_members })
            }
            _ => Err(Problem::ParserCrashed),
        }))
    }

    pub fn list(&mut self, task: Task<'_>) -> Option<Listing> {
        Some(match self.ask(Action::List, task, &mut |_, _| None)? {
            Ok(Reply::Listing { members, problem }) => Listing {
                members: members.into_iter().map(|(name, size, modified)| Member { name, size, modified }).collect(),
                problem: problem.map(Problem::from_json),
            },
            other => Listing { members: Vec::new(), problem: other.err().or(Some(Problem::ParserCrashed)) },
        })
    }

    /// Gives each of the `wanted` members to `take`. The time limit starts again for each.
    pub fn unpack(&mut self, task: Task<'_>, wanted: Vec<usize>, take: TakeMember<'_>) -> Option<Result<(), Problem>> {
        Some(self.ask(Action::Unpack(wanted), task, take)?.map(drop))
    }

    pub fn preview(&mut self, task: Task<'_>, request: &PreviewRequest) -> Option<Result<Preview, Problem>> {
        let reply = self.ask(Action::Preview(serde_json::json!(request).to_string()), task, &mut |_, _| None)?;
        Some(reply.and_then(|reply| match reply {
            Reply::Preview { pages, image } => Ok(Preview { pages, image }),
            _ => Err(Problem::ParserCrashed),
        }))
    }

    /// Sends a request, and gives its last reply. The child is killed unless that comes within the limits.
    fn ask(&mut self, action: Action, task: Task<'_>, take: TakeMember<'_>) -> Option<Result<Reply, Problem>> {
        let Self { child, input, replies } = self;
        let Task { bytes, limits, .. } = task;
        let request = Request::new(action, task.options);
        let mut deadline = Instant::now() + limits.time;
        std::thread::scope(|scope| {
            // Writes from another thread, since the write blocks if the child stops reading.
            scope.spawn(|| frame::write(input, &(&request, bytes)));
            let problem = loop {
                match replies.recv_timeout(CHECK_EVERY) {
                    Ok(Reply::Member { index, content }) => {
                        if (task.is_cancelled)() || take(index, content.map_err(Problem::from_json)).is_none() {
                            break None;
                        }
                        deadline = Instant::now() + limits.time;
                    }
                    Ok(Reply::Failed(problem)) => return Some(Err(Problem::from_json(problem))),
                    Ok(reply) => return Some(Ok(reply)),
                    _ if (task.is_cancelled)() => break None,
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
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
    let kilobytes = line.and_then(|line| line.split_whitespace().next()?.parse::<u64>().ok());
    kilobytes.unwrap_or(0) / 1024
}
