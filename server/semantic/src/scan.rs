//! Finds the vectors nearest to a query, in three stages. Sign bits (one bit a dimension) pick a shortlist, 8-bit
//! values score the shortlist, and 12-bit values rescore the best results.

use std::sync::Arc;

use memmap2::Mmap;
use rayon::prelude::*;

use crate::machine::{dot, vectorised};

/// Up to this many rows are all scored at 8 bits, with no shortlist. A source gets its `signs` file at this size.
pub(crate) const EXACT_ROWS: usize = 16_384;
/// The shortlist has this many rows for each result that is wanted.
const SHORTLIST: usize = 20;
/// The rows that one thread scans at a time.
const STRIDE: usize = 1 << 19;

/// A row starts with its text's key and its scale.
const ROW_HEAD: usize = size_of::<u64>() + size_of::<f32>();
/// This many top results are rescored at 12 bits, because 8 bits can put two close scores in the wrong order.
const REFINED: usize = 40;

/// Returns the size of a row: its header, a byte for each dimension, and then four bits for each dimension that hold
/// the rounding error.
pub(crate) fn row_bytes(width: usize) -> usize {
    ROW_HEAD + width + width.div_ceil(2)
}

/// The vector files, mapped at the length that they had at one moment.
pub(crate) struct Mapped {
    pub width: usize,
    pub rows: Mmap,
    /// The centroid of the rows that existed when the `signs` file was created, and that file. For each row, it has one
    /// bit a dimension that says whether the value is above the centroid's.
    pub signs: Option<(Arc<[f32]>, Mmap)>,
}

pub(crate) fn quantized(key: u64, vector: &[f32]) -> impl Iterator<Item = u8> {
    let scale = vector.iter().fold(f32::MIN_POSITIVE, |most, value| most.max(value.abs())) / 127.0;
    let small = move |value: &f32| (value / scale).round();
    let rest = move |value: &f32| (((value / scale - small(value) + 0.5) * 16.0) as u8).min(15);
    let rests = vector.chunks(2).map(move |pair| pair.iter().rev().fold(0, |byte, value| byte << 4 | rest(value)));
    key.to_le_bytes()
        .into_iter()
        .chain(scale.to_le_bytes())
        .chain(vector.iter().map(move |value| small(value) as i8 as u8))
        .chain(rests)
}

pub(crate) fn signs(vector: &[f32], centre: &[f32]) -> Vec<u64> {
    let word = |(values, centre): (&[f32], &[f32])| {
        values.iter().zip(centre).fold(0, |word, (value, centre)| word << 1 | u64::from(value > centre))
    };
    vector.chunks(64).zip(centre.chunks(64)).map(word).collect()
}

impl Mapped {
    pub fn len(&self) -> usize {
        self.rows.len() / row_bytes(self.width)
    }

    #[inline(always)]
    pub fn raw(&self, row: u32) -> &[u8] {
        &self.rows[row as usize * row_bytes(self.width)..][..row_bytes(self.width)]
    }

    pub fn key(&self, row: u32) -> u64 {
        u64::from_le_bytes(bytemuck::pod_read_unaligned(&self.raw(row)[..8]))
    }

    #[inline(always)]
    fn parts(&self, row: u32) -> (f32, &[i8]) {
        let raw = self.raw(row);
        (
            f32::from_le_bytes(bytemuck::pod_read_unaligned(&raw[8..ROW_HEAD])),
            bytemuck::cast_slice(&raw[ROW_HEAD..][..self.width]),
        )
    }

    pub fn vector(&self, row: u32) -> Vec<f32> {
        let (scale, values) = self.parts(row);
        let rests = self.raw(row)[ROW_HEAD + self.width..].iter().flat_map(|byte| [byte & 15, byte >> 4]);
        values
            .iter()
            .zip(rests)
            .map(|(&value, rest)| (f32::from(value) + (f32::from(rest) - 7.5) / 16.0) * scale)
            .collect()
    }
}

/// A query's vector, together with the snapshot of a source's vectors that it is compared with.
pub struct Probe {
    pub(crate) mapped: Arc<Mapped>,
    pub(crate) vector: Vec<f32>,
}

impl Probe {
    /// Returns the cosine between the query and `row`, or `None` if the row was added after this probe was made.
    #[inline]
    pub fn cosine(&self, row: u32) -> Option<f32> {
        let (scale, values) = ((row as usize) < self.mapped.len()).then(|| self.mapped.parts(row))?;
        Some(
            scale
                * vectorised(
                    #[inline(always)]
                    || dot(&self.vector, values),
                ),
        )
        .filter(|cosine| cosine.is_finite())
    }

    /// Finds the `count` nearest of `rows`, among the indexes that `admits` accepts. Returns their indexes in `rows`
    /// and their cosines, best first.
    pub fn nearest(&self, rows: &[u32], admits: &(dyn Fn(usize) -> bool + Sync), count: usize) -> Vec<(usize, f32)> {
        let mut found: Vec<(usize, f32)> = match self.mapped.signs.as_ref().filter(|_| rows.len() > EXACT_ROWS) {
            None => (0..rows.len()).filter(|&at| admits(at)).filter_map(|at| self.score(rows, at)).collect(),
            Some((centre, file)) => self.scan_by_signs(centre, file, rows, admits, count),
        };
        let best_first = |a: &(usize, f32), b: &(usize, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
        if found.len() > count {
            found.select_nth_unstable_by(count, best_first);
            found.truncate(count);
        }
        found.sort_unstable_by(best_first);
        for (at, cosine) in found.iter_mut().take(REFINED) {
            *cosine = dot(&self.vector, &self.mapped.vector(rows[*at]));
        }
        found.sort_by(best_first);
        found
    }

    #[inline]
    fn score(&self, rows: &[u32], at: usize) -> Option<(usize, f32)> {
        Some((at, self.cosine(rows[at])?))
    }

    /// Shortlists `rows` by the sign bits in `file`, and scores the shortlist. Many rows are split over threads.
    fn scan_by_signs(
        &self,
        centre: &[f32],
        file: &Mmap,
        rows: &[u32],
        admits: &(dyn Fn(usize) -> bool + Sync),
        count: usize,
    ) -> Vec<(usize, f32)> {
        let own = signs(&self.vector, centre);
        let all = bytemuck::cast_slice::<u8, u64>(&file[signs_start(centre.len())..]);
        let stride = rows.len().div_ceil(rows.len().div_ceil(STRIDE));
        let wanted = (count * SHORTLIST * stride / rows.len()).max(count);
        let scan = |(number, part): (usize, &[u32])| {
            let start = number * stride;
            let closest = vectorised_shortlist(&own, all, part, &|at: usize| admits(start + at), wanted);
            let indexes: Vec<usize> = closest.into_iter().map(|(_, at)| start + at as usize).collect();
            self.score_scattered(rows, &indexes)
        };
        // This thread scans the first part itself, instead of waiting for a pool thread to wake.
        let mut others = Vec::new();
        let mut first = Vec::new();
        rayon::in_place_scope(|scope| {
            if rows.len() > stride {
                scope.spawn(|_| others = rows.par_chunks(stride).enumerate().skip(1).flat_map_iter(&scan).collect());
            }
            first = scan((0, &rows[..stride]));
        });
        [first, others].concat()
    }

    /// Scores those of `rows` that are at `indexes`, which lie far apart in the file.
    fn score_scattered(&self, rows: &[u32], indexes: &[usize]) -> Vec<(usize, f32)> {
        let scored_bytes = ROW_HEAD + self.mapped.width;
        let mut scored = Vec::with_capacity(indexes.len());
        for group in indexes.chunks(32) {
            // Prefetch: read one byte in each cache line of these rows, so that the cache misses overlap.
            let lines = group.iter().flat_map(|&at| self.mapped.raw(rows[at])[..scored_bytes].iter().step_by(64));
            std::hint::black_box(lines.fold(0, |all, byte| all ^ byte));
            scored.extend(group.iter().filter_map(|&at| self.score(rows, at)));
        }
        scored
    }
}

/// Returns the size in bytes of one row's sign bits.
pub(crate) fn signs_bytes(width: usize) -> usize {
    width.div_ceil(64) * size_of::<u64>()
}

/// Returns the offset of the first row in the `signs` file, which starts with the centroid.
pub(crate) fn signs_start(width: usize) -> usize {
    (width * size_of::<f32>()).next_multiple_of(size_of::<u64>())
}

/// Runs [`shortlist`] with the CPU's vector instructions.
fn vectorised_shortlist(
    own: &[u64],
    all: &[u64],
    rows: &[u32],
    admits: &impl Fn(usize) -> bool,
    wanted: usize,
) -> Vec<(u32, u32)> {
    // With a constant length the compiler unrolls the loop over words. 6 and 12 words are 384 and 768 dimensions.
    match own.len() {
        6 => vectorised(
            #[inline(always)]
            || shortlist(&own[..6], all, rows, admits, wanted),
        ),
        12 => vectorised(
            #[inline(always)]
            || shortlist(&own[..12], all, rows, admits, wanted),
        ),
        _ => vectorised(
            #[inline(always)]
            || shortlist(own, all, rows, admits, wanted),
        ),
    }
}

/// Returns the `wanted` rows whose sign bits are closest to `own`, as pairs of Hamming distance and index in `rows`.
#[inline(always)]
fn shortlist(
    own: &[u64],
    all: &[u64],
    rows: &[u32],
    admits: &impl Fn(usize) -> bool,
    wanted: usize,
) -> Vec<(u32, u32)> {
    let mut closest = Vec::with_capacity(2 * wanted);
    let mut limit = u32::MAX;
    for (at, &row) in rows.iter().enumerate() {
        let Some(other) = all.get(row as usize * own.len()..(row as usize + 1) * own.len()) else { continue };
        let mut distance = 0;
        for word in 0..own.len() {
            distance += (own[word] ^ other[word]).count_ones();
        }
        if distance < limit && admits(at) {
            closest.push((distance, at as u32));
            if closest.len() == 2 * wanted {
                limit = closest.select_nth_unstable(wanted - 1).1.0;
                closest.truncate(wanted);
            }
        }
    }
    if closest.len() > wanted {
        closest.select_nth_unstable(wanted);
        closest.truncate(wanted);
    }
    closest
}
