//! A file as it is on its source: its bytes, or a page of it as an image. No other reading use case touches a source.

mod keys;
mod opened;

use std::ops::Range;
use std::sync::Arc;

use ymem_auth::{Action, Caller};
use ymem_config::SourceConfig;
use ymem_extract::PreviewRequest;
use ymem_model::{Code, FilePart, OriginalArgs, PageImage, Refusal, Result, counted};
use ymem_remote::Visit;
use ymem_sync::Source;

use self::opened::Opened;
use crate::Service;

/// A download is read in parts of this size, and the caller's rights are checked for each.
const PART_BYTES: u64 = 2 << 20;
const DEFAULT_PIXELS: u32 = 1600;
const MIN_PIXELS: u32 = 32;
const MAX_PIXELS: u32 = 3000;
const MAX_MARKS: usize = 64;

enum Holder {
    Here(Arc<Source>),
    Server(Visit),
}

fn holder(service: &Service, caller: &Caller, name: &str) -> Result<Holder> {
    let gate = service.gate(caller);
    let check = |source: &SourceConfig| {
        let name = &source.name;
        let error = format!(
            "source \"{name}\" has downloads off; an admin turns them on with `ymem-config source edit {name} --downloads`"
        );
        if source.downloads { Ok(()) } else { Err(Refusal::new(Code::Forbidden, error)) }
    };
    if let Some(visit) = gate.visit(name) {
        return check(&visit.source.config).map(|()| Holder::Server(visit));
    }
    let source = gate.readable_source(name)?;
    check(&source.settings().source).map(|()| Holder::Here(source))
}

/// The start of `range`, or all of it. An empty range gives only the file's size and tag.
pub fn file_part(service: &Service, caller: &Caller, args: &OriginalArgs, range: Range<u64>) -> Result<FilePart> {
    let next = range.start..range.end.min(range.start.saturating_add(PART_BYTES));
    let part = match holder(service, caller, &args.source)? {
        Holder::Server(mut visit) => {
            ymem_remote::original::part(&mut visit, args, next).map_err(|failure| visit.refusal(failure))
        }
        Holder::Here(source) => {
            let mut opened = Opened::open(service, caller, &source, &args.path)?;
            // A member has been unpacked whole, which is not done again for each part.
            opened.part(if opened.is_member() { range.clone() } else { next })
        }
    }?;
    if range.start == 0 && !range.is_empty() {
        audit(service, caller, "/file", args);
    }
    Ok(part)
}

pub fn page_image(service: &Service, caller: &Caller, args: &OriginalArgs) -> Result<PageImage> {
    let number = args.page.unwrap_or(1);
    let image = match holder(service, caller, &args.source)? {
        Holder::Server(mut visit) => {
            ymem_remote::original::page(&mut visit, args).map_err(|failure| visit.refusal(failure))
        }
        Holder::Here(source) => {
            let opened = Opened::open(service, caller, &source, &args.path)?;
            let words: Vec<String> = args.mark.iter().take(MAX_MARKS).cloned().collect();
            let reads_scans = source.settings().source.ocr && !words.is_empty();
            let preview = opened.preview(&PreviewRequest {
                index: number.checked_sub(1).unwrap_or(usize::MAX),
                long_side_pixels: args.size.unwrap_or(DEFAULT_PIXELS).clamp(MIN_PIXELS, MAX_PIXELS),
                words,
                ocr: reads_scans.then(|| ymem_sync::ocr_engine(&source)).flatten(),
            })?;
            let pages = preview.pages;
            preview.image.map(|bytes| PageImage { pages, bytes }).ok_or_else(|| no_such_page(&args.path, number, pages))
        }
    }?;
    audit(service, caller, "/page", args);
    Ok(image)
}

fn no_such_page(path: &str, number: usize, pages: usize) -> Refusal {
    if pages == 0 {
        let error = format!("{path:?} is neither a PDF nor a picture that can be drawn; use /document, or /file");
        return Refusal::new(Code::InvalidArgument, error);
    }
    let error = format!("{path:?} has {}, and no page {number}; count from 1", counted(pages, "page"));
    Refusal::new(Code::NotFound, error).with("pages", pages)
}

/// It is logged where searches are.
fn audit(service: &Service, caller: &Caller, name: &str, args: &OriginalArgs) {
    let action =
        Action { name, source: Some(&args.source), path: Some(&args.path), query: Some(""), ..Action::default() };
    service.audit(caller, action, None);
}
