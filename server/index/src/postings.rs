//! A list of passages with counts, and a cursor that reads only the parts of it that are wanted.

use std::ops::Range;

use tantivy::postings::{BlockSegmentPostings, TermInfo};
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocId, TERMINATED};

use crate::segment::{BLOCK, Presence, View};
use crate::{Result, damaged};

/// Passages of one segment in ascending order, each with a count. Deleted and hidden ones may be among them.
#[derive(Clone)]
pub(crate) enum List {
    /// The postings of one term. Unless `option` reads frequencies, each count is 1.
    Indexed { field: Field, info: TermInfo, option: IndexRecordOption },
    /// The passages, and after them as many counts. Those of several terms, of a phrase, or of a rare term.
    Decoded(Box<[u32]>),
}

impl List {
    /// `None` if no passage has the term.
    #[inline]
    pub fn of(
        view: View<'_>,
        field: Field,
        term: &str,
        presence: Presence,
        option: IndexRecordOption,
    ) -> Result<Option<Self>> {
        let Some(info) = view.look_up(field, term, presence)? else { return Ok(None) };
        if info.doc_freq as usize >= BLOCK {
            return Ok(Some(Self::Indexed { field, info, option }));
        }
        // Opening a list takes longer than reading one block of it, so a short one is opened only once.
        let blocks = open(view, field, &info, option)?;
        let counts = if option.has_freq() { blocks.freqs() } else { &[1; BLOCK] };
        Ok(Some(Self::Decoded([blocks.docs(), &counts[..blocks.docs().len()]].concat().into())))
    }

    /// From passages in any order. The counts of one that is repeated add up. `None` if there are none.
    pub fn gather(mut found: Vec<(DocId, u32)>) -> Option<Self> {
        found.sort_unstable();
        let by_passage = || found.chunk_by(|one, next| one.0 == next.0);
        let passages = by_passage().map(|same| same[0].0);
        let counts = by_passage().map(|same| same.iter().map(|(_, count)| count).sum());
        (!found.is_empty()).then(|| Self::Decoded(passages.chain(counts).collect()))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Indexed { info, .. } => info.doc_freq as usize,
            Self::Decoded(numbers) => numbers.len() / 2,
        }
    }

    /// Appends the passages that are neither deleted nor hidden.
    pub fn add_live(&self, view: View<'_>, live: &mut Vec<DocId>) -> Result<()> {
        let mut add = |passages: &[DocId]| match view.is_whole() {
            true => live.extend_from_slice(passages),
            false => live.extend(passages.iter().filter(|&&passage| view.is_live(passage))),
        };
        match self {
            Self::Decoded(numbers) => add(&numbers[..self.len()]),
            Self::Indexed { field, info, .. } => {
                let mut blocks = open(view, *field, info, IndexRecordOption::Basic)?;
                while !blocks.docs().is_empty() {
                    add(blocks.docs());
                    blocks.advance();
                }
            }
        }
        Ok(())
    }
}

fn open(view: View<'_>, field: Field, info: &TermInfo, option: IndexRecordOption) -> Result<BlockSegmentPostings> {
    view.inverted(field)?.read_block_postings_from_terminfo(info, option).map_err(damaged)
}

/// Reads a list from its start to its end. It decodes no block that it can skip.
pub(crate) struct Cursor<'a> {
    list: Option<&'a List>,
    /// Opened by the first read.
    blocks: Option<Box<BlockSegmentPostings>>,
    /// The list has no unread passage before this one.
    next: DocId,
}

impl<'a> Cursor<'a> {
    pub fn new(list: &'a Option<List>) -> Self {
        Self { list: list.as_ref(), blocks: None, next: if list.is_some() { 0 } else { TERMINATED } }
    }

    /// Gives `each` the passages that are in `runs`, with their counts, up to [`BLOCK`] at a time. The runs ascend, also
    /// from one call to the next.
    #[inline]
    pub fn read(
        &mut self,
        view: View<'_>,
        runs: &[Range<DocId>],
        mut each: impl FnMut(&[DocId], &[u32]),
    ) -> Result<()> {
        if runs.last().is_none_or(|last| last.end <= self.next) {
            return Ok(());
        }
        match self.list {
            None => {}
            Some(List::Decoded(numbers)) => {
                let (passages, counts) = numbers.split_at(numbers.len() / 2);
                for run in runs {
                    if self.next >= run.end {
                        continue;
                    }
                    let from = passages.partition_point(|&own| own < run.start);
                    let to = from + passages[from..].partition_point(|&own| own < run.end);
                    let blocks = passages[from..to].chunks(BLOCK).zip(counts[from..to].chunks(BLOCK));
                    blocks.for_each(|(passages, counts)| each(passages, counts));
                    self.next = passages.get(to).copied().unwrap_or(TERMINATED);
                }
            }
            Some(List::Indexed { field, info, option }) => {
                let blocks = match &mut self.blocks {
                    Some(blocks) => blocks,
                    unopened => unopened.insert(Box::new(open(view, *field, info, *option)?)),
                };
                for run in runs {
                    if self.next < run.end {
                        self.next = read_run(blocks, run, option.has_freq(), &mut each);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Returns the first passage after the run.
#[inline]
fn read_run(
    blocks: &mut BlockSegmentPostings,
    run: &Range<DocId>,
    has_counts: bool,
    each: &mut impl FnMut(&[DocId], &[u32]),
) -> DocId {
    let mut from = blocks.seek(run.start);
    loop {
        let passages = blocks.docs();
        let counts = if has_counts { blocks.freqs() } else { &[1; BLOCK] };
        if passages.last().is_some_and(|&last| last >= run.end) {
            let to = from + passages[from..].partition_point(|&passage| passage < run.end);
            if from < to {
                each(&passages[from..to], &counts[from..to]);
            }
            return passages[to];
        }
        each(&passages[from..], &counts[from..passages.len()]);
        if passages.len() < BLOCK {
            return TERMINATED;
        }
        blocks.advance();
        from = 0;
    }
}
