//! How much of one source a caller sees. Private folders, rules and mirrored access lists can each hide files.

use std::sync::Arc;

use ymem_config::AgentId;
use ymem_index::Snapshot;
use ymem_model::{OWNER_LABEL, State, Zone, agent_file, join};
use ymem_store::{Document, Reader};
use ymem_sync::{DataResult, Source, SourceData, StateSnapshot};
use ymem_text::field;

use crate::caller::{Caller, Rank};
use crate::limits::Limits;

pub struct Visibility {
    /// Whose private folders the caller sees in a memory source. `None` if there are none to hide.
    owners: Option<Vec<String>>,
    limits: Option<Limits>,
}

impl Visibility {
    /// Private folders are for their owner, for those with a grant, and for admins.
    pub fn of(caller: &Caller, source: &Source) -> Self {
        let settings = source.settings();
        Self {
            owners: (settings.source.memory && caller.rank < Rank::Admin).then(|| owners_for(caller, source)),
            limits: Limits::of(caller, &settings.source, || source.data().ok()),
        }
    }

    /// Whether nothing is hidden.
    pub fn is_all(&self) -> bool {
        self.owners.is_none() && self.limits.is_none()
    }

    pub fn shows(&self, path: &str) -> bool {
        self.shows_owner_of(path) && self.limits.as_ref().is_none_or(|limits| limits.shows(path))
    }

    /// As `shows`, for a file that may have been deleted.
    pub fn shows_former(&self, path: &str) -> bool {
        self.shows_owner_of(path) && self.limits.as_ref().is_none_or(|limits| limits.shows_former(path))
    }

    pub(crate) fn shows_owner_of(&self, path: &str) -> bool {
        self.owners.as_ref().is_none_or(|owners| Zone::of(path).owner.is_none_or(|owner| owners.contains(&owner)))
    }

    pub fn snapshot(&self, data: &SourceData) -> DataResult<Arc<Snapshot>> {
        let mut snapshot = data.shard().snapshot();
        if let Some(owners) = &self.owners {
            snapshot = Arc::new(snapshot.narrowed(OWNER_LABEL, owners)?);
        }
        if let Some(limits) = &self.limits {
            snapshot = Arc::new(limits.mask(data, &snapshot)?);
        }
        Ok(snapshot)
    }

    pub fn document(&self, reader: &Reader<'_>, path: &str) -> DataResult<Option<Document>> {
        Ok(reader.document(path)?.filter(|_| self.shows(path)))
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
        let count = |snapshot: Arc<Snapshot>| {
            let documents = if self.is_all() { data.store.counts().documents } else { snapshot.files()? };
            Ok((documents, snapshot.passages()))
        };
        self.snapshot(data).and_then(count).unwrap_or_default()
    }

    /// The file at `path`, if it is known only by name.
    pub fn named_file(&self, reader: &Reader<'_>, path: &str) -> DataResult<Option<Document>> {
        Ok(reader.named_file(path)?.filter(|_| self.shows(path)))
    }

    /// How many files are known only by name.
    pub fn named_count(&self, data: &SourceData) -> u64 {
        if self.is_all() {
            return data.store.counts().named;
        }
        self.snapshot(data).and_then(|snapshot| Ok(snapshot.named_files()?)).unwrap_or(0)
    }

    /// A page of the files directly in `dir`, by name.
    pub fn files_in(&self, reader: &Reader<'_>, dir: &str, offset: usize, limit: usize) -> DataResult<Vec<Document>> {
        if self.is_all() {
            return Ok(reader.all_files_in(dir, offset, limit)?);
        }
        let first = self.first(offset + limit, |limit| reader.all_files_in(dir, 0, limit))?;
        Ok(first.into_iter().skip(offset).collect())
    }

    /// The names of the folders directly in `dir`.
    pub fn folders_in(&self, reader: &Reader<'_>, dir: &str) -> DataResult<Vec<String>> {
        let mut folders = reader.folders_in(dir)?;
        folders.extend(reader.names_in(dir)?.into_iter().filter(|(_, named)| named.is_folder).map(|(name, _)| name));
        // The folder `private` is shown to those who see a folder in it.
        let has_shown = |folder: &str| {
            let owners = reader.folders_in(folder).unwrap_or_default();
            owners.iter().any(|owner| self.shows(&join(folder, owner)))
        };
        let is_shown = |name: &String| self.shows(&join(dir, name)) || (dir.is_empty() && has_shown(name));
        Ok(folders.into_iter().filter(is_shown).collect())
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
        source_state.lacks_account = self.limits.as_ref().is_some_and(Limits::lacks_account);
        source_state
    }
}

fn owners_for(caller: &Caller, source: &Source) -> Vec<String> {
    let Some(agent) = &caller.agent else { return Vec::new() };
    let granted = source.read(|_, reader| {
        let Some(file) = reader.document(&agent_file(agent.as_str()))? else { return Ok(Vec::new()) };
        Ok(grants_in(&reader.text(file.text, 0..file.bytes)?))
    });
    [agent.to_string()].into_iter().chain(granted.unwrap_or_default()).collect()
}

/// The owners whose private folders an agent's file lets it read.
pub fn grants_in(agent_file: &str) -> Vec<String> {
    let (fields, _) = ymem_text::header_fields(agent_file).unwrap_or_default();
    let owners = field(&fields, "reads").map(ymem_text::tags_of).unwrap_or_default();
    owners.iter().filter_map(|owner| owner.parse::<AgentId>().ok()).map(|owner| owner.to_string()).collect()
}
