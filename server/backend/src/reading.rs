//! The worker's read operations.

use std::collections::VecDeque;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use cap_std::fs::{Dir, FileType, Metadata, OpenOptions};
use ymem_model::{is_within, join};

use crate::mounts::{self, Trust};
use crate::{Content, Entry, Fault, FaultKind, Kind, Meta, Mount, Resolved, Root, relative};

/// File systems keep mtimes as coarse as 2 s.
const MTIME_STEP_NS: u64 = 2_000_000_000;
const MAX_LINK_HOPS: usize = 40;
pub(crate) const CHUNK_BYTES: usize = 256 << 10;

/// A handle on the root. It stays on the mount it was opened on, whatever is unmounted later.
pub(crate) struct OpenRoot {
    pub dir: Dir,
    pub configured: PathBuf,
    pub root: Root,
    /// The `Trust` of the root's mount and of each nested one, by mount point relative to the root, in mount order.
    trust: Vec<(String, Trust)>,
}

/// Tells the server that a long operation is still making progress.
pub(crate) type Heartbeat<'a> = &'a mut dyn FnMut();

pub(crate) fn open(configured: &Path) -> Result<OpenRoot, Fault> {
    // If the mount changes while the root is being opened, the handle may be on either mount, so this retries.
    for _ in 0..3 {
        let before = mounts::table();
        let dir = Dir::open_ambient_dir(configured, cap_std::ambient_authority())?;
        dir.entries()?.next().transpose()?;
        let path = configured.canonicalize()?;
        let own = dir.dir_metadata()?;
        let table = mounts::table();
        let mount = mounts::covering(&table, &path);
        if mount != mounts::covering(&before, &path) {
            continue;
        }
        let fstab =
            if table.is_empty() { String::new() } else { std::fs::read_to_string("/etc/fstab").unwrap_or_default() };
        let unmounted = mounts::unmounted(&fstab, &table);
        if unmounted
            .iter()
            .any(|point| path.starts_with(point) && mount.is_none_or(|own| point.starts_with(&own.point)))
        {
            return Err(Fault::new(FaultKind::Io, "its mount is in fstab but is not mounted"));
        }
        let below = |point: &Path| relative(point, &path).filter(|inside| !inside.is_empty());
        let nested =
            table.iter().filter_map(|other| Some(Mount { point: below(Path::new(&other.point))?, ..other.clone() }));
        let root = Root {
            path: path.to_string_lossy().into_owned(),
            nested: nested.collect(),
            unmounted: unmounted.iter().filter_map(|point| below(point)).collect(),
            // On Windows a mapped drive resolves to its UNC path.
            on_local_disk: mount
                .map_or(cfg!(windows) && !path.to_string_lossy().starts_with(r"\\?\UNC\"), Mount::is_local_disk),
            mount: mount.cloned(),
            #[cfg(unix)]
            inode: cap_std::fs::MetadataExt::ino(&own),
            #[cfg(not(unix))]
            inode: 0,
            birth_ns: own.created().ok().map(|time| nanos(time.into_std())),
        };
        let inside = table.iter().filter_map(|other| Some((below(Path::new(&other.point))?, other)));
        let all_mounts = mount.map(|own| (String::new(), own)).into_iter().chain(inside);
        let trust = all_mounts.map(|(point, mount)| (point, Trust::of(mount, mounts::raw_table))).collect();
        return Ok(OpenRoot { dir, configured: configured.to_owned(), root, trust });
    }
    Err(Fault::new(FaultKind::Io, "its mount keeps changing"))
}

/// Linux's SMB client keeps a file open for some seconds after it is closed. It then reads through that handle, even if
/// another machine has replaced the file. It makes an exception for a file whose locks a program has asked about.
#[cfg(target_os = "linux")]
fn close_for_good(file: cap_std::fs::File) {
    use rustix::process::{Flock, FlockType, fcntl_getlk};
    // The client may lock the range for an instant to find the answer, so the range is far beyond any file's end.
    let _ = fcntl_getlk(&file, &Flock { start: 1 << 62, length: 1, ..FlockType::ReadLock.into() });
}

#[cfg(not(target_os = "linux"))]
fn close_for_good(_file: cap_std::fs::File) {}

fn nanos(time: SystemTime) -> i64 {
    let saturated = |duration: std::time::Duration| i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX);
    time.duration_since(UNIX_EPOCH).map_or_else(|before| -saturated(before.duration()), saturated)
}

fn kind(file_type: FileType) -> Option<Kind> {
    [(file_type.is_file(), Kind::File), (file_type.is_dir(), Kind::Dir), (file_type.is_symlink(), Kind::Link)]
        .into_iter()
        .find_map(|(is, kind)| is.then_some(kind))
}

/// Converts `metadata`, leaving the change time and the inode at 0.
pub(crate) fn meta(metadata: &Metadata) -> Meta {
    #[cfg(unix)]
    let (mode, uid, gid) = {
        use cap_std::fs::MetadataExt;
        (metadata.mode() & 0o7777, metadata.uid(), metadata.gid())
    };
    #[cfg(not(unix))]
    let (mode, uid, gid) = (if metadata.permissions().readonly() { 0o444 } else { 0o666 }, 0, 0);
    let mtime_ns = metadata.modified().map_or(0, |time| nanos(time.into_std()));
    let kind = kind(metadata.file_type()).unwrap_or(Kind::Special);
    Meta { kind, size: metadata.len(), mtime_ns, mode, uid, gid, ctime_ns: 0, inode: 0 }
}

/// As `meta`, with the change time and the inode where `trust` allows them.
fn trusted_meta(metadata: &Metadata, trust: Trust) -> Meta {
    #[cfg(unix)]
    let (ctime_ns, inode) = {
        use cap_std::fs::MetadataExt;
        (metadata.ctime().saturating_mul(1_000_000_000).saturating_add(metadata.ctime_nsec()), metadata.ino())
    };
    #[cfg(not(unix))]
    let (ctime_ns, inode) = (0, 0);
    Meta {
        ctime_ns: if trust.ctime { ctime_ns } else { 0 },
        inode: if trust.inode { inode } else { 0 },
        ..meta(metadata)
    }
}

pub(crate) fn or_dot(dir: &str) -> &str {
    if dir.is_empty() { "." } else { dir }
}

impl OpenRoot {
    fn trust_at(&self, path: &str) -> Trust {
        let above = self.trust.iter().filter(|(point, _)| is_within(path, point));
        above.max_by_key(|(point, _)| point.len()).map(|(_, trust)| *trust).unwrap_or_default()
    }

    pub fn list(&self, dir: &str, heartbeat: Heartbeat<'_>) -> Result<Vec<Entry>, Fault> {
        let mut entries = Vec::new();
        for entry in self.dir.read_dir(or_dot(dir))? {
            let entry = entry?;
            // Some file systems leave the type out of a listing.
            let kind = match entry.file_type().ok().and_then(kind) {
                Some(kind) => kind,
                None => match entry.metadata() {
                    Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                    metadata => meta(&metadata?).kind,
                },
            };
            entries.push(match entry.file_name().into_string() {
                Ok(name) => Entry { name, kind, meta: None },
                Err(name) => Entry { name: name.to_string_lossy().into_owned(), kind: Kind::BadName, meta: None },
            });
            heartbeat();
        }
        Ok(entries)
    }

    pub fn stat(
        &self,
        dir: &str,
        names: &[String],
        heartbeat: Heartbeat<'_>,
    ) -> Result<Vec<Result<Meta, Fault>>, Fault> {
        let trust = self.trust_at(dir);
        let dir = self.dir.open_dir(or_dot(dir))?;
        let stat = |name| Ok(trusted_meta(&dir.symlink_metadata(name)?, trust));
        Ok(names.iter().inspect(|_| heartbeat()).map(stat).collect())
    }

    pub fn lstat(&self, path: &str) -> Result<Option<Meta>, Fault> {
        match self.dir.symlink_metadata(or_dot(path)).map_err(Fault::from) {
            Err(fault) if fault.kind == FaultKind::NotFound => Ok(None),
            metadata => Ok(Some(trusted_meta(&metadata?, self.trust_at(path)))),
        }
    }

    /// Reads links one at a time and never looks outside the root, where another mount might hang.
    pub fn resolve(&self, path: &str) -> Result<Resolved, Fault> {
        let leaves = || Fault::new(FaultKind::BadLink, "a link that leaves the source");
        let mut rest: VecDeque<String> = path.split('/').map(str::to_owned).collect();
        let mut real = String::new();
        let mut hops = 0;
        let mut found = None;
        while let Some(name) = rest.pop_front() {
            let next = match name.as_str() {
                ".." if real.is_empty() => return Err(leaves()),
                ".." => ymem_model::split(&real).0.to_owned(),
                "" | "." => real.clone(),
                _ => join(&real, &name),
            };
            found = self.lstat(&next)?;
            if found.is_none_or(|meta| meta.kind != Kind::Link) {
                real = next;
                continue;
            }
            hops += 1;
            if hops > MAX_LINK_HOPS {
                return Err(Fault::new(FaultKind::BadLink, "a link loop"));
            }
            let mut target = self.dir.read_link_contents(&next)?;
            if target.has_root() {
                let inside = target.strip_prefix(&self.root.path).or_else(|_| target.strip_prefix(&self.configured));
                target = Path::new(".").join(inside.map_err(|_| leaves())?);
                real.clear();
            }
            for component in target.components().rev() {
                let name = component.as_os_str().to_str().filter(|_| !matches!(component, Component::Prefix(_)));
                rest.push_front(name.ok_or_else(leaves)?.to_owned());
            }
        }
        Ok(Resolved { path: real, meta: found })
    }

    pub fn read(&self, path: &str, limit: u64, heartbeat: Heartbeat<'_>) -> Result<Content, Fault> {
        let mut file = self.open_quietly(path)?;
        let trust = self.trust_at(path);
        let before = trusted_meta(&file.metadata()?, trust);
        if before.kind != Kind::File {
            return Err(Fault::new(FaultKind::Io, "not a regular file"));
        }
        if before.size > limit {
            return Ok(Content { meta: before, bytes: None, unsettled: false });
        }
        let mut bytes = Vec::with_capacity(before.size as usize + 1);
        while (&mut file).take(CHUNK_BYTES as u64).read_to_end(&mut bytes)? == CHUNK_BYTES
            && bytes.len() as u64 <= limit
        {
            heartbeat();
        }
        let after = trusted_meta(&file.metadata()?, trust);
        if after == before && (bytes.len() as u64) < before.size {
            // The handle may be one that the SMB client has kept on the file that was here before.
            close_for_good(file);
            return Err(Fault::new(FaultKind::Io, "the read ended before the end of the file"));
        }
        let unsettled = after != before || nanos(SystemTime::now()).abs_diff(before.mtime_ns) < MTIME_STEP_NS;
        Ok(Content { meta: before, bytes: (bytes.len() as u64 <= limit).then_some(bytes), unsettled })
    }

    pub fn read_part(&self, path: &str, offset: u64, length: u64, heartbeat: Heartbeat<'_>) -> Result<Content, Fault> {
        let mut file = self.open_quietly(path)?;
        let meta = trusted_meta(&file.metadata()?, self.trust_at(path));
        if meta.kind != Kind::File {
            return Err(Fault::new(FaultKind::Io, "not a regular file"));
        }
        file.seek(SeekFrom::Start(offset))?;
        let mut part = file.take(length);
        let mut bytes = Vec::new();
        while (&mut part).take(CHUNK_BYTES as u64).read_to_end(&mut bytes)? > 0 {
            heartbeat();
        }
        Ok(Content { meta, bytes: Some(bytes), unsettled: false })
    }

    /// The client reuses a kept handle only for an open with the same flags, so both usual kinds are tried.
    pub fn drop_cache(&self, path: &str) {
        if let Ok(file) = self.open_quietly(path) {
            close_for_good(file);
        } else if let Ok(file) = self.dir.open(path) {
            close_for_good(file);
        }
    }

    /// Does not wait on a FIFO that took the file's place, and leaves the access time alone where that is allowed.
    fn open_quietly(&self, path: &str) -> io::Result<cap_std::fs::File> {
        let mut options = OpenOptions::new();
        options.read(true);
        #[cfg(unix)]
        {
            use cap_std::fs::OpenOptionsExt;
            use rustix::fs::OFlags;
            #[cfg(target_os = "linux")]
            match self.dir.open_with(path, options.custom_flags((OFlags::NONBLOCK | OFlags::NOATIME).bits() as i32)) {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {}
                opened => return opened,
            }
            options.custom_flags(OFlags::NONBLOCK.bits() as i32);
        }
        self.dir.open_with(path, &options)
    }
}
