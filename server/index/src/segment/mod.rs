//! One segment of a shard, with the tables that scoring runs over.

mod links;
mod names;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use jiff::civil::Date;
use parking_lot::Mutex;
use tantivy::columnar::Column;
use tantivy::index::SegmentMeta;
use tantivy::postings::TermInfo;
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::store::StoreReader;
use tantivy::{DocId, InvertedIndexReader, SegmentReader, TantivyDocument};

pub(crate) use self::links::Links;
pub use self::links::{VectorLinks, VectorScorer};
pub(crate) use self::names::{Names, Packed};
use crate::leaf::Totals;
use crate::schema::FIELDS;
use crate::terms::date_of_day;
use crate::{Result, damaged};

/// How many postings tantivy decodes at once.
pub(crate) const BLOCK: usize = 128;

/// How many narrowed copies of one segment are cached.
const MAX_NARROWED: usize = 64;

/// The set of files that have a key is cached if at least one file in this many has it.
const COMMON: usize = 16;

type FilesByKey = Mutex<HashMap<String, Arc<[bool]>>>;

pub(crate) struct Segment {
    /// While this lives, tantivy keeps the segment's files.
    pub meta: SegmentMeta,
    pub reader: SegmentReader,
    table: Arc<OnceLock<Table>>,
    live: OnceLock<Totals>,
    /// For each passage, whether it is deleted or hidden. `None` if nothing is hidden.
    absent: Option<Vec<bool>>,
    /// Cached copies of this segment that hide some files, keyed by the hidden labels.
    narrowed: Mutex<HashMap<Vec<String>, Arc<Segment>>>,
    common_keys: FilesByKey,
}

/// How much of a file the shard has. The numbers are stored.
#[derive(Clone, Copy, Default, PartialEq, Eq, Debug)]
pub enum Coverage {
    #[default]
    Whole = 0,
    /// Some of its text could not be read.
    Partial = 1,
    /// None of its text could be read.
    Unread = 2,
    /// Files of its kind are not read.
    NameOnly = 3,
    Folder = 4,
}

impl Coverage {
    const ALL: [Self; 5] = [Self::Whole, Self::Partial, Self::Unread, Self::NameOnly, Self::Folder];

    /// Its part of a value of the column `traits`.
    pub(crate) fn traits(self) -> u64 {
        (self as u64) << 8
    }
}

pub(crate) struct FileRow {
    pub passages: Range<DocId>,
    pub tokens: u32,
    /// Breaks ties between equal scores. Its lowest bit marks a conflict copy.
    pub path_hash: u32,
    pub mtime_ns: i64,
    pub coverage: Coverage,
    /// The number of words in its own name.
    pub name_words: u8,
}

impl FileRow {
    /// Whether it is a file of a kind that is read. Only those count in statistics.
    pub fn is_document(&self) -> bool {
        !matches!(self.coverage, Coverage::NameOnly | Coverage::Folder)
    }

    pub fn is_folder(&self) -> bool {
        self.coverage == Coverage::Folder
    }

    /// Whether a sync tool made the file, as the losing side of two edits.
    #[inline]
    pub fn is_conflict_copy(&self) -> bool {
        self.path_hash & 1 == 1
    }
}

/// Everything about a segment that deletions do not change.
pub(crate) struct Table {
    pub files: Vec<FileRow>,
    /// For each passage, the index of its file in `files`.
    pub file_of: Vec<u32>,
    pub tokens: Vec<u16>,
    /// By field id, for the indexed fields.
    inverted: Vec<Option<Arc<InvertedIndexReader>>>,
    /// The columns `byte_start`, `byte_length`, `char_start`, `line_start` and `text`, in this order.
    places: Vec<Column<u64>>,
    pub date: Column<i64>,
    /// These have one value for each file.
    size: Column<u64>,
    content: Column<u64>,
    pub fingerprint: Column<u64>,
    stored: StoreReader,
    pub links: Mutex<Option<Arc<Links>>>,
    names: OnceLock<Names>,
}

/// A segment with its tables loaded.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub reader: &'a SegmentReader,
    pub table: &'a Table,
    pub live: Totals,
    absent: Option<&'a [bool]>,
    common_keys: &'a FilesByKey,
}

/// Where a passage stands.
#[derive(Debug)]
pub struct Place {
    pub path: String,
    pub title: String,
    /// The headings above it, outermost first, joined by ` > `.
    pub heading: String,
    /// Its page, slide, or sheet and rows.
    pub location: Option<String>,
    /// The header row of the table that it starts in.
    pub table_header: Option<String>,
    pub text_id: u64,
    pub mtime_ns: i64,
    /// The file's own date, if it has one.
    pub date: Option<Date>,
    pub coverage: Coverage,
    pub chunk_index: usize,
    pub chunk_count: usize,
    pub bytes: Range<usize>,
    pub char_start: usize,
    pub line_start: usize,
}

impl Segment {
    /// `earlier` is the same segment before its latest deletions. Its tables are still valid, and are shared.
    pub fn open(segment: &tantivy::Segment, earlier: Option<&Self>) -> Result<Self> {
        Ok(Self {
            meta: segment.meta().clone(),
            reader: SegmentReader::open(segment).map_err(damaged)?,
            table: earlier.map(|earlier| earlier.table.clone()).unwrap_or_default(),
            live: OnceLock::new(),
            absent: None,
            narrowed: Mutex::default(),
            common_keys: Mutex::default(),
        })
    }

    /// How many passages the documents have that are neither deleted nor hidden. It loads no table.
    pub fn passages(&self) -> u64 {
        self.live.get().map_or_else(|| self.count_passages().unwrap_or(0), |live| live.passages)
    }

    fn count_passages(&self) -> tantivy::Result<u64> {
        let traits = self.reader.fast_fields().u64(FIELDS.schema.get_field_name(FIELDS.traits))?;
        let mut others = Vec::new();
        traits.get_docids_for_value_range(
            Coverage::NameOnly.traits()..=u64::MAX,
            0..self.reader.max_doc(),
            &mut others,
        );
        others.retain(|&passage| !self.reader.is_deleted(passage));
        Ok(u64::from(self.reader.num_docs()) - others.len() as u64)
    }

    pub fn is_loaded(&self) -> bool {
        self.table.get().is_some()
    }

    pub fn view(&self) -> Result<View<'_>> {
        let table = match self.table.get() {
            Some(table) => table,
            None => Table::load(&self.reader).map(|table| self.table.get_or_init(|| table)).map_err(damaged)?,
        };
        let view = View {
            reader: &self.reader,
            table,
            live: Totals::default(),
            absent: self.absent.as_deref(),
            common_keys: &self.common_keys,
        };
        let live = *self.live.get_or_init(|| {
            table.files.iter().filter(|file| file.is_document() && view.is_live(file.passages.start)).fold(
                Totals::default(),
                |sum, file| Totals {
                    files: sum.files + 1,
                    passages: sum.passages + file.passages.len() as u64,
                    tokens: sum.tokens + u64::from(file.tokens),
                },
            )
        });
        Ok(View { live, ..view })
    }

    /// A copy of this segment that hides each file with a key `prefix` + X, unless X is in `shown`.
    pub fn narrowed(self: &Arc<Self>, prefix: &str, shown: &[String]) -> Result<Arc<Self>> {
        let view = self.view()?;
        let mut hidden = Vec::new();
        view.keys(prefix, |term, _| {
            hidden.extend((!shown.iter().any(|ending| *ending == term[prefix.len()..])).then(|| term.to_owned()));
            Ok(())
        })?;
        let mut kept = self.narrowed.lock();
        if let Some(segment) = if hidden.is_empty() { Some(self) } else { kept.get(&hidden) } {
            return Ok(segment.clone());
        }
        let mut absent: Vec<bool> = (0..self.reader.max_doc()).map(|passage| !view.is_live(passage)).collect();
        for term in &hidden {
            view.postings(FIELDS.key, term, |first, _| {
                view.table.files[view.file_of(first)]
                    .passages
                    .clone()
                    .for_each(|passage| absent[passage as usize] = true)
            })?;
        }
        let meta = self.meta.clone();
        let reader = self.reader.clone();
        let table = self.table.clone();
        let segment = Arc::new(Self {
            meta,
            reader,
            table,
            live: OnceLock::new(),
            absent: Some(absent),
            narrowed: Mutex::default(),
            common_keys: Mutex::default(),
        });
        // Computes the live totals now, since `passages` reads them without calling `view`.
        segment.view()?;
        if kept.len() >= MAX_NARROWED {
            kept.clear();
        }
        kept.insert(hidden, segment.clone());
        Ok(segment)
    }
}

impl Table {
    fn load(reader: &SegmentReader) -> tantivy::Result<Self> {
        let fields = &*FIELDS;
        let fast = reader.fast_fields();
        let passages = reader.max_doc();
        let name = |field| fields.schema.get_field_name(field);
        let mut lengths = vec![0; passages as usize];
        fast.u64(name(fields.length))?.values.get_range(0, &mut lengths);
        // Only a file's first passage has these columns, so a row number in them is a file's index.
        let order = fast.u64(name(fields.order))?;
        let mtime = fast.i64(name(fields.mtime))?;
        let traits = fast.u64(name(fields.traits))?;
        let mut starts = Vec::new();
        order.get_docids_for_value_range(0..=u64::MAX, 0..passages, &mut starts);
        let mut files = Vec::with_capacity(starts.len());
        let mut file_of = Vec::with_capacity(lengths.len());
        for (row, (&start, &end)) in (0..).zip(starts.iter().zip(starts.iter().skip(1).chain([&passages]))) {
            file_of.resize(end as usize, row);
            let tokens = lengths[start as usize..end as usize].iter().sum::<u64>() as u32;
            let traits = traits.values.get_val(row);
            files.push(FileRow {
                coverage: Coverage::ALL[traits as usize >> 8],
                name_words: traits as u8,
                passages: start..end,
                tokens,
                path_hash: order.values.get_val(row) as u32,
                mtime_ns: mtime.values.get_val(row),
            });
        }
        let inverted = fields
            .schema
            .fields()
            .map(|(field, entry)| entry.is_indexed().then(|| reader.inverted_index(field)).transpose());
        let places = [fields.byte_start, fields.byte_length, fields.char_start, fields.line_start, fields.text];
        Ok(Self {
            files,
            file_of,
            tokens: lengths.iter().map(|&length| length.min(u16::MAX.into()) as u16).collect(),
            inverted: inverted.collect::<tantivy::Result<_>>()?,
            places: places.into_iter().map(|field| fast.u64(name(field))).collect::<tantivy::Result<_>>()?,
            date: fast.i64(name(fields.date))?,
            size: fast.u64(name(fields.size))?,
            content: fast.u64(name(fields.content))?,
            fingerprint: fast.u64(name(fields.fingerprint))?,
            stored: reader.get_store_reader(0)?,
            links: Mutex::default(),
            names: OnceLock::new(),
        })
    }
}

impl<'a> View<'a> {
    #[inline]
    pub fn is_live(&self, passage: DocId) -> bool {
        self.absent.map_or_else(|| !self.reader.is_deleted(passage), |absent| !absent[passage as usize])
    }

    pub fn is_whole(&self) -> bool {
        self.absent.is_none() && !self.reader.has_deletes()
    }

    pub fn inverted(&self, field: Field) -> Result<&'a InvertedIndexReader> {
        self.table.inverted[field.field_id() as usize].as_deref().ok_or_else(|| damaged("a field is not indexed"))
    }

    /// Calls `each` with every live passage that has `term` in `field`, and how often it does.
    #[inline]
    pub fn postings(&self, field: Field, term: &str, mut each: impl FnMut(DocId, u32)) -> Result<()> {
        self.blocks(field, term, |passages, counts| {
            passages.iter().zip(counts).for_each(|(&passage, &count)| each(passage, count))
        })
    }

    /// As `postings`, for a term that has been looked up, without the counts.
    pub fn postings_at(&self, field: Field, info: &TermInfo, mut each: impl FnMut(DocId)) -> Result<()> {
        self.blocks_at(field, info, |passages, _| passages.iter().copied().for_each(&mut each))
    }

    /// As `postings`, up to [`BLOCK`] at a time.
    #[inline]
    pub fn blocks(&self, field: Field, term: &str, each: impl FnMut(&[DocId], &[u32])) -> Result<()> {
        self.inverted(field)?
            .terms()
            .get(term)
            .map_err(damaged)?
            .map_or(Ok(()), |info| self.blocks_at(field, &info, each))
    }

    #[inline]
    fn blocks_at(&self, field: Field, info: &TermInfo, mut each: impl FnMut(&[DocId], &[u32])) -> Result<()> {
        let mut blocks = self
            .inverted(field)?
            .read_block_postings_from_terminfo(info, IndexRecordOption::WithFreqs)
            .map_err(damaged)?;
        while !blocks.docs().is_empty() {
            // A field that is indexed without frequencies counts each passage once.
            let passages = blocks.docs();
            let counts = if blocks.freqs().is_empty() { &[1; BLOCK] } else { blocks.freqs() };
            if !self.is_whole() {
                let mut live = [0; BLOCK];
                let mut live_counts = [0; BLOCK];
                let mut kept = 0;
                for (&passage, &count) in passages.iter().zip(counts) {
                    live[kept] = passage;
                    live_counts[kept] = count;
                    kept += usize::from(self.is_live(passage));
                }
                each(&live[..kept], &live_counts);
            } else {
                each(passages, counts);
            }
            blocks.advance();
        }
        Ok(())
    }

    /// Marks the live files that have this key.
    pub fn mark_files(&self, term: &str, files: &mut [bool]) -> Result<()> {
        let Some(info) = self.inverted(FIELDS.key)?.terms().get(term).map_err(damaged)? else { return Ok(()) };
        let mark =
            |files: &mut [bool]| self.postings_at(FIELDS.key, &info, |passage| files[self.file_of(passage)] = true);
        if (info.doc_freq as usize) < BLOCK.max(files.len() / COMMON) {
            return mark(files);
        }
        let known = self.common_keys.lock().get(term).cloned();
        let known = match known {
            Some(known) => known,
            None => {
                let mut own = vec![false; files.len()];
                mark(&mut own)?;
                self.common_keys.lock().entry(term.to_owned()).or_insert(own.into()).clone()
            }
        };
        files.iter_mut().zip(&*known).for_each(|(file, has)| *file |= has);
        Ok(())
    }

    /// Calls `each` with the terms of `key` that start with `prefix`, and their postings.
    pub fn keys(&self, prefix: &str, mut each: impl FnMut(&str, &TermInfo) -> Result<()>) -> Result<()> {
        let range = self.inverted(FIELDS.key)?.terms().range().ge(prefix).lt([prefix.as_bytes(), &[0xff]].concat());
        let mut terms = range.into_stream().map_err(damaged)?;
        while let Some((term, info)) = terms.next() {
            each(std::str::from_utf8(term).map_err(damaged)?, info)?;
        }
        Ok(())
    }

    #[inline]
    pub fn file_of(&self, passage: DocId) -> usize {
        self.table.file_of[passage as usize] as usize
    }

    pub fn names(&self) -> Result<&'a Names> {
        match self.table.names.get() {
            Some(names) => Ok(names),
            None => Names::load(*self).map(|names| self.table.names.get_or_init(|| names)),
        }
    }

    pub fn size(&self, file: usize) -> u64 {
        self.table.size.values.get_val(file as u32)
    }

    /// The hash that the file shares with its copies, or 0.
    pub fn content(&self, file: usize) -> u64 {
        self.table.content.values.get_val(file as u32)
    }

    /// The file's own date, in days since 1970.
    pub fn day(&self, file: usize) -> Option<i64> {
        self.table.date.first(self.table.files[file].passages.start)
    }

    /// The time by which the file is sorted: the start of its own date, else its mtime.
    pub fn date_ns(&self, file: usize) -> i64 {
        const DAY_NS: i64 = 86_400_000_000_000;
        self.day(file).map_or(self.table.files[file].mtime_ns, |day| day.saturating_mul(DAY_NS))
    }

    pub fn text_id(&self, file: usize) -> Result<u64> {
        self.table.places[4].first(self.table.files[file].passages.start).ok_or_else(|| damaged("a value is missing"))
    }

    pub fn place(&self, passage: DocId) -> Result<Place> {
        let file = &self.table.files[self.file_of(passage)];
        let first = file.passages.start;
        let load = |passage| self.table.stored.get::<TantivyDocument>(passage).map_err(damaged);
        let head = load(first)?;
        let own = (passage != first).then(|| load(passage)).transpose()?;
        let text = |document: &TantivyDocument, field| {
            document.get_first(field).and_then(|value| value.as_str()).unwrap_or("").to_owned()
        };
        let number = |column: usize, passage| {
            self.table.places[column].first(passage).ok_or_else(|| damaged("a value is missing"))
        };
        let start = number(0, passage)? as usize;
        let own = own.as_ref().unwrap_or(&head);
        Ok(Place {
            path: text(&head, FIELDS.stored_path),
            title: text(&head, FIELDS.title),
            heading: text(own, FIELDS.trail),
            location: Some(text(own, FIELDS.location)).filter(|text| !text.is_empty()),
            table_header: Some(text(own, FIELDS.table_header)).filter(|text| !text.is_empty()),
            text_id: self.text_id(self.file_of(passage))?,
            mtime_ns: file.mtime_ns,
            date: self.day(self.file_of(passage)).and_then(date_of_day),
            coverage: file.coverage,
            chunk_index: (passage - first) as usize,
            chunk_count: file.passages.len(),
            bytes: start..start + number(1, passage)? as usize,
            char_start: number(2, passage)? as usize,
            line_start: number(3, passage)? as usize,
        })
    }
}
