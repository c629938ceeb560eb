//! The text of a document, wherever it is kept.

use std::ops::Range;

use ymem_model::Result;
use ymem_store::{Position, Seek};
use ymem_sync::Source;
use ymem_text::{Outline, byte_of_char, count_newlines};

pub(crate) enum Body {
    /// In the store, from which any part can be read alone.
    Stored(ymem_store::Document),
    /// An earlier version, from the history.
    Kept(String),
}

impl Body {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Stored(stored) => stored.bytes,
            Self::Kept(text) => text.len(),
        }
    }

    pub fn seek(&self, source: &Source, target: Seek) -> Result<Position> {
        let text = match self {
            Self::Stored(stored) => return source.read(|_, reader| Ok(reader.seek(stored.text, target)?)),
            Self::Kept(text) => text,
        };
        let byte = match target {
            Seek::Char(char) => byte_of_char(text, char),
            Seek::Line(line) => text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum(),
        };
        Ok(Position { byte, char: text[..byte].chars().count(), line: count_newlines(&text[..byte]) + 1 })
    }

    pub fn text(&self, source: &Source, bytes: Range<usize>) -> Result<String> {
        match self {
            Self::Stored(stored) => source.read(|_, reader| Ok(reader.text(stored.text, bytes)?)),
            Self::Kept(text) => Ok(text[bytes].to_owned()),
        }
    }

    /// The whole text, and its structure.
    pub fn outlined(&self, source: &Source, path: &str) -> Result<(String, Outline)> {
        let text = self.text(source, 0..self.bytes())?;
        let extractor = if let Self::Stored(stored) = self { stored.extractor } else { 0 };
        let outline = Outline::parse(&text, ymem_extract::syntax(path, extractor));
        Ok((text, outline))
    }
}
