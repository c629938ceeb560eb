//! Files that differ from their stored copies only in change time or inode.
//!
//! That is how a file looks after `cp -p` or rsync has replaced it, or after its access list has changed. It is also
//! how every file looks on a share that has moved, or that numbers its files anew.

use ymem_store::FileStat;

use super::findings::Findings;

/// If at most this many files have only a new inode, they are read again, however small the source is.
const FEW: usize = 20;

/// Whether two mtimes are the same, but for one protocol giving fewer digits than another.
pub(super) fn is_same_time(one_ns: i64, other_ns: i64) -> bool {
    const SMB_STEP_NS: u64 = 100;
    const SECOND_NS: i64 = 1_000_000_000;
    let is_in_seconds = one_ns % SECOND_NS == 0 || other_ns % SECOND_NS == 0;
    one_ns.abs_diff(other_ns) < if is_in_seconds { SECOND_NS as u64 } else { SMB_STEP_NS }
}

/// Queues for reading the lookalikes that may have changed. Returns the others, each with what is now known of it.
pub(super) fn take_unchanged(found: &mut Findings, is_same_mount: bool) -> Vec<(String, FileStat)> {
    let lookalikes = std::mem::take(&mut found.lookalikes);
    let renumbered = lookalikes.iter().filter(|file| file.has_new_inode() && !file.has_new_ctime()).count();
    let trusts_inodes = renumbered <= FEW || renumbered * 2 <= found.compared;
    let mut unchanged = Vec::new();
    for lookalike in lookalikes {
        // A new access list explains a new change time.
        let is_explained = found.relisted.contains(&lookalike.file.path) && !lookalike.has_new_inode();
        let looks_replaced = lookalike.has_new_ctime() || (trusts_inodes && lookalike.has_new_inode());
        if is_same_mount && !is_explained && looks_replaced {
            found.want(lookalike.file);
        } else {
            unchanged.push((lookalike.file.path, lookalike.seen));
        }
    }
    unchanged
}

#[cfg(test)]
mod tests {
    use ymem_store::Identity;

    use super::*;
    use crate::scan::findings::{Lookalike, Wanted};

    #[test]
    fn a_share_that_has_moved_or_is_numbered_anew_is_not_read_again() {
        let known = Identity { ctime_ns: 1, inode: 1 };
        let (new_ctime, new_inode) = (Identity { ctime_ns: 2, ..known }, Identity { inode: 2, ..known });
        for (count, stored, seen, is_same_mount, is_read) in [
            (100, known, new_ctime, true, true),
            (30, known, new_inode, true, true),
            (90, known, new_inode, true, false),
            (1, known, new_ctime, false, false),
            (1, Identity::default(), known, true, false),
        ] {
            let file = || Wanted { path: String::new(), target: None, size: None, is_indexed: true };
            let [stored, seen] = [stored, seen].map(|identity| FileStat { identity, ..FileStat::default() });
            let lookalikes = (0..count).map(|_| Lookalike { file: file(), stored, seen }).collect();
            let mut found = Findings { lookalikes, compared: 100, ..Findings::default() };
            let unchanged = take_unchanged(&mut found, is_same_mount);
            assert_eq!((found.wanted.len(), unchanged.len()), if is_read { (count, 0) } else { (0, count) });
        }
    }
}
