//! Recognises a new source as an earlier one at another address, so that nothing is read again.

use std::sync::Arc;

use ymem_backend::Session;
use ymem_backend::batches::stat_all;
use ymem_source::UnusedData;
use ymem_store::{Document, Store};

use super::Step;
use crate::source::{Source, SourceData};

const SAMPLE_FILES: u64 = 100;
const MAX_CANDIDATES: usize = 16;
const FILES_AT_ONCE: usize = 10_000;
/// A copy may round an mtime, since file systems keep them as coarse as 2 s.
const MTIME_STEP_NS: u64 = 2_000_000_000;

/// If the source has no data yet, takes over unused data whose sampled files are mostly found in this folder.
pub(super) fn find_earlier_data(
    source: &Source,
    own: &SourceData,
    session: &mut dyn Session,
) -> Step<Option<Arc<SourceData>>> {
    if own.store.counts().seq > 0 {
        return Ok(None);
    }
    let settings = source.settings();
    let catalog = &source.context.catalog;
    let at_once = settings.config.io_concurrency;
    for UnusedData { id, dir, has_same_name } in catalog.unused(&source.name()).into_iter().take(MAX_CANDIDATES) {
        let Ok(store) = SourceData::open_store(&dir) else { continue };
        let Ok(sample) = store.reader().and_then(|reader| reader.sample(SAMPLE_FILES)) else { continue };
        if unlike(&sample, session, at_once)?.len() * 2 >= sample.len() {
            continue;
        }
        // Data from a source of another name may hold files that this source's readers must not see. So every file that
        // is not in this folder is removed from it first.
        let foreign = if has_same_name { None } else { Some(all_unlike(&store, session, at_once)?) };
        drop(store);
        if let Some(data) = catalog.exchange(own, &id, &settings.source, &settings.index_settings)? {
            data.update_persisted(|persisted| {
                persisted.root_identity = None;
                persisted.offline = None;
                persisted.holds = Vec::new();
            })?;
            source.adopt(data.clone(), foreign.as_deref())?;
            return Ok(Some(data));
        }
    }
    Ok(None)
}

/// The paths of the documents that are not in this folder as they were stored.
fn unlike(documents: &[Document], session: &mut dyn Session, at_once: usize) -> Step<Vec<String>> {
    let paths: Vec<String> = documents.iter().map(|document| document.path.clone()).collect();
    let stats = stat_all(session, &paths, at_once)?;
    // A matching name or size proves little, so the mtime must match too. It survives a move or `cp -p`.
    let differs = documents.iter().zip(stats).map(|(Document { stat: stored, .. }, stat)| {
        !stat.is_ok_and(|meta| meta.size == stored.size && meta.mtime_ns.abs_diff(stored.mtime_ns) < MTIME_STEP_NS)
    });
    Ok(paths.into_iter().zip(differs).filter_map(|(path, differs)| differs.then_some(path)).collect())
}

fn all_unlike(store: &Store, session: &mut dyn Session, at_once: usize) -> Step<Vec<String>> {
    let reader = store.reader()?;
    let mut found = Vec::new();
    for paths in reader.paths_within("")?.chunks(FILES_AT_ONCE) {
        let documents = paths.iter().filter_map(|path| reader.document(path).transpose());
        found.extend(unlike(&documents.collect::<Result<Vec<_>, _>>()?, session, at_once)?);
    }
    Ok(found)
}
