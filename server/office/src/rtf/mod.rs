//! Rich Text Format. The crates for it do not follow a font's code page, which Chinese and Japanese files depend on.

mod encapsulated;
mod fonts;
mod tokens;

use ymem_markdown::{
    Block, Change, Format, Marker, Paragraph, Result, Role, Script, SymbolFont, Writer, equation, flatten, tick_box,
};

pub use self::encapsulated::html_in_rtf;
use self::fonts::Fonts;
use self::tokens::{Token, tokens};
use crate::edged_table::{CellShape, Flow};
use crate::field::Fields;
use crate::margins::margin_asides;

/// Groups that hold no text of the document.
const UNSEEN: &[&str] = &[
    "colortbl",
    "info",
    "objdata",
    "listtable",
    "listoverridetable",
    "filetbl",
    "xe",
    "tc",
    "sn",
    "sv",
    "nonshppict",
    "shprslt",
    "nonesttables",
    "mmathPict",
    "pn",
    "ffl",
];
/// Groups that `\*` marks as optional, but whose text or settings belong to the document.
const SHOWN: &[&str] = &[
    "shpinst",
    "shptxt",
    "footnote",
    "annotation",
    "ud",
    "do",
    "fldinst",
    "formfield",
    "nesttableprops",
    "revtbl",
    "moMath",
    "moMathPara",
    "shppict",
];
/// The parts of an equation, each with the sign that comes before it.
const MATH_PARTS: &[(&str, &str)] = &[("mnum", " "), ("mden", "/"), ("msup", "^"), ("msub", "_"), ("mrad", "√")];

/// Where the text of a group goes.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum Destination {
    #[default]
    Text,
    Nowhere,
    Fonts,
    Styles,
    Authors,
    /// The number or the bullet of a list's item, written out for readers that do not count.
    Label,
}

/// What a group has opened, and must close at its end.
#[derive(Clone, Copy)]
enum Opened {
    /// A note, a comment or a text box, with its label.
    Aside(&'static str),
    /// A header or a footer.
    Margin,
    /// A part of an equation, with the sign that comes before it.
    MathPart(&'static str),
    Field,
    Instruction,
}

/// The state of a `{…}` group. A group starts with a copy of the state of the group around it.
#[derive(Clone, Default)]
struct Group {
    destination: Destination,
    format: Format,
    font: i32,
    /// How many fallback characters follow a `\u`.
    fallback: usize,
    style: i32,
    heading: Option<usize>,
    list_depth: usize,
    table_depth: usize,
    opened: Option<Opened>,
}

/// The body, or a footnote, comment, text box or header that is being read.
#[derive(Default)]
struct Story {
    flow: Flow,
    paragraph: Paragraph,
    label: String,
    fields: Fields,
    cells: Vec<CellShape>,
    next_cell: CellShape,
    is_header_row: bool,
}

struct Reader<'a> {
    out: &'a mut Writer,
    group: Group,
    outer_groups: Vec<Group>,
    story: Story,
    outer_stories: Vec<Story>,
    fonts: Fonts,
    default_font: i32,
    /// The number of the style called Title.
    title_style: Option<i32>,
    /// The authors of tracked changes, each followed by a semicolon.
    authors: String,
    margins: Vec<String>,
    /// The state of the tick box whose field is open.
    is_ticked: Option<bool>,
    /// Bytes and UTF-16 units that are not decoded yet, since one character can span two escapes.
    bytes: Vec<u8>,
    units: Vec<u16>,
    to_skip: usize,
}

pub fn read(rtf: &[u8], out: &mut Writer) -> Result<()> {
    let mut reader = Reader {
        out,
        group: Group { fallback: 1, ..Group::default() },
        outer_groups: Vec::new(),
        story: Story::default(),
        outer_stories: Vec::new(),
        fonts: Fonts::default(),
        default_font: 0,
        title_style: None,
        authors: String::new(),
        margins: Vec::new(),
        is_ticked: None,
        bytes: Vec::new(),
        units: Vec::new(),
        to_skip: 0,
    };
    for token in tokens(rtf) {
        match token {
            Token::Open => reader.open(),
            Token::Close => reader.close(),
            Token::Word { word, number, is_optional } => reader.word(word, number, is_optional),
            Token::Byte(byte) => reader.byte(byte),
        }
    }
    reader.decode();
    // The file may be cut short.
    while !reader.outer_groups.is_empty() {
        reader.close();
    }
    let blocks = reader.end_story();
    let margins = reader.margins;
    out.blocks(blocks.into_iter().chain(margin_asides(margins)));
    Ok(())
}

/// The text that a control word stands for.
fn character(word: &str) -> Option<&'static str> {
    Some(match word {
        "par" | "line" => "\n",
        "tab" | "emspace" | "enspace" | "qmspace" | "pmartabql" | "pmartabqc" | "pmartabqr" => " ",
        "emdash" => "—",
        "endash" => "–",
        "lquote" => "‘",
        "rquote" => "’",
        "ldblquote" => "“",
        "rdblquote" => "”",
        "bullet" => "•",
        _ => return None,
    })
}

/// What stands before an item, given the label that the file has written out for it.
fn marker_of(label: String) -> Option<Marker> {
    if label.is_empty() {
        return None;
    }
    let has_meaning = |c: char| c.is_alphanumeric() || "☐☑☒✓✗".contains(c);
    let is_ornament = label.chars().count() == 1 && !label.contains(has_meaning);
    // Word draws its hollow bullet with the letter o.
    Some(if is_ornament || label == "o" { Marker::Bullet } else { Marker::Label(label) })
}

impl Reader<'_> {
    fn open(&mut self) {
        self.decode();
        self.outer_groups.push(self.group.clone());
        self.group.opened = None;
    }

    fn close(&mut self) {
        self.decode();
        self.to_skip = 0;
        match self.group.opened.take() {
            Some(Opened::Margin) => {
                let text = flatten(&self.end_story());
                self.margins.push(text);
            }
            Some(Opened::Aside(label)) => {
                let aside = Block::aside(label, flatten(&self.end_story()));
                self.story.paragraph.anchored.push(aside);
            }
            Some(Opened::MathPart(sign)) => {
                let part = flatten(&self.end_story());
                if !part.is_empty() {
                    self.push(&format!("{sign}{}{}", equation::group(&part), if sign == " " { "" } else { " " }));
                }
            }
            Some(Opened::Instruction) => self.story.fields.separate(),
            Some(Opened::Field) => {
                let drawn = self.story.fields.end();
                let text = self.is_ticked.take().map_or(drawn, |is_ticked| tick_box(is_ticked).to_owned());
                self.push(&text);
            }
            None => {}
        }
        let past_the_end = || Group { destination: Destination::Nowhere, ..Group::default() };
        self.group = self.outer_groups.pop().unwrap_or_else(past_the_end);
    }

    fn byte(&mut self, byte: u8) {
        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else if self.group.destination != Destination::Nowhere {
            if !self.units.is_empty() {
                self.decode();
            }
            self.bytes.push(byte);
        }
    }

    fn decode(&mut self) {
        if self.bytes.is_empty() && self.units.is_empty() {
            return;
        }
        let bytes = std::mem::take(&mut self.bytes);
        let units = std::mem::take(&mut self.units);
        if self.group.destination == Destination::Fonts {
            return self.fonts.by_number.entry(self.group.font).or_default().name.extend(bytes);
        }
        let text = self.fonts.decode(self.group.font, &bytes) + &String::from_utf16_lossy(&units);
        self.push(&SymbolFont::apply(self.fonts.symbols(self.group.font), &text));
    }

    fn push(&mut self, text: &str) {
        match self.group.destination {
            Destination::Text if self.story.fields.take(text) => {}
            Destination::Text => self.story.paragraph.push(text, &self.group.format),
            Destination::Label => self.story.label.push_str(text),
            Destination::Authors => self.authors.push_str(text),
            Destination::Styles if text.trim() == "Title;" => self.title_style = Some(self.group.style),
            _ => {}
        }
    }

    fn word(&mut self, word: &str, number: Option<i32>, is_optional: bool) {
        if word == "u" {
            self.units.push(number.unwrap_or(0) as u16);
            self.to_skip = self.group.fallback;
            return;
        }
        if word == "uc" {
            self.group.fallback = number.unwrap_or(0).max(0) as usize;
            return;
        }
        self.decode();
        if UNSEEN.contains(&word) || (is_optional && !SHOWN.contains(&word)) {
            self.group.destination = Destination::Nowhere;
        }
        if self.group.destination != Destination::Nowhere {
            self.setting(word, number.unwrap_or(1));
            self.character_format(word, number.unwrap_or(1));
            self.push(character(word).filter(|_| word != "par").unwrap_or_default());
        }
        if self.group.destination == Destination::Text {
            self.structure(word, number.unwrap_or(1));
        }
    }

    /// The words of the tables at the top of the file.
    fn setting(&mut self, word: &str, number: i32) {
        match word {
            "fonttbl" => self.group.destination = Destination::Fonts,
            "stylesheet" => self.group.destination = Destination::Styles,
            "revtbl" => self.group.destination = Destination::Authors,
            "ansicpg" => {
                self.fonts.default_page = codepage::to_encoding(number as u16).unwrap_or(self.fonts.default_page)
            }
            "deff" => {
                self.default_font = number;
                self.group.font = number;
            }
            "fcharset" => self.fonts.by_number.entry(self.group.font).or_default().charset = Some(number),
            "s" => self.group.style = number,
            _ => {}
        }
    }

    fn character_format(&mut self, word: &str, number: i32) {
        let format = &mut self.group.format;
        let author = || self.authors.split(';').nth(number.max(0) as usize).unwrap_or_default().trim().into();
        match word {
            "f" => self.group.font = number,
            "plain" => {
                *format = Format::default();
                self.group.font = self.default_font;
            }
            "strike" | "striked" => format.style.struck = number != 0,
            "super" if number != 0 => format.style.script = Script::Super,
            "sub" if number != 0 => format.style.script = Script::Sub,
            "super" | "sub" | "nosupersub" => format.style.script = Script::Normal,
            "v" => format.is_hidden = number != 0,
            "deleted" | "revised" if number == 0 => format.change = None,
            "deleted" if !format.is_deleted() => format.change = Some(Change::Deleted("".into())),
            "revised" if format.change.is_none() => format.change = Some(Change::Inserted("".into())),
            "revauthdel" if format.is_deleted() => format.change = Some(Change::Deleted(author())),
            "revauth" if matches!(format.change, Some(Change::Inserted(_))) => {
                format.change = Some(Change::Inserted(author()))
            }
            _ => {}
        }
    }

    fn structure(&mut self, word: &str, number: i32) {
        /// A tick box with this result shows its default.
        const NO_RESULT: i32 = 25;
        let count = number.max(0) as usize;
        let (group, story) = (&mut self.group, &mut self.story);
        match word {
            "pard" => {
                group.style = 0;
                group.heading = None;
                group.list_depth = 0;
                group.table_depth = 0;
            }
            "outlinelevel" => group.heading = (0..9).contains(&number).then_some(count + 1),
            "ilvl" => group.list_depth = count,
            "listtext" | "pntext" => group.destination = Destination::Label,
            "par" | "sect" | "page" if group.format.is_deleted() => story.label.clear(),
            "par" | "sect" | "page" => self.end_paragraph(self.group.table_depth),

            "intbl" => group.table_depth = group.table_depth.max(1),
            "itap" => group.table_depth = count,
            "trowd" => {
                story.cells.clear();
                story.is_header_row = false;
            }
            "trhdr" => story.is_header_row = true,
            "clvmrg" => story.next_cell.continues_down = true,
            "cellx" => story.cells.push(CellShape { right: number, ..std::mem::take(&mut story.next_cell) }),
            "cell" | "nestcell" => {
                let depth = if word == "cell" { 1 } else { group.table_depth.max(2) };
                self.end_paragraph(depth);
                self.story.flow.end_cell(depth);
            }
            "row" => story.flow.end_row(1, story.cells.clone(), story.is_header_row),
            "nestrow" => story.flow.end_row(group.table_depth.max(2), story.cells.clone(), story.is_header_row),

            "field" if group.opened.is_none() => {
                group.opened = Some(Opened::Field);
                story.fields.begin();
            }
            "fldinst" if group.opened.is_none() => group.opened = Some(Opened::Instruction),
            "fftype" => self.is_ticked = (number == 1).then_some(false),
            "ffres" if number == NO_RESULT => {}
            "ffres" | "ffdefres" => self.is_ticked = self.is_ticked.map(|is_ticked| is_ticked || number == 1),

            "pict" => {
                group.destination = Destination::Nowhere;
                self.out.leave_out_picture();
            }
            "objemb" => self.out.leave_out_object(),
            "footnote" => self.open_story(Opened::Aside("Note")),
            "annotation" => self.open_story(Opened::Aside("Comment")),
            "shptxt" => self.open_story(Opened::Aside("Text box")),
            "header" | "headerl" | "headerr" | "headerf" | "footer" | "footerl" | "footerr" | "footerf" => {
                self.open_story(Opened::Margin)
            }
            _ if word.starts_with('m') && word.ends_with("Pr") => group.destination = Destination::Nowhere,
            _ => {
                if let Some((_, sign)) = MATH_PARTS.iter().find(|(part, _)| *part == word) {
                    self.open_story(Opened::MathPart(sign));
                }
            }
        }
    }

    fn open_story(&mut self, opened: Opened) {
        /// Each story copies its text into the one around it.
        const MAX_NESTING: usize = 32;
        if self.group.opened.is_none() && self.outer_stories.len() < MAX_NESTING {
            // Word formats a note's reference mark as hidden or raised. The note itself must not inherit that.
            self.group.format = Format::default();
            self.group.table_depth = 0;
            self.group.opened = Some(opened);
            self.outer_stories.push(std::mem::take(&mut self.story));
        }
    }

    fn end_story(&mut self) -> Vec<Block> {
        self.end_paragraph(0);
        let outer = self.outer_stories.pop().unwrap_or_default();
        std::mem::replace(&mut self.story, outer).flow.finish()
    }

    fn end_paragraph(&mut self, table_depth: usize) {
        let label = std::mem::take(&mut self.story.label).trim().to_owned();
        let marker = marker_of(label);
        let heading = self.group.heading.or((self.title_style == Some(self.group.style)).then_some(1));
        let role = Role { heading, marker, depth: self.group.list_depth };
        self.story.fields.end_paragraph();
        self.story.flow.push(table_depth, std::mem::take(&mut self.story.paragraph).finish(role));
    }
}
