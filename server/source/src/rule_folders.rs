//! Where the folders of a source's rules are. They may have moved since the config named them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use ymem_config::FolderRule;
use ymem_model::time::now_seconds;
use ymem_model::{ancestors, loose_path};
use ymem_store::Store;

use crate::error::DataResult;

/// The store keeps them under this key, as JSON.
const KEY: &str = "rule_folders";

/// What is known of one rule's folder.
#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
pub struct RuleFolder {
    /// The rule's readers and writers as they last were, by which an edit is told.
    pub lists: String,
    /// Where the folder was last seen, and its inode then, or 0.
    pub at: String,
    pub inode: u64,
    /// Where it was before. Those stay under the rule until another folder is there.
    pub earlier: BTreeSet<String>,
    pub state: Whereabouts,
}

#[derive(Clone, Default, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whereabouts {
    #[default]
    Known,
    /// It cannot be found. These might be it, or hold its files. The empty path is the whole source.
    Lost(BTreeSet<String>),
    /// An admin has accepted that it is gone. The rule waits for a folder at its path.
    Gone,
}

/// By the rule's path in the config. A rule that no scan has looked at yet has no entry.
pub type Tracked = BTreeMap<String, RuleFolder>;

pub struct RuleFolders {
    tracked: ArcSwap<Tracked>,
    changing: Mutex<()>,
}

/// Some folders and all that is in them, however their names are spelt.
#[derive(Clone, Default)]
pub struct Covered(HashSet<String>);

impl Covered {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, path: &str) -> bool {
        // The members of `a.zip` are in `a.zip!`.
        let is_named =
            |place: &str| self.0.contains(place) || place.strip_suffix('!').is_some_and(|own| self.0.contains(own));
        !self.0.is_empty() && (self.0.contains("") || ancestors(&loose_path(path)).any(is_named))
    }

    /// The same for two that cover the same.
    pub fn key(&self) -> String {
        format!("{:?}", self.0.iter().collect::<BTreeSet<_>>())
    }
}

impl RuleFolder {
    pub fn new(rule: &FolderRule) -> Self {
        Self { lists: lists_of(rule), at: rule.path.clone(), ..Self::default() }
    }

    /// Accepts that the folder is gone, if it cannot be found.
    pub fn accept_loss(&mut self) {
        if matches!(self.state, Whereabouts::Lost(_)) {
            self.state = Whereabouts::Gone;
        }
    }
}

fn lists_of(rule: &FolderRule) -> String {
    serde_json::json!([rule.readers, rule.writers]).to_string()
}

impl RuleFolders {
    pub fn load(store: &Store) -> DataResult<Self> {
        let stored = store.reader()?.metadata(KEY)?.and_then(|json| serde_json::from_str(&json).ok());
        Ok(Self { tracked: ArcSwap::from_pointee(stored.unwrap_or_default()), changing: Mutex::default() })
    }

    pub fn tracked(&self) -> Arc<Tracked> {
        self.tracked.load_full()
    }

    /// All that is under the rules with these paths.
    pub fn covered<'a>(&self, rules: impl IntoIterator<Item = &'a str>) -> Covered {
        let tracked = self.tracked.load();
        let mut places = HashSet::new();
        for rule in rules {
            places.insert(loose_path(rule));
            let Some(folder) = tracked.get(rule) else { continue };
            places.extend(folder.earlier.iter().chain([&folder.at]).map(|place| loose_path(place)));
            if let Whereabouts::Lost(suspects) = &folder.state {
                places.extend(suspects.iter().map(|place| loose_path(place)));
            }
        }
        Covered(places)
    }

    /// The paths of the rules whose folders cannot be found.
    pub fn lost(&self) -> Vec<String> {
        let tracked = self.tracked.load();
        let lost = tracked.iter().filter(|(_, folder)| matches!(folder.state, Whereabouts::Lost(_)));
        lost.map(|(path, _)| path.clone()).collect()
    }

    /// A change is in force only once it is stored, so that no restart forgets a folder whose files are served.
    pub fn change<T>(&self, store: &Store, change: impl FnOnce(&mut Tracked) -> T) -> DataResult<T> {
        let _changing = self.changing.lock();
        let mut next = Tracked::clone(&self.tracked.load());
        let outcome = change(&mut next);
        if next != **self.tracked.load() {
            let json = serde_json::json!(next).to_string();
            store.change(now_seconds(), |changes| changes.set_metadata(KEY, &json))?;
            self.tracked.store(Arc::new(next));
        }
        Ok(outcome)
    }

    /// Forgets the rules that the config no longer has. An edit of a rule whose folder is lost accepts that.
    pub fn follow_config(&self, store: &Store, rules: &[FolderRule]) -> DataResult<()> {
        self.change(store, |tracked| {
            tracked.retain(|path, folder| {
                let Some(rule) = rules.iter().find(|rule| rule.path == *path) else { return false };
                if std::mem::replace(&mut folder.lists, lists_of(rule)) != folder.lists {
                    folder.accept_loss();
                }
                true
            })
        })
    }
}
