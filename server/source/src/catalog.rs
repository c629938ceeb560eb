//! Which stored data belongs to which source.
//!
//! Data has an internal id and follows its folder: a source finds it by its address, or at a new address by
//! its files, and never by name alone. The data of a source that left the config is kept for a while.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use ymem_config::SourceConfig;
use ymem_index::IndexSettings;
use ymem_model::time::now_seconds;

use crate::data::SourceData;
use crate::error::DataResult;
use crate::persisted::PersistedState;

const KEEP_SECONDS: i64 = 30 * 86_400;

pub struct Catalog {
    root: PathBuf,
    entries: Mutex<Vec<Entry>>,
}

struct Entry {
    id: String,
    persisted: PersistedState,
    in_use: bool,
    /// A search or a merge may hold it open after its source has left.
    open: Weak<SourceData>,
}

/// Stored data that no source uses.
pub struct UnusedData {
    pub id: String,
    pub dir: PathBuf,
    /// Its last source had the name that was asked about.
    pub has_same_name: bool,
}

impl Catalog {
    pub fn open(data_dir: &Path) -> Result<Self, String> {
        let root = data_dir.join("sources");
        let listed = std::fs::create_dir_all(&root).and_then(|()| std::fs::read_dir(&root));
        let mut entries = Vec::new();
        for folder in listed.map_err(|error| format!("cannot use {}: {error}", root.display()))?.flatten() {
            if folder.file_type().is_ok_and(|kind| kind.is_dir()) {
                let id = folder.file_name().to_string_lossy().into_owned();
                entries.push(Entry {
                    persisted: PersistedState::load(&folder.path())?,
                    id,
                    in_use: false,
                    open: Weak::new(),
                });
            }
        }
        Ok(Self { root, entries: Mutex::new(entries) })
    }

    /// The data for this folder, which is new if there is none.
    pub fn claim(&self, source: &SourceConfig, index_settings: &IndexSettings) -> DataResult<Arc<SourceData>> {
        let mut entries = self.entries.lock();
        let index = entries
            .iter()
            .position(|entry| !entry.in_use && entry.persisted.dir == source.address.as_path())
            .unwrap_or_else(|| {
                let id = format!("{:016x}", fastrand::u64(..));
                entries.push(Entry { id, persisted: PersistedState::default(), in_use: false, open: Weak::new() });
                entries.len() - 1
            });
        // Marked as in use before it is opened, so that data that fails to open is not deleted as unused.
        entries[index].in_use = true;
        entries[index].persisted.dir = source.address.as_path();
        self.take(&mut entries[index], source, index_settings)
    }

    fn take(
        &self,
        entry: &mut Entry,
        source: &SourceConfig,
        index_settings: &IndexSettings,
    ) -> DataResult<Arc<SourceData>> {
        let data = match entry.open.upgrade() {
            Some(data) => data,
            None => Arc::new(SourceData::open(
                &entry.id,
                &self.root.join(&entry.id),
                entry.persisted.clone(),
                index_settings,
            )?),
        };
        data.update_persisted(|persisted| {
            persisted.name = source.name.to_string();
            persisted.dir = source.address.as_path();
            persisted.left_at = None;
        })?;
        entry.in_use = true;
        entry.open = Arc::downgrade(&data);
        entry.persisted = data.persisted();
        Ok(data)
    }

    /// Marks the data of the source at `dir` as unused.
    pub fn release(&self, dir: &Path) {
        for entry in self.entries.lock().iter_mut().filter(|entry| entry.in_use && entry.persisted.dir == dir) {
            entry.in_use = false;
            if let Some(data) = entry.open.upgrade() {
                entry.persisted = data.persisted();
            }
        }
    }

    /// Lists the data that no source uses. Data whose last source was called `name` comes first.
    pub fn unused(&self, name: &str) -> Vec<UnusedData> {
        let entries = self.entries.lock();
        let mut unused: Vec<&Entry> = entries.iter().filter(|entry| !entry.in_use).collect();
        unused.sort_by_key(|entry| (entry.persisted.name != name, std::cmp::Reverse(entry.persisted.left_at)));
        let describe = |entry: &Entry| UnusedData {
            id: entry.id.clone(),
            dir: self.root.join(&entry.id),
            has_same_name: entry.persisted.name == name,
        };
        unused.into_iter().map(describe).collect()
    }

    /// Gives `source` the unused data `id` in place of `empty`, which is deleted. `None` if another
    /// source took it first.
    pub fn exchange(
        &self,
        empty: &SourceData,
        id: &str,
        source: &SourceConfig,
        index_settings: &IndexSettings,
    ) -> DataResult<Option<Arc<SourceData>>> {
        let mut entries = self.entries.lock();
        let Some(entry) = entries.iter_mut().find(|entry| entry.id == id && !entry.in_use) else { return Ok(None) };
        let _ = std::fs::remove_dir_all(self.root.join(&empty.id));
        let data = self.take(entry, source, index_settings)?;
        entries.retain(|entry| entry.id != empty.id);
        Ok(Some(data))
    }

    /// Records when data was first found unused, and deletes data that has been unused for `KEEP_SECONDS`.
    pub fn sweep(&self) {
        let now = now_seconds();
        self.entries.lock().retain_mut(|entry| {
            let dir = self.root.join(&entry.id);
            match entry.persisted.left_at {
                _ if entry.in_use => true,
                Some(left_at) => now - left_at < KEEP_SECONDS || std::fs::remove_dir_all(dir).is_err(),
                None => {
                    entry.persisted.left_at = Some(now);
                    // If this fails, the data is only kept longer.
                    let _ = match entry.open.upgrade() {
                        Some(data) => data.update_persisted(|persisted| persisted.left_at = Some(now)),
                        None => entry.persisted.save(&dir).map_err(Into::into),
                    };
                    true
                }
            }
        });
    }
}
