//! Rules about terms that a query and the index must agree on.

use ymem_text::TokenKind;

/// Whether the token is a two-character Chinese word, which repeats a bigram. It is indexed as the bigram only, and a
/// query adds the word's weight to that bigram.
pub fn is_bigram_again(kind: TokenKind, surface: &str) -> bool {
    kind == TokenKind::HanWord && surface.chars().nth(2).is_none()
}

/// The term for a note's date. The year or the day is `None` in the terms that match any year or a whole month.
pub fn date_term(year: Option<i16>, month: i8, day: Option<i8>) -> String {
    format!("#{}-{month}-{}", year.unwrap_or(0), day.unwrap_or(0))
}
