//! CSV and TSV, whatever their separator.

use ymem_model::Problem;

use crate::Result;
use crate::markdown::{Row, Writer};

const SEPARATORS: [u8; 4] = *b"\t,;|";
const SAMPLE_ROWS: usize = 50;

pub(crate) fn read(text: &str, out: &mut Writer) -> Result<()> {
    // Excel reads a first line such as `sep=;`, and does not show it.
    let declared = text.split_once('\n').and_then(|(first, rest)| {
        match first.trim_matches('"').strip_prefix("sep=")?.as_bytes() {
            &[separator] => Some((separator, rest)),
            _ => None,
        }
    });
    let (separator, text) = declared.unwrap_or_else(|| {
        (SEPARATORS.into_iter().rev().max_by_key(|&separator| fit(text, separator)).unwrap_or(b','), text)
    });
    out.sheet(None, &rows(text, separator).collect::<Result<Vec<Row>>>()?);
    Ok(())
}

/// Parses the rows and numbers them as a spreadsheet would: a blank line counts as a row,
/// and a line break inside quotes does not.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Result<Row>> {
    let reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let mut number = 0;
    reader.into_records().map(move |record| {
        let record = record.map_err(Problem::damaged)?;
        let start = record.position().map_or(0, |position| position.byte() as usize);
        number += 1 + text.as_bytes()[start..].iter().take_while(|&&byte| byte == b'\n').count();
        Ok((number, record.iter().map(str::to_owned).collect()))
    })
}

/// Scores a separator. It returns how many of the first rows have the commonest number of columns (two or more),
/// and that number.
fn fit(text: &str, separator: u8) -> (usize, usize) {
    let widths: Vec<usize> = rows(text, separator)
        .take(SAMPLE_ROWS)
        .flatten()
        .map(|(_, cells)| cells.len())
        .filter(|&width| width > 1)
        .collect();
    widths
        .iter()
        .map(|&width| (widths.iter().filter(|&&other| other == width).count(), width))
        .max()
        .unwrap_or_default()
}
