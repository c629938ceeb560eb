//! Files that differ from their stored copies only in change time or inode.
//!
//! That is how a file looks after `cp -p` or rsync has replaced it, or after its access list has changed. It is also
//! how every file looks on a share that has moved, or that numbers its files anew.

use ymem_store::Identity;

use super::findings::Findings;

/// If at most this many files have only a new inode, they are read again, however small the source is.
const FEW: usize = 20;

/// Queues for reading the lookalikes that may have changed. Returns the others, each with its new identity.
pub(super) fn take_unchanged(found: &mut Findings, is_same_mount: bool) -> Vec<(String, Identity)> {
    let lookalikes = std::mem::take(&mut found.lookalikes);
    let renumbered = lookalikes.iter().filter(|file| file.has_new_inode() && !file.has_new_ctime()).count();
    let trusts_inodes = renumbered <= FEW || renumbered * 2 <= found.compared;
    let mut unchanged = Vec::new();
    for lookalike in lookalikes {
        if is_same_mount && (lookalike.has_new_ctime() || (trusts_inodes && lookalike.has_new_inode())) {
            found.want(lookalike.file);
        } else {
            unchanged.push((lookalike.file.path, lookalike.seen));
        }
    }
    unchanged
}

#[cfg(test)]
mod tests {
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
            let lookalikes = (0..count).map(|_| Lookalike { file: file(), stored, seen }).collect();
            let mut found = Findings { lookalikes, compared: 100, ..Findings::default() };
            let unchanged = take_unchanged(&mut found, is_same_mount);
            assert_eq!((found.wanted.len(), unchanged.len()), if is_read { (count, 0) } else { (0, count) });
        }
    }
}
