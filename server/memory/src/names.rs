//! The paths of memory files: whose tree a call reads or writes.

use ymem_model::{Code, PRIVATE, Refusal, Result};

use crate::view::MemoryView;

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

/// The `owner` argument as an id, if the caller may read what is private to it.
pub(crate) fn readable_owner(memory: &MemoryView<'_>, owner: Option<&str>) -> Result<Option<String>> {
    let owner = owner.map(ymem_auth::parse_agent).transpose()?.map(|owner| owner.to_string());
    if let Some(owner) = owner.as_deref().filter(|owner| !memory.shows(&tree(Some(owner)))) {
        let error = format!(
            "you have no grant to read what is private to {owner}; an admin gives one with `ymem-config grant`"
        );
        return Err(Refusal::new(Code::Forbidden, error));
    }
    Ok(owner)
}

/// Whose trees a call reads, where `None` is the shared tree. With neither `owner` nor `private`, these are all that the
/// caller may read: its own, then the shared one, then those of others.
pub(crate) fn owners(
    memory: &MemoryView<'_>,
    asked: Option<&str>,
    private: Option<bool>,
) -> Result<Vec<Option<String>>> {
    if let Some(asked) = readable_owner(memory, asked)? {
        return Ok(vec![Some(asked)]);
    }
    if let Some(private) = private {
        return Ok(vec![owner(memory, private)?.map(str::to_owned)]);
    }
    let own = own_id(memory).map(str::to_owned);
    let others = memory.folders(PRIVATE)?.into_iter().filter(|other| Some(other) != own.as_ref()).map(Some);
    Ok(own.clone().map(Some).into_iter().chain([None]).chain(others).collect())
}

/// The shared tree and that of `owner`, as `owners` lists trees.
pub(crate) fn shared_and(owner: Option<&str>) -> Vec<Option<String>> {
    [None].into_iter().chain(owner.map(|owner| Some(owner.to_owned()))).collect()
}

/// As `owner`, for a tool that also takes the `owner` argument, with which another agent's tree can only be read.
pub(crate) fn owner_to_write<'a>(
    memory: &MemoryView<'a>,
    asked: Option<&str>,
    private: bool,
) -> Result<Option<&'a str>> {
    match readable_owner(memory, asked)? {
        Some(asked) if Some(asked.as_str()) != own_id(memory) => Err(Refusal::new(
            Code::Forbidden,
            format!("only {asked} may change what is private to it; leave owner out"),
        )),
        asked => owner(memory, private || asked.is_some()),
    }
}

/// `path`, then `path` with -2, -3 and so on before its extension.
pub(crate) fn numbered(path: &str) -> impl Iterator<Item = String> {
    let (stem, extension) = path.rsplit_once('.').unwrap_or((path, "md"));
    (1..=20).map(move |n| if n == 1 { path.to_owned() } else { format!("{stem}-{n}.{extension}") })
}
