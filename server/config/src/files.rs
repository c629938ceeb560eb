//! File operations whose plain form fails on some system.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// Opens or creates a file, and keeps what it holds. Windows refuses to lock or shorten one that is opened to append.
pub fn open_to_lock(path: &Path) -> io::Result<File> {
    File::options().create(true).truncate(false).read(true).write(true).open(path)
}

/// Makes a file or a folder durable, as far as its file system can.
pub fn sync(file: &File) -> io::Result<()> {
    let outcome = file.sync_all();
    // On macOS that is `F_FULLFSYNC`, which SMB, WebDAV and FUSE mounts refuse. They take a plain `fsync`.
    #[cfg(target_vendor = "apple")]
    if let Err(error) = &outcome {
        use rustix::io::Errno;
        if let Some(Errno::NOTSUP | Errno::OPNOTSUPP | Errno::INVAL | Errno::NOTTY) = Errno::from_io_error(error) {
            return Ok(rustix::fs::fsync(file)?);
        }
    }
    outcome
}

/// Replaces a local file atomically and durably. The file keeps its mode and owner. For a symlink, the
/// target is replaced.
pub fn write_atomically(file: &Path, bytes: &[u8]) -> io::Result<()> {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let dir = file.parent().unwrap_or(Path::new("."));
    let mut temp = tempfile::NamedTempFile::new_in(dir)?;
    temp.write_all(bytes)?;
    if let Ok(old) = std::fs::metadata(&file) {
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            // Only root can change the owner, so a failure is ignored. A file that root edits must stay
            // readable by the service's user.
            let _ = std::os::unix::fs::fchown(temp.as_file(), Some(old.uid()), Some(old.gid()));
        }
        temp.as_file().set_permissions(old.permissions())?;
    }
    sync(temp.as_file())?;
    temp.persist(&file)?;
    if cfg!(unix) { sync(&File::open(dir)?) } else { Ok(()) }
}
