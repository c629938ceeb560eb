//! Turns changes of the store into a segment, and leaves out a file that crashes the server whenever it is indexed.
//!
//! A panic is caught and blamed on the file being indexed. A stack overflow or a lack of memory ends the process, so
//! that file is also recorded on disk, where the next start finds it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ymem_index::{Built, Shard};
use ymem_model::time::now_seconds;
use ymem_source::{DataResult, MAX_CRASHES, Marker, facts, is_indexed};
use ymem_store::{Change, StoreError};

use super::{Source, SourceData};

/// A crash while a segment is being written is blamed on its largest file, if that is larger than this.
const LARGE_TEXT_BYTES: usize = 1 << 20;

/// Builds a segment from `changes`; `revision` gives each file its unique id in the shard. Returns `None` if there is
/// nothing to add, or the server is stopping.
pub(super) fn build(
    source: &Source,
    data: &SourceData,
    shard: &Shard,
    changes: &[Change],
    revision: &dyn Fn(&Change) -> u64,
) -> DataResult<Option<Built>> {
    let mut wanted: Vec<&Change> = changes.iter().filter(|change| is_indexed(change)).collect();
    while !wanted.is_empty() {
        let mut marker = Marker::new(data.dir());
        let attempt = catch_unwind(AssertUnwindSafe(|| try_build(source, data, shard, &wanted, revision, &mut marker)));
        match (attempt, marker.text) {
            (Ok(built), _) => return built,
            (Err(_), None) => return Err(std::io::Error::other("indexing failed unexpectedly").into()),
            (Err(_), Some(text)) => {
                data.store.change(now_seconds(), |changes| changes.count_crashes(text, MAX_CRASHES))?;
                wanted.retain(|change| change.document.text != text);
            }
        }
    }
    Ok(None)
}

fn try_build(
    source: &Source,
    data: &SourceData,
    shard: &Shard,
    changes: &[&Change],
    revision: &dyn Fn(&Change) -> u64,
    marker: &mut Marker,
) -> DataResult<Option<Built>> {
    let reader = data.store.reader()?;
    let mut builder = shard.builder()?;
    for &change in changes {
        if source.is_stopping() {
            return Ok(None);
        }
        let document = &change.document;
        // All names share one empty text, which must not be blamed for a crash.
        marker.set((!document.is_name_only()).then_some(document.text));
        let text = match reader.text(document.text, 0..document.bytes) {
            // The file has changed again, and that change comes later in the log.
            Err(StoreError::Erased) => continue,
            text => text?,
        };
        #[cfg(test)]
        assert!(text != POISON);
        let records = source.context.records;
        let is_memory = shard.index_settings().memory && !document.is_name_only();
        let syntax = records.syntax_of(&document.path, document.extractor, is_memory);
        builder.add(&ymem_index::File {
            labels: &|outline| records.labels_of(&document.path, &text, syntax, outline),
            path: &document.path,
            text: &text,
            syntax,
            facts: facts(document),
            text_id: document.text.0,
            revision: revision(change),
        })?;
    }
    let large = changes.iter().map(|change| &change.document).filter(|document| document.bytes > LARGE_TEXT_BYTES);
    marker.set(large.max_by_key(|document| document.bytes).map(|document| document.text));
    let built = builder.finish()?;
    for change in changes.iter().filter(|change| change.crashes > 0) {
        data.store.change(now_seconds(), |changes| changes.forget_crashes(Some(change.document.text)))?;
    }
    Ok(Some(built))
}

#[cfg(test)]
/// Indexing a file with this text panics.
pub const POISON: &str = "poison";
