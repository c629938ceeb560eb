//! Reads what word processors, spreadsheets and presentation programs save: the formats of Microsoft Office, old and
//! new, OpenDocument and RTF. Internal to ymem: no stable API.

mod binary;
mod chart;
mod doc;
mod edged_table;
mod embedded;
mod field;
mod flat_xml;
mod legacy;
mod margins;
mod math;
mod open_document;
mod package;
mod rtf;
mod sheets;
mod slide_records;
mod slides;
mod word;
pub mod xml;

use std::io::Cursor;

use office_oxide::DocumentFormat;
use ymem_markdown::{Result, Writer};
use ymem_model::Problem;

pub use office_oxide::cfb::CfbReader as CompoundFile;
pub use package::{INFLATES_TOO_FAR, MAX_INFLATED_BYTES, Package, beside};
pub use rtf::html_in_rtf;

/// Gives the Markdown of a document that is embedded in another, whatever its format.
pub type ReadEmbedded<'a> = &'a dyn Fn(&[u8]) -> Result<String>;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Format {
    Docx,
    Doc,
    Xlsx,
    Xls,
    Pptx,
    Ppt,
    OpenDocument,
    Rtf,
}

impl Format {
    pub fn of_package(package: &Package<'_>) -> Option<Self> {
        let kinds =
            [("content.xml", Self::OpenDocument), ("word/", Self::Docx), ("xl/", Self::Xlsx), ("ppt/", Self::Pptx)];
        kinds.into_iter().find(|(prefix, _)| package.has(prefix)).map(|(_, format)| format)
    }

    pub fn of_compound_file(file: &CompoundFile<Cursor<&[u8]>>) -> Option<Self> {
        let kinds = [
            ("WordDocument", Self::Doc),
            ("Workbook", Self::Xls),
            ("Book", Self::Xls),
            ("PowerPoint Document", Self::Ppt),
        ];
        kinds.into_iter().find(|(stream, _)| file.has_root_entry(stream)).map(|(_, format)| format)
    }

    pub fn read(self, bytes: &[u8], embedded: ReadEmbedded<'_>, out: &mut Writer) -> Result<()> {
        match self {
            Self::Docx => word::read(&Package::open(bytes)?, embedded, out),
            Self::Pptx => slides::read(&Package::open(bytes)?, embedded, out),
            Self::OpenDocument => open_document::read(&Package::open(bytes)?, out),
            Self::Rtf => rtf::read(bytes, out),
            Self::Doc => match doc::read(bytes, out) {
                Some(()) => Ok(()),
                None => legacy::read(bytes, DocumentFormat::Doc, embedded, out),
            },
            Self::Xlsx => legacy::read(bytes, DocumentFormat::Xlsx, embedded, out),
            Self::Xls => legacy::read(bytes, DocumentFormat::Xls, embedded, out),
            Self::Ppt => legacy::read(bytes, DocumentFormat::Ppt, embedded, out),
        }
    }
}

/// Reads a document that is one XML file. XML of an unknown kind gives its text.
pub fn read_xml(text: &str, out: &mut Writer) -> Result<()> {
    flat_xml::read(&xml::parse(text)?, &|_| Err(Problem::Binary), out)
}
