//! The files that a source should have indexed and could not.

use ymem_auth::{Caller, Visibility};
use ymem_model::{ListArgs, Notices, Problem, Result, Skipped, SkippedFiles};
use ymem_sync::{MAX_CRASHES, Source};

use crate::Service;

const PAGE: usize = 100;
const MAX_SKIPS_COUNTED: usize = 100_000;

pub fn skipped_files(service: &Service, caller: &Caller, args: ListArgs) -> Result<SkippedFiles> {
    let name = args.source.unwrap_or_default();
    let offset = args.offset.unwrap_or(0);
    if let Some(visit) = service.gate(caller).visit(&name) {
        return crate::remotes::skipped(visit, offset);
    }
    let source = service.gate(caller).readable_source(&name)?;
    let Skips { page, count, .. } = skips(&Visibility::of(caller, &source), &source, offset);
    let next_offset = Some(offset + PAGE).filter(|&next| next < count);
    Ok(SkippedFiles { total: count, next_offset, results: page, notices: Notices::default() })
}

/// What a source should have indexed and could not, as far as one caller may know of it.
pub(crate) struct Skips {
    /// A hundred of them.
    pub page: Vec<Skipped>,
    pub count: usize,
    /// How many of the skipped files have no text, and can be found only by name.
    pub textless: usize,
}

pub(crate) fn skips(visibility: &Visibility, source: &Source, offset: usize) -> Skips {
    let stored = source.read(|_, reader| {
        if visibility.is_all() {
            return Ok((reader.with_problems(offset + PAGE)?, reader.problem_counts()?));
        }
        let shown = visibility.first(MAX_SKIPS_COUNTED, |limit| reader.with_problems(limit))?;
        let counts = (shown.len(), shown.iter().filter(|document| document.bytes == 0).count());
        Ok((shown, counts))
    });
    let (stored, (stored_count, textless)) = stored.unwrap_or_default();
    let mut crashed = source.read(|_, reader| Ok(reader.crashed(MAX_CRASHES)?)).unwrap_or_default();
    crashed.retain(|path| visibility.shows(path));
    let runtime = source.runtime.lock();
    let unreadable: Vec<_> = runtime.skipped.iter().filter(|(path, _)| visibility.shows(path)).collect();
    let count = crashed.len() + unreadable.len() + stored_count;

    let crashed = crashed.into_iter().map(|path| Skipped::new(path, Problem::IndexingCrashed));
    let unreadable = unreadable.into_iter().map(|(path, problem)| Skipped::new(path.clone(), problem.clone()));
    let stored = stored.into_iter().filter_map(|document| Some(Skipped::new(document.path, document.problem?)));
    let page = crashed.chain(unreadable).chain(stored).skip(offset).take(PAGE).collect();
    Skips { page, count, textless }
}
