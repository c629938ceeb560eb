//! One file's or folder's access list, of either kind.

use bincode::{Decode, Encode};
use serde::{Deserialize, Serialize};

use crate::account::Account;
use crate::posix::PosixList;
use crate::windows::WindowsList;

/// Stores keep it as JSON, so its fields are a stored format.
#[derive(Clone, PartialEq, Eq, Hash, Debug, Encode, Decode, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AccessList {
    Windows(WindowsList),
    Posix(PosixList),
    /// Why it could not be read. It allows nothing.
    Unreadable(String),
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Right {
    /// To read a file, or to list a folder.
    Read,
    Write,
    /// To remove the file itself, whatever its folder allows.
    Delete,
    /// The rest are for folders.
    Traverse,
    AddFile,
    AddFolder,
    DeleteChild,
}

impl std::fmt::Display for Right {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Read => "reading",
            Self::Write => "writing",
            Self::Delete => "deleting",
            Self::Traverse => "passing through",
            Self::AddFile => "adding a file",
            Self::AddFolder => "adding a folder",
            Self::DeleteChild => "deleting in it",
        })
    }
}

/// Whether a list grants a right, and by which of its entries.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Verdict {
    pub is_allowed: bool,
    pub reason: String,
}

impl Verdict {
    pub(crate) fn new(is_allowed: bool, reason: impl Into<String>) -> Self {
        Self { is_allowed, reason: reason.into() }
    }
}

impl AccessList {
    /// Whether this list may give someone a right that `other` denies them.
    pub(crate) fn is_wider_than(&self, other: &Self, right: Right) -> bool {
        match (self, other) {
            (Self::Windows(own), Self::Windows(other)) => own.is_wider_than(other),
            (Self::Posix(own), Self::Posix(other)) => own.is_wider_than(other, right),
            _ => true,
        }
    }

    pub fn check(&self, account: &Account, right: Right) -> Verdict {
        match self {
            Self::Windows(list) => list.check(account, right),
            Self::Posix(list) => list.check(account, right),
            Self::Unreadable(cause) => Verdict::new(false, format!("its access list cannot be read: {cause}")),
        }
    }
}
