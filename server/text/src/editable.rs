//! Edits that keep a file's encoding, BOM and line ends, and every byte they do not touch.

use std::ops::Range;

use encoding_rs::{Encoding, UTF_8};

use crate::encoding::{BOM, decode_as, detect, encode, unix_lines};

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("the file is not plain text")]
    Binary,
    #[error(
        "the file has bytes that are not valid {0}, and an edit would change them; save it as UTF-8 in an editor first"
    )]
    Lossy(&'static str),
    #[error(
        "the file is in {encoding}, which cannot hold {character:?}; leave that out, or save the file as UTF-8 in an editor first"
    )]
    Unencodable { encoding: &'static str, character: char },
    #[error(
        "the result would not read back as the same text in {0}; remove control characters, or save the file as UTF-8 in an editor first"
    )]
    Ambiguous(&'static str),
}

/// A text file's content as it is on disk. Text passed in and out has LF line ends and no BOM.
pub struct Editable {
    /// The text without the BOM, and with the file's own line ends.
    raw: String,
    bom: bool,
    encoding: &'static Encoding,
    stated: Option<&'static Encoding>,
    line_end: &'static str,
    lossless: bool,
}

impl Editable {
    /// Decodes a file for editing. Empty bytes give a new UTF-8 file with LF line ends.
    pub fn open(bytes: &[u8]) -> Result<Self, EditError> {
        Self::open_as(bytes, None)
    }

    /// As [`Self::open`], with the name of the encoding that the file's source states.
    pub fn open_as(bytes: &[u8], stated: Option<&str>) -> Result<Self, EditError> {
        let stated = stated.and_then(|name| Encoding::for_label(name.as_bytes()));
        let encoding = if bytes.is_empty() { UTF_8 } else { detect(bytes, stated).ok_or(EditError::Binary)? };
        let whole = encoding.decode_without_bom_handling(bytes).0;
        let lossless = encode(&whole, encoding).is_ok_and(|again| again == bytes);
        let raw = whole.strip_prefix(BOM).unwrap_or(&whole).to_owned();
        let crlf = raw.matches("\r\n").count();
        let lf = raw.matches('\n').count() - crlf;
        let cr = raw.matches('\r').count() - crlf;
        let line_end = if crlf > lf.max(cr) {
            "\r\n"
        } else if cr > lf {
            "\r"
        } else {
            "\n"
        };
        Ok(Self { bom: whole.starts_with(BOM), raw, encoding, stated, line_end, lossless })
    }

    pub fn text(&self) -> String {
        unix_lines(self.raw.trim_start_matches(BOM)).into_owned()
    }

    pub fn overwrite(&mut self, text: &str) {
        self.raw = self.native(text.trim_start_matches(BOM));
        self.lossless = true;
    }

    /// Adds `text` on a line of its own.
    pub fn append(&mut self, text: &str) {
        if !self.raw.is_empty() && !self.raw.ends_with(['\n', '\r']) {
            self.raw.push_str(self.line_end);
        }
        let text = self.native(text);
        self.raw.push_str(&text);
    }

    /// Replaces the text with an edited copy of [`Editable::text`]. Unlike `overwrite`, it keeps the original bytes
    /// before and after the part that changed.
    pub fn edit(&mut self, text: &str) {
        let old = unix_lines(&self.raw).into_owned();
        let new = unix_lines(text.trim_start_matches(BOM));
        let same = |(a, b): (char, char)| (a == b).then(|| a.len_utf8());
        let head: usize = old.chars().zip(new.chars()).map_while(same).sum();
        let tail: usize = old[head..].chars().rev().zip(new[head..].chars().rev()).map_while(same).sum();
        self.splice(std::iter::once(head..old.len() - tail), &new[head..new.len() - tail]);
        // The splice can put a CR next to an LF, which merges two line ends into one. Then replace the whole text.
        if self.text() != new {
            self.raw = self.native(&new);
        }
    }

    /// Replaces each range of [`Editable::text`] with `new`. The ranges are in order, and do not overlap.
    pub fn replace(&mut self, ranges: &[Range<usize>], new: &str) {
        let marks = self.raw.len() - self.raw.trim_start_matches(BOM).len();
        self.splice(ranges.iter().map(|range| marks + range.start..marks + range.end), new);
    }

    /// As `replace`, with offsets that count any further BOMs at the start.
    fn splice(&mut self, ranges: impl Iterator<Item = Range<usize>>, new: &str) {
        let raw = self.raw.as_bytes();
        let new = self.native(new);
        let mut in_text = 0;
        let mut in_raw = 0;
        let mut seek = |target: usize| {
            while in_text < target {
                in_raw += if raw[in_raw..].starts_with(b"\r\n") { 2 } else { 1 };
                in_text += 1;
            }
            in_raw
        };
        let mut edited = String::new();
        let mut copied = 0;
        for range in ranges {
            edited.push_str(&self.raw[copied..seek(range.start)]);
            edited.push_str(&new);
            copied = seek(range.end);
        }
        edited.push_str(&self.raw[copied..]);
        self.raw = edited;
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>, EditError> {
        let encoding = self.encoding.name();
        if !self.lossless {
            return Err(EditError::Lossy(encoding));
        }
        let whole = if self.bom { format!("{BOM}{}", self.raw) } else { self.raw.clone() };
        let bytes =
            encode(&whole, self.encoding).map_err(|character| EditError::Unencodable { encoding, character })?;
        // Without a BOM the encoding is a guess, and a short text can change the guess.
        if decode_as(&bytes, self.stated).is_none_or(|again| again.text != self.text()) {
            return Err(EditError::Ambiguous(encoding));
        }
        Ok(bytes)
    }

    fn native(&self, text: &str) -> String {
        unix_lines(text).replace('\n', self.line_end)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn replace_matches_the_same_edit_on_plain_text_and_keeps_other_line_ends() {
        let mut rng = fastrand::Rng::with_seed(2);
        let pieces = ["a", "b", "库", "\n", "\r\n", " "];
        for _ in 0..2000 {
            let mut some = |n| (0..n).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
            let (raw, old, new) = (some(30), some(2), some(3));
            let mut file = Editable::open(raw.as_bytes()).unwrap();
            let expected = file.text().replace(&*unix_lines(&old), &unix_lines(&new));
            let old = unix_lines(&old);
            let ranges: Vec<_> = file.text().match_indices(&*old).map(|(at, _)| at..at + old.len()).collect();
            file.replace(&ranges, &new);
            if ranges.is_empty() {
                assert_eq!(file.to_bytes().unwrap(), raw.as_bytes());
            }
            assert_eq!(file.text(), expected);
        }
        let mut mixed = Editable::open(b"\xef\xbb\xbfone\r\ntwo\nthree\r\n").unwrap();
        mixed.replace(std::slice::from_ref(&(8..13)), "3\n4");
        assert_eq!(mixed.to_bytes().unwrap(), b"\xef\xbb\xbfone\r\ntwo\n3\r\n4\r\n");
    }

    #[test]
    fn an_edit_gives_the_new_text_and_keeps_the_line_ends_around_it() {
        let mut rng = fastrand::Rng::with_seed(4);
        let pieces = ["a", "库", "存", "\n", "\r\n", "\r"];
        for _ in 0..2000 {
            let mut some = || (0..rng.usize(..8)).map(|_| pieces[rng.usize(..pieces.len())]).collect::<String>();
            let (mut file, new) = (Editable::open(some().as_bytes()).unwrap(), some());
            file.edit(&new);
            assert_eq!(file.text(), unix_lines(&new));
        }
        let mut mixed = Editable::open(b"one\r\ntwo\nthree\r\nfour\r\nfive\n").unwrap();
        mixed.edit("one\ntwo\n3\n3\nfour\nfive\n");
        assert_eq!(mixed.to_bytes().unwrap(), b"one\r\ntwo\n3\r\n3\r\nfour\r\nfive\n");
    }

    #[test]
    fn invalid_bytes_are_never_rewritten() {
        let bytes = ["库存告警已经处理完毕".as_bytes(), b"\xff tail"].concat();
        let mut file = Editable::open(&bytes).unwrap();
        file.append("more");
        assert_eq!(file.to_bytes(), Err(EditError::Lossy("UTF-8")));
        file.edit(&(file.text() + "more"));
        assert_eq!(file.to_bytes(), Err(EditError::Lossy("UTF-8")));
    }
}
