//! Pure functions over text: decoding, folding, tokens, structure and passages.
//!
//! Nothing here knows about files, sources or the index. Internal to ymem: no stable API.

mod amount;
mod analyzer;
mod cell_values;
pub mod date;
mod editable;
mod encoded_data;
mod encoding;
mod file_name;
mod fold;
mod front_matter;
mod inline_marks;
mod language;
mod location;
mod markup;
mod numerals;
mod outline;
mod passages;
mod pinyin;
pub mod quoting;

pub use amount::amount;
pub use analyzer::{Analyzer, Token, TokenKind, Vocabulary, han_words};
pub use cell_values::{CellValue, REPEATED};
pub use editable::{EditError, Editable};
pub use encoding::{Decoded, decode, decode_as, unix_lines};
pub use file_name::FileName;
pub use fold::{fold, name_key, squash};
pub use front_matter::{MAX_HEADER_BYTES, field, header_fields, tags_of, texts_of};
pub use language::{is_filler, is_request_stem, is_stop_word, stem};
pub use location::Location;
pub use markup::{Element, Markup, is_web_address, markup};
pub use numerals::number_in;
pub use outline::{Heading, Link, Outline, Syntax, Table};
pub use passages::{Chunking, Passage, passages};

pub use self::pinyin::{Initials, Pinyin};

/// Changes whenever the same text would give other tokens or passages, so that shards rebuild.
pub const ANALYSIS_VERSION: u32 = 3;

/// The byte offset of the `n`th code point, or the length of `text` if it has fewer.
pub fn byte_of_char(text: &str, n: usize) -> usize {
    if text.len() <= n || text.as_bytes()[..n].is_ascii() {
        return n.min(text.len());
    }
    text.char_indices().nth(n).map_or(text.len(), |(at, _)| at)
}

/// How many line feeds `text` holds.
pub fn count_newlines(text: &str) -> usize {
    memchr::memchr_iter(b'\n', text.as_bytes()).count()
}
