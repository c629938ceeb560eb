//! Decides which writes are dropped first from a full history, so that no single path or agent can push out the others.
//!
//! If a path uses over a tenth of the history's size limit, its oldest write goes. Otherwise the oldest write of the
//! agent that uses the most space goes.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use rusqlite::Connection;

use crate::Result;

/// The approximate size of a write's row, without the contents of its versions.
const ROW_BYTES: u64 = 400;
const SHARE_OF_ONE_PATH: u64 = 10;

struct Candidate {
    id: i64,
    bytes: u64,
    /// Indexes into the groups.
    path: usize,
    agent: usize,
    is_taken: bool,
}

/// The writes to one path, or by one agent.
#[derive(Default)]
struct Group {
    bytes: u64,
    /// Indexes into the candidates, oldest first.
    members: VecDeque<usize>,
}

/// An iterator over the ids of writes, in the order in which they should be dropped.
#[derive(Default)]
pub(super) struct EvictionOrder {
    candidates: Vec<Candidate>,
    paths: Vec<Group>,
    agents: Vec<Group>,
    /// The indexes of the paths that used more than `path_limit` bytes at the start.
    large_paths: Vec<usize>,
    path_limit: u64,
}

impl EvictionOrder {
    /// Builds the order for the writes that match the SQL `condition`.
    pub fn new(connection: &Connection, condition: &str, max_bytes: u64) -> Result<Self> {
        let mut order = Self { path_limit: max_bytes / SHARE_OF_ONE_PATH, ..Self::default() };
        let sql = format!(
            "SELECT id, source, path, agent, \
             (SELECT coalesce(sum(length(data)), 0) FROM contents WHERE version IN (old, new)) \
             FROM writes WHERE {condition} ORDER BY id"
        );
        let mut statement = connection.prepare(&sql)?;
        let mut rows = statement.query([])?;
        let mut path_indexes = HashMap::<(String, String), usize>::new();
        let mut agent_indexes = HashMap::<Option<String>, usize>::new();
        while let Some(row) = rows.next()? {
            let member = order.candidates.len();
            let bytes = ROW_BYTES + row.get::<_, u64>(4)?;
            let path = join(&mut order.paths, &mut path_indexes, (row.get(1)?, row.get(2)?), member, bytes);
            let agent = join(&mut order.agents, &mut agent_indexes, row.get(3)?, member, bytes);
            order.candidates.push(Candidate { id: row.get(0)?, bytes, path, agent, is_taken: false });
        }
        order.large_paths = (0..order.paths.len()).filter(|&path| order.paths[path].bytes > order.path_limit).collect();
        Ok(order)
    }
}

/// Adds a member to the group with this key, and gives the group's index.
fn join<Key: Hash + Eq>(
    groups: &mut Vec<Group>,
    indexes: &mut HashMap<Key, usize>,
    key: Key,
    member: usize,
    bytes: u64,
) -> usize {
    let index = *indexes.entry(key).or_insert_with(|| {
        groups.push(Group::default());
        groups.len() - 1
    });
    groups[index].bytes += bytes;
    groups[index].members.push_back(member);
    index
}

impl Iterator for EvictionOrder {
    type Item = i64;

    fn next(&mut self) -> Option<i64> {
        let largest_path = self.large_paths.iter().copied().max_by_key(|&path| self.paths[path].bytes);
        let group = match largest_path.filter(|&path| self.paths[path].bytes > self.path_limit) {
            Some(path) => &mut self.paths[path],
            None => self.agents.iter_mut().max_by_key(|agent| agent.bytes)?,
        };
        let oldest =
            std::iter::from_fn(|| group.members.pop_front()).find(|&member| !self.candidates[member].is_taken)?;
        let candidate = &mut self.candidates[oldest];
        candidate.is_taken = true;
        self.paths[candidate.path].bytes -= candidate.bytes;
        self.agents[candidate.agent].bytes -= candidate.bytes;
        Some(candidate.id)
    }
}
