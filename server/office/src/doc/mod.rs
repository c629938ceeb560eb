//! Word 97 to 2003, as [MS-DOC] describes it. office_oxide reads these files too, but gives no list numbers, tracked
//! changes or tick boxes.
//!
//! The file has one sequence of characters: the body, then the footnotes, headers, comments, endnotes and text boxes.
//! A place in it is a "position". Formatting is kept apart from the text, and is found by an offset in the file.

mod file;
mod lists;
mod properties;

use std::collections::HashMap;
use std::ops::Range;

use ymem_markdown::{Block, Change, Format, Paragraph, Role, SymbolFont, Writer, flatten, tick_box};

use self::file::{Character, File, Story};
use self::properties::{Properties, Styles};
use crate::binary::{counted_utf16, u16_at};
use crate::edged_table::Flow;
use crate::field::Fields;
use crate::margins::margin_asides;
use crate::word::Lists;

const PICTURE: char = '\u{1}';
const CELL_END: char = '\u{7}';
const FIELD_BEGIN: char = '\u{13}';
const FIELD_SEPARATOR: char = '\u{14}';
const FIELD_END: char = '\u{15}';

/// `None`, with nothing written, for a file that is older, encrypted or damaged.
pub fn read(bytes: &[u8], out: &mut Writer) -> Option<()> {
    let file = File::open(bytes)?;
    let mut reader = Reader {
        characters: file.characters()?,
        styles: Styles::read(file.styles()).unwrap_or_default(),
        lists: lists::read(&file).unwrap_or_default(),
        fonts: file.symbol_fonts(),
        authors: file.authors(),
        notes: HashMap::new(),
        file: &file,
        out,
    };
    for (story, label) in [(Story::Footnotes, "Note"), (Story::Endnotes, "Note"), (Story::Comments, "Comment")] {
        for (reference, range) in file.notes(story) {
            let note = Block::aside(label, flatten(&reader.blocks(range)));
            reader.notes.insert(reference, note);
        }
    }
    let mut blocks = reader.blocks(file.story(Story::Body));
    blocks.extend(reader.blocks(file.story(Story::TextBoxes)));
    let margins = [Story::Headers, Story::HeaderTextBoxes].map(|story| reader.blocks(file.story(story)));
    blocks.extend(margin_asides(margins.iter().flatten().map(|block| flatten([block])).collect()));
    out.blocks(blocks);
    Some(())
}

struct Reader<'a> {
    file: &'a File,
    characters: Vec<Character>,
    styles: Styles,
    lists: Lists,
    fonts: Vec<Option<SymbolFont>>,
    authors: Vec<String>,
    /// Footnotes, endnotes and comments, by the position of their reference.
    notes: HashMap<usize, Block>,
    out: &'a mut Writer,
}

impl Reader<'_> {
    fn blocks(&mut self, range: Range<usize>) -> Vec<Block> {
        let end = range.end.min(self.characters.len());
        let mut start = range.start;
        let mut flow = Flow::default();
        let mut fields = Fields::default();
        let mut paragraph = Paragraph::default();
        while start < end {
            let is_mark = |&position: &usize| matches!(self.characters[position].c, '\r' | '\u{c}' | CELL_END);
            let last = (start..end).find(is_mark).unwrap_or(end - 1);
            let mark = self.characters[last];
            let properties = self.styles.paragraph(self.file, mark);
            self.text(start..last + 1, &properties, &mut fields, &mut paragraph);
            fields.end_paragraph();
            start = last + 1;

            let depth = properties.table_depth;
            let ends_cell = mark.c == CELL_END || properties.ends_inner_cell;
            if properties.ends_row {
                flow.end_row(depth, properties.cells, properties.is_header_row);
                paragraph = Paragraph::default();
                continue;
            }
            // A paragraph whose mark is deleted goes on in the next.
            let mark_format = self.format(&self.styles.character(self.file, mark, &properties));
            let goes_on = mark_format.is_deleted() || (mark_format.is_hidden && paragraph.is_blank());
            if goes_on && !ends_cell {
                continue;
            }
            let is_page_break = mark.c == '\u{c}' && paragraph.is_blank();
            let marker = if is_page_break { None } else { self.lists.advance(properties.list, properties.depth) };
            let role = Role { heading: properties.heading, marker, depth: properties.depth };
            flow.push(depth.max(usize::from(ends_cell)), std::mem::take(&mut paragraph).finish(role));
            if ends_cell {
                flow.end_cell(depth);
            }
        }
        flow.push(0, paragraph.finish(Role::default()));
        flow.finish()
    }

    fn text(&mut self, range: Range<usize>, base: &Properties, fields: &mut Fields, paragraph: &mut Paragraph) {
        let mut position = range.start;
        let characters = self.characters[range].to_vec();
        for run in characters.chunk_by(|one, next| (one.run, one.piece) == (next.run, next.piece)) {
            let properties = self.styles.character(self.file, run[0], base);
            let format = self.format(&properties);
            let any_font = Format { font: None, ..format.clone() };
            for character in run {
                if let Some(note) = self.notes.remove(&position).filter(|_| !format.is_deleted()) {
                    paragraph.anchored.push(note);
                }
                position += 1;
                if let Some(text) = self.special(character.c, &properties, fields) {
                    // A tick box is shown though it stands in its field's instruction.
                    if character.c == PICTURE || !fields.take(&text) {
                        paragraph.push(&text, &any_font);
                    }
                } else {
                    let mut buffer = [0; 4];
                    let text = character.c.encode_utf8(&mut buffer);
                    if !fields.take(text) {
                        paragraph.push(text, &format);
                    }
                }
            }
        }
    }

    /// What is shown for a character that stands for something else. `None` for an ordinary one.
    fn special(&mut self, c: char, properties: &Properties, fields: &mut Fields) -> Option<String> {
        match c {
            FIELD_BEGIN => fields.begin(),
            FIELD_SEPARATOR => fields.separate(),
            FIELD_END => return Some(fields.end()),
            PICTURE if properties.is_form_data => {
                return form_value(self.file.data(properties.data_at)).or(Some(String::new()));
            }
            PICTURE if properties.is_object => self.out.leave_out_object(),
            PICTURE | '\u{8}' => self.out.leave_out_picture(),
            '\u{b}' | '\u{e}' => return Some("\n".to_owned()),
            '\t' => return Some(" ".to_owned()),
            '\u{1e}' => return Some("-".to_owned()),
            '\0'..' ' => {}
            _ => {
                let (font, code) = properties.symbol?;
                let font = self.fonts.get(usize::from(font)).copied().flatten();
                return Some(SymbolFont::apply(font, &char::from_u32(code.into())?.to_string()));
            }
        }
        Some(String::new())
    }

    fn format(&self, properties: &Properties) -> Format {
        let author = |index: u16| self.authors.get(usize::from(index)).map_or("", String::as_str).into();
        let deleted = properties.is_deleted.then(|| Change::Deleted(author(properties.deleted_by)));
        let inserted = || properties.is_inserted.then(|| Change::Inserted(author(properties.inserted_by)));
        Format {
            style: properties.style,
            is_hidden: properties.is_hidden,
            font: properties.font.and_then(|font| *self.fonts.get(usize::from(font))?),
            change: deleted.or_else(inserted),
        }
    }
}

/// What a tick box or a drop-down list shows, from the field's data.
fn form_value(data: &[u8]) -> Option<String> {
    const HEADER_BYTES: usize = 68;
    const USE_DEFAULT: u16 = 25;
    // A hyperlink has data too, which starts otherwise.
    let data = data.get(HEADER_BYTES..).filter(|data| data.starts_with(&[0xff; 4]))?;
    let bits = u16_at(data, 4)?;
    // Each string is followed by a zero.
    let skip_string = |at: usize| Some(counted_utf16(data, at)?.1 + 2);
    let after_name = skip_string(10)?;
    let state = Some(bits >> 2 & 0x1f).filter(|state| *state != USE_DEFAULT).or_else(|| u16_at(data, after_name))?;
    match bits & 3 {
        1 => Some(tick_box(state == 1).to_owned()),
        2 => {
            // A format, two help texts and the names of two macros come before the list and its 6 bytes of header.
            let list = (0..5).try_fold(after_name + 2, |at, _| skip_string(at))? + 6;
            let chosen = (0..state).try_fold(list, |at, _| Some(counted_utf16(data, at)?.1))?;
            Some(counted_utf16(data, chosen)?.0)
        }
        _ => None,
    }
}
