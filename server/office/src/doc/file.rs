//! The streams of a Word 97 file, and the tables in them that locate its text and formatting.

use std::io::Cursor;
use std::ops::Range;

use encoding_rs::WINDOWS_1252;
use ymem_markdown::SymbolFont;

use crate::CompoundFile;
use crate::binary::{counted_utf16, size_at, slice, u16_at, utf16};

/// The file's header has the offset and the size of each table. These are their numbers there.
const STYLES: usize = 1;
const CHARACTER_PAGES: usize = 12;
const PARAGRAPH_PAGES: usize = 13;
const FONTS: usize = 15;
const PIECES: usize = 33;
const AUTHORS: usize = 51;
pub const LIST_DEFINITIONS: usize = 73;
pub const LISTS: usize = 74;

const PAGE_BYTES: usize = 512;

/// The parts of the text, numbered in the order in which they follow each other.
#[derive(Clone, Copy)]
pub enum Story {
    Body = 0,
    Footnotes = 1,
    Headers = 2,
    Comments = 4,
    Endnotes = 5,
    TextBoxes = 6,
    HeaderTextBoxes = 7,
}

#[derive(Clone, Copy)]
pub struct Character {
    pub c: char,
    /// Where it is in the main stream.
    offset: u32,
    /// The index of its run of equal formatting, and of its piece of text.
    pub run: u32,
    pub piece: u32,
}

/// A stretch of the main stream up to the offset `end`, and where its list of properties is in that stream.
struct Run {
    end: usize,
    properties: Range<usize>,
}

struct Piece {
    length: usize,
    offset: usize,
    has_one_byte_characters: bool,
    /// Where the properties that a quick save has added are, in the table of pieces.
    properties: Range<usize>,
}

pub struct File {
    main: Vec<u8>,
    tables: Vec<u8>,
    data: Vec<u8>,
    pieces: Vec<Piece>,
    character_runs: Vec<Run>,
    paragraph_runs: Vec<Run>,
}

impl File {
    pub fn open(bytes: &[u8]) -> Option<Self> {
        const WORD_97: u16 = 0xc0;
        const ENCRYPTED: u16 = 0x100;
        const SECOND_TABLES: u16 = 0x200;
        let mut streams = CompoundFile::new(Cursor::new(bytes)).ok()?;
        let main = streams.open_stream_by_path("WordDocument").ok()?;
        let flags = u16_at(&main, 10)?;
        if u16_at(&main, 0)? != 0xa5ec || u16_at(&main, 2)? < WORD_97 || flags & ENCRYPTED != 0 {
            return None;
        }
        let tables = streams.open_stream_by_path(if flags & SECOND_TABLES == 0 { "0Table" } else { "1Table" }).ok()?;
        let data = streams.open_stream_by_path("Data").unwrap_or_default();
        let mut file =
            Self { main, tables, data, pieces: Vec::new(), character_runs: Vec::new(), paragraph_runs: Vec::new() };
        file.pieces = pieces(file.table(PIECES))?;
        file.character_runs = file.runs(CHARACTER_PAGES);
        file.paragraph_runs = file.runs(PARAGRAPH_PAGES);
        Some(file)
    }

    /// The table with this number, and all that follows it in its stream. It is empty if the file has no such table.
    pub fn table_onwards(&self, number: usize) -> &[u8] {
        let start = size_at(&self.main, 154 + number * 8).filter(|_| self.table_size(number) > 0);
        start.and_then(|start| self.tables.get(start..)).unwrap_or_default()
    }

    fn table_size(&self, number: usize) -> usize {
        size_at(&self.main, 158 + number * 8).unwrap_or(0)
    }

    pub fn table(&self, number: usize) -> &[u8] {
        self.table_onwards(number).get(..self.table_size(number)).unwrap_or_default()
    }

    pub fn styles(&self) -> &[u8] {
        self.table(STYLES)
    }

    pub fn data(&self, at: usize) -> &[u8] {
        self.data.get(at..).unwrap_or_default()
    }

    /// The positions of a story's characters.
    pub fn story(&self, story: Story) -> Range<usize> {
        let length = |index: usize| size_at(&self.main, 76 + index * 4).unwrap_or(0);
        let start: usize = (0..story as usize).map(length).sum();
        start..start + length(story as usize)
    }

    /// For each note of a story, the position of its reference and the positions of its text.
    pub fn notes(&self, story: Story) -> Vec<(usize, Range<usize>)> {
        let (references, entry_bytes) = match story {
            Story::Footnotes => (2, 2),
            Story::Comments => (4, 30),
            _ => (46, 2),
        };
        let within = self.story(story);
        let start =
            |index: usize| Some((within.start + size_at(self.table(references + 1), index * 4)?).min(within.end));
        let note = |index: usize| Some((size_at(self.table(references), index * 4)?, start(index)?..start(index + 1)?));
        let mut notes: Vec<_> = (0..entries(self.table(references), entry_bytes)).map_while(note).collect();
        // Notes that overlap could each hold the whole story.
        notes.dedup_by(|later, earlier| later.1.start < earlier.1.end);
        notes
    }

    /// The character at each position. One that takes two positions leaves a zero in the second.
    pub fn characters(&self) -> Option<Vec<Character>> {
        let mut characters = Vec::new();
        for (piece, index) in self.pieces.iter().zip(0..) {
            let width = if piece.has_one_byte_characters { 1 } else { 2 };
            let bytes = slice(&self.main, piece.offset, piece.length * width)?;
            let text = if width == 1 { WINDOWS_1252.decode_without_bom_handling(bytes).0.into() } else { utf16(bytes) };
            let padded = text.chars().flat_map(|c| [c, '\0'].into_iter().take(c.len_utf16()));
            for (c, offset) in padded.zip((piece.offset..).step_by(width)) {
                let run = self.character_runs.partition_point(|run| run.end <= offset) as u32;
                characters.push(Character { c, offset: offset as u32, run, piece: index });
            }
            // Pieces do not overlap in a sound file.
            if characters.len() > self.main.len() {
                return None;
            }
        }
        Some(characters)
    }

    /// The lists of properties that apply to a character, in order.
    pub fn character_properties(&self, character: Character) -> [&[u8]; 2] {
        [self.properties_of(self.character_runs.get(character.run as usize)), self.piece_properties(character)]
    }

    /// Likewise for the paragraph that ends with `mark`. The first list starts with the number of its style.
    pub fn paragraph_properties(&self, mark: Character) -> [&[u8]; 2] {
        let index = self.paragraph_runs.partition_point(|run| run.end <= mark.offset as usize);
        [self.properties_of(self.paragraph_runs.get(index)), self.piece_properties(mark)]
    }

    fn properties_of(&self, run: Option<&Run>) -> &[u8] {
        run.and_then(|run| self.main.get(run.properties.clone())).unwrap_or_default()
    }

    fn piece_properties(&self, character: Character) -> &[u8] {
        self.table(PIECES).get(self.pieces[character.piece as usize].properties.clone()).unwrap_or_default()
    }

    /// Reads the pages of the main stream that hold the properties of characters, or those of paragraphs.
    fn runs(&self, table: usize) -> Vec<Run> {
        let pages = self.table(table);
        let count = entries(pages, 4);
        let mut runs = Vec::new();
        for index in 0..count.min(self.main.len() / PAGE_BYTES) {
            let start = (size_at(pages, (count + 1 + index) * 4).unwrap_or(0) & 0x3f_ffff) * PAGE_BYTES;
            let Some(page) = slice(&self.main, start, PAGE_BYTES) else { continue };
            let run_count = usize::from(page[PAGE_BYTES - 1]);
            let entry_bytes = if table == PARAGRAPH_PAGES { 13 } else { 1 };
            let run = |index: usize| {
                let at = usize::from(*page.get((run_count + 1) * 4 + index * entry_bytes)?) * 2;
                let size = usize::from(page[at]);
                let (skip, size) = match (table, size) {
                    _ if at == 0 => (0, 0),
                    (CHARACTER_PAGES, _) => (1, size),
                    (_, 0) => (2, usize::from(page[at + 1]) * 2),
                    _ => (1, size * 2 - 1),
                };
                let from = start + at + skip;
                Some(Run { end: size_at(page, (index + 1) * 4)?, properties: from..from + size })
            };
            runs.extend((0..run_count).map_while(run));
        }
        runs
    }

    pub fn symbol_fonts(&self) -> Vec<Option<SymbolFont>> {
        const NAME_AT: usize = 39;
        let mut fonts = Vec::new();
        let mut rest = self.table(FONTS).get(4..).unwrap_or_default();
        while let Some((font, after)) =
            rest.split_first().and_then(|(size, rest)| rest.split_at_checked((*size).into()))
        {
            let names = utf16(font.get(NAME_AT..).unwrap_or_default());
            fonts.push(names.split('\0').next().and_then(SymbolFont::named));
            rest = after;
        }
        fonts
    }

    /// The authors of tracked changes.
    pub fn authors(&self) -> Vec<String> {
        let table = self.table(AUTHORS);
        let names = std::iter::successors(counted_utf16(table, 6), |(_, next)| counted_utf16(table, *next));
        names.map(|(name, _)| name).collect()
    }
}

/// The number of entries in a table that has a position before and after each, and then the entries themselves.
fn entries(table: &[u8], entry_bytes: usize) -> usize {
    table.len().saturating_sub(4) / (4 + entry_bytes)
}

fn pieces(table: &[u8]) -> Option<Vec<Piece>> {
    const ONE_BYTE: usize = 1 << 30;
    let mut added = Vec::new();
    let mut at = 0;
    while *table.get(at)? == 1 {
        let end = at + 3 + usize::from(u16_at(table, at + 1)?);
        added.push(at + 3..end);
        at = end;
    }
    let list = slice(table, at + 5, size_at(table, at + 1)?)?;
    let count = entries(list, 8);
    let piece = |index: usize| {
        let entry = (count + 1) * 4 + index * 8;
        let offset = size_at(list, entry + 2)?;
        let has_one_byte_characters = offset & ONE_BYTE != 0;
        let changes = u16_at(list, entry + 6).filter(|changes| changes & 1 == 1);
        Some(Piece {
            length: size_at(list, (index + 1) * 4)?.checked_sub(size_at(list, index * 4)?)?,
            offset: if has_one_byte_characters { (offset - ONE_BYTE) / 2 } else { offset },
            has_one_byte_characters,
            properties: changes.and_then(|changes| added.get(usize::from(changes >> 1)).cloned()).unwrap_or_default(),
        })
    };
    (0..count).map(piece).collect()
}
