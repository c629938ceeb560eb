//! A segment's row for each file and each passage, in a file beside tantivy's that is mapped and never parsed.
//!
//! The file has a header and the [`Tables`]. It is derived from the segment, so one that is missing or of another format
//! is made again. A search waits for memory more than it computes, so what it reads for every posting is kept small.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable, cast_slice};
use tantivy::directory::{Directory, MmapDirectory, OwnedBytes};
use tantivy::{DocId, SegmentReader};
use ymem_ranking::leaf::Totals;
use ymem_ranking::weights::{HALF_LONG, SHORT_PASSAGES};

use super::term_filter;
use crate::schema::FIELDS;

/// Raise this when the file's layout or meaning changes.
const FORMAT: u32 = 2;
const EXTENSION: &str = "rows";
/// A smaller segment, such as that of one saved note, has its rows made in memory whenever it is opened.
const MIN_STORED_PASSAGES: u32 = 128;
/// A passage's row counts files from the first in its group of this many passages, so that 16 bits are enough.
pub(crate) const GROUP_PASSAGES: usize = if cfg!(test) { 8 } else { 1 << 16 };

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
}

/// A file's passages, which are adjacent.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Passages {
    pub start: DocId,
    pub end: DocId,
}

impl Passages {
    pub fn range(self) -> Range<DocId> {
        self.start..self.end
    }

    pub fn len(self) -> usize {
        self.range().len()
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct PassageRow {
    pub file_in_group: u16,
    pub tokens: u16,
}

/// The part of a file's row that scoring reads for every file.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Extent {
    pub first_passage: DocId,
    pub tokens: u32,
}

/// From 0 for a short file to nearly 1 for one of very many `passages`.
#[inline]
pub(crate) fn longness(passages: usize) -> f32 {
    let beyond_short = passages.saturating_sub(SHORT_PASSAGES) as f32;
    beyond_short / (beyond_short + HALF_LONG)
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct FileRow {
    pub mtime_ns: i64,
    pub passages: Passages,
    pub tokens: u32,
    /// Breaks ties between equal scores. Its lowest bit marks a conflict copy.
    pub path_hash: u32,
    /// The number of words in its own name, and in its title if it is long.
    pub name_words: u8,
    pub title_words: u8,
    coverage: u8,
    _padding: [u8; 5],
}

impl FileRow {
    pub fn coverage(&self) -> Coverage {
        Coverage::ALL[usize::from(self.coverage)]
    }

    /// Whether it is a file of a kind that is read. Only those count in statistics.
    pub fn is_document(&self) -> bool {
        !matches!(self.coverage(), Coverage::NameOnly | Coverage::Folder)
    }

    pub fn is_folder(&self) -> bool {
        self.coverage() == Coverage::Folder
    }

    /// Whether a sync tool made the file, as the losing side of two edits.
    #[inline]
    pub fn is_conflict_copy(&self) -> bool {
        self.path_hash & 1 == 1
    }

    #[inline]
    pub fn longness(&self) -> f32 {
        longness(self.passages.len())
    }

    /// What it adds to the statistics.
    pub fn totals(&self) -> Totals {
        match self.is_document() {
            true => Totals { files: 1, passages: self.passages.len() as u64, tokens: self.tokens.into() },
            false => Totals::default(),
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub(crate) struct Header {
    /// Of all that follows it in the file.
    checksum: u32,
    format: u32,
    files: u32,
    passages: u32,
    filter_words: u64,
    /// Of all files, deleted ones too.
    pub totals: Totals,
    pub newest_mtime_ns: i64,
}

impl Header {
    /// Where each of the five tables ends.
    fn ends(&self) -> [usize; 5] {
        let files = size_of::<Self>() + self.files as usize * size_of::<FileRow>();
        let filter = files + self.filter_words as usize * size_of::<u64>();
        let extents = filter + (self.files as usize + 1) * size_of::<Extent>();
        let passages = extents + self.passages as usize * size_of::<PassageRow>();
        let groups = passages + (self.passages as usize).div_ceil(GROUP_PASSAGES) * size_of::<u32>();
        [files, filter, extents, passages, groups]
    }

    fn file_size(&self) -> usize {
        self.ends()[4]
    }
}

pub(crate) struct Rows {
    pub header: Header,
    bytes: Bytes,
}

enum Bytes {
    Mapped(OwnedBytes),
    /// In words, so that the tables are aligned.
    InMemory(Vec<u64>),
}

/// The tables of [`Rows`].
pub(crate) struct Tables<'a> {
    pub files: &'a [FileRow],
    pub term_filter: &'a [u64],
    /// One for each file, and one more that starts after the last passage.
    pub extents: &'a [Extent],
    pub passages: &'a [PassageRow],
    /// The first file of each group of passages.
    pub groups: &'a [u32],
}

fn file_name(reader: &SegmentReader) -> PathBuf {
    Path::new(&reader.segment_id().uuid_string()).with_extension(EXTENSION)
}

impl Rows {
    pub fn are_stored_for(passages: u32) -> bool {
        passages >= MIN_STORED_PASSAGES
    }

    /// Maps the segment's file in the shard's folder `dir`, and first writes it if need be.
    pub fn open(dir: &Path, reader: &SegmentReader) -> tantivy::Result<Self> {
        if !Self::are_stored_for(reader.max_doc()) {
            return Self::make(reader);
        }
        if let Some(mapped) = Self::map(dir, reader) {
            return Ok(mapped);
        }
        let made = Self::make(reader)?;
        // On a full disk they stay in memory, and searches go on.
        let stored = made.store(dir, &file_name(reader)).ok().and_then(|()| Self::map(dir, reader));
        Ok(stored.unwrap_or(made))
    }

    fn map(dir: &Path, reader: &SegmentReader) -> Option<Self> {
        let bytes = MmapDirectory::open(dir).ok()?.open_read(&file_name(reader)).ok()?.read_bytes().ok()?;
        let header: Header = bytemuck::pod_read_unaligned(bytes.get(..size_of::<Header>())?);
        let is_of_segment = header.format == FORMAT && header.passages == reader.max_doc();
        let is_whole = header.filter_words < bytes.len() as u64 && header.file_size() == bytes.len();
        (is_of_segment && is_whole).then_some(Self { header, bytes: Bytes::Mapped(bytes) })
    }

    fn store(&self, dir: &Path, name: &Path) -> std::io::Result<()> {
        let mut temp = tempfile::Builder::new().suffix(&format!(".{EXTENSION}")).tempfile_in(dir)?;
        temp.write_all(self.bytes())?;
        temp.as_file().sync_data()?;
        Ok(temp.persist(dir.join(name)).map(drop)?)
    }

    fn make(reader: &SegmentReader) -> tantivy::Result<Self> {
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
        let mut file_of = Vec::<u32>::with_capacity(lengths.len());
        for (row, (&start, &end)) in (0..).zip(starts.iter().zip(starts.iter().skip(1).chain([&passages]))) {
            file_of.resize(end as usize, row);
            let [name_words, coverage, title_words, ..] = traits.values.get_val(row).to_le_bytes();
            files.push(FileRow {
                mtime_ns: mtime.values.get_val(row),
                passages: Passages { start, end },
                tokens: lengths[start as usize..end as usize].iter().sum::<u64>() as u32,
                path_hash: order.values.get_val(row) as u32,
                name_words,
                title_words,
                coverage,
                ..FileRow::zeroed()
            });
        }
        let extent = |file: &FileRow| Extent { first_passage: file.passages.start, tokens: file.tokens };
        let extents: Vec<Extent> =
            files.iter().map(extent).chain([Extent { first_passage: passages, tokens: 0 }]).collect();
        let groups: Vec<u32> = file_of.iter().step_by(GROUP_PASSAGES).copied().collect();
        let passage_row = |passage: usize| PassageRow {
            file_in_group: (file_of[passage] - groups[passage / GROUP_PASSAGES]) as u16,
            tokens: lengths[passage].min(u16::MAX.into()) as u16,
        };
        let passage_rows: Vec<PassageRow> = (0..file_of.len()).map(passage_row).collect();
        Ok(Self::pack(&Tables {
            files: &files,
            term_filter: &term_filter::make(reader)?,
            extents: &extents,
            passages: &passage_rows,
            groups: &groups,
        }))
    }

    fn pack(tables: &Tables<'_>) -> Self {
        let mut header = Header {
            checksum: 0,
            format: FORMAT,
            files: tables.files.len() as u32,
            passages: tables.passages.len() as u32,
            filter_words: tables.term_filter.len() as u64,
            totals: tables.files.iter().fold(Totals::default(), |sum, file| sum + file.totals()),
            newest_mtime_ns: tables.files.iter().map(|file| file.mtime_ns).max().unwrap_or(0),
        };
        let pieces: [&[u8]; 6] = [
            bytemuck::bytes_of(&header),
            cast_slice(tables.files),
            cast_slice(tables.term_filter),
            cast_slice(tables.extents),
            cast_slice(tables.passages),
            cast_slice(tables.groups),
        ];
        let mut bytes = pieces.concat();
        header.checksum = crc32fast::hash(&bytes[size_of::<u32>()..]);
        bytes[..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(&header));
        let mut words = vec![0; bytes.len().div_ceil(size_of::<u64>())];
        bytemuck::cast_slice_mut(&mut words)[..bytes.len()].copy_from_slice(&bytes);
        Self { header, bytes: Bytes::InMemory(words) }
    }

    fn bytes(&self) -> &[u8] {
        match &self.bytes {
            Bytes::Mapped(bytes) => bytes,
            Bytes::InMemory(words) => &cast_slice(words)[..self.header.file_size()],
        }
    }

    pub fn tables(&self) -> Tables<'_> {
        let bytes = self.bytes();
        let [files, filter, extents, passages, groups] = self.header.ends();
        Tables {
            files: cast_slice(&bytes[size_of::<Header>()..files]),
            term_filter: cast_slice(&bytes[files..filter]),
            extents: cast_slice(&bytes[filter..extents]),
            passages: cast_slice(&bytes[extents..passages]),
            groups: cast_slice(&bytes[passages..groups]),
        }
    }

    /// Whether the segment's file, if it has one, matches its checksum. The map is its own, so no page stays resident.
    pub fn is_sound(dir: &Path, reader: &SegmentReader) -> bool {
        Self::map(dir, reader)
            .is_none_or(|rows| rows.header.checksum == crc32fast::hash(&rows.bytes()[size_of::<u32>()..]))
    }

    /// Deletes the files whose segments tantivy has deleted, and any that a crash left half written.
    pub fn delete_unused(dir: &Path) {
        let paths = std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
        for path in paths.filter(|path| path.extension().is_some_and(|own| own == EXTENSION)) {
            if path.with_extension("idx").try_exists().is_ok_and(|exists| !exists) {
                // Windows refuses while a search has it mapped. The next call tries again.
                let _ = std::fs::remove_file(path);
            }
        }
    }
}
