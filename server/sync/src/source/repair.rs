//! Replaces a store or a shard that has been found damaged.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ymem_source::{DataResult, SourceData};

use super::Source;

/// Replaces whatever has been found damaged, and returns the data to go on with.
pub fn repair(source: &Source) -> DataResult<Arc<SourceData>> {
    let Some(data) = source.data.load_full() else { return source.open_data() };
    if data.store_damaged.load(Ordering::SeqCst) {
        data.update_persisted(|persisted| persisted.complete = false)?;
        let dir = data.dir().to_owned();
        let mut warnings = data.warnings.lock().clone();
        let in_use = Arc::downgrade(&data);
        source.context.catalog.release(&source.settings().source.address.as_path());
        source.data.store(None);
        drop(data);
        // SQLite deletes its journal by name when it closes, so the old store must close before a new one opens.
        while in_use.strong_count() > 0 {
            if source.is_stopping() {
                return Err(std::io::Error::from(std::io::ErrorKind::Interrupted).into());
            }
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        warnings.push(SourceData::set_store_aside(&dir)?);
        tracing::warn!(source = source.name(), "{}", warnings[warnings.len() - 1]);
        let data = source.open_data()?;
        *data.warnings.lock() = warnings;
        return Ok(data);
    }
    if data.shard_suspect.swap(false, Ordering::SeqCst) && data.shard().verify().is_err() {
        data.shard_damaged.store(true, Ordering::SeqCst);
    }
    if data.shard_damaged.load(Ordering::SeqCst) {
        let _indexing = data.indexing.lock();
        data.refilling.store(true, Ordering::SeqCst);
        data.serve(Arc::new(data.new_shard(&source.settings().index_settings)?), data.ahead.lock());
        data.shard_damaged.store(false, Ordering::SeqCst);
        data.warnings.lock().push("the index was damaged, and was rebuilt from the stored text".to_owned());
    }
    Ok(data)
}
