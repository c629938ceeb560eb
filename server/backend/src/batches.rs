//! Many operations on a source at once.

use std::collections::HashMap;

use ymem_model::split;

use crate::protocol::{Fault, FaultKind, Meta, Op, Reply};
use crate::session::{Session, unexpected};

/// How many names one operation looks at. A share's cost is latency, so large folders are split.
pub const NAMES_PER_STAT: usize = 64;

/// Runs `ops`, `at_once` at a time, and hands each reply to `take` with the value that came with its operation.
pub fn each<T>(
    session: &mut dyn Session,
    mut ops: impl Iterator<Item = (Op, T)>,
    at_once: usize,
    mut take: impl FnMut(T, Result<Reply, Fault>),
) -> Result<(), Fault> {
    let mut in_flight = HashMap::new();
    loop {
        for (op, value) in ops.by_ref().take(at_once - in_flight.len()) {
            in_flight.insert(session.submit(op), value);
        }
        if in_flight.is_empty() {
            return Ok(());
        }
        let (ticket, reply) = session.next()?;
        if let Some(value) = in_flight.remove(&ticket) {
            take(value, reply);
        }
    }
}

/// `lstat` of each path, in the same order.
pub fn stat_all(
    session: &mut dyn Session,
    paths: &[String],
    at_once: usize,
) -> Result<Vec<Result<Meta, Fault>>, Fault> {
    let mut first = 0;
    let runs = paths.chunk_by(|a, b| split(a).0 == split(b).0).flat_map(|run| run.chunks(NAMES_PER_STAT));
    let ops = runs.map(|run| {
        first += run.len();
        let names = run.iter().map(|path| split(path).1.to_owned()).collect();
        (Op::Stat { dir: split(&run[0]).0.to_owned(), names }, first - run.len()..first)
    });
    let mut stats = vec![Err(Fault::new(FaultKind::Io, "no answer")); paths.len()];
    each(session, ops, at_once, |range, reply| {
        let answers = stats_of(reply, range.len());
        for (slot, answer) in stats[range].iter_mut().zip(answers) {
            *slot = answer;
        }
    })?;
    Ok(stats)
}

/// The fault in a reply that is not the one expected.
pub fn fault_of(reply: Result<Reply, Fault>) -> Fault {
    reply.err().unwrap_or_else(unexpected)
}

/// The answer to a `Stat` of `count` names. If the folder failed, each name failed likewise.
pub fn stats_of(reply: Result<Reply, Fault>, count: usize) -> Vec<Result<Meta, Fault>> {
    match reply {
        Ok(Reply::Stats(stats)) if stats.len() == count => stats,
        other => vec![Err(fault_of(other)); count],
    }
}
