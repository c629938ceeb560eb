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
            let (word, bits) = place(words.len(), field, terms.key());
            words[word] |= bits;
        }
    }
    Ok(words)
}

/// False only if no passage has `term` in `field`.
#[inline]
pub(super) fn may_hold(words: &[u64], field: Field, term: &[u8]) -> bool {
    words.is_empty() || {
        let (word, bits) = place(words.len(), field, term);
        words[word] & bits == bits
    }
}

/// Which of `words` words stands for the term, and which four of its bits. The hash is stored, so it must not change.
#[inline]
fn place(words: usize, field: Field, term: &[u8]) -> (usize, u64) {
    const FNV_OFFSET: u64 = 0xcbf2_9ce4_8422_2325;
    const FNV_PRIME: u64 = 0x100_0000_01b3;
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
    let hash = term.iter().fold(FNV_OFFSET, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(FNV_PRIME));
    let word = ((hash.wrapping_mul(MIXER) >> 32) * words as u64) >> 32;
    let of_field = (hash ^ (hash >> 29) ^ u64::from(field.field_id())).wrapping_mul(MIXER);
    (word as usize, [40, 46, 52, 58].into_iter().fold(0, |bits, shift| bits | 1 << ((of_field >> shift) & 63)))
}
