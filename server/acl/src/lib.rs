//! Windows and POSIX access lists, and what they let an account do.
//!
//! An [`AccessList`] belongs to one file or folder. An [`AccessTable`] has those of a whole source, and gives each
//! [`Account`] its [`Rights`]. Nothing here does I/O. Internal to ymem: no stable API.

mod account;
mod list;
mod posix;
mod rights;
mod table;
mod windows;

pub use account::Account;
pub use list::{AccessList, Right, Verdict};
pub use posix::PosixList;
pub use rights::{Change, Check, Rights};
pub use table::{AccessTable, ListId, Place};
pub use windows::{WindowsList, read_sid};
