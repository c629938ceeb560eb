//! Why a file that should be searchable has no text or not all of it, is not indexed at all, or cannot be drawn.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::unread::Unread;

/// Stores keep these as JSON and programs branch on `code`, so codes and their fields stay. More will be added.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema, thiserror::Error)]
#[serde(tag = "code", rename_all = "snake_case")]
pub enum Problem {
    // The file's content gave no text. It is still found by its name.
    #[error("not text: the content is binary")]
    Binary,
    #[error("damaged: {cause}")]
    Damaged { cause: String },
    #[error("encrypted: it needs a password")]
    Encrypted,
    #[error("no text: it is a scan or an image; set ocr on the source to read it")]
    Picture,
    #[error("no text: it is an archive under another name; rename it to .zip to have its files read")]
    Archive,
    #[error("no text: it is only a link to another file in its archive")]
    LinkInArchive,
    #[error("no text: files of this kind are known only by name")]
    NameOnly,
    #[error("no text: OCR found none")]
    OcrFoundNothing,
    #[error("too large: {size_mb} MB is over max_file_mb")]
    OverMaxFileMb { size_mb: u64 },
    #[error("too large: it inflates to over {limit_mb} MB, the limit for an archive; split it into smaller files")]
    InflatesTooFar { limit_mb: u64 },
    #[error(
        "too large: as Markdown its text is over {limit_mb} MB, the limit for one file; split it into smaller files"
    )]
    TooMuchText { limit_mb: u64 },
    /// `cause` is in the Office reader's own words, which name the limit and its value.
    #[error("too large: {cause}; split it into smaller files")]
    PastOfficeLimit { cause: String },

    // The file has text, or holds files that are read, but not all of it is.
    #[error("partly read: {}", Unread::sentence(unread))]
    PartlyRead { unread: Vec<Unread> },
    #[error("too large: it holds over {limit} files, the limit for an archive; split it into smaller ones")]
    TooManyMembers { limit: usize },
    #[error("too deep: files that are packed in each other are read {levels} levels deep; unpack it")]
    NestedTooDeep { levels: usize },

    // Reading was given up, and another try might succeed.
    #[error("gave up: its parser crashed")]
    ParserCrashed,
    #[error("gave up: reading it took over {seconds} s (extract_timeout)")]
    TookTooLong { seconds: u64 },
    #[error("gave up: reading it took over {limit_mb} MB (extract_memory_mb)")]
    TookTooMuchMemory { limit_mb: u64 },
    #[error("gave up: OCR failed on page {page}")]
    OcrFailed { page: usize },
    #[error("the OCR model cannot be loaded ({cause}); check ocr.detector and ocr.recognizer")]
    OcrModelFailed { cause: String },

    // A page cannot be drawn.
    #[error(
        "the page needs a Chinese, Japanese or Korean font that the file does not embed; download the file, or have an \
         admin install such a font on the server, as with fonts-noto-cjk"
    )]
    FontMissing,

    // The file or folder is not indexed.
    #[error("indexing it crashed ymem; change it, or try again with `ymem-config reindex --full`")]
    IndexingCrashed,
    #[error("cannot be read: {cause}")]
    Unreadable { cause: String },
    #[error("nested more than {levels} folders deep")]
    TooDeep { levels: usize },
    #[error("not a regular file: a FIFO, socket or device")]
    SpecialFile,
    #[error("its name is not UTF-8; rename it")]
    NameNotUtf8,
    #[error("a link, which a memory source does not follow")]
    LinkInMemory,
    #[error("a link to a place that may have other readers, which is not followed")]
    LinkUnderRules,
    #[error("a link to nothing")]
    LinkToNothing,
    #[error("a link to the folder {folder:?}, which is indexed under its own path")]
    LinkToFolder { folder: String },
    #[error("a link to a file that is not indexed")]
    LinkToUnindexed,
    /// It leaves the source, or never ends.
    #[error("{cause}")]
    BadLink { cause: String },

    /// From another version of ymem, which gave no code or one that is not known here.
    #[error("{text}")]
    Other { text: String },
}

impl Problem {
    /// The codes of the problems after which `reindex --full` reads a file again.
    pub const WORTH_A_RETRY: [&str; 4] = ["parser_crashed", "took_too_long", "took_too_much_memory", "ocr_failed"];

    /// A parser's message may quote any amount of the file, so it is cut short.
    pub fn damaged(cause: impl ToString) -> Self {
        Self::Damaged { cause: cause.to_string().chars().take(200).collect() }
    }

    /// What a hit and a document say in `unread`.
    pub fn unread(&self) -> String {
        match self {
            Self::PartlyRead { unread } => Unread::sentence(unread),
            other => other.to_string(),
        }
    }

    pub fn needs_ocr(&self) -> bool {
        match self {
            Self::PartlyRead { unread } => unread.iter().any(Unread::needs_ocr),
            other => *other == Self::Picture,
        }
    }

    pub fn to_json(&self) -> String {
        serde_json::json!(self).to_string()
    }

    pub fn from_json(json: String) -> Self {
        serde_json::from_str(&json).unwrap_or(Self::Other { text: json })
    }
}
