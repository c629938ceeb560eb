//! The paths of memory files. A name is derived from what the file is about, so a repeated write finds the same file.

use ymem_model::{Code, PRIVATE, Refusal, Result, digest};

use crate::view::MemoryView;

const SLUG_CHARS: usize = 32;

/// The first words of `text`, joined by dashes, using only characters that every file system keeps unchanged.
pub(crate) fn slug(text: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || ('\u{4e00}'..='\u{9fff}').contains(&c);
    let words: Vec<&str> = text.split(|c| !is_kept(c)).filter(|word| !word.is_empty()).take(SLUG_CHARS).collect();
    let slug: String = words.join("-").to_ascii_lowercase().chars().take(SLUG_CHARS).collect();
    Some(slug.trim_end_matches('-')).filter(|slug| !slug.is_empty()).unwrap_or("x").to_owned()
}

/// A file name made of a readable slug of `about` and a hash of `identity`.
pub(crate) fn name(about: &str, identity: &[&str]) -> String {
    format!("{}-{}", slug(about), digest(identity))
}

/// The path prefix of an owner's private tree, ending in `/`. For the shared tree it is empty.
pub(crate) fn tree(owner: Option<&str>) -> String {
    owner.map(|owner| format!("{PRIVATE}/{owner}/")).unwrap_or_default()
}

pub(crate) fn own_id<'a>(memory: &MemoryView<'a>) -> Option<&'a str> {
    memory.caller.agent.as_ref().map(ymem_config::AgentId::as_str)
}

/// The owner whose tree a write goes to: the caller if `private`, or else `None` for the shared tree.
pub(crate) fn owner<'a>(memory: &MemoryView<'a>, private: bool) -> Result<Option<&'a str>> {
    let error = "this is private, and you have no identity; use a token, or give X-Agent-Id, YMEM_AGENT_ID or --agent";
    private.then(|| own_id(memory).ok_or_else(|| Refusal::new(Code::Forbidden, error))).transpose()
}

/// The path prefixes of the shared tree and of the caller's private tree, in that order.
pub(crate) fn trees(memory: &MemoryView<'_>) -> Vec<String> {
    [String::new()].into_iter().chain(own_id(memory).map(|own| tree(Some(own)))).collect()
}

/// `path`, then `path` with -2, -3 and so on before its extension.
pub(crate) fn numbered(path: &str) -> impl Iterator<Item = String> {
    let (stem, extension) = path.rsplit_once('.').unwrap_or((path, "md"));
    (1..=20).map(move |n| if n == 1 { path.to_owned() } else { format!("{stem}-{n}.{extension}") })
}
