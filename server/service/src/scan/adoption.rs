//! Recognises a new source as an earlier one at another address, so that nothing is read again.

use std::sync::Arc;

use ymem_source::Session;

use super::{Step, stat_all};
use crate::source::{Corpus, Source};

const SAMPLE_FILES: u64 = 100;
const MAX_CANDIDATES: usize = 16;

/// Unused data of which over half the files are in this folder, if the source has no data of its own yet.
pub(super) fn find_earlier_data(source: &Source, own: &Corpus, session: &mut dyn Session) -> Step<Option<Arc<Corpus>>> {
    if own.store.counts().seq > 0 {
        return Ok(None);
    }
    let (settings, catalog) = (source.settings(), &source.context.catalog);
    for (id, dir) in catalog.unused(&source.name()).into_iter().take(MAX_CANDIDATES) {
        let Ok(sample) = Corpus::open_store(&dir).and_then(|store| store.reader()?.sample(SAMPLE_FILES)) else {
            continue;
        };
        let paths: Vec<String> = sample.iter().map(|document| document.path.clone()).collect();
        let stats = stat_all(session, &paths, settings.config.io_concurrency)?;
        // Names such as README.md prove nothing, and neither does a size; mtimes survive a move or a careful copy.
        let is_same = |(document, stat): &(&ymem_store::Document, Result<ymem_source::Meta, _>)| {
            stat.as_ref().is_ok_and(|meta| {
                meta.size == document.stat.size && meta.mtime_ns.abs_diff(document.stat.mtime_ns) < 2_000_000_000
            })
        };
        if sample.iter().zip(stats).filter(is_same).count() * 2 > sample.len()
            && let Some(corpus) = catalog.exchange(own, &id, &settings.source, &settings.recipe)?
        {
            corpus.amend(|standing| (standing.anchor, standing.offline, standing.holds) = (None, None, Vec::new()))?;
            source.adopt(corpus.clone())?;
            return Ok(Some(corpus));
        }
    }
    Ok(None)
}
