//! CSV and TSV, whatever their separator.

use ymem_markdown::{Result, Row, Table, Writer};
use ymem_model::Problem;

const SEPARATORS: [u8; 4] = *b"\t;,|";
const SAMPLE_ROWS: usize = 50;

pub(crate) fn read(text: &str, out: &mut Writer) -> Result<()> {
    // Excel reads a first line such as `sep=;`, and does not show it.
    let declared = text.split_once('\n').and_then(|(first, rest)| {
        match first.trim_matches('"').strip_prefix("sep=")?.as_bytes() {
            &[separator] => Some((separator, rest)),
            _ => None,
        }
    });
    let (separator, text) = declared.unwrap_or_else(|| (separator_of(text), text));
    let rows = rows(text, separator, has_sound_quotes(text, separator)).collect::<Result<_>>()?;
    out.cells(Table { rows, ..Table::default() });
    Ok(())
}

/// Whether each quote that opens a field is closed at the end of a field. If not, quotes are only text, as in most TSV
/// files, and one of them must not swallow the rows after it.
fn has_sound_quotes(text: &str, separator: u8) -> bool {
    let bytes = text.as_bytes();
    let is_boundary = |byte: Option<&u8>| byte.is_none_or(|&byte| byte == separator || byte == b'\n');
    let mut quotes = text.match_indices('"').map(|(at, _)| at);
    while let Some(open) = quotes.next() {
        if !is_boundary(bytes[..open].last()) {
            continue;
        }
        let close = loop {
            match quotes.next() {
                // Two quotes in a row stand for one.
                Some(at) if bytes.get(at + 1) == Some(&b'"') => drop(quotes.next()),
                Some(at) => break at,
                None => return false,
            }
        };
        let field = &bytes[open..close];
        // Two lone quotes, such as ditto marks, would otherwise pair up across their rows.
        let spans_rows = separator == b'\t' && field.contains(&b'\t') && field.contains(&b'\n');
        if spans_rows || (!is_boundary(bytes.get(close + 1)) && (separator == b'\t' || field.contains(&b'\n'))) {
            return false;
        }
    }
    true
}

/// Parses the rows and numbers them as a spreadsheet would: a blank line counts as a row,
/// and a line break inside quotes does not.
fn rows(text: &str, separator: u8, has_quoting: bool) -> impl Iterator<Item = Result<Row>> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(separator).quoting(has_quoting).has_headers(false).flexible(true);
    let mut number = 0;
    builder.from_reader(text.as_bytes()).into_records().map(move |record| {
        let record = record.map_err(Problem::damaged)?;
        let start = record.position().map_or(0, |position| position.byte() as usize);
        number += 1 + text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        Ok(Row::new(number, record.iter().map(str::to_owned).collect()))
    })
}

/// The separator that gives the most rows of one width. Commas are common inside cells, as in `12,50`, and tabs and
/// semicolons are not, so those win where both fit.
fn separator_of(text: &str) -> u8 {
    let sample = &text[..text.match_indices('\n').nth(SAMPLE_ROWS * 20).map_or(text.len(), |(end, _)| end)];
    let fit = |&separator: &u8| {
        let has_quoting = separator != b'\t' || has_sound_quotes(sample, separator);
        let rows = rows(sample, separator, has_quoting).take(SAMPLE_ROWS).flatten();
        let widths: Vec<usize> = rows.map(|row| row.cells.len()).filter(|&width| width > 1).collect();
        widths.iter().map(|width| widths.iter().filter(|other| *other == width).count()).max()
    };
    SEPARATORS.into_iter().rev().max_by_key(fit).unwrap_or(b',')
}
