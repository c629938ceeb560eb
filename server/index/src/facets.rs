//! Counts the files that a search matched, by their source, extension, folder, year and tag.

use std::collections::BTreeMap;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ymem_ranking::facets::{FacetCounts, add};

use crate::Result;
use crate::schema::{FIELDS, key};
use crate::segment::View;
use crate::terms::date_of_day;

/// Adds the matches of one segment. Its folders are those directly in the folder `within`.
pub(crate) fn count(
    facets: &mut FacetCounts,
    view: View<'_>,
    matched: impl Iterator<Item = usize> + Clone,
    source: &str,
    within: &str,
) -> Result<()> {
    let mut is_matched = vec![false; view.files.len()];
    matched.clone().for_each(|file| is_matched[file] = true);
    add(&mut facets.sources, source, matched.clone().count() as u64);

    for (kind, counts) in [(key::EXTENSION, &mut facets.extensions), (key::TAG, &mut facets.tags)] {
        view.keys(kind, |term, info| {
            let mut files = 0;
            view.postings_at(FIELDS.key, info, |first| files += u64::from(is_matched[view.file_of(first)]))?;
            add(counts, &term[kind.len()..], files);
            Ok(())
        })?;
    }

    let names = view.names()?;
    let zone = TimeZone::system();
    let mut in_folder = vec![0; names.folders.len()];
    let mut in_year = BTreeMap::<i16, u64>::new();
    for file in matched {
        in_folder[names.folder_of[file] as usize] += 1;
        let modified =
            || Some(zone.to_datetime(Timestamp::from_nanosecond(view.files[file].mtime_ns.into()).ok()?).date());
        if let Some(date) = view.day(file).and_then(date_of_day).or_else(modified) {
            *in_year.entry(date.year()).or_default() += 1;
        }
    }
    in_year.into_iter().for_each(|(year, files)| add(&mut facets.years, &year.to_string(), files));
    let depth = if within.is_empty() { 0 } else { within.matches('/').count() + 1 };
    for (index, files) in in_folder.into_iter().enumerate() {
        let folder = names.folders.get(index);
        let mut ends = folder.match_indices('/').map(|(at, _)| at).chain([folder.len()]);
        if let Some(end) = ends.nth(depth).filter(|&end| end > 0) {
            add(&mut facets.folders, &folder[..end], files);
        }
    }
    Ok(())
}
