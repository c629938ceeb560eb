//! Reads a `path` filter as people type or paste it: in another case, with backslashes, or as a share's whole address.

use percent_encoding::percent_decode_str;
use ymem_auth::{Caller, Visibility};
use ymem_model::{Notice, join};
use ymem_sync::Source;
use ymem_text::name_key;

use crate::Service;

/// A folder or a file that the caller may see.
struct CorrectedPath {
    /// `None` unless an address has said which source it is in.
    source: Option<String>,
    path: String,
}

/// Corrects the arguments of a call that has found nothing. If it can, it gives the notice that says how.
pub(crate) fn correct_path(
    service: &Service,
    caller: &Caller,
    sources: &mut Option<String>,
    path: &mut Option<String>,
) -> Option<Notice> {
    let corrected = resolve(service, caller, sources.as_deref(), path.as_deref()?.trim())?;
    let typed = path.replace(corrected.path.clone())?;
    *sources = corrected.source.clone().or(sources.take());
    Some(Notice::PathReadAs { typed, source: corrected.source, path: corrected.path })
}

/// What `typed` stands for in one of the `sources`. `None` if it is a path as it is, or stands for nothing.
fn resolve(service: &Service, caller: &Caller, sources: Option<&str>, typed: &str) -> Option<CorrectedPath> {
    let sources = service.gate(caller).select(sources).ok()?.sources;
    let parts = parts_of(typed);
    let as_typed: Vec<String> = sources.iter().filter_map(|source| walk(caller, source, &parts)).collect();
    let trimmed = typed.trim_start_matches("./").trim_matches('/');
    if as_typed.iter().any(|path| path == trimmed || path.is_empty()) {
        return None;
    }
    if let Some(corrected) = sources.iter().find_map(|source| by_address(caller, source, &parts)) {
        return Some(corrected);
    }
    if let Some(path) = as_typed.into_iter().next() {
        return Some(CorrectedPath { source: None, path });
    }
    let is_address = typed.trim_start_matches('"').starts_with(['\\', '/']) || typed.contains(':');
    if !is_address {
        return None;
    }
    // Where a share is mounted, the server does not know what people call it, so the longest ending that exists
    // is taken.
    let mut endings = (1..parts.len()).map(|start| &parts[start..]);
    endings.find_map(|ending| sources.iter().find_map(|source| in_source(caller, source, ending)))
}

/// What `parts` stand for if they start with the address at which people open `source`.
fn by_address(caller: &Caller, source: &Source, parts: &[String]) -> Option<CorrectedPath> {
    let root = parts_of(&source.settings().open_path("")?);
    let (start, below_root) = parts.split_at_checked(root.len())?;
    let is_inside = root.iter().zip(start).all(|(own, typed)| name_key(own) == name_key(typed));
    if is_inside { in_source(caller, source, below_root) } else { None }
}

fn in_source(caller: &Caller, source: &Source, parts: &[String]) -> Option<CorrectedPath> {
    let path = walk(caller, source, parts)?;
    Some(CorrectedPath { source: Some(source.name()), path })
}

/// Windows puts a copied path between quotes.
fn parts_of(text: &str) -> Vec<String> {
    let text = text.trim_matches('"');
    let text = text.split_once("://").map_or(text.into(), |(_, rest)| percent_decode_str(rest).decode_utf8_lossy());
    text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).map(str::to_owned).collect()
}

/// The path that has these `parts` in any case. The last may be a file.
fn walk(caller: &Caller, source: &Source, parts: &[String]) -> Option<String> {
    let visibility = Visibility::of(caller, source);
    let mut path = String::new();
    for (index, part) in parts.iter().enumerate() {
        let as_typed = join(&path, part);
        let found = source.read(|_, reader| {
            let is_file = index + 1 == parts.len()
                && (visibility.find(reader, &as_typed)?.is_some()
                    || visibility.named_file(reader, &as_typed)?.is_some());
            if is_file {
                return Ok(Some(part.clone()));
            }
            let folders = visibility.folders_in(reader, &path)?;
            let alike = folders.into_iter().filter(|name| name_key(name) == name_key(part));
            // A folder that is spelt exactly as typed is preferred.
            Ok(alike.max_by_key(|name| name == part))
        });
        let name = found.ok().flatten()?;
        path = join(&path, &name);
    }
    Some(path)
}
