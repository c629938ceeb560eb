//! Reads PDF, and lays out text that is placed on pages, whether a PDF, an OFD file or OCR has placed it.
//!
//! A page holds only glyphs at positions, and lines. `drawing` collects them, [`layout`] finds the words, columns,
//! tables and paragraphs, and [`Pages`] writes what needs the whole document to decide, such as headings. Internal to
//! ymem: no stable API.

mod annotations;
mod drawing;
mod fonts;
mod glyph_text;
mod judge;
pub mod layout;
mod objects;
mod pages;
mod pdf;
mod tick_boxes;

pub use pages::Pages;
pub use pdf::{Bitmap, DrawnPage, MAX_OCR_PAGES, Recognise, attachments, draw_in_colour, read};
