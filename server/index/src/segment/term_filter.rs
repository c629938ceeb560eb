//! A Bloom filter over a small segment's terms, in all fields.
//!
//! A search looks each term up in several fields of every segment. With hundreds of small sources nearly all of those
//! lookups find nothing, and would take most of its time. All the bits of a term are in one word, whatever its field.

use tantivy::SegmentReader;
use tantivy::schema::Field;

use crate::schema::FIELDS;

/// Larger segments are few, and their filters would slow indexing.
const MAX_PASSAGES: u32 = 2048;
const BITS_PER_TERM: usize = 16;

/// The filter's words. With none, the segment may hold any term.
pub(super) fn make(reader: &SegmentReader) -> tantivy::Result<Vec<u64>> {
    if reader.max_doc() > MAX_PASSAGES {
        return Ok(Vec::new());
    }
    let mut dictionaries = Vec::new();
    for (field, _) in FIELDS.schema.fields().filter(|(_, entry)| entry.is_indexed()) {
        dictionaries.push((field, reader.inverted_index(field)?));
    }
    let terms: usize = dictionaries.iter().map(|(_, inverted)| inverted.terms().num_terms()).sum();
    let mut words = vec![0; terms * BITS_PER_TERM / u64::BITS as usize + 1];
    for (field, inverted) in dictionaries {
        let mut terms = inverted.terms().stream()?;
        while terms.advance() {
            let hash = TermHash::of(terms.key());
            let word = hash.word(words.len());
            words[word] |= hash.bits(field);
        }
    }
    Ok(words)
}

/// It is stored in filters, so it must not change.
#[derive(Clone, Copy)]
pub(crate) struct TermHash(u64);

impl TermHash {
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

    pub fn of(term: &[u8]) -> Self {
        const FNV_OFFSET: u64 = 0xcbf2_9ce4_8422_2325;
        const FNV_PRIME: u64 = 0x100_0000_01b3;
        Self(term.iter().fold(FNV_OFFSET, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME)))
    }

    /// Which of a filter's `words` stands for the term.
    #[inline]
    fn word(self, words: usize) -> usize {
        (((self.0.wrapping_mul(Self::MIXER) >> 32) * words as u64) >> 32) as usize
    }

    /// The four bits of that word which stand for the term in `field`.
    #[inline]
    fn bits(self, field: Field) -> u64 {
        let mixed = (self.0 ^ (self.0 >> 29) ^ u64::from(field.field_id())).wrapping_mul(Self::MIXER);
        [40, 46, 52, 58].into_iter().fold(0, |bits, shift| bits | 1 << ((mixed >> shift) & 63))
    }
}

/// What one segment's filter says of one term.
#[derive(Clone, Copy)]
pub(crate) struct Presence {
    hash: TermHash,
    word: u64,
}

impl Presence {
    #[inline]
    pub(super) fn read(words: &[u64], hash: TermHash) -> Self {
        Self { hash, word: words.get(hash.word(words.len())).copied().unwrap_or(u64::MAX) }
    }

    /// False only if no passage has the term in `field`.
    #[inline]
    pub fn may_be_in(self, field: Field) -> bool {
        let bits = self.hash.bits(field);
        self.word & bits == bits
    }
}
