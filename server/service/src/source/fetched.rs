//! A file on its way from a source to the store.

use ymem_extract::Method;
use ymem_source::{Content, Extracted, Meta, split};
use ymem_store::{Changes, FileStat, Identity, PackedText, Put, Version};

use super::Source;

/// A file that has been read and is not stored yet.
pub(crate) struct Fetched {
    pub path: String,
    pub content: Content,
    pub method: Method,
    /// What the sandbox made of a document.
    pub extracted: Option<Extracted>,
}

pub(crate) fn file_stat(meta: Meta) -> FileStat {
    let identity = Identity { ctime_ns: meta.ctime_ns, inode: meta.inode.cast_signed() };
    FileStat { size: meta.size, mtime_ns: meta.mtime_ns, mode: meta.mode, uid: meta.uid, gid: meta.gid, identity }
}

/// A file too large to read is versioned by its size and mtime.
pub(crate) fn version_of(content: &Content) -> Version {
    match &content.bytes {
        Some(bytes) => Version::of(bytes),
        None => Version::of(format!("\0unread {} {}", content.meta.size, content.meta.mtime_ns).as_bytes()),
    }
}

impl Fetched {
    pub fn version(&self) -> Version {
        version_of(&self.content)
    }

    pub fn new(path: String, content: Content) -> Self {
        let method = content.bytes.as_deref().map_or(Method::Text, |bytes| Method::of(&path, bytes));
        Self { path, content, method, extracted: None }
    }

    /// `None` for a document that must be extracted first.
    pub fn put(&self, changes: &mut Changes<'_>) -> ymem_store::Result<Option<Put>> {
        let (version, code) = (self.version(), self.method.code());
        if self.method != Method::Text && self.extracted.is_none() && !changes.knows(version, code)? {
            return Ok(None);
        }
        let pack = |text: &Extracted| PackedText::new(text.as_deref().map_err(String::as_str));
        let extract = || match (&self.extracted, &self.content.bytes) {
            (Some(text), _) => pack(text),
            (None, Some(bytes)) => {
                pack(&ymem_extract::extract(bytes, Method::Text).map_err(|problem| problem.to_string()))
            }
            (None, None) => {
                pack(&Err(format!("too large: {} MB is over max_file_mb", self.content.meta.size.div_ceil(1 << 20))))
            }
        };
        changes
            .put(&self.path, file_stat(self.content.meta), (version, code), self.content.unsettled, extract)
            .map(Some)
    }

    /// False for a document that must be extracted first. The rules may have changed since the file was read.
    pub fn put_if_admitted(&self, source: &Source, changes: &mut Changes<'_>) -> ymem_store::Result<bool> {
        let (dir, name) = split(&self.path);
        Ok(source.settings().rules.against_path(dir, name).is_some() || self.put(changes)?.is_some())
    }
}
