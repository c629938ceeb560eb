//! Words and identifiers in scripts that use spaces.
//!
//! `KM8800-24P` is two words, each with a position. Their parts (`km`, `8800`, `24`) and the whole identifier share
//! those positions, so a phrase matches however its words are cased or joined.

use std::ops::Range;

use unicode_normalization::UnicodeNormalization;

use crate::analyzer::{Emitter, TokenKind, numbers};
use crate::fold::{Class, Folded, fold};

/// A word with more parts than this is taken for a hash or encoded data, and is not split.
const MAX_PARTS: usize = 8;
const MAX_WORDS_IN_WHOLE: usize = 8;

/// Emits the identifier that starts at unit `start`, and returns the unit after it.
pub(crate) fn read(folded: &Folded, start: usize, out: &mut Emitter<'_>) -> usize {
    let is_word = |unit: usize| folded.units[unit].class.is_alphanumeric();
    let mut from = start;
    let mut words = 0;
    let end = loop {
        let to = (from..).find(|&unit| !is_word(unit)).unwrap_or(from);
        out.advance();
        out.stemmed(TokenKind::Word, folded.slice(from, to), from..to);
        parts(folded, from..to, out);
        other_forms(folded, from..to, out);
        words += 1;
        let next = match folded.byte(to) {
            // A line may wrap after a hyphen, inside a word.
            b'-' if folded.byte(to + 1) == b'\n' && folded.units[to + 2].class == Class::Lower => to + 2,
            b'-' | b'.' => to + 1,
            b'_' => (to..).find(|&unit| folded.byte(unit) != b'_').unwrap_or(to),
            _ => break to,
        };
        if !is_word(next) {
            break to;
        }
        from = next;
    };
    if (2..=MAX_WORDS_IN_WHOLE).contains(&words) {
        whole(folded, start..end, out);
    }
    suffix(folded, from, end, out)
}

/// Emits what else the word at `word` may be typed as, alone or with what follows it.
#[inline]
fn other_forms(folded: &Folded, word: Range<usize>, out: &mut Emitter<'_>) {
    let text = folded.slice(word.start, word.end);
    if folded.units[word.start].class == Class::Digit {
        let rest = folded.rest(word.start);
        if let Some(number) = (word.start >= out.number_end).then(|| numbers::plain_number(rest)).flatten() {
            out.number_end = out.derived(TokenKind::Whole, word.start, number);
        }
        if let Some(number) = numbers::document_number(rest) {
            out.derived(TokenKind::Reference, word.start, number);
        }
        return;
    }
    if let Some(code) = numbers::joined_code(text, folded.rest(word.end)) {
        out.derived(TokenKind::Part, word.start, code);
    }
    // In JSON and in source code, a word may follow an escaped line break or tab.
    if word.start > 0 && folded.byte(word.start - 1) == b'\\' && word.len() > 3 && text.starts_with(['n', 't']) {
        out.stemmed(TokenKind::Part, &text[1..], word.start + 1..word.end);
    }
    let span = out.span(word.clone());
    if span.len() != text.len() && text.is_ascii() {
        let written = out.original[span].to_lowercase().nfc().collect::<String>();
        if written.contains(['ä', 'ö', 'ü']) {
            let without_umlauts = written.replace('ä', "ae").replace('ö', "oe").replace('ü', "ue");
            out.stemmed(TokenKind::Whole, &fold(&without_umlauts), word);
        }
    }
}

/// Emits the parts of a word such as `getUserName` or `km8800`, split where the case changes or digits begin or end.
fn parts(folded: &Folded, word: Range<usize>, out: &mut Emitter<'_>) {
    let class = |unit: usize| folded.units[unit].class;
    let starts_part = |unit: usize| match (class(unit - 1), class(unit)) {
        (Class::Lower, Class::Lower) | (Class::Upper, Class::Lower) | (Class::Digit, Class::Digit) => false,
        // A capital starts a part if two lower-case letters follow it. This splits HTTPServer, but not URLs.
        (Class::Upper, Class::Upper) => class(unit + 1) == Class::Lower && class(unit + 2) == Class::Lower,
        _ => true,
    };
    // Most words have no digits or inner capitals, and so no parts. This is the cheapest test for that.
    if class(word.start) != Class::Digit
        && folded.units[word.start + 1..word.end].iter().all(|unit| unit.class == Class::Lower)
    {
        return;
    }
    let cuts = (word.start + 1..word.end).filter(|&unit| starts_part(unit));
    let count = cuts.clone().count();
    let text = folded.slice(word.start, word.end);
    if count == 0 {
        let number = text.trim_start_matches('0');
        if class(word.start) == Class::Digit && !number.is_empty() && number.len() < text.len() {
            out.plain(TokenKind::Part, number, word);
        }
    } else if let Some(digits) = text.strip_prefix("0x").filter(|digits| !digits.is_empty()) {
        out.plain(TokenKind::Part, digits, word.start + 2..word.end);
    } else if count < MAX_PARTS {
        let mut from = word.start;
        for to in cuts.chain([word.end]) {
            if to - from > 1 || class(from) == Class::Digit {
                out.stemmed(TokenKind::Part, folded.slice(from, to), from..to);
            }
            // People leave out the zeros in PO0007315, with the letters or without.
            let number = folded.slice(from, to).trim_start_matches('0');
            if folded.byte(from) == b'0' && !number.is_empty() {
                out.plain(TokenKind::Part, number, from..to);
                if from > word.start {
                    out.plain(TokenKind::Part, &[folded.slice(word.start, from), number].concat(), word.start..to);
                }
            }
            from = to;
        }
    }
}

/// Emits the identifier without `-`, `_` and `.`, so that `max_retry_ms` matches `maxRetryMs` and `e-mail` matches
/// `email`. A separator between digits stays, so that `1.23` does not match `12.3`.
fn whole(folded: &Folded, range: Range<usize>, out: &mut Emitter<'_>) {
    let class = |unit: usize| folded.units[unit].class;
    let kept = |&unit: &usize| {
        class(unit).is_alphanumeric() || (class(unit - 1) == Class::Digit && class(unit + 1) == Class::Digit)
    };
    let mut text = String::with_capacity(range.len());
    let mut from = range.start;
    for joiner in range.clone().filter(|unit| !kept(unit)).chain([range.end]) {
        text.push_str(folded.slice(from, joiner));
        from = joiner + 1;
    }
    out.stemmed(TokenKind::Whole, &text, range.clone());

    // Also emit a version number that is inside a longer name, as in v4.12.7 or tidb-4.12.7-linux.
    if !text.contains('.') {
        return;
    }
    let in_number = |unit: usize| class(unit) == Class::Digit || (folded.byte(unit) == b'.' && kept(&unit));
    let mut from = range.start;
    while from < range.end {
        let to = (from..range.end).find(|&unit| !in_number(unit)).unwrap_or(range.end);
        if to - from < range.len() && folded.slice(from, to).contains('.') {
            out.plain(TokenKind::Whole, folded.slice(from, to), from..to);
        }
        from = to + 1;
    }
}

/// Emits `C++` and `C#` with their signs, and skips the `'s` of a possessive. Returns the unit to continue from.
fn suffix(folded: &Folded, word: usize, end: usize, out: &mut Emitter<'_>) -> usize {
    let rest = folded.rest(end);
    let ends_word = |length: usize| !folded.units[end + length].class.is_alphanumeric();
    if rest.starts_with("++") {
        out.plain(TokenKind::Whole, folded.slice(word, end + 2), word..end + 2);
    } else if rest.starts_with('#') && end - word == 1 && ends_word(1) {
        out.plain(TokenKind::Whole, folded.slice(word, end + 1), word..end + 1);
    } else if rest.starts_with("'s") && ends_word(2) {
        return end + 2;
    }
    end
}
