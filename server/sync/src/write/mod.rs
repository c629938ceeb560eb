//! Changing a file on the share so that nothing is lost, whenever the share or the server fails.

mod access;
#[cfg(test)]
mod faults;
mod names;
mod recovery;
mod transaction;

pub use self::names::{existing_path, is_member, with_extension};
pub use self::recovery::{RENAME, RESTORE};
pub(crate) use self::recovery::{recover_all, sweep_locks};
pub use self::transaction::{Original, WriteOrigin, WriteTransaction, make_searchable};
