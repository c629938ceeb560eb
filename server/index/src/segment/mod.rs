//! One segment of a shard, with the tables that scoring runs over.

mod keys;
mod links;
mod names;
mod rows;
mod term_filter;

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use jiff::civil::Date;
use parking_lot::Mutex;
use tantivy::columnar::Column;
use tantivy::index::SegmentMeta;
use tantivy::postings::TermInfo;
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::store::StoreReader;
use tantivy::{DocId, InvertedIndexReader, SegmentReader, TantivyDocument};
use ymem_query::Names;
use ymem_ranking::leaf::Totals;

use self::keys::Keys;
pub(crate) use self::links::Links;
pub use self::links::{VectorLinks, VectorScorer};
pub use self::rows::Coverage;
use self::rows::GROUP_PASSAGES;
pub(crate) use self::rows::{Extent, FileRow, PassageRow, Rows, longness};
pub(crate) use self::term_filter::{Presence, TermHash};
use crate::occurrences::CommonTerms;
use crate::schema::FIELDS;
use crate::supplied::{FileKey, SegmentText};
use crate::terms::{date_of_day, sort_time};
use crate::{Result, catch_panic, damaged};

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
    /// The shard's folder.
    dir: Arc<Path>,
    table: Arc<OnceLock<Table>>,
    live: OnceLock<Totals>,
    /// For each passage, whether it is deleted or hidden. `None` if nothing is hidden.
    absent: Option<Vec<bool>>,
    /// Cached copies of this segment that hide some files, keyed by what they hide. `None` if that is nothing.
    narrowed: Mutex<HashMap<String, Option<Arc<Segment>>>>,
    common_keys: FilesByKey,
    common_terms: CommonTerms,
}

/// Everything about a segment that deletions do not change.
pub(crate) struct Table {
    rows: Rows,
    /// By field id, for the indexed fields.
    inverted: Vec<Option<Arc<InvertedIndexReader>>>,
    /// These four say where each passage stands in its file's text.
    byte_start: Column<u64>,
    byte_length: Column<u64>,
    char_start: Column<u64>,
    line_start: Column<u64>,
    /// This is on each file's first passage.
    text_id: Column<u64>,
    pub date: Column<i64>,
    /// These two have one value for each file.
    size: Column<u64>,
    content: Column<u64>,
    pub fingerprint: Column<u64>,
    stored: StoreReader,
    pub links: Mutex<Option<Arc<Links>>>,
    names: OnceLock<Names>,
    keys: OnceLock<Keys>,
}

/// A segment with its tables open.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub reader: &'a SegmentReader,
    pub table: &'a Table,
    pub files: &'a [FileRow],
    pub extents: &'a [Extent],
    pub passages: &'a [PassageRow],
    groups: &'a [u32],
    pub live: Totals,
    term_filter: &'a [u64],
    absent: Option<&'a [bool]>,
    common_keys: &'a FilesByKey,
    pub common_terms: &'a CommonTerms,
    /// What a cluster has said of its text, in place of postings.
    pub supplied: Option<&'a SegmentText>,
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
    pub fn open(dir: &Arc<Path>, segment: &tantivy::Segment, earlier: Option<&Self>) -> Result<Self> {
        Ok(Self {
            meta: segment.meta().clone(),
            reader: SegmentReader::open(segment).map_err(damaged)?,
            dir: dir.clone(),
            table: earlier.map(|earlier| earlier.table.clone()).unwrap_or_default(),
            live: OnceLock::new(),
            absent: None,
            narrowed: Mutex::default(),
            common_keys: Mutex::default(),
            common_terms: CommonTerms::default(),
        })
    }

    /// How many passages the documents have that are neither deleted nor hidden.
    pub fn passages(&self) -> u64 {
        self.live.get().copied().or_else(|| catch_panic(|| Ok(self.view()?.live)).ok()).map_or(0, |live| live.passages)
    }

    pub fn is_open(&self) -> bool {
        self.table.get().is_some()
    }

    /// False only if no file has the key. This is much quicker than a `view`.
    pub fn may_have_key(&self, hash: TermHash) -> bool {
        self.table.get().is_none_or(|table| Presence::read(table.rows.tables().term_filter, hash).may_be_in(FIELDS.key))
    }

    pub fn view(&self) -> Result<View<'_>> {
        let table = match self.table.get() {
            Some(table) => table,
            None => {
                Table::open(&self.dir, &self.reader).map(|table| self.table.get_or_init(|| table)).map_err(damaged)?
            }
        };
        let rows::Tables { files, term_filter, extents, passages, groups } = table.rows.tables();
        let view = View {
            reader: &self.reader,
            table,
            files,
            extents,
            passages,
            groups,
            live: table.rows.header.totals,
            term_filter,
            absent: self.absent.as_deref(),
            common_keys: &self.common_keys,
            common_terms: &self.common_terms,
            supplied: None,
        };
        let live = *self.live.get_or_init(|| {
            if view.is_whole() {
                return view.live;
            }
            let live_files = files.iter().filter(|file| view.is_live(file.passages.start));
            live_files.fold(Totals::default(), |sum, file| sum + file.totals())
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
        if hidden.is_empty() {
            return Ok(self.clone());
        }
        let mark = |files: &mut [bool]| {
            hidden
                .iter()
                .try_for_each(|term| view.postings(FIELDS.key, term, |first, _| files[view.file_of(first)] = true))
        };
        self.hiding(&format!("{hidden:?}"), mark)
    }

    /// A copy of this segment that hides each file unless it `shows` its path. `key` stands for that test.
    pub fn masked(self: &Arc<Self>, key: &str, shows: &dyn Fn(&str) -> bool) -> Result<Arc<Self>> {
        self.hiding(key, |files| {
            let names = self.view()?.names()?;
            files.iter_mut().enumerate().for_each(|(file, is_hidden)| *is_hidden = !shows(&names.path(file)));
            Ok(())
        })
    }

    /// The copy that is cached under `key`, or else one without the files that `mark` sets.
    fn hiding(self: &Arc<Self>, key: &str, mark: impl FnOnce(&mut [bool]) -> Result<()>) -> Result<Arc<Self>> {
        let mut kept = self.narrowed.lock();
        if let Some(segment) = kept.get(key) {
            return Ok(segment.as_ref().unwrap_or(self).clone());
        }
        let view = self.view()?;
        let mut hidden = vec![false; view.files.len()];
        mark(&mut hidden)?;
        let absent = (0..self.reader.max_doc()).map(|passage| !view.is_live(passage) || hidden[view.file_of(passage)]);
        let copy = hidden.contains(&true).then(|| {
            Arc::new(Self {
                meta: self.meta.clone(),
                reader: self.reader.clone(),
                dir: self.dir.clone(),
                table: self.table.clone(),
                live: OnceLock::new(),
                absent: Some(absent.collect()),
                narrowed: Mutex::default(),
                common_keys: Mutex::default(),
                common_terms: CommonTerms::default(),
            })
        });
        if kept.len() >= MAX_NARROWED {
            kept.clear();
        }
        kept.insert(key.to_owned(), copy.clone());
        Ok(copy.unwrap_or_else(|| self.clone()))
    }
}

impl Table {
    fn open(dir: &Path, reader: &SegmentReader) -> tantivy::Result<Self> {
        let fields = &*FIELDS;
        let fast = reader.fast_fields();
        let name = |field| fields.schema.get_field_name(field);
        let inverted = fields
            .schema
            .fields()
            .map(|(field, entry)| entry.is_indexed().then(|| reader.inverted_index(field)).transpose());
        Ok(Self {
            rows: Rows::open(dir, reader)?,
            inverted: inverted.collect::<tantivy::Result<_>>()?,
            byte_start: fast.u64(name(fields.byte_start))?,
            byte_length: fast.u64(name(fields.byte_length))?,
            char_start: fast.u64(name(fields.char_start))?,
            line_start: fast.u64(name(fields.line_start))?,
            text_id: fast.u64(name(fields.text))?,
            date: fast.i64(name(fields.date))?,
            size: fast.u64(name(fields.size))?,
            content: fast.u64(name(fields.content))?,
            fingerprint: fast.u64(name(fields.fingerprint))?,
            stored: reader.get_store_reader(0)?,
            links: Mutex::default(),
            names: OnceLock::new(),
            keys: OnceLock::new(),
        })
    }
}

impl<'a> View<'a> {
    #[inline]
    pub fn is_live(&self, passage: DocId) -> bool {
        self.absent.map_or_else(|| !self.reader.is_deleted(passage), |absent| !absent[passage as usize])
    }

    pub fn hides_files(&self) -> bool {
        self.absent.is_some()
    }

    pub fn is_whole(&self) -> bool {
        self.absent.is_none() && !self.reader.has_deletes()
    }

    pub fn inverted(&self, field: Field) -> Result<&'a InvertedIndexReader> {
        self.table.inverted[field.field_id() as usize].as_deref().ok_or_else(|| damaged("a field is not indexed"))
    }

    pub fn newest_mtime_ns(&self) -> i64 {
        self.table.rows.header.newest_mtime_ns
    }

    #[inline]
    pub fn presence(&self, hash: TermHash) -> Presence {
        Presence::read(self.term_filter, hash)
    }

    /// Where the postings of `term` in `field` are, if any passage has it.
    #[inline]
    pub fn term_info(&self, field: Field, term: &str) -> Result<Option<TermInfo>> {
        self.look_up(field, term, self.presence(TermHash::of(term.as_bytes())))
    }

    /// As `term_info`, for a term whose `presence` has been read.
    #[inline]
    pub fn look_up(&self, field: Field, term: &str, presence: Presence) -> Result<Option<TermInfo>> {
        if !presence.may_be_in(field) {
            return Ok(None);
        }
        self.inverted(field)?.terms().get(term).map_err(damaged)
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
    fn blocks(&self, field: Field, term: &str, each: impl FnMut(&[DocId], &[u32])) -> Result<()> {
        self.term_info(field, term)?.map_or(Ok(()), |info| self.blocks_at(field, &info, each))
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
        let Some(info) = self.term_info(FIELDS.key, term)? else { return Ok(()) };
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
        let passage = passage as usize;
        self.groups[passage / GROUP_PASSAGES] as usize + usize::from(self.passages[passage].file_in_group)
    }

    /// The passages of some adjacent files.
    #[inline]
    pub fn passages_of(&self, files: Range<usize>) -> Range<DocId> {
        self.extents[files.start].first_passage..self.extents[files.end].first_passage
    }

    pub fn names(&self) -> Result<&'a Names> {
        match self.table.names.get() {
            Some(names) => Ok(names),
            None => names::load(*self).map(|names| self.table.names.get_or_init(|| names)),
        }
    }

    /// Loads the keys by which a cluster knows the files. `key_of` and `live_file_with_key` need them.
    pub fn with_keys(self) -> Result<Self> {
        if self.table.keys.get().is_none() {
            let keys = Keys::load(self.reader, self.files)?;
            self.table.keys.get_or_init(|| keys);
        }
        Ok(self)
    }

    pub fn key_of(&self, file: usize) -> FileKey {
        self.table.keys.wait().of_file(file)
    }

    /// A change that was indexed ahead of the log's order leaves a deleted file with the same key.
    pub fn live_file_with_key(&self, key: FileKey) -> Option<usize> {
        self.table.keys.wait().files_with(key).find(|&file| self.is_live(self.files[file].passages.start))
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
        self.table.date.first(self.files[file].passages.start)
    }

    pub fn date_ns(&self, file: usize) -> i64 {
        sort_time(self.day(file), self.files[file].mtime_ns)
    }

    pub fn text_id(&self, file: usize) -> Result<u64> {
        value_at(&self.table.text_id, self.files[file].passages.start)
    }

    pub fn place(&self, passage: DocId) -> Result<Place> {
        let file = self.file_of(passage);
        let row = &self.files[file];
        let first = row.passages.start;
        let load = |passage| self.table.stored.get::<TantivyDocument>(passage).map_err(damaged);
        // The file's own fields are stored with its first passage.
        let head = load(first)?;
        let own = (passage != first).then(|| load(passage)).transpose()?;
        let own = own.as_ref().unwrap_or(&head);
        let text = |document: &TantivyDocument, field| {
            document.get_first(field).and_then(|value| value.as_str()).unwrap_or("").to_owned()
        };
        let byte_start = value_at(&self.table.byte_start, passage)? as usize;
        let byte_length = value_at(&self.table.byte_length, passage)? as usize;
        Ok(Place {
            path: text(&head, FIELDS.stored_path),
            title: text(&head, FIELDS.title),
            heading: text(own, FIELDS.trail),
            location: Some(text(own, FIELDS.location)).filter(|text| !text.is_empty()),
            table_header: Some(text(own, FIELDS.table_header)).filter(|text| !text.is_empty()),
            text_id: self.text_id(file)?,
            mtime_ns: row.mtime_ns,
            date: self.day(file).and_then(date_of_day),
            coverage: row.coverage(),
            chunk_index: (passage - first) as usize,
            chunk_count: row.passages.len(),
            bytes: byte_start..byte_start + byte_length,
            char_start: value_at(&self.table.char_start, passage)? as usize,
            line_start: value_at(&self.table.line_start, passage)? as usize,
        })
    }
}

fn value_at(column: &Column<u64>, passage: DocId) -> Result<u64> {
    column.first(passage).ok_or_else(|| damaged("a value is missing"))
}
