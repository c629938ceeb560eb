//! Detects the encoding of a file's bytes, and decodes and encodes text.

use std::borrow::Cow;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{BIG5, Encoding, GB18030, GBK, UTF_8, UTF_16BE, UTF_16LE};

pub(crate) const BOM: char = '\u{feff}';
const SAMPLE_BYTES: usize = 64 << 10;

/// The text of a file, with no BOM and LF line ends. `None` if the bytes are not text.
pub fn decode(bytes: &[u8]) -> Option<String> {
    Some(decode_as(bytes, None)?.text)
}

pub struct Decoded {
    pub text: String,
    /// The encoding, if nothing but the frequency of the bytes spoke for it.
    pub guess: Option<&'static Encoding>,
}

/// As [`decode`]. Bytes that are neither UTF-8 nor marked are taken to be in the `stated` encoding, if there is one.
pub fn decode_as(bytes: &[u8], stated: Option<&'static Encoding>) -> Option<Decoded> {
    let encoding = detect(bytes, stated)?;
    let raw = encoding.decode_without_bom_handling(bytes).0;
    let guess = Some(encoding).filter(|encoding| stated.is_none() && encoding.output_encoding() != UTF_8);
    Some(Decoded { text: unix_lines(raw.trim_start_matches(BOM)).into_owned(), guess })
}

/// Turns CRLF and lone CR into LF.
pub fn unix_lines(text: &str) -> Cow<'_, str> {
    match memchr::memchr(b'\r', text.as_bytes()) {
        Some(_) => text.replace("\r\n", "\n").replace('\r', "\n").into(),
        None => text.into(),
    }
}

pub(crate) fn detect(bytes: &[u8], stated: Option<&'static Encoding>) -> Option<&'static Encoding> {
    if let Some((encoding, _)) = Encoding::for_bom(bytes) {
        return Some(encoding);
    }
    let sample = &bytes[..bytes.len().min(SAMPLE_BYTES)];
    let binary = looks_binary(sample);
    if !binary && Encoding::utf8_valid_up_to(bytes) == bytes.len() {
        return Some(UTF_8);
    }
    // chardetng does not detect UTF-16.
    let little = utf16_fit(sample, u16::from_le_bytes);
    let big = utf16_fit(sample, u16::from_be_bytes);
    if little.max(big) >= 0.9 {
        return Some(if little >= big { UTF_16LE } else { UTF_16BE });
    }
    if binary {
        return None;
    }
    if is_mostly_utf8(bytes) {
        return Some(UTF_8);
    }
    if stated.is_some() {
        return stated;
    }
    let from = Encoding::ascii_valid_up_to(bytes).saturating_sub(16);
    let to = bytes.len().min(from + SAMPLE_BYTES);
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&bytes[from..to], to == bytes.len());
    let guess = detector.guess(None, Utf8Detection::Deny);
    Some(if guess == GBK { GB18030 } else { guess })
}

/// Whether the sample has many NUL or control bytes. A few are allowed, since logs and pasted notes can have them.
fn looks_binary(sample: &[u8]) -> bool {
    let controls = sample.iter().filter(|&&b| b < 0x20 && !matches!(b, 0x07..=0x0d | 0x1a | 0x1b)).count();
    let nuls = memchr::memchr_iter(0, sample).count();
    (nuls > 1 && nuls * 100 > sample.len()) || (controls > 2 && controls * 25 > sample.len())
}

/// Whether the bytes are UTF-8 apart from a cut-off last character, or a few bytes pasted in from another encoding.
fn is_mostly_utf8(bytes: &[u8]) -> bool {
    let mut wide = 0;
    let mut broken = 0;
    let mut rest = bytes.len();
    for chunk in bytes.utf8_chunks() {
        wide += chunk.valid().bytes().filter(|&b| b >= 0xc0).count();
        rest -= chunk.valid().len() + chunk.invalid().len();
        broken += usize::from(!chunk.invalid().is_empty() && rest > 0);
    }
    wide > broken * 4
}

/// Decodes `sample` as UTF-16, and returns the fraction of its code units that belong to everyday characters.
fn utf16_fit(sample: &[u8], unit: fn([u8; 2]) -> u16) -> f32 {
    let (pairs, odd) = sample[..sample.len().min(4096)].as_chunks::<2>();
    if !odd.is_empty() || pairs.len() < 2 || (pairs.len() < 4 && !sample.contains(&0)) {
        return 0.0;
    }
    // Legacy double-byte text looks like Hangul when read as UTF-16. It never has a zero byte,
    // so Hangul counts only if the sample has one.
    let hangul_counts = sample.contains(&0);
    let everyday = |c: &char| match *c {
        '\t' | '\n' | '\r' | ' '..='~' | '\u{a0}'..='\u{17f}' | '\u{386}'..='\u{45f}' | '\u{5d0}'..='\u{66f}' => true,
        '\u{2010}'..='\u{2027}' | '\u{3000}'..='\u{30ff}' | '\u{ff01}'..='\u{ff5e}' | '\u{1f300}'..='\u{1faff}' => true,
        '\u{ac00}'..='\u{d7a3}' => hangul_counts,
        '\u{4e00}'..='\u{9fff}' => is_common_han(*c),
        _ => false,
    };
    let chars = char::decode_utf16(pairs.iter().map(|&pair| unit(pair)));
    chars.flatten().filter(everyday).map(char::len_utf16).sum::<usize>() as f32 / pairs.len() as f32
}

/// Whether a Han character is in level 1 of GB2312 or Big5, where each puts the characters in daily use.
fn is_common_han(c: char) -> bool {
    let mut buffer = [0; 4];
    let text = &*c.encode_utf8(&mut buffer);
    matches!(*GBK.encode(text).0, [0xb0..=0xd7, 0xa1..=0xfe]) || matches!(*BIG5.encode(text).0, [0xa4..=0xc6, _])
}

/// The bytes of `text` in `encoding`, or the first character that it cannot hold.
pub(crate) fn encode(text: &str, encoding: &'static Encoding) -> Result<Vec<u8>, char> {
    if encoding == UTF_16LE {
        return Ok(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    }
    if encoding == UTF_16BE {
        return Ok(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    match encoding.encode(text) {
        (bytes, _, false) => Ok(bytes.into_owned()),
        _ => Err(text.chars().find(|c| encoding.encode(c.encode_utf8(&mut [0; 4])).2).unwrap_or('\u{fffd}')),
    }
}

#[cfg(test)]
mod tests {
    use encoding_rs::{EUC_KR, SHIFT_JIS, WINDOWS_1251, WINDOWS_1252};

    use super::*;

    #[test]
    fn reads_common_encodings() {
        for (text, encodings) in [
            ("固定资产盘点记录，请各部门核对", &[UTF_8, GB18030, UTF_16LE, UTF_16BE][..]),
            ("固定資產盤點記錄，請各部門核對", &[BIG5, UTF_16LE, UTF_16BE]),
            ("Le café était déjà fermé à midi.", &[WINDOWS_1252, UTF_16LE, UTF_16BE]),
            ("Привет, это заметка о встрече", &[WINDOWS_1251, UTF_16LE]),
            ("これは会議の記録です。よろしく", &[SHIFT_JIS, UTF_16BE]),
            ("오늘 회의록을 정리했습니다", &[EUC_KR, UTF_16LE]),
            ("plain ascii\n", &[UTF_8, UTF_16LE, UTF_16BE]),
        ] {
            for encoding in encodings {
                assert_eq!(decode(&encode(text, encoding).unwrap()).as_deref(), Some(text), "{}", encoding.name());
            }
        }
    }

    #[test]
    fn utf8_cut_in_mid_character_stays_utf8() {
        assert_eq!(decode(&"库存告警".as_bytes()[..10]).unwrap(), "库存告\u{fffd}");
    }

    #[test]
    fn one_stray_nul_does_not_make_a_short_note_binary() {
        assert_eq!(decode("库存\0告警\n".as_bytes()).unwrap(), "库存\0告警\n");
    }

    #[test]
    fn random_bytes_are_not_text() {
        let counting: Vec<u8> = (0..1000u16).flat_map(u16::to_le_bytes).collect();
        assert_eq!((decode(&[0, 1, 2, 3].repeat(100)), decode(&counting)), (None, None));
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let bytes: Vec<u8> = [0].into_iter().chain((0..511).map(|_| rng.u8(..))).collect();
            assert_eq!(decode(&bytes), None);
        }
    }
}
