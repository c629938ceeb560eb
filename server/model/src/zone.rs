//! The folders that a memory source reserves, and whose private folder a path is in.

use ymem_text::fold;

pub const PRIVATE: &str = "private";
pub const RECORDS: &str = "records";
pub const ARCHIVE: &str = "archive";
pub const KV: &str = "kv";
pub const TIMELINE: &str = "timeline";
pub const TASKS: &str = "tasks";
pub const AGENTS: &str = "agents";

/// Where a path lies.
#[derive(Clone, Default, PartialEq, Eq, Debug)]
pub struct Zone {
    /// Whose private folder it is in. Empty, and so nobody's, for `private` itself.
    pub owner: Option<String>,
    /// The reserved folder that it is in, within the shared or the owner's tree.
    pub folder: Option<&'static str>,
}

/// The same for every spelling that some file system takes for one name: case, width, accents, and trailing dots and spaces.
fn loosely(name: &str) -> String {
    let name = name.trim_end_matches(['.', ' ']);
    if name.is_ascii() { name.to_ascii_lowercase() } else { fold(&name.to_uppercase()) }
}

/// A path in the same form as `loosely`.
pub fn loose_path(path: &str) -> String {
    path.split('/').map(loosely).collect::<Vec<_>>().join("/")
}

impl Zone {
    pub fn of(path: &str) -> Self {
        let mut names = path.split('/').map(loosely);
        let mut top = names.next();
        let mut owner = None;
        if top.as_deref() == Some(PRIVATE) {
            owner = Some(names.next().unwrap_or_default());
            top = names.next();
        }
        Self {
            owner,
            folder: [RECORDS, ARCHIVE, KV, TIMELINE, TASKS, AGENTS]
                .into_iter()
                .find(|folder| top.as_deref() == Some(folder)),
        }
    }

    /// Only the memory tools write there.
    pub fn is_reserved(&self) -> bool {
        self.owner.is_some() || self.folder.is_some()
    }
}

/// Whether this is `private/OWNER/records` or the like, at any depth. A memory may have those and no shared record yet.
pub fn is_owners_folder(dir: &str, name: &str) -> bool {
    let above: Vec<&str> = dir.rsplit('/').take(3).collect();
    [RECORDS, KV, TIMELINE, TASKS].contains(&name) && matches!(above[..], [_, PRIVATE, ..] | [ARCHIVE, _, PRIVATE])
}

/// The file that holds an agent's host and grants.
pub fn agent_file(agent: &str) -> String {
    format!("{AGENTS}/{agent}.md")
}

/// In the index, a file in a private folder has this label, followed by its owner.
pub const OWNER_LABEL: &str = "owner=";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_private_folder_is_private() {
        for path in [
            "private/alice/x.md",
            "PRIVATE/Alice/x.md",
            "private. /alice./x",
            "ｐｒｉｖａｔｅ/ａlice/x",
            "prıvate/alıce/x",
            "pri\u{301}vate/alice",
        ] {
            assert_eq!(Zone::of(path).owner.as_deref(), Some("alice"), "{path}");
        }
        assert!(
            ["privateer/alice/x.md", "notes/private/alice/x.md", "records.md"]
                .iter()
                .all(|path| !Zone::of(path).is_reserved())
        );
    }
}
