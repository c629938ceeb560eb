//! A file on its way from a source to the store.

use ymem_backend::rules::Rules;
use ymem_backend::{Content, Meta};
use ymem_extract::{Extracted, Method, Options};
use ymem_model::Problem;
use ymem_model::time::now_seconds;
use ymem_store::{Changes, FileStat, Identity, NewFile, PackedText, Put, Store, Version};

const LARGE_TEXT_BYTES: usize = 1 << 20;

/// A file that has been read and is not stored yet.
pub struct Fetched {
    pub path: String,
    pub content: Content,
    pub version: Version,
    pub options: Options,
    /// What the sandbox made of a document.
    pub extracted: Option<Result<Extracted, Problem>>,
    /// The code of an earlier extractor whose text for these bytes is to stay.
    pub kept: Option<u32>,
    /// For a member, the path and the version of the file on the source that holds it.
    pub container: Option<(String, Version)>,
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

fn pack(extracted: &Result<Extracted, Problem>) -> PackedText {
    let mut packed = PackedText::new(extracted.as_ref().map(|extracted| extracted.text.as_str()));
    if let Ok(extracted) = extracted {
        packed.leave_out(&extracted.unread);
        packed.add_cell_values(&extracted.cell_values);
        packed.has_members = extracted.has_members;
        packed.guessed_encoding = extracted.guessed_encoding.clone();
    }
    packed
}

impl Fetched {
    pub fn new(path: String, content: Content, rules: &Rules) -> Self {
        let options = Options::of(&path, content.bytes.as_deref().unwrap_or_default(), rules.encoding.as_deref());
        Self { path, version: version_of(&content), content, options, extracted: None, kept: None, container: None }
    }

    /// What `read_by` is once the file is stored.
    pub(super) fn read_by(&self) -> u32 {
        if self.content.unsettled { 0 } else { self.options.code() }
    }

    fn pack(&self) -> PackedText {
        match (&self.extracted, &self.content.bytes) {
            (Some(extracted), _) => pack(extracted),
            (None, Some(bytes)) => pack(&ymem_extract::extract(bytes, &self.options)),
            (None, None) => pack(&Err(Problem::OverMaxFileMb { size_mb: self.content.meta.size.div_ceil(1 << 20) })),
        }
    }

    /// Stores a large text in advance. Doing it inside `put` would keep the store's other writers waiting.
    pub(super) fn store_text_if_large(&self, store: &Store) -> ymem_store::Result<()> {
        let text_bytes = match &self.extracted {
            Some(extracted) => extracted.as_ref().map_or(0, |extracted| extracted.text.len()),
            None if self.options.method == Method::Text => self.content.bytes.as_ref().map_or(0, Vec::len),
            None => 0,
        };
        let key = (self.version, self.options.code());
        if text_bytes > LARGE_TEXT_BYTES && !store.reader()?.knows(key.0, key.1)? {
            store.add_large_text(now_seconds(), key, &self.pack())?;
        }
        Ok(())
    }

    /// `None` for a document that must be extracted first.
    pub(super) fn put(&self, changes: &mut Changes<'_>) -> ymem_store::Result<Option<Put>> {
        let extractor = self.kept.unwrap_or(self.options.code());
        if self.options.method != Method::Text && self.extracted.is_none() && !changes.knows(self.version, extractor)? {
            return Ok(None);
        }
        let file = NewFile {
            path: &self.path,
            stat: file_stat(self.content.meta),
            version: self.version,
            extractor,
            read_by: self.read_by(),
            container: self.container.as_ref().map(|(path, version)| (path.as_str(), *version)),
        };
        changes.put(&file, || self.pack()).map(Some)
    }
}
