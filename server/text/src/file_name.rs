//! What people and their tools say with a file's name: that it is a copy, or another version of a document.

use std::sync::LazyLock;

use regex::Regex;

use crate::fold::{fold, squash};

/// What sync tools add to the name of a conflict copy, in folded form.
const CONFLICT_MARKS: &[&str] =
    &[".sync-conflict-", "conflicted copy", "_conflict", "-conflict-", "(conflict", "冲突副本", "冲突的副本"];

/// The folders in which people keep the other versions of what is in the folder above, in squashed form.
const VERSION_FOLDERS: &str = "old older archive archived backup backups bak draft drafts final versions previous \
                               旧 旧版 旧版本 历史 历史版本 归档 备份 草稿 定稿 作废";

/// One mark of a version at the start or the end of a folded name.
static VERSION_MARK: LazyLock<Regex> = LazyLock::new(|| {
    let english = r"(?:v|ver|version|rev)[ ._-]?[0-9]+(?:\.[0-9]+)*[a-z]?|rev[ ._-]?[a-z]|(?:final|draft|copy|old|new|latest|revised|updated|signed|backup|bak) ?[0-9]{0,2}";
    let chinese = r"(?:的?副本|拷贝|备份|最终|最新|终稿|定稿|初稿|草稿|修改|修订|更新|签字|盖章|[新旧终]版|第[0-9一二三四五六七八九十]+[版稿])[版稿本]{0,2} ?[0-9]{0,2}";
    let at_end = format!(r"(?:[ ._(\[【-]+(?:{english})|{chinese}|\([0-9]{{1,2}})[ )\]】]*$");
    let after_chinese = format!(r"([^\x00-\x7f])(?:{english})$");
    let at_start = r"^(?:copy of |副本[ -]*|[(\[【](?:final|draft|old|最终版?|定稿|草稿|作废)[)\]】] *)";
    Regex::new(&format!("{at_end}|{after_chinese}|{at_start}")).expect("the pattern is valid")
});

#[derive(Clone, Copy)]
pub struct FileName<'a> {
    pub folder: &'a str,
    pub stem: &'a str,
    /// Without the dot, and empty if there is none.
    pub extension: &'a str,
}

impl<'a> FileName<'a> {
    pub fn of(path: &'a str) -> Self {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        Self { folder, stem, extension }
    }

    /// Compiles the pattern that [`Self::family`] needs, if that has not been done yet.
    pub fn prepare() {
        LazyLock::force(&VERSION_MARK);
    }

    /// Whether a sync tool made the file, as the losing side of two edits.
    pub fn is_conflict_copy(self) -> bool {
        before_conflict_mark(&fold(self.stem)).is_some()
    }

    /// A text that is the same for the versions and formats of one document: `a/Plan v2.docx`, `a/old/plan (1).pdf`.
    /// Names that differ in a date are a series, and not versions.
    pub fn family(self) -> String {
        let mut stem = fold(self.stem);
        stem.truncate(before_conflict_mark(&stem).map_or(stem.len(), str::len));
        loop {
            let shorter = VERSION_MARK.replace(&stem, "$1");
            let shorter = shorter.trim_end_matches([' ', '-', '_', '.', '(', '[', '【']);
            if shorter.len() == stem.len() || shorter.is_empty() {
                break;
            }
            stem = shorter.to_owned();
        }
        let (above, folder) = self.folder.rsplit_once('/').unwrap_or(("", self.folder));
        let folder = squash(folder);
        let keeps_versions = VERSION_FOLDERS.split(' ').any(|own| own == folder);
        format!("{}/{stem}", if keeps_versions { above } else { self.folder })
    }
}

/// The part of a folded name before what a sync tool has added. Its copies also have a date or the word "copy" in their
/// names, unlike a note about conflicts.
fn before_conflict_mark(name: &str) -> Option<&str> {
    let before = CONFLICT_MARKS.iter().find_map(|mark| Some(name.split_once(mark)?.0)).filter(|own| !own.is_empty())?;
    let is_copy =
        name.contains("副本") || name.contains("copy") || name.bytes().filter(u8::is_ascii_digit).count() >= 8;
    // Dropbox writes "plan (Ann's conflicted copy 2026-08-04)".
    let in_brackets = before.rsplit_once('(').filter(|(head, inside)| !head.is_empty() && !inside.contains(')'));
    is_copy.then_some(in_brackets.map_or(before, |(head, _)| head))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_share_a_family_and_a_series_does_not() {
        let family = |path| FileName::of(path).family();
        for path in [
            "a/Plan v2.docx",
            "a/plan_FINAL_v3.1 (1).pdf",
            "a/Copy of plan - Copy (2).doc",
            "a/old/plan.docx",
            "a/plan (Ann's conflicted copy 2026-08-04).md",
            "a/plan.sync-conflict-20260804-101500-ABC.md",
        ] {
            assert_eq!(family(path), "a/plan", "{path}");
        }
        for path in
            ["合同（最终版）.docx", "合同 - 副本.docx", "合同v2.docx", "合同第二版.docx", "旧版/合同_修改稿2.doc"]
        {
            assert_eq!(family(path), "/合同", "{path}");
        }
        for (path, own) in
            [("plan 2026-08.md", "/plan 2026-08"), ("renew.md", "/renew"), ("final.md", "/final"), ("ipv6", "/ipv6")]
        {
            assert_eq!(family(path), own);
        }
    }
}
