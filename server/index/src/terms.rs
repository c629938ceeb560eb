//! Rules about terms that indexing and searching must agree on.

use jiff::civil::Date;
use ymem_text::name_key;

/// What a path or a link calls a note: its last part, without `.md`, in one case and Unicode form.
pub fn note_name(path: &str) -> String {
    let name = name_key(path.rsplit('/').next().unwrap_or(path));
    name.strip_suffix(".md").map(str::to_owned).unwrap_or(name)
}

/// Days since 1970.
pub(crate) fn day_number(date: Date) -> i64 {
    date.duration_since(jiff::civil::date(1970, 1, 1)).as_hours() / 24
}

pub(crate) fn date_of_day(day: i64) -> Option<Date> {
    jiff::civil::date(1970, 1, 1).checked_add(jiff::SignedDuration::from_hours(day * 24)).ok()
}

/// The time by which a file is sorted: the start of its own `day`, else its mtime.
pub fn sort_time(day: Option<i64>, mtime_ns: i64) -> i64 {
    const DAY_NS: i64 = 86_400_000_000_000;
    day.map_or(mtime_ns, |day| day.saturating_mul(DAY_NS))
}

pub(crate) fn is_spellable(word: &str) -> bool {
    (4..=24).contains(&word.len()) && word.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// What stands for the extension of a folder. No file has it.
pub const FOLDER_EXTENSION: &str = "/";

pub(crate) fn content_term(hash: u64) -> String {
    format!("{hash:016x}")
}

/// A short term for a `FileName::family`. Two families may share one, so a reader compares the families too.
pub(crate) fn family_term(family: &str) -> String {
    format!("{:08x}", crc32fast::hash(family.as_bytes()))
}

/// A hash whose lowest bit is free.
pub fn path_hash(path: &str) -> u32 {
    crc32fast::hash(path.as_bytes()) & !1
}
