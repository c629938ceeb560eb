//! Paths inside a source, as callers give them.

use std::ops::Deref;

use crate::Result;
use crate::refusal::{Code, Refusal};

const MAX_PATH_BYTES: usize = 4096;
/// The least that common file systems allow.
const MAX_NAME_BYTES: usize = 255;

/// Relative, with `/`, and with no empty, `.` or `..` part. Otherwise literal.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct DocPath(String);

impl DocPath {
    pub fn parse(argument: &str, text: &str) -> Result<Self> {
        let refuse = |code, problem: &str| Err(Refusal::new(code, format!("{argument} {problem}")));
        if text.len() > MAX_PATH_BYTES {
            return refuse(Code::TooLarge, "is over 4096 bytes; use a path from a search result");
        }
        let parts: Vec<&str> = text.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if text.starts_with('/')
            || parts.contains(&"..")
            || text.contains('\0')
            || (cfg!(windows) && text.contains(['\\', ':']))
        {
            return refuse(
                Code::InvalidName,
                "must stay inside the source: give it relative to the source's root, without \"..\"",
            );
        }
        if text.ends_with('/') {
            return refuse(Code::InvalidName, "ends with \"/\"; give the file's name too");
        }
        if parts.is_empty() {
            return refuse(Code::InvalidArgument, "is required: give a path relative to the source's root");
        }
        Ok(Self(parts.join("/")))
    }
}

impl Deref for DocPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// Why a new file or folder may not have this name. Some PC that opens the share would choke on it.
pub fn new_name_problem(name: &str) -> Option<&'static str> {
    let stem = name.split('.').next().unwrap_or(name).trim_end().to_uppercase();
    let numbered = |device: &str| {
        stem.strip_prefix(device).is_some_and(|rest| rest.chars().count() == 1 && rest.chars().all(char::is_numeric))
    };
    let without_extension = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    Some(if name.contains("..") {
        "has \"..\""
    } else if name.contains(char::is_control) {
        "has a control character"
    } else if name.contains(['\\', ':', '*', '?', '"', '<', '>', '|']) {
        "has one of \\ : * ? \" < > |"
    } else if name.starts_with('.') {
        "starts with a dot"
    } else if name.ends_with(['.', ' ']) || without_extension.ends_with(' ') {
        "ends with a dot or a space"
    } else if ["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"].contains(&stem.as_str())
        || numbered("COM")
        || numbered("LPT")
    {
        "is a Windows device name"
    } else if name.len() > MAX_NAME_BYTES {
        "is over 255 bytes long"
    } else {
        return None;
    })
}

/// `dir/name`, where the root is the empty `dir`.
pub fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { format!("{dir}/{name}") }
}

/// A path's folder and name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Whether `path` is `dir` or lies below it.
pub fn is_within(path: &str, dir: &str) -> bool {
    dir.is_empty() || path.strip_prefix(dir).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// `a`, `a/b` and `a/b/c` for `a/b/c`. Nothing for the root.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(at, _)| &path[..at]).chain((!path.is_empty()).then_some(path))
}
