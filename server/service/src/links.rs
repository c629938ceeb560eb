//! Links between the notes of one source.

use ymem_auth::{Caller, Visibility};
use ymem_index::{Snapshot, note_name};
use ymem_model::{Relative, split, time};
use ymem_store::{Document, Reader};
use ymem_sync::{DataResult, Source, SourceData};
use ymem_text::{Link, Outline, Syntax, name_key};

/// Bounds for links, for backlinks, and for the notes that are parsed to find them.
pub(crate) const MAX_LINKS: usize = 100;
const MAX_CANDIDATES: usize = 300;
const MAX_PARSED_BYTES: usize = 2 << 20;
const MAX_ON_A_HIT: usize = 3;

/// The paths that `document` links to, and those that link to it: up to `limit` of each.
pub(crate) fn of(
    visibility: &Visibility,
    data: &SourceData,
    reader: &Reader<'_>,
    document: &Document,
    limit: usize,
) -> DataResult<(Vec<String>, Vec<String>)> {
    let snapshot = visibility.snapshot(data)?;
    let outline = outline_of(reader, document)?;
    let mut links = Vec::new();
    for link in outline.links.iter().take(MAX_CANDIDATES) {
        if links.len() == limit {
            break;
        }
        let target = resolve(visibility, &snapshot, reader, &document.path, link)?;
        links.extend(target.filter(|target| *target != document.path && !links.contains(target)));
    }

    // The index knows links only by name, which many notes can share. So each candidate's links are resolved.
    let names: Vec<String> = [&document.path].into_iter().chain(&outline.aliases).map(|name| note_name(name)).collect();
    let mut candidates =
        names.iter().map(|name| snapshot.linking_to(name, MAX_CANDIDATES)).collect::<Result<Vec<_>, _>>()?.concat();
    candidates.sort();
    candidates.dedup();
    let mut backlinks = Vec::new();
    for path in candidates.into_iter().filter(|path| *path != document.path).take(MAX_CANDIDATES) {
        if backlinks.len() == limit {
            break;
        }
        let Some(other) = reader.document(&path)? else { continue };
        for link in outline_of(reader, &other)?.links.iter().filter(|link| names.contains(&note_name(&link.target))) {
            if resolve(visibility, &snapshot, reader, &path, link)?.as_ref() == Some(&document.path) {
                backlinks.push(other.path);
                break;
            }
        }
    }
    Ok((links, backlinks))
}

/// The first few notes that the one at `path` links to, or that link to it.
pub(crate) fn neighbours(caller: &Caller, source: &Source, path: &str) -> ymem_model::Result<Vec<Relative>> {
    let visibility = Visibility::of(caller, source);
    source.read(|data, reader| {
        let Some(document) = reader.document(path)? else { return Ok(Vec::new()) };
        let (mut paths, mut backlinks) = of(&visibility, data, reader, &document, MAX_ON_A_HIT)?;
        backlinks.retain(|path| !paths.contains(path));
        paths.append(&mut backlinks);
        let mut neighbours = Vec::new();
        for path in paths.into_iter().take(MAX_ON_A_HIT) {
            let updated_at = reader.document(&path)?.map(|other| time::show_nanos(other.stat.mtime_ns));
            neighbours.extend(updated_at.map(|updated_at| Relative {
                source: source.name(),
                path,
                updated_at,
                linked: true,
            }));
        }
        Ok(neighbours)
    })
}

fn outline_of(reader: &Reader<'_>, document: &Document) -> DataResult<Outline> {
    if ymem_extract::syntax(&document.path, document.extractor) != Syntax::Markdown || document.bytes > MAX_PARSED_BYTES
    {
        return Ok(Outline::default());
    }
    Ok(Outline::parse(&reader.text(document.text, 0..document.bytes)?, Syntax::Markdown))
}

/// The links of `document` that would lead elsewhere or nowhere if it were at `new_path`. Those to pictures count too.
pub(crate) fn broken_by_move(
    visibility: &Visibility,
    data: &SourceData,
    reader: &Reader<'_>,
    document: &Document,
    new_path: &str,
) -> DataResult<Vec<String>> {
    let snapshot = visibility.snapshot(data)?;
    let target = |from: &str, link: &Link| resolve_any(visibility, &snapshot, reader, from, link);
    let mut broken = Vec::new();
    for link in outline_of(reader, document)?.links.into_iter().take(MAX_CANDIDATES) {
        let before = target(&document.path, &link)?;
        if before.is_some() && before != target(new_path, &link)? && !broken.contains(&link.target) {
            broken.push(link.target);
        }
    }
    Ok(broken)
}

/// The path that a link in the note at `from` stands for. `None` if it leads out of the source.
fn as_path(from: &str, link: &Link) -> Option<String> {
    let base = if link.target.starts_with('/') { "" } else { split(from).0 };
    let mut parts = Vec::new();
    for part in base.split('/').chain(link.target.split('/')).filter(|part| !matches!(*part, "" | ".")) {
        if part == ".." {
            parts.pop()?;
        } else {
            parts.push(part);
        }
    }
    Some(parts.join("/"))
}

/// As `resolve`, and also to a file that is known only by name, such as a picture.
pub(crate) fn resolve_any(
    visibility: &Visibility,
    snapshot: &Snapshot,
    reader: &Reader<'_>,
    from: &str,
    link: &Link,
) -> DataResult<Option<String>> {
    if let Some(document) = resolve(visibility, snapshot, reader, from, link)? {
        return Ok(Some(document));
    }
    if !link.wiki {
        let named = as_path(from, link).map(|path| visibility.named_file(reader, &path)).transpose()?;
        return Ok(named.flatten().map(|file| file.path));
    }
    // Note-taking programs find an embedded picture by its name, wherever it is.
    let ending = format!("/{}", name_key(link.target.trim_start_matches('/')));
    let called = snapshot.called(split(&link.target).1, MAX_CANDIDATES)?.into_iter();
    Ok(called
        .filter(|path| format!("/{}", name_key(path)).ends_with(&ending))
        .min_by_key(|path| path.matches('/').count()))
}

/// A link is tried as a path from its note. A `[[link]]` is then tried as a name or alias anywhere,
/// shortest path first.
pub(crate) fn resolve(
    visibility: &Visibility,
    snapshot: &Snapshot,
    reader: &Reader<'_>,
    from: &str,
    link: &Link,
) -> DataResult<Option<String>> {
    let Some(path) = as_path(from, link) else { return Ok(None) };
    let by_path = visibility.find(reader, &path)?.map(|document| document.path);
    if by_path.is_some() || !link.wiki {
        return Ok(by_path);
    }
    let folder = name_key(split(&link.target).0);
    let named = snapshot.named(&note_name(&link.target), MAX_CANDIDATES)?.into_iter();
    let is_in_folder = |path: &String| {
        folder.is_empty()
            || format!("/{}", name_key(split(path).0)).ends_with(&format!("/{}", folder.trim_start_matches('/')))
    };
    Ok(named.filter(is_in_folder).min_by_key(|path| path.matches('/').count()))
}
