//! Stores text in compressed blocks, so that reading part of a large document decompresses only that part.

use std::cell::RefCell;

use ymem_model::{Problem, Unread};
use zstd::bulk::{Compressor, Decompressor};

use crate::{Result, StoreError};

pub(crate) const BLOCK_BYTES: usize = 8 << 10;
pub(crate) const BLOCK_BITS: u32 = 24;

thread_local! {
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::new({
        let mut compressor = Compressor::default();
        // Neither call can fail: both values are within zstd's bounds.
        let _ = compressor.set_compression_level(3).and_then(|()| compressor.include_checksum(true));
        compressor
    });
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

/// The id of a stored text. A store never reuses an id.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct TextId(pub u64);

impl TextId {
    pub(crate) fn block(self, number: usize) -> u64 {
        self.0 << BLOCK_BITS | number as u64
    }
}

/// A text ready to be stored.
pub struct PackedText {
    pub(crate) bytes: usize,
    pub(crate) chars: usize,
    /// Why the file has no text or not all of it, as a `Problem` in JSON.
    pub(crate) problem: Option<String>,
    pub has_members: bool,
    pub guessed_encoding: Option<String>,
    pub(crate) cell_values: Option<Vec<u8>>,
    pub(crate) blocks: Vec<Block>,
}

pub(crate) struct Block {
    pub chars_before: usize,
    pub newlines_before: usize,
    pub data: Vec<u8>,
}

impl PackedText {
    /// Compresses a file's text, or records the problem that explains why it has none.
    pub fn new(text: std::result::Result<&str, &Problem>) -> Self {
        let bytes = text.unwrap_or_default().as_bytes();
        let mut chars = 0;
        let mut newlines = 0;
        let blocks = bytes.chunks(BLOCK_BYTES).map(|chunk| {
            let block = Block { chars_before: chars, newlines_before: newlines, data: compress(chunk) };
            chars += chunk.iter().filter(|&&byte| starts_char(byte)).count();
            newlines += chunk.iter().filter(|&&byte| byte == b'\n').count();
            block
        });
        let blocks = blocks.collect();
        let problem = text.err().map(Problem::to_json);
        Self {
            bytes: bytes.len(),
            chars,
            problem,
            has_members: false,
            guessed_encoding: None,
            cell_values: None,
            blocks,
        }
    }

    pub fn add_cell_values(&mut self, lines: &str) {
        self.cell_values = (!lines.is_empty()).then(|| compress(lines.as_bytes()));
    }

    /// Records what of the file is not in the text.
    pub fn leave_out(&mut self, unread: &[Unread]) {
        if !unread.is_empty() {
            self.problem = Some(Problem::PartlyRead { unread: unread.to_vec() }.to_json());
        }
    }
}

pub(crate) fn compress(bytes: &[u8]) -> Vec<u8> {
    COMPRESSOR.with_borrow_mut(|compressor| compressor.compress(bytes)).expect("zstd sizes its own output buffer")
}

pub(crate) fn decompress(data: &[u8], size: usize) -> Result<Vec<u8>> {
    DECOMPRESSOR
        .with_borrow_mut(|decompressor| decompressor.decompress(data, size))
        .map_err(|error| StoreError::Damaged(error.to_string()))
}

pub(crate) fn starts_char(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

#[derive(Clone, Copy, Debug)]
pub enum Seek {
    Char(usize),
    /// A line number, counted from 1.
    Line(usize),
}

/// A place in a text.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Position {
    pub byte: usize,
    pub char: usize,
    /// The line number, counted from 1.
    pub line: usize,
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{NewFile, Store, Version};

    #[test]
    fn seeking_agrees_with_the_text_across_block_edges() {
        let mut rng = fastrand::Rng::with_seed(5);
        let text: String = (0..30_000).map(|_| ['a', '库', '🙂', '\n'][rng.usize(..4)]).collect();
        let dir = tempfile::tempdir().unwrap();
        let store = Store::open(&dir.path().join("store.db")).unwrap();
        let pack = || PackedText::new(Ok(&text));
        store.change(0, |changes| changes.put(&NewFile::plain("a", Version::of(b"")), pack)).unwrap();
        let reader = store.reader().unwrap();
        let id = reader.document("a").unwrap().unwrap().text;
        let mut line = 1;
        for (char, (byte, c)) in text.char_indices().enumerate() {
            if (byte + 12) % BLOCK_BYTES < 24 {
                assert_eq!(reader.seek(id, Seek::Char(char)).unwrap(), Position { byte, char, line });
                let line_start = text[..byte].rfind('\n').map_or(0, |at| at + 1);
                assert_eq!(reader.seek(id, Seek::Line(line)).unwrap().byte, line_start);
                assert_eq!(reader.text(id, byte..text.len()).unwrap(), text[byte..]);
            }
            line += usize::from(c == '\n');
        }
        for past_the_end in [Seek::Char(usize::MAX), Seek::Line(line + 1)] {
            assert_eq!(reader.seek(id, past_the_end).unwrap(), Position { byte: text.len(), char: 30_000, line });
        }
    }
}
