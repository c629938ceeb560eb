//! How much of one source a caller sees. Only a memory source shows different callers different files.

use std::sync::Arc;

use ymem_config::AgentId;
use ymem_index::Snapshot;
use ymem_model::{OWNER_LABEL, State, Zone, agent_file};
use ymem_store::{Document, Reader};
use ymem_sync::{DataResult, Source, SourceData, StateSnapshot};
use ymem_text::field;

use crate::caller::{Caller, Rank};

#[derive(Clone)]
pub enum Visibility {
    All,
    /// The shared files, and these owners' private folders.
    Owners(Vec<String>),
}

impl Visibility {
    /// Private folders are for their owner, for those with a grant, and for admins.
    pub fn of(caller: &Caller, source: &Source) -> Self {
        if !source.settings().source.memory || caller.rank == Rank::Admin {
            return Self::All;
        }
        let Some(agent) = &caller.agent else { return Self::Owners(Vec::new()) };
        let granted = source.read(|_, reader| {
            let Some(file) = reader.document(&agent_file(agent.as_str()))? else { return Ok(Vec::new()) };
            Ok(grants_in(&reader.text(file.text, 0..file.bytes)?))
        });
        let mut owners = vec![agent.to_string()];
        owners.extend(granted.unwrap_or_default());
        Self::Owners(owners)
    }

    pub fn shows(&self, path: &str) -> bool {
        match self {
            Self::All => true,
            Self::Owners(owners) => Zone::of(path).owner.is_none_or(|owner| owners.contains(&owner)),
        }
    }

    pub fn snapshot(&self, data: &SourceData) -> DataResult<Arc<Snapshot>> {
        let whole = data.shard().snapshot();
        match self {
            Self::All => Ok(whole),
            Self::Owners(owners) => Ok(Arc::new(whole.narrowed(OWNER_LABEL, owners)?)),
        }
    }

    pub fn document(&self, reader: &Reader<'_>, path: &str) -> DataResult<Option<Document>> {
        Ok(if self.shows(path) { reader.document(path)? } else { None })
    }

    /// The document at `path`, where `.md` is optional.
    pub fn find(&self, reader: &Reader<'_>, path: &str) -> DataResult<Option<Document>> {
        Ok(match self.document(reader, path)? {
            None => self.document(reader, &format!("{path}.md"))?,
            found => found,
        })
    }

    /// How many documents and passages there are.
    pub fn counts(&self, data: &SourceData) -> (u64, u64) {
        let count = |snapshot: Arc<Snapshot>| match self {
            Self::All => Ok((data.store.counts().documents, snapshot.passages())),
            Self::Owners(_) => Ok((snapshot.files()?, snapshot.passages())),
        };
        self.snapshot(data).and_then(count).unwrap_or_default()
    }

    /// The file at `path`, if it is known only by name.
    pub fn named_file(&self, reader: &Reader<'_>, path: &str) -> DataResult<Option<Document>> {
        Ok(if self.shows(path) { reader.named_file(path)? } else { None })
    }

    /// How many files are known only by name.
    pub fn named_count(&self, data: &SourceData) -> u64 {
        match self {
            Self::All => data.store.counts().named,
            Self::Owners(_) => self.snapshot(data).and_then(|snapshot| Ok(snapshot.named_files()?)).unwrap_or(0),
        }
    }

    /// The first `limit` documents of a list that the caller may see. `first(n)` gives the list's first `n`, and is
    /// called with larger and larger `n` until enough are found.
    pub fn first(
        &self,
        limit: usize,
        first: impl Fn(usize) -> ymem_store::Result<Vec<Document>>,
    ) -> DataResult<Vec<Document>> {
        let mut asked = limit;
        loop {
            let documents = first(asked)?;
            let is_all = documents.len() < asked;
            let shown: Vec<Document> =
                documents.into_iter().filter(|document| self.shows(&document.path)).take(limit).collect();
            if is_all || shown.len() == limit {
                return Ok(shown);
            }
            asked *= 4;
        }
    }

    /// The source's state, without the holds on folders that the caller may not see.
    pub fn state_snapshot(&self, source: &Source) -> StateSnapshot {
        let mut source_state = source.state_snapshot();
        // A hold on the folder `private` itself has no owner, and is shown to everyone.
        source_state.holds.retain(|hold| {
            self.shows(&hold.folder) || Zone::of(&hold.folder).owner.is_some_and(|owner| owner.is_empty())
        });
        if source_state.state == State::Held {
            source_state.reason =
                source_state.holds.first().map(|hold| hold.describe(source_state.holds.len() - 1, &source.name()));
            source_state.state = if source_state.holds.is_empty() { State::Online } else { State::Held };
        }
        source_state
    }
}

/// The owners whose private folders an agent's file lets it read.
pub fn grants_in(agent_file: &str) -> Vec<String> {
    let (fields, _) = ymem_text::header_fields(agent_file).unwrap_or_default();
    let owners = field(&fields, "reads").map(ymem_text::tags_of).unwrap_or_default();
    owners.iter().filter_map(|owner| owner.parse::<AgentId>().ok()).map(|owner| owner.to_string()).collect()
}
