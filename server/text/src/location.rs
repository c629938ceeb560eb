//! Where text stood in the document that it was extracted from.

use std::fmt;

/// A part of a document. In extracted text, each begins with a mark on a line of its own.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Location {
    Page(usize),
    Slide(usize),
    Sheet(String),
    /// Unlike the others, this starts no new part. It gives the first row number of the table that follows.
    Row(usize),
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Page(number) => write!(f, "page {number}"),
            Self::Slide(number) => write!(f, "slide {number}"),
            Self::Sheet(name) => write!(f, "sheet {name}"),
            Self::Row(number) => write!(f, "row {number}"),
        }
    }
}

impl Location {
    /// The mark for this location. It is an HTML comment, so that rendered Markdown does not show it.
    pub fn mark(&self) -> String {
        format!("<!-- {} -->", self.to_string().replace("-->", "- ->"))
    }

    pub fn from_mark(line: &str) -> Option<Self> {
        match line.strip_prefix("<!-- ")?.strip_suffix(" -->")?.split_once(' ')? {
            ("page", number) => number.parse().ok().map(Self::Page),
            ("slide", number) => number.parse().ok().map(Self::Slide),
            ("row", number) => number.parse().ok().map(Self::Row),
            ("sheet", name) => Some(Self::Sheet(name.to_owned())),
            _ => None,
        }
    }
}
