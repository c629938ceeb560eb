//! Turns a file's bytes into the text that is stored and searched, and unpacks the files that it holds.
//!
//! Documents become Markdown with location marks. Their parsers run on untrusted bytes, so callers run [`extract`],
//! [`list`], [`unpack`] and [`preview`] in a child process for any [`Method`] but `Text`. This crate knows nothing of where bytes
//! come from or where text goes. Internal to ymem: no stable API.

mod archives;
mod delimited;
mod diagrams;
mod epub;
mod format;
mod html;
mod json;
mod mail;
mod members;
mod names;
mod notebook;
mod ofd;
mod options;
mod outlook;
mod pst;
mod subtitles;

use ymem_markdown::{Result, Writer};
use ymem_model::Problem;

use crate::format::Format;

pub use archives::Member;
pub use format::is_editable;
pub use members::{Listing, MAX_MEMBERS, list, member_path, unpack};
pub use names::{Method, default_extensions, extension, is_image, is_note_or_document, split_member, syntax};
pub use options::Options;
pub use ymem_markdown::Extracted;
pub use ymem_ocr::{Engine as OcrEngine, Preview, PreviewRequest, tesseract_is_installed};
pub use ymem_office::{INFLATES_TOO_FAR, MAX_INFLATED_BYTES};

/// A document may be embedded in a document that is embedded in turn, up to this depth.
const MAX_EMBEDDING: usize = 3;

pub fn extract(bytes: &[u8], options: &Options) -> Result<Extracted> {
    if options.method == Method::Text {
        let decoded = ymem_text::decode_as(bytes, options.encoding).ok_or(Problem::Binary)?;
        let guessed_encoding = decoded.guess.map(|encoding| encoding.name().to_owned());
        return Ok(Extracted { text: decoded.text, guessed_encoding, ..Extracted::default() });
    }
    read_document(bytes, options, 0)
}

/// A page as an image. A file that is neither a PDF nor a picture has no pages.
pub fn preview(bytes: &[u8], options: &Options, request: &PreviewRequest) -> Result<Preview> {
    match Format::of(bytes, options.method) {
        Ok(Format::Pdf) => Preview::of_pdf(bytes, request),
        Ok(Format::Image) => Preview::of_picture(bytes, request),
        _ => Ok(Preview { pages: 0, image: None }),
    }
}

fn read_document(bytes: &[u8], options: &Options, depth: usize) -> Result<Extracted> {
    let mut writer = Writer::default();
    let out = &mut writer;
    let embedded = |bytes: &[u8]| {
        if depth >= MAX_EMBEDDING {
            return Err(Problem::NestedTooDeep { levels: MAX_EMBEDDING });
        }
        let inner = Options { method: Method::Document, ocr: None, ..options.clone() };
        Ok(read_document(bytes, &inner, depth + 1)?.text)
    };
    match (Format::of(bytes, options.method)?, &options.ocr) {
        (Format::Pdf, Some(engine)) => ymem_ocr::read_pdf(bytes, engine, out)?,
        (Format::Pdf, None) => ymem_pdf::read(bytes, None, out)?,
        (Format::Image, Some(engine)) => ymem_ocr::read_image(bytes, engine, out)?,
        (Format::Image, None) => return Err(Problem::Picture),
        (Format::Office(format), _) => format.read(bytes, &embedded, out)?,
        (Format::Ofd, engine) => ofd::read(bytes, engine.as_ref(), out)?,
        (Format::Epub, _) => epub::read(bytes, out)?,
        (Format::Visio, _) => diagrams::read_visio(bytes, out)?,
        (Format::MindMap, _) => diagrams::read_mind_map(bytes, out)?,
        (Format::Outlook, _) => outlook::read(bytes, options, out)?,
        (Format::Mail, _) => mail::read(bytes, options, out)?,
        (Format::Archive(_), _) => out.note_members(),
        (Format::Html, _) => html::read_page(&html::decode(bytes, options, out)?, out),
        (Format::Xml, _) => ymem_office::read_xml(&options.decode(bytes, out)?, out)?,
        (Format::DrawIo, _) => diagrams::read_draw_io(&options.decode(bytes, out)?, out)?,
        (Format::Json, _) => notebook::read(&options.decode(bytes, out)?, out)?,
        (Format::Subtitles, _) => subtitles::read(&options.decode(bytes, out)?, out),
        (Format::Delimited, _) => delimited::read(&options.decode(bytes, out)?, out)?,
        (Format::Text, _) => {
            let text = options.decode(bytes, out)?;
            out.text(&text);
        }
    }
    writer.finish()
}
