//! The formatting of a Word 97 file. It is stored as lists of changes to a style, each a code and an operand.

use ymem_markdown::{Script, Style};

use super::file::{Character, File};
use crate::binary::{size_at, slice, u16_at};
use crate::edged_table::CellShape;

/// Styles may be based on each other in a circle, so a chain is followed only this far.
const MAX_CHAIN: usize = 20;
const TITLE_STYLE: u16 = 62;

const DELETED: u16 = 0x0800;
const INSERTED: u16 = 0x0801;
const FORM_DATA: u16 = 0x0806;
const OBJECT: u16 = 0x080a;
const STRUCK: u16 = 0x0837;
const HIDDEN: u16 = 0x083c;
const IN_TABLE: u16 = 0x2416;
const ROW_END: u16 = 0x2417;
const INNER_CELL_END: u16 = 0x244b;
const INNER_ROW_END: u16 = 0x244c;
const LIST_DEPTH: u16 = 0x260a;
const OUTLINE_LEVEL: u16 = 0x2640;
const SCRIPT: u16 = 0x2a48;
const DOUBLY_STRUCK: u16 = 0x2a53;
const HEADER_ROW: u16 = 0x3404;
const LIST: u16 = 0x460b;
const INSERTED_BY: u16 = 0x4804;
const DELETED_BY: u16 = 0x4863;
const CHARACTER_STYLE: u16 = 0x4a30;
const FONT: u16 = 0x4a4f;
const MORE_PROPERTIES: u16 = 0x6646;
const TABLE_DEPTH: u16 = 0x6649;
const DATA_OFFSET: u16 = 0x6a03;
const SYMBOL: u16 = 0x6a09;
const CELLS: u16 = 0xd608;
const MERGE_DOWN: u16 = 0xd62b;

/// The properties of a paragraph and of a character in it.
#[derive(Clone, Default)]
pub struct Properties {
    pub heading: Option<usize>,
    /// List 0 is none.
    pub list: usize,
    pub depth: usize,
    pub table_depth: usize,
    pub ends_inner_cell: bool,
    pub ends_row: bool,
    pub is_header_row: bool,
    pub cells: Vec<CellShape>,

    pub style: Style,
    pub is_hidden: bool,
    pub font: Option<u16>,
    /// A font, and the code of the sign in it that stands in for the character.
    pub symbol: Option<(u16, u16)>,
    pub is_inserted: bool,
    pub inserted_by: u16,
    pub is_deleted: bool,
    pub deleted_by: u16,
    pub is_object: bool,
    pub is_form_data: bool,
    pub data_at: usize,
}

/// Splits a list of properties into codes and operands.
fn changes(mut list: &[u8]) -> impl Iterator<Item = (u16, &[u8])> {
    std::iter::from_fn(move || {
        let code = u16_at(list, 0)?;
        // The top three bits of a code give the size of its operand, or say that the operand starts with its size.
        let (start, size) = match code >> 13 {
            _ if code == CELLS => (4, usize::from(u16_at(list, 2)?).checked_sub(1)?),
            0 | 1 => (2, 1),
            2 | 4 | 5 => (2, 2),
            3 => (2, 4),
            7 => (2, 3),
            _ => (3, usize::from(*list.get(2)?)),
        };
        let (operand, rest) = list.get(start..)?.split_at_checked(size)?;
        list = rest;
        Some((code, operand))
    })
}

impl Properties {
    pub fn apply(&mut self, list: &[u8]) {
        for (code, operand) in changes(list) {
            let byte = operand.first().copied().unwrap_or(0);
            let word = u16_at(operand, 0).unwrap_or(0);
            // 0x80 keeps the style's value, and 0x81 turns it round.
            let toggled = |value: bool| if byte < 0x80 { byte == 1 } else { value ^ (byte == 0x81) };
            match code {
                DELETED => self.is_deleted = toggled(false),
                INSERTED => self.is_inserted = toggled(false),
                DELETED_BY => self.deleted_by = word,
                INSERTED_BY => self.inserted_by = word,
                STRUCK => self.style.struck = toggled(self.style.struck),
                DOUBLY_STRUCK => self.style.struck |= toggled(false),
                HIDDEN => self.is_hidden = toggled(self.is_hidden),
                SCRIPT => self.style.script = [Script::Normal, Script::Super, Script::Sub][usize::from(byte % 3)],
                FONT => self.font = Some(word),
                SYMBOL => self.symbol = u16_at(operand, 2).map(|sign| (word, sign)),
                OBJECT => self.is_object = byte != 0,
                FORM_DATA => self.is_form_data = byte != 0,
                DATA_OFFSET => self.data_at = size_at(operand, 0).unwrap_or(0),
                OUTLINE_LEVEL => self.heading = (byte < 9).then(|| usize::from(byte) + 1),
                LIST => self.list = word.cast_signed().unsigned_abs().into(),
                LIST_DEPTH => self.depth = byte.into(),
                IN_TABLE => self.table_depth = self.table_depth.max(byte.min(1).into()),
                TABLE_DEPTH => self.table_depth = word.into(),
                INNER_CELL_END => self.ends_inner_cell = byte != 0,
                ROW_END | INNER_ROW_END => self.ends_row |= byte != 0,
                HEADER_ROW => self.is_header_row = byte != 0,
                CELLS => self.cells = cell_shapes(operand),
                MERGE_DOWN => {
                    if let Some(cell) = self.cells.get_mut(usize::from(byte)) {
                        cell.continues_down = operand.get(1) == Some(&1);
                    }
                }
                _ => {}
            }
        }
    }
}

/// The operand has the number of cells, their edges from the left, and 20 bytes about each.
fn cell_shapes(operand: &[u8]) -> Vec<CellShape> {
    let count = usize::from(operand.first().copied().unwrap_or(0));
    let shape = |index: usize| {
        let flags = u16_at(operand, 3 + count * 2 + index * 20).unwrap_or(0);
        Some(CellShape {
            right: u16_at(operand, 3 + index * 2)?.cast_signed().into(),
            continues_down: flags >> 5 & 3 == 1,
        })
    };
    (0..count).map_while(shape).collect()
}

#[derive(Default)]
struct StoredStyle {
    /// Which of Word's own styles it is. 1 to 9 are the headings.
    built_in: u16,
    base: usize,
    /// Its lists of paragraph and of character properties.
    lists: Vec<Vec<u8>>,
}

#[derive(Default)]
pub struct Styles(Vec<StoredStyle>);

impl Styles {
    pub fn read(table: &[u8]) -> Option<Self> {
        let name_at = usize::from(u16_at(table, 4)?);
        let mut at = 2 + usize::from(u16_at(table, 0)?);
        let mut styles = Vec::new();
        while let Some(style) = u16_at(table, at).and_then(|size| slice(table, at + 2, size.into())) {
            styles.push(stored_style(style, name_at).unwrap_or(StoredStyle { base: usize::MAX, ..Default::default() }));
            at += 2 + style.len().next_multiple_of(2);
        }
        Some(Self(styles))
    }

    fn apply(&self, style: u16, properties: &mut Properties) {
        let chain = std::iter::successors(self.0.get(usize::from(style)), |style| self.0.get(style.base));
        for style in chain.take(MAX_CHAIN).collect::<Vec<_>>().into_iter().rev() {
            style.lists.iter().for_each(|list| properties.apply(list));
            if let 1..=9 = style.built_in {
                properties.heading = Some(style.built_in.into());
            }
        }
        if self.0.get(usize::from(style)).is_some_and(|style| style.built_in == TITLE_STYLE) {
            properties.heading = Some(1);
        }
    }

    /// The properties of the paragraph that ends with `mark`.
    pub fn paragraph(&self, file: &File, mark: Character) -> Properties {
        let [own, added] = file.paragraph_properties(mark);
        let mut properties = Properties::default();
        self.apply(u16_at(own, 0).unwrap_or(0), &mut properties);
        let own = own.get(2..).unwrap_or_default();
        // A long list is kept in the data stream, after its size.
        let more = changes(own).find(|(code, _)| *code == MORE_PROPERTIES).and_then(|(_, operand)| {
            let data = file.data(size_at(operand, 0)?);
            slice(data, 2, u16_at(data, 0)?.into())
        });
        for list in [own, more.unwrap_or_default(), added] {
            properties.apply(list);
        }
        properties
    }

    pub fn character(&self, file: &File, character: Character, paragraph: &Properties) -> Properties {
        let Properties { style, is_hidden, font, .. } = *paragraph;
        let mut properties = Properties { style, is_hidden, font, ..Properties::default() };
        for list in file.character_properties(character) {
            if let Some((_, style)) = changes(list).find(|(code, _)| *code == CHARACTER_STYLE) {
                self.apply(u16_at(style, 0).unwrap_or(0), &mut properties);
            }
            properties.apply(list);
        }
        properties
    }
}

fn stored_style(bytes: &[u8], name_at: usize) -> Option<StoredStyle> {
    const OF_PARAGRAPHS: u16 = 1;
    const OF_CHARACTERS: u16 = 2;
    let kind_and_base = u16_at(bytes, 2)?;
    let mut at = name_at + 4 + usize::from(u16_at(bytes, name_at)?) * 2;
    // The list of paragraph properties starts with the style's own number, which is skipped.
    let skips: &[usize] = match kind_and_base & 0xf {
        OF_PARAGRAPHS => &[2, 0],
        OF_CHARACTERS => &[0],
        _ => &[],
    };
    let mut lists = Vec::new();
    for &skip in skips {
        let Some(list) = u16_at(bytes, at).and_then(|size| slice(bytes, at + 2, size.into())) else { break };
        lists.push(list.get(skip..).unwrap_or_default().to_vec());
        at += 2 + list.len().next_multiple_of(2);
    }
    Some(StoredStyle { built_in: u16_at(bytes, 0)? & 0xfff, base: usize::from(kind_and_base >> 4), lists })
}
