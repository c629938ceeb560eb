//! The arguments and results of `/file` and `/page`.

use serde::Deserialize;

/// The header of `/page` that says how many pages the file has.
pub const PAGE_COUNT_HEADER: &str = "x-page-count";

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct OriginalArgs {
    pub source: String,
    pub path: String,
    pub page: Option<usize>,
    /// The long side of a page, in pixels.
    pub size: Option<u32>,
    /// The words to mark on a page.
    pub mark: Vec<String>,
}

/// Some bytes of a file as it is now.
pub struct FilePart {
    /// That of the whole file.
    pub size: u64,
    /// It changes when the file does.
    pub tag: String,
    pub bytes: Vec<u8>,
}

pub struct PageImage {
    pub pages: usize,
    /// A PNG or a JPEG file.
    pub bytes: Vec<u8>,
}
