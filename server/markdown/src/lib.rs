//! The Markdown that every document becomes, and what the readers of all formats share on the way to it: marks for
//! struck and raised text, tables with merged cells, list numbers and symbol fonts.
//!
//! `ymem_text::Syntax::Extracted` reads this Markdown back. Internal to ymem: no stable API.

mod block;
mod cells;
pub mod equation;
mod header;
mod inline;
mod line_breaks;
mod numbering;
mod paragraph;
mod symbols;
mod table;
mod writer;

pub use block::{Block, FlowTable, flatten};
pub use cells::{MAX_COLUMNS, SparseCell, SparseRow, spread};
pub use header::{header_of, is_amount, is_value};
pub use inline::{Line, Script, Style, one_line};
pub use line_breaks::{Lexicon, is_wide, join_han};
pub use numbering::{Counters, Level, Marker, NumberStyle};
pub use paragraph::{Change, Format, Paragraph, Role};
pub use symbols::{SymbolFont, tick_box};
pub use table::{Merge, Row, Table, true_value};
pub use writer::{Extracted, Writer};

/// The most text that is extracted from one document.
const MAX_TEXT_BYTES: usize = 100 << 20;

pub type Result<T> = std::result::Result<T, ymem_model::Problem>;
