//! Rules files out for a literal or a regex without reading them.
//!
//! A file's fingerprint has a bit set for each run of four bytes in its text, whatever their case. Unlike the tokens, it
//! knows nothing of words, so it holds for any pattern. A bit may be set by another run, so it never rules a file in.

/// The bytes of text for each 64 bits. About half of the bits are then set.
const BYTES_PER_WORD: usize = 48;
const MAX_WORDS: usize = 1 << 15;
/// A long file has every short run of a phrase of common words, so one in this many runs of eight bytes has a bit too.
const LONG_RUNS_FOR_A_BIT: u32 = 4;

/// One character for all that are the same when case is ignored.
pub fn one_case(c: char) -> char {
    match c {
        '\0'..='\x7f' => c.to_ascii_lowercase(),
        '\u{3000}'..='\u{9fff}' => c,
        // Capitals come first, since σ and ς, or s and ſ, share only those.
        _ => c.to_uppercase().next().and_then(|capital| capital.to_lowercase().next()).unwrap_or(c),
    }
}

/// Calls `each` with the hash of every run, and whether that run has a bit. The caller can then do without a branch,
/// which would often be mispredicted.
fn hashes(chars: impl Iterator<Item = char>, mut each: impl FnMut(u32, bool)) {
    // This is the multiplier of Fibonacci hashing.
    let hash = |run: u64| (run.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32;
    let mut window = 0u64;
    let mut bytes = 0;
    let mut push = |byte: u8| {
        window = window << 8 | u64::from(byte);
        bytes += 1;
        each(hash(window & u64::from(u32::MAX)), bytes >= size_of::<u32>());
        let of_long_run = hash(window);
        each(of_long_run, (bytes >= size_of::<u64>()) & of_long_run.is_multiple_of(LONG_RUNS_FOR_A_BIT));
    };
    for c in chars {
        match u8::try_from(c) {
            Ok(byte) if byte.is_ascii() => push(byte),
            _ => c.encode_utf8(&mut [0; 4]).bytes().for_each(&mut push),
        }
    }
}

/// The word and the bit that stand for `hash` in a fingerprint of so many `words`.
fn place(hash: u32, words: usize) -> (usize, u64) {
    let bit = (u64::from(hash) * words as u64 * 64) >> 32;
    ((bit / 64) as usize, 1 << (bit % 64))
}

pub fn fingerprint(text: &str) -> Vec<u64> {
    let mut words = vec![0; text.len().div_ceil(BYTES_PER_WORD).min(MAX_WORDS)];
    let count = words.len();
    hashes(text.chars().map(one_case), |hash, has_bit| {
        let (word, bit) = place(hash, count);
        words[word] |= bit * u64::from(has_bit);
    });
    words
}

/// What a text must hold for a pattern to match in it.
#[derive(Clone, Debug)]
pub enum Grams {
    One(u32),
    /// With no parts, this rules nothing out.
    All(Vec<Grams>),
    Any(Vec<Grams>),
}

impl Grams {
    /// The grams of characters that have gone through [`one_case`].
    pub fn of(literal: &str) -> Self {
        let mut grams = Vec::new();
        hashes(literal.chars(), |hash, has_bit| grams.extend(has_bit.then_some(Self::One(hash))));
        Self::All(grams)
    }

    /// Whether a text may match. Its fingerprint has so many `words`, which `word` reads.
    pub fn may_match(&self, words: usize, word: &impl Fn(usize) -> u64) -> bool {
        match self {
            Self::One(hash) => {
                let (index, bit) = place(*hash, words);
                word(index) & bit != 0
            }
            Self::All(parts) => parts.iter().all(|part| part.may_match(words, word)),
            Self::Any(parts) => parts.iter().any(|part| part.may_match(words, word)),
        }
    }
}
