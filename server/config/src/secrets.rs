//! The files that hold passwords and private keys, which are never in the config itself.

use std::io::{self, Read, Write};
use std::path::Path;

const MAX_SECRET_BYTES: u64 = 32 << 10;

/// The first line of a `password_file`.
pub fn read_password(file: &Path) -> Result<String, String> {
    read_secret(file, "password")
}

/// The token in a `token_file`, which may have been copied from a header.
pub fn read_token(file: &Path) -> Result<String, String> {
    read_secret(file, "token").map(|line| line.trim().trim_start_matches("Bearer ").to_owned())
}

fn read_secret(file: &Path, kind: &str) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|opened| opened.take(MAX_SECRET_BYTES).read_to_end(&mut bytes));
    read.map_err(|error| format!("its {kind}_file cannot be read ({error}); let the server's user read it"))?;
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let secret = text.lines().next().filter(|line| !line.is_empty());
    secret.map(str::to_owned).ok_or_else(|| format!("its {kind}_file is empty; put the {kind} on its first line"))
}

/// Replaces `file` with one that only its owner can read. It gets the owner of `data_dir`, if that exists, so that a
/// server can read what root has written for it.
pub fn write_private(file: &Path, text: &str, data_dir: &Path) -> io::Result<()> {
    let dir = file.parent().unwrap_or(Path::new("."));
    // A temporary file has mode 600.
    let mut temp = tempfile::NamedTempFile::new_in(dir)?;
    temp.write_all(text.as_bytes())?;
    #[cfg(unix)]
    if let Ok(folder) = std::fs::metadata(data_dir) {
        use std::os::unix::fs::MetadataExt;
        // Only root can give a file away.
        let _ = std::os::unix::fs::fchown(temp.as_file(), Some(folder.uid()), Some(folder.gid()));
    }
    #[cfg(not(unix))]
    let _ = data_dir;
    crate::sync(temp.as_file())?;
    Ok(temp.persist(file).map(drop)?)
}
