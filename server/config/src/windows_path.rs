//! Handles drive letters, UNC paths, and file systems that ignore case. The functions work on strings, so they can be
//! tested on any platform.

use std::path::{Path, PathBuf};

#[derive(PartialEq, Eq, Debug)]
pub enum WindowsRoot {
    Drive(char),
    Share { server: String, share: String },
}

/// Normalises a Windows path: turns `/` into `\`, and removes the `\\?\` that Windows puts before a resolved path.
fn plain(path: &str) -> String {
    let path = path.replace('/', "\\");
    match path.strip_prefix(r"\\?\") {
        Some(rest) => rest.strip_prefix(r"UNC\").map_or_else(|| rest.to_owned(), |share| format!(r"\\{share}")),
        None => path,
    }
}

impl WindowsRoot {
    pub fn of(path: &str) -> Option<Self> {
        let path = plain(path);
        match (path.as_bytes(), path.strip_prefix(r"\\").map(|rest| rest.split('\\').collect::<Vec<_>>()).as_deref()) {
            ([letter, b':'] | [letter, b':', b'\\', ..], _) if letter.is_ascii_alphabetic() => {
                Some(Self::Drive(letter.to_ascii_uppercase().into()))
            }
            (_, Some([server, share, ..])) if !server.is_empty() && !share.is_empty() => {
                Some(Self::Share { server: (*server).to_owned(), share: (*share).to_owned() })
            }
            _ => None,
        }
    }
}

/// Returns a folder's name. The root of a drive or a share has none, so it gets the drive letter or the share's name.
pub fn folder_name(dir: &Path) -> String {
    match (dir.file_name(), WindowsRoot::of(&dir.to_string_lossy())) {
        (Some(name), _) => name.to_string_lossy().into_owned(),
        (None, Some(WindowsRoot::Drive(letter))) => letter.to_string(),
        (None, Some(WindowsRoot::Share { share, .. })) => share,
        (None, None) => String::new(),
    }
}

/// Turns `Z:` into `Z:\`. Windows reads a bare `Z:` as the working folder on that drive, but users mean its root.
pub(crate) fn with_root(path: &str) -> String {
    if path.len() == 2 && WindowsRoot::of(path).is_some() { format!("{path}\\") } else { path.to_owned() }
}

/// Normalises a path for comparison. On Windows and macOS, spellings that differ only in letter case become equal.
pub fn comparable(path: &Path) -> PathBuf {
    if cfg!(any(windows, target_os = "macos")) {
        folded(&path.to_string_lossy(), cfg!(windows)).into()
    } else {
        path.to_owned()
    }
}

fn folded(path: &str, is_windows: bool) -> String {
    if is_windows { plain(path).replace('\\', "/") } else { path.to_owned() }.to_lowercase()
}

/// Returns advice if `text` is a share's address, such as `smb://nas/docs`, instead of a mounted folder.
pub fn unmounted_address(text: &str) -> Option<String> {
    let is_url = ["smb://", "cifs://", "nfs://", "afp://", "dav://", "davs://", "http://", "https://"]
        .iter()
        .any(|scheme| text.starts_with(scheme));
    // `//srv/docs` looks like a UNC path, but is also a valid POSIX path, so it is accepted.
    let is_windows_only = !cfg!(windows) && !text.starts_with('/') && WindowsRoot::of(text).is_some();
    (is_url || is_windows_only).then(|| {
        // An address may hold a password.
        let shown = if text.contains('@') { "that address" } else { text };
        format!(
            "{shown} is no folder on this system; give an smb://, dav:// or davs:// address as url, or else mount the \
             share, give its mount point as dir, and this as open_as"
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_drive_or_a_share_is_one_place() {
        let share = || Some(WindowsRoot::Share { server: "nas".into(), share: "文档".into() });
        for (path, root) in [
            ("z:", Some(WindowsRoot::Drive('Z'))),
            (r"\\?\Z:\docs", Some(WindowsRoot::Drive('Z'))),
            (r"\\nas\文档", share()),
            ("//nas/文档/a", share()),
            (r"\\?\UNC\nas\文档\a", share()),
            (r"\\nas", None),
            ("/mnt/z:", None),
            ("z:docs", None),
        ] {
            assert_eq!(WindowsRoot::of(path), root, "{path}");
        }
        let inside = |inner, outer| Path::new(&folded(inner, true)).starts_with(folded(outer, true));
        assert!(inside(r"\\?\UNC\NAS\Docs\Team", "//nas/docs") && inside(r"\\?\Z:\Docs\a", r"z:\docs\"));
        assert!(!inside(r"Z:\docs2", r"Z:\docs"));
        assert_eq!((with_root("Z:").as_str(), with_root("ab").as_str()), (r"Z:\", "ab"));
    }
}
