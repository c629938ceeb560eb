//! The parts of a document that ymem could not read, though it has the text of the rest.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// At most this many ranges of pages are named in a sentence, since every hit in the file repeats it.
const MAX_RANGES: usize = 20;

/// Stores keep these as JSON, so kinds and their fields stay. Pages count from 1, and ascend.
#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Unread {
    Scans {
        pages: Vec<usize>,
    },
    /// The pages have a text layer, but its characters are not those that are drawn.
    Garbled {
        pages: Vec<usize>,
    },
    BrokenPages {
        pages: Vec<usize>,
    },
    PastOcrLimit {
        pages: Vec<usize>,
        limit: usize,
    },
    /// Objects of other programs, which the document shows as pictures.
    Objects {
        count: usize,
    },
    /// The pictures of a document that has next to no text.
    Pictures {
        count: usize,
    },
    /// A sheet, a slide, a chapter or a mail's body. `name` says which, and `cause` is a problem's sentence.
    Part {
        name: String,
        cause: String,
    },
}

impl Unread {
    pub fn part(name: &str, cause: impl ToString) -> Self {
        Self::Part { name: name.chars().take(100).collect(), cause: cause.to_string().chars().take(200).collect() }
    }

    pub fn needs_ocr(&self) -> bool {
        matches!(self, Self::Scans { .. } | Self::Garbled { .. })
    }

    pub fn sentence(all: &[Self]) -> String {
        all.iter().map(Self::to_string).collect::<Vec<_>>().join("; ")
    }
}

impl fmt::Display for Unread {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scans { pages } => write_pages(f, pages, "is a scan", "are scans"),
            Self::Garbled { pages } => write_pages(f, pages, "has a garbled text layer", "have a garbled text layer"),
            Self::BrokenPages { pages } => write_pages(f, pages, "is damaged", "are damaged"),
            Self::PastOcrLimit { pages, limit } => {
                write_pages(f, pages, "is", "are")?;
                write!(f, " past the {limit} pages that OCR reads in one file")
            }
            Self::Objects { count: 1 } => write!(f, "an embedded object, such as an equation, is not read"),
            Self::Objects { count } => write!(f, "{count} embedded objects, such as equations, are not read"),
            Self::Pictures { count: 1 } => write!(f, "a picture is not read"),
            Self::Pictures { count } => write!(f, "{count} pictures are not read"),
            Self::Part { name, cause } => write!(f, "{name} is not read ({cause})"),
        }
    }
}

/// Writes `page 2` and the singular, or `pages 2-3, 7` and the plural.
fn write_pages(f: &mut fmt::Formatter<'_>, pages: &[usize], singular: &str, plural: &str) -> fmt::Result {
    if let [page] = pages {
        return write!(f, "page {page} {singular}");
    }
    let runs: Vec<&[usize]> = pages.chunk_by(|page, next| page + 1 == *next).collect();
    let (named, unnamed) = runs.split_at(runs.len().min(MAX_RANGES));
    let range = |run: &&[usize]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    write!(f, "pages {}", named.iter().map(range).collect::<Vec<_>>().join(", "))?;
    if !unnamed.is_empty() {
        write!(f, " and {} more", unnamed.concat().len())?;
    }
    write!(f, " {plural}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_named_as_ranges_and_a_long_list_is_counted() {
        let scans = |pages: Vec<usize>| Unread::Scans { pages }.to_string();
        assert_eq!(scans(vec![4]), "page 4 is a scan");
        assert_eq!(scans(vec![2, 3, 7]), "pages 2-3, 7 are scans");
        assert!(scans((1..100).step_by(2).collect()).ends_with(", 37, 39 and 30 more are scans"));
    }
}
