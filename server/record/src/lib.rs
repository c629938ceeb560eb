//! The format of memory files: a [`Note`] with its header, the [`Record`] that it holds, and that record's history.
//!
//! Everything here goes from text to text, and knows of no source or caller. Internal to ymem: no stable API.

pub mod facets;
pub mod file_name;
pub mod history;
pub mod note;
mod record;
mod rewrite;
pub mod sections;

pub use note::Note;
pub use record::{DOCUMENTS, OriginState, Record, breadth, is_personal};
pub use rewrite::Rewrite;
