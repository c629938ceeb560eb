//! Rich Text Format. The crates for it do not follow a font's code page, which Chinese and Japanese files depend on.

use std::collections::HashMap;

use encoding_rs::{Encoding, WINDOWS_1252};

use crate::markdown::Writer;

/// Groups that hold no text of the document.
const UNSEEN: &[&str] = &[
    "colortbl",
    "stylesheet",
    "info",
    "pict",
    "objdata",
    "fldinst",
    "listtable",
    "listoverridetable",
    "revtbl",
    "filetbl",
    "xe",
    "tc",
    "listtext",
    "pntext",
    "sn",
    "sv",
    "nonshppict",
    "shprslt",
];
/// Groups that `\*` marks as optional, but whose text belongs to the document.
const SHOWN: &[&str] = &["shpinst", "shptxt", "footnote", "annotation", "ud", "do"];

/// The state of a `{…}` group. A group starts with a copy of the state of the group around it.
#[derive(Clone, Copy)]
struct Group {
    /// The group holds no text of the document.
    hidden: bool,
    /// `deleted` marks a tracked deletion, and `invisible` marks text that is formatted as hidden.
    deleted: bool,
    invisible: bool,
    in_font_table: bool,
    font: i32,
    /// How many fallback characters follow a `\u`.
    fallback: usize,
    outline_level: Option<usize>,
    in_table: bool,
    /// The label of the aside (footnote, comment, text box, header or footer) that this group opened, if any.
    opened_aside: Option<&'static str>,
}

struct Reader<'a> {
    out: &'a mut Writer,
    group: Group,
    outer: Vec<Group>,
    default_page: &'static Encoding,
    font_pages: HashMap<i32, &'static Encoding>,
    /// Bytes and UTF-16 units that are not decoded yet, since one character can span two escapes.
    bytes: Vec<u8>,
    units: Vec<u16>,
    to_skip: usize,
    /// The text of the current paragraph, followed by the text of each aside that is still open.
    lines: Vec<String>,
    asides: Vec<(&'static str, String)>,
    row: Vec<String>,
    table: Vec<Vec<String>>,
}

pub(crate) fn read(rtf: &[u8], out: &mut Writer) {
    let mut reader = Reader {
        out,
        group: Group {
            hidden: false,
            deleted: false,
            invisible: false,
            in_font_table: false,
            font: 0,
            fallback: 1,
            outline_level: None,
            in_table: false,
            opened_aside: None,
        },
        outer: Vec::new(),
        default_page: WINDOWS_1252,
        font_pages: HashMap::new(),
        bytes: Vec::new(),
        units: Vec::new(),
        to_skip: 0,
        lines: vec![String::new()],
        asides: Vec::new(),
        row: Vec::new(),
        table: Vec::new(),
    };
    let mut rest = rtf;
    let mut optional = false;
    while let [first, after @ ..] = rest {
        rest = after;
        match (first, after) {
            (b'{', _) => reader.open(),
            (b'}', _) => reader.close(),
            (b'\r' | b'\n', _) => {}
            (b'\\', [b'\'', high, low, after @ ..]) => {
                rest = after;
                for byte in
                    str::from_utf8(&[*high, *low]).ok().and_then(|hex| u8::from_str_radix(hex, 16).ok()).into_iter()
                {
                    reader.byte(byte);
                }
            }
            (b'\\', [letter, ..]) if letter.is_ascii_alphabetic() => {
                let (word, after) = after.split_at(after.iter().take_while(|byte| byte.is_ascii_alphabetic()).count());
                let sign = usize::from(matches!(after, [b'-', b'0'..=b'9', ..]));
                let (number, after) =
                    after.split_at(sign + after[sign..].iter().take_while(|byte| byte.is_ascii_digit()).count());
                let word = str::from_utf8(word).unwrap_or("");
                let number = str::from_utf8(number).ok().and_then(|number| number.parse().ok());
                rest = after.strip_prefix(b" ").unwrap_or(after);
                if word == "bin" {
                    rest = rest.get(number.unwrap_or(0).max(0) as usize..).unwrap_or_default();
                }
                reader.word(word, number, std::mem::take(&mut optional));
            }
            (b'\\', [symbol, after @ ..]) => {
                rest = after;
                match symbol {
                    b'*' => optional = true,
                    b'\r' | b'\n' => reader.word("par", None, false),
                    b'~' => reader.byte(b' '),
                    b'_' => reader.byte(b'-'),
                    b'\\' | b'{' | b'}' => reader.byte(*symbol),
                    _ => {}
                }
            }
            (byte, _) => reader.byte(*byte),
        }
    }
    reader.decode();
    reader.end_paragraph();
}

impl Reader<'_> {
    fn open(&mut self) {
        self.decode();
        self.outer.push(self.group);
        self.group.opened_aside = None;
    }

    fn close(&mut self) {
        self.decode();
        if let Some(label) = self.group.opened_aside {
            self.asides.extend(self.lines.pop().map(|text| (label, text)));
        }
        self.group = self.outer.pop().unwrap_or(Group { hidden: true, opened_aside: None, ..self.group });
        self.to_skip = 0;
    }

    fn byte(&mut self, byte: u8) {
        if self.to_skip > 0 {
            self.to_skip -= 1;
        } else {
            if !self.units.is_empty() {
                self.decode();
            }
            self.bytes.push(byte);
        }
    }

    fn decode(&mut self) {
        let page = self.font_pages.get(&self.group.font).copied().unwrap_or(self.default_page);
        let bytes = std::mem::take(&mut self.bytes);
        let units = std::mem::take(&mut self.units);
        self.push(&(page.decode_without_bom_handling(&bytes).0.into_owned() + &String::from_utf16_lossy(&units)));
    }

    fn push(&mut self, text: &str) {
        let Group { hidden, in_font_table, deleted, invisible, .. } = self.group;
        if let Some(line) = self.lines.last_mut().filter(|_| !(hidden || in_font_table || deleted || invisible)) {
            line.push_str(text);
        }
    }

    fn word(&mut self, word: &str, number: Option<i32>, optional: bool) {
        if word == "u" {
            self.units.push(number.unwrap_or(0) as u16);
            self.to_skip = self.group.fallback;
            return;
        }
        if word != "uc" {
            self.decode();
        }
        let is_on = number != Some(0);
        let number = number.unwrap_or(0);
        let in_body = self.lines.len() == 1 && !self.group.hidden;
        match word {
            _ if UNSEEN.contains(&word) || (optional && !SHOWN.contains(&word)) => self.group.hidden = true,
            "fonttbl" => self.group.in_font_table = true,
            "ansicpg" => self.default_page = codepage::to_encoding(number as u16).unwrap_or(WINDOWS_1252),
            "f" | "deff" => self.group.font = number,
            "fcharset" => self.font_pages.extend(page_of_charset(number).map(|page| (self.group.font, page))),
            "uc" => self.group.fallback = number.max(0) as usize,
            "deleted" => self.group.deleted = is_on,
            "v" => self.group.invisible = is_on,
            "plain" => (self.group.deleted, self.group.invisible) = (false, false),
            "pard" => (self.group.outline_level, self.group.in_table) = (None, false),
            "outlinelevel" => self.group.outline_level = (0..9).contains(&number).then_some(number as usize),
            "intbl" => self.group.in_table = true,
            "footnote" => self.open_aside("Note"),
            "annotation" => self.open_aside("Comment"),
            "shptxt" => self.open_aside("Text box"),
            "header" | "headerl" | "headerr" | "headerf" | "footer" | "footerl" | "footerr" | "footerf" => {
                self.open_aside("Header or footer")
            }
            "cell" if in_body => self.row.push(std::mem::take(&mut self.lines[0])),
            "row" if in_body => self.table.push(std::mem::take(&mut self.row)),
            "par" | "sect" | "page" if in_body && !self.group.in_table => self.end_paragraph(),
            "par" | "line" | "cell" | "nestcell" => self.push("\n"),
            "tab" | "emspace" | "enspace" => self.push(" "),
            _ => {
                let marks = [
                    ("emdash", "—"),
                    ("endash", "–"),
                    ("lquote", "‘"),
                    ("rquote", "’"),
                    ("ldblquote", "“"),
                    ("rdblquote", "”"),
                    ("bullet", "•"),
                ];
                for (_, mark) in marks.into_iter().filter(|(name, _)| *name == word) {
                    self.push(mark);
                }
            }
        }
    }

    fn open_aside(&mut self, label: &'static str) {
        // Word formats a comment's reference mark as hidden text. The comment itself must not inherit that format.
        self.group.invisible = false;
        if self.group.opened_aside.replace(label).is_none() {
            self.lines.push(String::new());
        }
    }

    fn end_paragraph(&mut self) {
        self.table.push(std::mem::take(&mut self.row));
        self.out.table(&std::mem::take(&mut self.table));
        let line = std::mem::take(&mut self.lines[0]);
        match self.group.outline_level {
            Some(level) => self.out.heading(level + 1, &line),
            None => self.out.paragraph(&line),
        }
        for (label, text) in self.asides.drain(..) {
            self.out.aside(label, &text);
        }
    }
}

/// Maps a Windows character set number to its encoding. It gives `None` for ANSI and for the default character set,
/// which use the document's code page.
fn page_of_charset(charset: i32) -> Option<&'static Encoding> {
    let pages = [
        (77, 10_000),
        (128, 932),
        (129, 949),
        (134, 936),
        (136, 950),
        (161, 1253),
        (162, 1254),
        (163, 1258),
        (177, 1255),
        (178, 1256),
        (186, 1257),
        (204, 1251),
        (222, 874),
        (238, 1250),
    ];
    pages.into_iter().find(|(known, _)| *known == charset).and_then(|(_, page)| codepage::to_encoding(page))
}
