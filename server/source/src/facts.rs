//! What an index is told of a stored file.

use ymem_index::{Coverage, Facts};
use ymem_model::Problem;
use ymem_store::{Change, Document};

/// A kill or a power cut looks like a crash too, so it takes this many in a row to leave a file out.
pub const MAX_CRASHES: u32 = 3;

pub fn is_indexed(change: &Change) -> bool {
    change.served && change.crashes < MAX_CRASHES
}

pub fn facts(document: &Document) -> Facts {
    let coverage = match &document.problem {
        None => Coverage::Whole,
        Some(_) if document.is_folder => Coverage::Folder,
        Some(Problem::NameOnly) => Coverage::NameOnly,
        Some(_) if document.bytes > 0 || document.has_members => Coverage::Partial,
        Some(_) => Coverage::Unread,
    };
    // Empty files are not copies of each other, and one that was not read has no hash of its bytes.
    let is_hashed =
        document.stat.size > 0 && !matches!(document.problem, Some(Problem::OverMaxFileMb { .. } | Problem::NameOnly));
    let content = if is_hashed { document.version.short() } else { 0 };
    Facts { coverage, size: document.stat.size, mtime_ns: document.stat.mtime_ns, content }
}
