//! What the cells of extracted tables hold, where that is not what they show. It is stored beside the text.

use std::fmt;

/// The value of a cell that only repeats the merged cell above it.
pub const REPEATED: &str = "^";

/// It is written as one line.
pub struct CellValue<'a> {
    /// The byte at which the cell's row starts in the text.
    pub row_start: usize,
    /// Counts the cells of that line, from 0.
    pub column: usize,
    /// A number with a point and no separators, a date or a time as ISO 8601 writes it, or [`REPEATED`].
    pub value: &'a str,
}

impl<'a> CellValue<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let mut fields = line.splitn(3, ' ');
        Some(Self {
            row_start: fields.next()?.parse().ok()?,
            column: fields.next()?.parse().ok()?,
            value: fields.next()?,
        })
    }
}

impl fmt::Display for CellValue<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} {} {}", self.row_start, self.column, self.value)
    }
}
