//! A source's data on local disk: its store, its shard and its persisted state.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};

use arc_swap::{ArcSwap, ArcSwapOption};
use parking_lot::{Mutex, MutexGuard};
use ymem_acl::{AccessList, AccessTable, Account, Place, Rights};
use ymem_backend::rules::Rules;
use ymem_index::{IndexSettings, Shard};
use ymem_model::time::now_seconds;
use ymem_semantic::Vectors;
use ymem_store::{Store, StoreError};

use crate::error::DataResult;
use crate::feeders::Feeders;
use crate::mirrored::MirroredLists;
use crate::persisted::PersistedState;
use crate::rule_folders::RuleFolders;

const STORE_FILE: &str = "store.db";
const SHARD_PREFIX: &str = "shard-";

pub struct SourceData {
    pub id: String,
    pub store: Store,
    pub rule_folders: RuleFolders,
    pub feeders: Feeders,
    lists: MirroredLists,
    /// Held while changes are replayed into the served shard, and while it is replaced.
    pub indexing: Mutex<()>,
    /// The paths that a write has indexed ahead of the log's order, each with its change's sequence number. Held during
    /// every commit to the served shard, and while that is replaced.
    pub ahead: Mutex<HashMap<String, u64>>,
    pub store_damaged: AtomicBool,
    pub shard_damaged: AtomicBool,
    /// Reading the shard has panicked, so its checksums are to be verified.
    pub shard_suspect: AtomicBool,
    /// The served shard was lost, and has not caught up with the store yet.
    pub refilling: AtomicBool,
    /// The time of the last commit, or 0.
    pub built_at: AtomicI64,
    /// Damage that was found and dealt with.
    pub warnings: Mutex<Vec<String>>,
    /// `None` until they are opened, which happens only if the source is searched by meaning.
    pub vectors: ArcSwapOption<Vectors>,
    /// Held while the vectors are added to or replaced.
    pub embedding: Mutex<()>,
    dir: PathBuf,
    shard: ArcSwap<Shard>,
    persisted: Mutex<PersistedState>,
    /// True if the last save of `persisted` failed. It is held during a save, so readers of `persisted` never wait.
    unsaved: Mutex<bool>,
}

impl SourceData {
    /// Creates what is missing and replaces what is damaged. Costs the same whatever the source's size.
    pub fn open(
        id: &str,
        dir: &Path,
        mut persisted: PersistedState,
        index_settings: &IndexSettings,
    ) -> DataResult<Self> {
        std::fs::create_dir_all(dir)?;
        let mut warnings = Vec::new();
        let store = match Self::open_store(dir) {
            Err(StoreError::Damaged(_)) => {
                warnings.push(Self::set_store_aside(dir)?);
                Self::open_store(dir)
            }
            opened => opened,
        }?;
        // If the crashes cannot be recorded, as on a full disk, the next start records them.
        let _ = crate::crash_marker::count_crashes(dir, &store);
        // A store that was started afresh needs a first scan again.
        if store.counts().seq == 0 && !warnings.is_empty() {
            persisted.complete = false;
        }

        let served = open_oldest_shard(dir, &store, &mut warnings)?;
        for warning in warnings.iter() {
            tracing::warn!(source = persisted.name, "{warning}");
        }
        let built_at = served.as_ref().and_then(last_commit_time).unwrap_or(0);
        Ok(Self {
            id: id.to_owned(),
            rule_folders: RuleFolders::load(&store)?,
            feeders: Feeders::default(),
            lists: MirroredLists::default(),
            indexing: Mutex::default(),
            ahead: Mutex::default(),
            vectors: ArcSwapOption::empty(),
            embedding: Mutex::default(),
            store_damaged: AtomicBool::new(false),
            shard_damaged: AtomicBool::new(false),
            shard_suspect: AtomicBool::new(false),
            refilling: AtomicBool::new(served.is_none() && store.counts().seq > 0),
            built_at: AtomicI64::new(built_at),
            warnings: Mutex::new(warnings),
            shard: ArcSwap::from_pointee(served.map_or_else(|| new_shard(dir, index_settings, &store), Ok)?),
            store,
            dir: dir.to_owned(),
            persisted: Mutex::new(persisted),
            unsaved: Mutex::new(false),
        })
    }

    pub fn open_store(dir: &Path) -> ymem_store::Result<Store> {
        Store::open(&dir.join(STORE_FILE))
    }

    /// Moves a damaged store out of the way, and returns the warning to show.
    pub fn set_store_aside(dir: &Path) -> DataResult<String> {
        let aside = ymem_store::set_aside(&dir.join(STORE_FILE), now_seconds())?;
        Ok(format!(
            "the store was damaged and was started afresh from the source's files; the old one is {}",
            aside.display()
        ))
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn shard(&self) -> Arc<Shard> {
        self.shard.load_full()
    }

    /// An empty shard that is not served yet.
    pub fn new_shard(&self, index_settings: &IndexSettings) -> DataResult<Shard> {
        new_shard(&self.dir, index_settings, &self.store)
    }

    /// Serves `shard`, and deletes the old one. Running searches still have the old one's files mapped.
    pub fn serve(&self, shard: Arc<Shard>, mut ahead: MutexGuard<'_, HashMap<String, u64>>) {
        let old = self.shard.swap(shard);
        ahead.clear();
        drop(ahead);
        self.built_at.store(now_seconds(), Ordering::Relaxed);
        old.close_writer();
        // `meta.json` goes first: without it the old shard cannot be opened, so the next start deletes what is left.
        let _ = std::fs::remove_file(old.dir().join("meta.json"));
        let _ = std::fs::remove_dir_all(old.dir());
    }

    /// How many changes of the store are not searchable yet.
    pub fn lag(&self) -> u64 {
        self.store.counts().seq.saturating_sub(self.shard.load().snapshot().seq)
    }

    pub fn is_refilling(&self) -> bool {
        self.refilling.load(Ordering::Relaxed) || self.shard_damaged.load(Ordering::Relaxed)
    }

    pub fn persisted(&self) -> PersistedState {
        self.with_persisted(PersistedState::clone)
    }

    pub fn with_persisted<T>(&self, read: impl FnOnce(&PersistedState) -> T) -> T {
        read(&self.persisted.lock())
    }

    /// Changes the state in memory, even if saving it fails. It is saved if it changed or the last save failed.
    pub fn update_persisted(&self, change: impl FnOnce(&mut PersistedState)) -> DataResult<()> {
        let mut unsaved = self.unsaved.lock();
        let mut next = self.persisted();
        change(&mut next);
        if std::mem::replace(&mut *self.persisted.lock(), next.clone()) != next || *unsaved {
            *unsaved = true;
            next.save(&self.dir)?;
            *unsaved = false;
        }
        Ok(())
    }

    pub fn access_table(&self) -> DataResult<Arc<AccessTable>> {
        self.lists.table(&self.store)
    }

    pub fn rights(&self, account: &Arc<Account>, bypasses_traverse: bool) -> DataResult<Arc<Rights>> {
        self.lists.rights(&self.store, account, bypasses_traverse)
    }

    /// See [`MirroredLists::set`].
    pub fn set_lists(&self, lists: &[(Place, Option<AccessList>)]) -> DataResult<()> {
        self.lists.set(&self.store, lists)
    }

    /// Brings the file table in line with `rules`, and says whether they were new to it.
    pub fn apply_rules(&self, rules: &Rules) -> DataResult<bool> {
        if !rules.mirrors && !self.access_table()?.is_empty() {
            self.lists.clear(&self.store)?;
        }
        let fingerprint = rules.fingerprint();
        let reader = self.store.reader()?;
        let old_limit = reader.metadata("max_file_bytes")?.and_then(|limit| limit.parse::<u64>().ok());
        let is_new = reader.metadata("rules")?.as_ref() != Some(&fingerprint);
        let encoding = rules.encoding.as_deref().unwrap_or_default();
        let has_new_encoding = reader.metadata("encoding")?.unwrap_or_default() != encoding;
        if is_new || has_new_encoding || old_limit != Some(rules.max_file_bytes) {
            self.store.change(now_seconds(), |changes| {
                changes.apply_rules(|dir, name, is_folder| rules.admission(dir, name, is_folder))?;
                if let Some(old_limit) = old_limit.filter(|&limit| limit != rules.max_file_bytes) {
                    changes.reread_larger_than(old_limit.min(rules.max_file_bytes))?;
                }
                if has_new_encoding {
                    changes.reread_larger_than(0)?;
                }
                changes.reread_containers()?;
                changes.set_metadata("encoding", encoding)?;
                changes.set_metadata("max_file_bytes", &rules.max_file_bytes.to_string())?;
                changes.set_metadata("rules", &fingerprint)
            })?;
        }
        Ok(is_new)
    }
}

/// Opens the oldest sound shard, and deletes the others. That is the one to serve, since a rebuild deletes the old shard
/// only when the new one is complete.
fn open_oldest_shard(dir: &Path, store: &Store, warnings: &mut Vec<String>) -> DataResult<Option<Shard>> {
    let mut served = None;
    let folders = ymem_config::numbered_folders(dir, SHARD_PREFIX)?;
    for (index, (_, folder)) in folders.iter().enumerate() {
        // Windows cannot delete files that are mapped, so there a shard that was replaced leaves some behind.
        let is_replaced = index + 1 < folders.len() && !folder.join("meta.json").try_exists()?;
        if is_replaced {
            let _ = std::fs::remove_dir_all(folder);
            continue;
        }
        match served.is_none().then(|| Shard::open(folder, store.epoch())) {
            Some(Ok(Some(shard))) if shard.furthest_change() <= store.counts().seq => served = Some(shard),
            unusable => {
                if let Some(Err(error)) = unusable {
                    warnings.push(format!("{error}, and was rebuilt from the stored text"));
                }
                std::fs::remove_dir_all(folder)?;
            }
        }
    }
    Ok(served)
}

/// In seconds since 1970.
fn last_commit_time(shard: &Shard) -> Option<i64> {
    let modified = std::fs::metadata(shard.dir().join("meta.json")).ok()?.modified().ok()?;
    Some(jiff::Timestamp::try_from(modified).ok()?.as_second())
}

fn new_shard(dir: &Path, index_settings: &IndexSettings, store: &Store) -> DataResult<Shard> {
    let number = ymem_config::numbered_folders(dir, SHARD_PREFIX)?.last().map_or(1, |(number, _)| number + 1);
    Ok(Shard::create(&dir.join(format!("{SHARD_PREFIX}{number}")), index_settings.clone(), store.epoch())?)
}
