//! The access lists of a source that mirrors permissions. They are kept in its store, and loaded when first needed.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use ymem_acl::{AccessList, AccessTable, Account, Place, Rights};
use ymem_model::time::now_seconds;
use ymem_store::Store;

use crate::error::DataResult;

const MAX_KEPT_RIGHTS: usize = 1024;

/// An account, and whether it bypasses traverse checks.
type RightsKey = (Arc<Account>, bool);

#[derive(Default)]
pub struct MirroredLists {
    table: Mutex<Option<Arc<AccessTable>>>,
    rights: Mutex<HashMap<RightsKey, Arc<Rights>>>,
    /// Held during a change, so that readers of `table` never wait for the disk.
    changing: Mutex<()>,
}

impl MirroredLists {
    pub fn table(&self, store: &Store) -> DataResult<Arc<AccessTable>> {
        let mut slot = self.table.lock();
        if let Some(table) = &*slot {
            return Ok(table.clone());
        }
        let mut table = store.reader()?.access_table()?;
        table.revision = fastrand::u64(..);
        Ok(slot.insert(Arc::new(table)).clone())
    }

    pub fn rights(&self, store: &Store, account: &Arc<Account>, bypasses_traverse: bool) -> DataResult<Arc<Rights>> {
        let table = self.table(store)?;
        let key = (account.clone(), bypasses_traverse);
        if let Some(kept) = self.rights.lock().get(&key).filter(|kept| Arc::ptr_eq(&kept.table, &table)) {
            return Ok(kept.clone());
        }
        let rights = Arc::new(Rights::new(table, account.clone(), bypasses_traverse));
        let mut kept = self.rights.lock();
        if kept.len() >= MAX_KEPT_RIGHTS {
            kept.clear();
        }
        kept.insert(key, rights.clone());
        Ok(rights)
    }

    /// Gives each place its list, or with `None` takes its list away. Call it before a new file is stored, so that the
    /// masks that searches have cached stay valid.
    pub fn set(&self, store: &Store, lists: &[(Place, Option<AccessList>)]) -> DataResult<()> {
        let _changing = self.changing.lock();
        let old = self.table(store)?;
        let changed: Vec<_> = lists.iter().filter(|(place, list)| old.list_of(place) != list.as_ref()).collect();
        if changed.is_empty() {
            return Ok(());
        }
        let mut table = AccessTable::clone(&old);
        store.change(now_seconds(), |changes| {
            for (place, list) in changed {
                let id = changes.set_list(place, list.as_ref())?;
                if let Some((id, list)) = id.zip(list.as_ref()) {
                    table.add_list(id, list);
                }
                table.set(place, id);
                let is_served = match place {
                    Place::File(path) | Place::Folder(path) => changes.has(path)?,
                    Place::Share | Place::Above(_) => true,
                };
                if is_served || (list.is_some() && old.list_of(place).is_some()) {
                    table.revision = fastrand::u64(..);
                }
            }
            Ok(())
        })?;
        *self.table.lock() = Some(Arc::new(table));
        self.rights.lock().clear();
        Ok(())
    }

    /// Forgets every list, so that none is out of date when mirroring is switched on again.
    pub fn clear(&self, store: &Store) -> DataResult<()> {
        let _changing = self.changing.lock();
        store.change(now_seconds(), |changes| changes.clear_lists())?;
        *self.table.lock() = None;
        Ok(())
    }
}
