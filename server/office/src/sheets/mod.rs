//! Excel workbooks, with each cell as the sheet shows it.
//!
//! office_oxide gives the values. What it leaves out, such as hidden rows and struck words, is read here.

mod formatter;
mod xls;
mod xlsx;

use std::collections::HashSet;
use std::ops::Range;

use ymem_markdown::{Line, Style};

pub use formatter::Formatter;
pub use xls::{all_records, flagged_text, read as read_xls};
pub use xlsx::read as read_xlsx;

/// The hidden parts of one sheet.
#[derive(Default)]
struct Hidden {
    /// Row numbers, from 1.
    rows: HashSet<usize>,
    columns: Vec<Range<usize>>,
}

fn styled(text: String, style: Style) -> String {
    if style == Style::default() {
        return text;
    }
    let mut line = Line::default();
    line.push(&text, style);
    line.finish()
}
