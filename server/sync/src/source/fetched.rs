//! A file on its way from a source to the store.

use ymem_backend::{Content, Extracted, Meta};
use ymem_extract::Method;
use ymem_model::Problem;
use ymem_model::time::now_seconds;
use ymem_store::{Changes, FileStat, Identity, PackedText, Put, Store, Version};

const LARGE_TEXT_BYTES: usize = 1 << 20;

/// A file that has been read and is not stored yet.
pub struct Fetched {
    pub path: String,
    pub content: Content,
    pub version: Version,
    pub method: Method,
    /// What the sandbox made of a document.
    pub extracted: Option<Extracted>,
}

pub fn file_stat(meta: Meta) -> FileStat {
    let identity = Identity { ctime_ns: meta.ctime_ns, inode: meta.inode.cast_signed() };
    FileStat { size: meta.size, mtime_ns: meta.mtime_ns, mode: meta.mode, uid: meta.uid, gid: meta.gid, identity }
}

/// A file too large to read is versioned by its size and mtime.
pub fn version_of(content: &Content) -> Version {
    match &content.bytes {
        Some(bytes) => Version::of(bytes),
        None => Version::of(format!("\0unread {} {}", content.meta.size, content.meta.mtime_ns).as_bytes()),
    }
}

impl Fetched {
    pub fn new(path: String, content: Content) -> Self {
        let method = content.bytes.as_deref().map_or(Method::Text, |bytes| Method::of(&path, bytes));
        Self { path, version: version_of(&content), content, method, extracted: None }
    }

    fn pack(&self) -> PackedText {
        match (&self.extracted, &self.content.bytes) {
            (Some(extracted), _) => PackedText::new(extracted.as_deref()),
            (None, Some(bytes)) => PackedText::new(ymem_extract::extract(bytes, Method::Text).as_deref()),
            (None, None) => {
                let size_mb = self.content.meta.size.div_ceil(1 << 20);
                PackedText::new(Err(&Problem::OverMaxFileMb { size_mb }))
            }
        }
    }

    /// Stores a large text in advance. Doing it inside `put` would keep the store's other writers waiting.
    pub(super) fn store_text_if_large(&self, store: &Store) -> ymem_store::Result<()> {
        let text_bytes = match &self.extracted {
            Some(text) => text.as_ref().map_or(0, String::len),
            None if self.method == Method::Text => self.content.bytes.as_ref().map_or(0, Vec::len),
            None => 0,
        };
        let key = (self.version, self.method.code());
        if text_bytes > LARGE_TEXT_BYTES && !store.reader()?.knows(key.0, key.1)? {
            store.add_large_text(now_seconds(), key, &self.pack())?;
        }
        Ok(())
    }

    /// `None` for a document that must be extracted first.
    pub(super) fn put(&self, changes: &mut Changes<'_>) -> ymem_store::Result<Option<Put>> {
        let key = (self.version, self.method.code());
        if self.method != Method::Text && self.extracted.is_none() && !changes.knows(key.0, key.1)? {
            return Ok(None);
        }
        changes.put(&self.path, file_stat(self.content.meta), key, self.content.unsettled, || self.pack()).map(Some)
    }
}
