//! Counts and reads the matching lines of one stored text.

use std::collections::HashMap;
use std::io::{self, Cursor, Read};
use std::ops::{ControlFlow, Range};
use std::time::Instant;

use grep_matcher::Matcher;
use grep_regex::RegexMatcher;
use grep_searcher::{Searcher, SearcherBuilder, Sink, SinkMatch};
use ymem_model::MatchingLine;
use ymem_store::{PIECE_BYTES, Reader, StoreError, TextId};
use ymem_sync::DataResult;
use ymem_text::{CellValue, Outline, byte_of_char};

use crate::source::SearchedSource;

/// Of a longer line, this many characters are shown.
const MAX_LINE_CHARS: usize = 4000;

pub fn searcher(counts_lines: bool) -> Searcher {
    SearcherBuilder::new().line_number(counts_lines).bom_sniffing(false).build()
}

/// Passes each match to a function, which says whether to go on.
struct EachMatch<F>(F);

impl<F: FnMut(&SinkMatch<'_>) -> bool> Sink for EachMatch<F> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        Ok(self.0(found))
    }
}

/// Reads a text piece by piece, so that a large one takes little memory. It ends early at a fault or at the deadline.
struct Pieces<'a> {
    reader: &'a Reader<'a>,
    text: TextId,
    piece: Cursor<Vec<u8>>,
    /// The number of the next piece, unless the last has been read.
    next: Option<usize>,
    deadline: Instant,
    fault: Option<StoreError>,
}

impl Read for Pieces<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.piece.read(buffer)?;
        let Some(number) = self.next.filter(|_| length == 0 && Instant::now() < self.deadline) else {
            return Ok(length);
        };
        let piece = self.reader.piece(self.text, number).map_err(|fault| self.fault = Some(fault)).unwrap_or_default();
        self.next = (piece.len() == PIECE_BYTES).then_some(number + 1);
        self.piece = Cursor::new(piece);
        self.piece.read(buffer)
    }
}

/// How many lines of a text match. `None` if the deadline came first.
pub fn count(
    searcher: &mut Searcher,
    matcher: &RegexMatcher,
    reader: &Reader<'_>,
    text: TextId,
    deadline: Instant,
) -> Result<Option<u64>, StoreError> {
    let mut pieces = Pieces { reader, text, piece: Cursor::default(), next: Some(0), deadline, fault: None };
    let mut lines = 0;
    let count_line = |_: &SinkMatch<'_>| {
        lines += 1;
        true
    };
    searcher
        .search_reader(matcher, &mut pieces, EachMatch(count_line))
        .map_err(|error| StoreError::Io(error.to_string()))?;
    pieces.fault.map_or(Ok(pieces.next.is_none().then_some(lines)), Err)
}

/// Passes the matching lines of a file to `take` in order, from `first_line` on, each with `context` lines around it.
/// Says whether any of them shows a number rounded.
pub fn read(
    searched: &SearchedSource,
    (path, text): (&str, TextId),
    matcher: &RegexMatcher,
    first_line: usize,
    context: usize,
    mut take: impl FnMut(MatchingLine) -> ControlFlow<()>,
) -> DataResult<bool> {
    let reader = searched.data.store.reader()?;
    let described = reader.describe(text)?;
    let cell_values = reader.cell_values(text)?;
    let text = reader.text(text, 0..described.bytes)?;
    let outline = Outline::parse(&text, ymem_extract::syntax(path, described.extractor));
    let mut locate = outline.locator(&text);
    let mut shown_lines = HashMap::new();
    let present = |found: &SinkMatch<'_>| {
        let line = found.line_number().unwrap_or(0) as usize;
        if line < first_line {
            return true;
        }
        let start = found.absolute_byte_offset() as usize;
        let whole = start..start + found.bytes().strip_suffix(b"\n").unwrap_or(found.bytes()).len();
        shown_lines.insert(start, &text[whole.clone()]);
        let shown = shown_part(&text, whole.clone(), matcher);
        let cut = |line: &str| line[..byte_of_char(line, MAX_LINE_CHARS)].to_owned();
        let mut before: Vec<String> = text[..start].lines().rev().take(context).map(cut).collect();
        before.reverse();
        let matching = MatchingLine {
            source: searched.name(),
            path: path.to_owned(),
            line,
            truncated: shown != whole,
            text: text[shown].to_owned(),
            location: locate(&whole),
            table_header: outline.table_header(&text, start).map(str::to_owned),
            before,
            after: text[whole.end..].lines().skip(1).take(context).map(cut).collect(),
            stale: searched.state.is_stale(path),
        };
        take(matching).is_continue()
    };
    searcher(true).search_slice(matcher, text.as_bytes(), EachMatch(present))?;
    let mut cells = cell_values.lines().filter_map(CellValue::parse);
    Ok(cells.any(|cell| shown_lines.get(&cell.row_start).is_some_and(|line| is_rounded(cell.value, line))))
}

/// Whether `value` is a number whose digits are not all in `line`.
fn is_rounded(value: &str, line: &str) -> bool {
    let digits = |text: &str| text.replace(|c: char| !c.is_ascii_digit() && c != '|', "");
    value.parse::<f64>().is_ok() && !digits(line).contains(digits(value).trim_matches('0'))
}

/// The whole `line`, or a part that starts a little before its first match.
fn shown_part(text: &str, line: Range<usize>, matcher: &RegexMatcher) -> Range<usize> {
    let end_from = |start: usize| start + byte_of_char(&text[start..line.end], MAX_LINE_CHARS);
    if end_from(line.start) == line.end {
        return line;
    }
    let first_match = matcher.find(text[line.clone()].as_bytes()).ok().flatten().map_or(0, |found| found.start());
    let start = text.floor_char_boundary(line.start + first_match.saturating_sub(MAX_LINE_CHARS / 8));
    start..end_from(start)
}
