//! What office_oxide leaves out of a PowerPoint 97 file ([MS-PPT]): in some files the text of a slide's title and body,
//! and in all of them the embedded objects.

use std::collections::HashMap;
use std::io::{Cursor, Read};

use flate2::read::ZlibDecoder;

use crate::binary::{size_at, slice, u16_at, u32_at, utf16};
use crate::{CompoundFile, MAX_INFLATED_BYTES};

const DOCUMENT: u16 = 1000;
const SLIDE: u16 = 1011;
const OBJECT_REFERENCE: u16 = 3009;
const WIDE_TEXT: u16 = 4000;
const NARROW_TEXT: u16 = 4008;
const OBJECT: u16 = 4035;
const LIST: u16 = 4080;
const OBJECT_STORAGE: u16 = 4113;
const DIRECTORY: u16 = 6002;
/// Groups of shapes nest far less deeply than this.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Copy)]
struct Record<'a> {
    kind: u16,
    /// Of a list, 0 is that of the slides. The others are those of the masters and the notes. Of an object's storage, 1
    /// says that it is compressed.
    instance: u16,
    is_container: bool,
    content: &'a [u8],
}

fn records(mut bytes: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::from_fn(move || {
        let content = slice(bytes, 8, size_at(bytes, 4)?)?;
        let head = u16_at(bytes, 0)?;
        let record = Record { kind: u16_at(bytes, 2)?, instance: head >> 4, is_container: head & 0xf == 0xf, content };
        bytes = &bytes[8 + content.len()..];
        Some(record)
    })
}

/// The contents of the records of one kind, however deeply they are nested in `bytes`.
fn find_all(bytes: &[u8], kind: u16, depth: usize) -> Vec<&[u8]> {
    let mut found = Vec::new();
    for record in records(bytes) {
        if record.kind == kind {
            found.push(record.content);
        } else if record.is_container && depth < MAX_DEPTH {
            found.extend(find_all(record.content, kind, depth + 1));
        }
    }
    found
}

#[derive(Default)]
pub struct Slide {
    pub texts: Vec<String>,
    /// Where the storage of each embedded object is in the stream.
    objects: Vec<usize>,
}

#[derive(Default)]
pub struct Deck {
    stream: Vec<u8>,
    pub slides: Vec<Slide>,
}

impl Deck {
    pub fn read(file: &[u8]) -> Option<Self> {
        let stream = CompoundFile::new(Cursor::new(file)).ok()?.open_stream_by_path("PowerPoint Document").ok()?;
        // A quick save appends a new record for the document.
        let document = records(&stream).filter(|record| record.kind == DOCUMENT).last()?;
        let list = records(document.content).find(|record| (record.kind, record.instance) == (LIST, 0))?;
        let offsets = offsets(&stream);
        let storage_of = |object: &[u8]| Some((u32_at(object, 8)?, *offsets.get(&u32_at(object, 16)?)?));
        let storages: HashMap<u32, usize> =
            find_all(document.content, OBJECT, 0).into_iter().filter_map(storage_of).collect();
        let objects_on = |slide: Record<'_>| {
            let shapes = records(stream.get(*offsets.get(&u32_at(slide.content, 0)?)?..)?).next()?;
            let references = find_all(shapes.content, OBJECT_REFERENCE, 0).into_iter();
            Some(references.filter_map(|reference| storages.get(&u32_at(reference, 0)?).copied()).collect())
        };
        let mut slides: Vec<Slide> = Vec::new();
        for record in records(list.content) {
            match record.kind {
                SLIDE => slides.push(Slide { texts: Vec::new(), objects: objects_on(record).unwrap_or_default() }),
                WIDE_TEXT => slides.last_mut()?.texts.push(utf16(record.content)),
                NARROW_TEXT => slides.last_mut()?.texts.push(record.content.iter().copied().map(char::from).collect()),
                _ => {}
            }
        }
        Some(Self { stream, slides })
    }

    /// The compound file of each object that is embedded in a slide, as far as it can be unpacked.
    pub fn objects<'a>(&'a self, slide: &'a Slide) -> impl Iterator<Item = Vec<u8>> + 'a {
        slide.objects.iter().filter_map(|&offset| {
            let storage = records(self.stream.get(offset..)?).next().filter(|record| record.kind == OBJECT_STORAGE)?;
            if storage.instance == 0 {
                return Some(storage.content.to_vec());
            }
            // The inflated size comes first. PowerPoint leaves the end of the compressed data out, which is no damage.
            let mut file = Vec::new();
            let _ = ZlibDecoder::new(storage.content.get(4..)?).take(MAX_INFLATED_BYTES).read_to_end(&mut file);
            Some(file)
        })
    }
}

/// Where the slides and the objects are in the stream, by their ids. A later save overrides an earlier one.
fn offsets(stream: &[u8]) -> HashMap<u32, usize> {
    let mut offsets = HashMap::new();
    for directory in records(stream).filter(|record| record.kind == DIRECTORY) {
        let mut words = directory.content.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        // A run has its first id in 20 bits and its length in 12, and then an offset for each id.
        while let Some(run) = words.next() {
            let run_offsets = words.by_ref().take(run as usize >> 20).map(|offset| offset as usize);
            offsets.extend((run & 0xf_ffff..).zip(run_offsets));
        }
    }
    offsets
}
