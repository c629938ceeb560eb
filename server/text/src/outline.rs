//! A document's structure: title, tags, date, headings, blocks and links.

use std::ops::Range;

use jiff::civil::Date;
use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use crate::date::first_date;
use crate::front_matter::FrontMatter;
use crate::{Location, byte_of_char, count_newlines};

/// Titles and headings are repeated in every hit, so a paragraph mistaken for one is cut.
const MAX_HEADING_CHARS: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Syntax {
    Markdown,
    /// A memory record: Markdown whose header is mostly bookkeeping, and whose name ymem made up.
    Record,
    Plain,
    /// The Markdown that extraction writes, with location marks.
    Extracted,
}

#[derive(Debug)]
pub(crate) struct Table {
    pub range: Range<usize>,
    /// The number that a spreadsheet gives its header row.
    pub first_row: Option<usize>,
}

#[derive(Debug)]
pub struct Heading {
    pub level: u8,
    pub text: String,
    /// From the start of its line to the end of its text.
    pub range: Range<usize>,
    /// The enclosing heading, as an index into `Outline::headings`.
    pub parent: Option<usize>,
}

/// A link to another file, without its `#fragment`.
#[derive(Debug, PartialEq, Eq)]
pub struct Link {
    pub target: String,
    /// `[[By name]]`, not `[by](path)`.
    pub wiki: bool,
}

impl Link {
    /// `None` unless it could lead to another note.
    pub(crate) fn of(kind: LinkType, destination: &str) -> Option<Self> {
        let wiki = matches!(kind, LinkType::WikiLink { .. });
        let target = destination.split('#').next()?.trim();
        let leads_out = !wiki && (kind == LinkType::Email || target.contains(':') || target.starts_with("//"));
        let decoded = percent_encoding::percent_decode_str(target).decode_utf8().ok().filter(|_| !wiki);
        (!leads_out && !target.is_empty())
            .then(|| Self { target: decoded.as_deref().unwrap_or(target).to_owned(), wiki })
    }
}

#[derive(Default, Debug)]
pub struct Outline {
    pub title: Option<String>,
    pub tags: Vec<String>,
    pub aliases: Vec<String>,
    /// The other values of the front matter.
    pub properties: Vec<String>,
    /// A record's whole header.
    pub fields: serde_json::Map<String, serde_json::Value>,
    pub headings: Vec<Heading>,
    pub links: Vec<Link>,
    /// Where `[[…]]` stands, outside code.
    pub wikilinks: Vec<Range<usize>>,
    /// Marks inside passages, which are no words of the document.
    pub unscored: Vec<Range<usize>>,
    /// The lines at which a page, a slide or a sheet begins.
    pub(crate) marks: Vec<(Range<usize>, Location)>,
    pub(crate) tables: Vec<Table>,
    header_date: Option<Date>,
    leading_date: Option<Date>,
    pub(crate) body_start: usize,
    /// Line starts at which a paragraph, heading, list item or code block begins, ascending.
    pub(crate) block_starts: Vec<usize>,
}

impl Outline {
    pub fn parse(text: &str, syntax: Syntax) -> Self {
        let mut outline = Self::default();
        match syntax {
            Syntax::Plain => outline.block_starts = text.match_indices("\n\n").map(|(at, _)| at + 2).collect(),
            Syntax::Extracted => outline.read_extracted(text),
            Syntax::Markdown | Syntax::Record => {
                if let Some(header) = FrontMatter::parse(text, syntax == Syntax::Record) {
                    outline.title = header.title.as_deref().map(one_line);
                    outline.tags = header.tags;
                    outline.aliases = header.aliases;
                    outline.properties = header.values;
                    outline.header_date = header.date;
                    outline.body_start = header.end;
                    outline.fields = header.fields;
                }
                outline.read_markdown(text);
            }
        }
        let first = outline.headings.first().filter(|heading| heading.level == 1 && !heading.text.is_empty());
        outline.title = outline.title.take().or_else(|| first.map(|heading| heading.text.clone()));
        outline.leading_date = leading_date(&text[outline.body_start..]);
        outline
    }

    /// The day that the note is about: from its header, else its path, else its title or a `Date:` line at its top.
    pub fn date(&self, path: &str) -> Option<Date> {
        let name = path.rsplit('/').next().unwrap_or(path);
        let titled = || self.title.as_deref().and_then(first_date);
        let created = || first_date(&crate::texts_of(self.fields.get("created")?).join(" "));
        self.header_date
            .or_else(|| first_date(name))
            .or_else(|| first_date(path))
            .or_else(titled)
            .or(self.leading_date)
            .or_else(created)
    }

    /// A heading and those around it, outermost first.
    pub fn trail(&self, heading: Option<usize>) -> Vec<&str> {
        let indexes = std::iter::successors(heading, |&index| self.headings[index].parent);
        let mut trail: Vec<&str> = indexes.map(|index| self.headings[index].text.as_str()).collect();
        trail.reverse();
        trail
    }

    /// The bytes from a heading to the next one of its level or above.
    pub fn section(&self, heading: usize, text_len: usize) -> Range<usize> {
        let own = &self.headings[heading];
        let next = self.headings[heading + 1..].iter().find(|other| other.level <= own.level);
        own.range.start..next.map_or(text_len, |next| next.range.start)
    }

    /// Extraction escapes whatever text would look like structure, so each line speaks for itself.
    fn read_extracted(&mut self, text: &str) {
        let mut start = 0;
        let mut in_code = false;
        let mut after_blank = true;
        let mut row = None;
        for line in text.split('\n') {
            let range = start..start + line.len();
            start = range.end + 1;
            if !in_code && after_blank {
                self.block_starts.push(range.start);
            }
            after_blank = line.is_empty();
            in_code ^= line == "```";
            if in_code {
                continue;
            }
            match (Location::from_mark(line), self.tables.last_mut()) {
                (Some(Location::Row(number)), _) => {
                    row = Some(number);
                    self.unscored.push(range);
                }
                (Some(location), _) => self.marks.push((range, location)),
                (None, Some(table)) if line.starts_with('|') && table.range.end + 1 == range.start => {
                    table.range.end = range.end
                }
                (None, _) if line.starts_with('|') => self.tables.push(Table { range, first_row: row.take() }),
                (None, _) if line.starts_with('#') => {
                    let title = line.trim_start_matches('#');
                    self.open_heading((line.len() - title.len()).min(6) as u8, range);
                    self.extend_heading(&one_line(title));
                }
                _ => {}
            }
        }
    }

    fn read_markdown(&mut self, text: &str) {
        let base = self.body_start;
        let options = Options::ENABLE_TABLES | Options::ENABLE_WIKILINKS | Options::ENABLE_HEADING_ATTRIBUTES;
        let mut depth = 0usize;
        let mut in_code = false;
        let mut in_heading = false;
        for (event, range) in Parser::new_ext(&text[base..], options).into_offset_iter() {
            let range = base + range.start..base + range.end;
            match event {
                Event::Start(tag) => {
                    if depth == 0 || (depth == 1 && tag == Tag::Item) {
                        let line = text[..range.start].rfind('\n').map_or(0, |at| at + 1);
                        if self.block_starts.last().is_none_or(|&last| last < line) {
                            self.block_starts.push(line);
                        }
                        if let Tag::Heading { level, .. } = tag {
                            self.open_heading(level as u8, line..range.end);
                            in_heading = true;
                        }
                    }
                    match tag {
                        Tag::CodeBlock(_) => in_code = true,
                        Tag::Table(_) => self.tables.push(Table { range, first_row: None }),
                        Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                            self.add_link(link_type, &dest_url, range);
                        }
                        _ => {}
                    }
                    depth += 1;
                }
                Event::End(tag) => {
                    depth = depth.saturating_sub(1);
                    match (tag, self.headings.last_mut()) {
                        (TagEnd::CodeBlock, _) => in_code = false,
                        (TagEnd::Heading(_), Some(heading)) if in_heading => {
                            heading.text = one_line(&heading.text);
                            in_heading = false;
                        }
                        _ => {}
                    }
                }
                Event::Text(piece) | Event::Code(piece) if in_heading => self.extend_heading(&piece),
                Event::SoftBreak if in_heading => self.extend_heading(" "),
                Event::Text(_) if !in_code => self.add_inline_tags(text, range),
                _ => {}
            }
        }
    }

    pub(crate) fn open_heading(&mut self, level: u8, range: Range<usize>) {
        let mut enclosing =
            std::iter::successors(self.headings.len().checked_sub(1), |&index| self.headings[index].parent);
        let parent = enclosing.find(|&index| self.headings[index].level < level);
        self.headings.push(Heading { level, text: String::new(), range, parent });
    }

    pub(crate) fn extend_heading(&mut self, piece: &str) {
        if let Some(heading) = self.headings.last_mut() {
            heading.text.push_str(piece);
        }
    }

    fn add_link(&mut self, kind: LinkType, destination: &str, range: Range<usize>) {
        if matches!(kind, LinkType::WikiLink { .. }) {
            self.wikilinks.push(range);
        }
        self.links.extend(Link::of(kind, destination));
    }

    /// `#tag` after white space, as note-taking apps read it. `#12` is an issue number.
    fn add_inline_tags(&mut self, text: &str, range: Range<usize>) {
        for at in memchr::memchr_iter(b'#', text[range.clone()].as_bytes()).map(|at| range.start + at) {
            if text[..at].chars().next_back().is_none_or(char::is_whitespace) {
                let mut pieces = text[at + 1..].split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-' | '/'));
                self.tags.extend(pieces.next().filter(|tag| tag.contains(char::is_alphabetic)).map(str::to_owned));
            }
        }
    }

    /// The header row of the table that `at` is in, unless it is in the header itself.
    pub fn table_header<'a>(&self, text: &'a str, at: usize) -> Option<&'a str> {
        let table = self.tables[..self.tables.partition_point(|table| table.range.start < at)].last()?;
        let header = text[table.range.clone()].lines().next().filter(|_| at < table.range.end)?;
        Some(&header[..crate::byte_of_char(header, 500)])
    }

    /// Says where ranges of the text stand, if they are asked for in order: `page 3`, `sheet Budget, rows 2-14`.
    pub fn locator<'a>(&'a self, text: &'a str) -> impl FnMut(&Range<usize>) -> Option<String> + 'a {
        // Rows are counted on from the last answer, since a sheet can have a million.
        let mut counted = CountedLines::default();
        move |range| {
            let part = self.marks[..self.marks.partition_point(|(mark, _)| mark.start <= range.start)].last();
            let first = self.tables.partition_point(|table| table.range.end <= range.start);
            let tables = &self.tables
                [first..first + self.tables[first..].partition_point(|table| table.range.start < range.end)];
            let mut rows = || {
                let top = tables.first()?;
                let bottom = tables.last()?;
                let from = range.start.max(top.range.start);
                if counted.table_start != top.range.start || counted.up_to < top.range.start {
                    counted = CountedLines { table_start: top.range.start, up_to: top.range.start, lines: 0 };
                }
                counted.lines += count_newlines(&text[counted.up_to..from]);
                counted.up_to = from;
                let row = |line| top.row_of_line(line);
                let last = match tables.len() {
                    1 => row(counted.lines + count_newlines(&text[from..range.end.min(top.range.end)]))?,
                    _ => bottom.row_at(text, range.end)?,
                };
                row(counted.lines)
                    .map(|first| if first == last { format!("row {first}") } else { format!("rows {first}-{last}") })
            };
            let pieces: Vec<String> = part.map(|(_, part)| part.to_string()).into_iter().chain(rows()).collect();
            (!pieces.is_empty()).then(|| pieces.join(", "))
        }
    }

    /// The pages, slides or sheets that have text.
    pub fn parts(&self) -> impl Iterator<Item = String> {
        self.marks.iter().map(|(_, part)| part.to_string())
    }

    /// The bytes at a place that `locator` could have named. A bare number is a page or a slide.
    pub fn find_location(&self, text: &str, wanted: &str) -> Option<Range<usize>> {
        let wanted = wanted.trim().to_lowercase();
        let part = |name: &str| {
            let is_named = |own: String| {
                own.to_lowercase() == name || own.split_once(' ').is_some_and(|(_, rest)| rest.to_lowercase() == name)
            };
            let index = self.parts().position(is_named)?;
            Some(self.marks[index].0.start..self.marks.get(index + 1).map_or(text.len(), |(next, _)| next.start))
        };
        if let Some(whole) = part(&wanted) {
            return Some(whole);
        }
        let (name, rows) = wanted.rsplit_once("row")?;
        let within = Some(name.trim_end_matches([',', ' ']))
            .filter(|name| !name.is_empty())
            .map_or(Some(0..text.len()), part)?;
        let mut numbers = rows.trim_start_matches('s').split('-').map(|number| number.trim().parse::<usize>().ok());
        let first = numbers.next()??;
        let last = numbers.next().unwrap_or(Some(first))?;
        let mut found = None::<Range<usize>>;
        for table in self.tables.iter().filter(|table| within.contains(&table.range.start)) {
            let mut at = table.range.start;
            for (index, line) in text[table.range.clone()].split_inclusive('\n').enumerate() {
                if table.row_of_line(index).is_some_and(|row| (first..=last).contains(&row)) {
                    found = Some(found.map_or(at, |found| found.start)..at + line.len());
                }
                at += line.len();
            }
        }
        found.map(|rows| rows.start..rows.end + usize::from(text[rows.end..].starts_with('\n')))
    }
}

pub(crate) fn one_line(text: &str) -> String {
    text[..byte_of_char(text, MAX_HEADING_CHARS)].split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Minutes and mail put `Date: …` or `日期：…` among their first lines.
fn leading_date(body: &str) -> Option<Date> {
    body[..byte_of_char(body, 600)].lines().filter(|line| !line.trim().is_empty()).take(6).find_map(|line| {
        let (label, value) = line.split_once([':', '：'])?;
        let label = label.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
        (label == "date" || ["日期", "时间", "時間"].iter().any(|word| label.ends_with(word)))
            .then(|| first_date(value))?
    })
}

impl Table {
    /// Lines count from 0. The rule under the header is no row.
    fn row_of_line(&self, line: usize) -> Option<usize> {
        Some(self.first_row?.saturating_add(line.saturating_sub(1)))
    }

    fn row_at(&self, text: &str, byte: usize) -> Option<usize> {
        self.row_of_line(count_newlines(&text[self.range.start..byte.clamp(self.range.start, self.range.end)]))
    }
}

/// How many lines a table has from its start up to a byte of the text.
#[derive(Default)]
struct CountedLines {
    table_start: usize,
    up_to: usize,
    lines: usize,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_structure_but_not_from_code() {
        let text = "---\ntags: a, b\n---\n# Top\n\n```sh\n# comment #no\n[[ -f x ]]\n```\n\n## `Sub` part\n\n\
                    See [[Other note#x|it]], [doc](a%20b.md#y), <https://x.org> #ops/net #12\n";
        let outline = Outline::parse(text, Syntax::Markdown);
        assert_eq!(outline.title.as_deref(), Some("Top"));
        assert_eq!(outline.trail(Some(1)), ["Top", "Sub part"]);
        assert_eq!(outline.tags, ["a", "b", "ops/net"]);
        let link = |target: &str, wiki| Link { target: target.into(), wiki };
        assert_eq!(outline.links, [link("Other note", true), link("a b.md", false)]);
        assert!(text[outline.wikilinks[0].clone()].starts_with("[[Other note#x|it]"));
    }
}
