//! The outline of a PowerPoint 97 file: the text of each slide's title and body ([MS-PPT]). office_oxide loses such a
//! text in some files.

use std::io::Cursor;

use crate::CompoundFile;
use crate::binary::{size_at, slice, u16_at, utf16};

const DOCUMENT: u16 = 1000;
const SLIDE: u16 = 1011;
const WIDE_TEXT: u16 = 4000;
const NARROW_TEXT: u16 = 4008;
const LIST: u16 = 4080;

struct Record<'a> {
    kind: u16,
    /// Of a list, 0 is that of the slides. The others are those of the masters and the notes.
    instance: u16,
    content: &'a [u8],
}

fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let content = slice(bytes, 8, size_at(bytes, 4)?)?;
        let record = Record { kind: u16_at(bytes, 2)?, instance: u16_at(bytes, 0)? >> 4, content };
        bytes = &bytes[8 + content.len()..];
        Some(record)
    })
}

/// The texts of each slide.
pub fn outline(file: &[u8]) -> Option<Vec<Vec<String>>> {
    let stream = CompoundFile::new(Cursor::new(file)).ok()?.open_stream_by_path("PowerPoint Document").ok()?;
    // A quick save appends a new record for the document.
    let document = records(&stream).filter(|record| record.kind == DOCUMENT).last()?;
    let list = records(document.content).find(|record| (record.kind, record.instance) == (LIST, 0))?;
    let mut slides: Vec<Vec<String>> = Vec::new();
    for record in records(list.content) {
        match record.kind {
            SLIDE => slides.push(Vec::new()),
            WIDE_TEXT => slides.last_mut()?.push(utf16(record.content)),
            NARROW_TEXT => slides.last_mut()?.push(record.content.iter().copied().map(char::from).collect()),
            _ => {}
        }
    }
    Some(slides)
}
