//! How one file is to be read.

use encoding_rs::Encoding;
use ymem_markdown::{Result, Writer};
use ymem_model::Problem;

use crate::names::Method;

#[derive(Clone)]
pub struct Options {
    pub method: Method,
    /// The encoding of text that is neither UTF-8 nor marked. Without it, the encoding is guessed.
    pub encoding: Option<&'static Encoding>,
    /// What reads scans and pictures. It is set only for `Method::Ocr`.
    pub ocr: Option<ymem_ocr::Engine>,
}

impl Options {
    /// The options for the file at `path`. `encoding` is the name of the one that its source states.
    pub fn of(path: &str, bytes: &[u8], encoding: Option<&str>) -> Self {
        let encoding = encoding.and_then(|name| Encoding::for_label(name.as_bytes()));
        // Stating an encoding then leaves the stored texts of UTF-8 files as they are.
        let encoding = encoding.filter(|_| Encoding::utf8_valid_up_to(bytes) < bytes.len());
        Self { method: Method::of(path, bytes), encoding, ocr: None }
    }

    /// The number under which the text is stored: the same bytes and the same code always give the same text.
    pub fn code(&self) -> u32 {
        self.method.code(self.encoding.and_then(codepage::from_encoding).unwrap_or(0))
    }

    /// Decodes text, and tells `out` if its encoding is a guess.
    pub(crate) fn decode(&self, bytes: &[u8], out: &mut Writer) -> Result<String> {
        let decoded = ymem_text::decode_as(bytes, self.encoding).ok_or(Problem::Binary)?;
        if let Some(encoding) = decoded.guess {
            out.note_guessed_encoding(encoding.name());
        }
        Ok(decoded.text)
    }
}
