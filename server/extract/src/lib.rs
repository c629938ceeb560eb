//! Turns a file's bytes into the text that is stored and searched, with a file for each format.
//!
//! Documents become Markdown with location marks. Their parsers run on untrusted bytes, so callers run
//! [`extract`] in a child process for any [`Method`] but `Text`. This crate knows nothing of where bytes come
//! from or where text goes. Internal to ymem: no stable API.

mod archive;
mod cells;
mod delimited;
mod epub;
mod flat_xml;
mod format;
mod html;
mod line_breaks;
mod mail;
mod markdown;
mod ocr;
mod office;
mod open_document;
mod outlook;
mod pdf;
mod rtf;
mod sheets;
mod xml;

use ymem_model::Problem;

use crate::format::Format;
use crate::markdown::Writer;

pub use format::{Method, default_extensions, extension, is_editable, is_image, syntax};
pub use ocr::ocr_is_installed;

/// The most bytes that an archive may inflate to. `MAX_TEXT_BYTES` limits the text that is extracted from a document.
const MAX_INFLATED_BYTES: u64 = 512 << 20;
const MAX_TEXT_BYTES: usize = 100 << 20;

type Result<T> = std::result::Result<T, Problem>;

pub fn extract(bytes: &[u8], method: Method) -> Result<String> {
    let text = || ymem_text::decode(bytes).ok_or(Problem::Binary);
    let mut writer = Writer::default();
    let format = Format::of(bytes, method)?;
    let out = &mut writer;
    match format {
        _ if method == Method::Text => return text(),
        Format::Pdf | Format::Image if method == Method::Ocr => ocr::read(bytes, format == Format::Pdf, out)?,
        Format::Image => return Err(Problem::Picture),
        Format::Pdf => pdf::read(bytes, out)?,
        Format::Office(kind) => office::read(bytes, kind, out)?,
        Format::OpenDocument => open_document::read(bytes, out)?,
        Format::Epub => epub::read(bytes, out)?,
        Format::Outlook => outlook::read(bytes, out)?,
        Format::Rtf => rtf::read(bytes, out),
        Format::Mail => mail::read(bytes, out)?,
        Format::Html => html::read_page(&html::decode(bytes)?, out),
        Format::Xml => flat_xml::read(&text()?, out)?,
        Format::Delimited => delimited::read(&text()?, out)?,
        Format::Text => out.text(&text()?),
    }
    writer.finish()
}
