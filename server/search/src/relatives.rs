//! Names on a hit the copies of its file, and the other versions and formats of its document.

use ymem_index::{Failure, IndexError, ScoredPassage, SharedKey};
use ymem_model::{DocumentRef, Hit, Relative, time};
use ymem_text::FileName;

use crate::source::SearchedSource;

pub const MAX_COPIES: usize = 20;
const MAX_RELATIVES: usize = 10;
/// The newest relatives are chosen among this many.
const RELATIVES_READ: usize = 100;

pub fn add_copies(hit: &mut Hit, passage: &ScoredPassage, sources: &[SearchedSource]) -> Result<(), Failure> {
    (hit.also_at, hit.copies) = copies_of(Some((passage.id.shard, &hit.path)), passage.content, sources, MAX_COPIES)?;
    Ok(())
}

/// Up to `limit` of the files that have this `content`, and how many there are, but for one given by its shard and path.
/// It looks in all the `sources` that are searched, whatever the filters.
pub fn copies_of(
    except: Option<(usize, &str)>,
    content: u64,
    sources: &[SearchedSource],
    limit: usize,
) -> Result<(Vec<DocumentRef>, usize), Failure> {
    let mut places = Vec::new();
    let mut total = 0;
    let key = SharedKey::of_content(content);
    for (shard, searched) in sources.iter().enumerate().filter(|_| content != 0) {
        let except = except.filter(|(own_shard, _)| *own_shard == shard).map(|(_, path)| path);
        let (mut paths, count) =
            searched.snapshot.copies(&key, except, limit - places.len()).map_err(|error| (shard, error))?;
        paths.sort();
        places.extend(paths.into_iter().map(|path| DocumentRef { source: searched.name(), path }));
        total += count;
    }
    Ok((places, total))
}

pub fn add_relatives(hit: &mut Hit, searched: &SearchedSource) -> Result<(), IndexError> {
    let mut relatives = searched.snapshot.relatives(&hit.path, RELATIVES_READ)?;
    relatives.sort_by(|one, other| other.mtime_ns.cmp(&one.mtime_ns).then_with(|| other.path.cmp(&one.path)));
    let own = FileName::of(&hit.path);
    for place in relatives {
        let name = FileName::of(&place.path);
        let is_other_format = (name.folder, name.stem) == (own.folder, own.stem);
        let list = if is_other_format { &mut hit.related } else { &mut hit.other_versions };
        if list.len() < MAX_RELATIVES {
            list.push(Relative {
                source: searched.name(),
                path: place.path,
                updated_at: time::show_nanos(place.mtime_ns),
                linked: false,
            });
        }
    }
    Ok(())
}
