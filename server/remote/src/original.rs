//! A file's bytes and pages, from the server that reaches the file.

use std::ops::Range;

use ureq::http::Response;
use ymem_config::url_path;
use ymem_model::{FilePart, OriginalArgs, PAGE_COUNT_HEADER, PageImage};

use crate::failure::Failure;
use crate::visit::Visit;

const MAX_TAG_CHARS: usize = 64;

fn query(visit: &Visit, args: &OriginalArgs) -> String {
    format!("source={}&path={}", url_path(&visit.remote_name()), url_path(&args.path))
}

fn header<'a>(response: &'a Response<Vec<u8>>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

pub fn part(visit: &mut Visit, args: &OriginalArgs, range: Range<u64>) -> Result<FilePart, Failure> {
    // HTTP has no empty range, so one byte is asked for in its place.
    let last = range.end.saturating_sub(1).max(range.start);
    let response =
        visit.bytes(&format!("/file?{}", query(visit, args)), Some(format!("bytes={}-{last}", range.start)))?;
    let size = match header(&response, "content-range") {
        Some(part) => part.rsplit('/').next().and_then(|size| size.parse().ok()),
        None => response.body().is_empty().then_some(0),
    };
    let size = size.ok_or_else(|| visit.reject())?;
    let tag = header(&response, "etag").unwrap_or_default().chars();
    let tag = tag.filter(|c| c.is_ascii_alphanumeric() || *c == '-').take(MAX_TAG_CHARS).collect();
    let mut bytes = response.into_body();
    bytes.truncate((range.end - range.start) as usize);
    Ok(FilePart { size, tag, bytes })
}

pub fn page(visit: &mut Visit, args: &OriginalArgs) -> Result<PageImage, Failure> {
    let size = args.size.map(|size| format!("&size={size}")).unwrap_or_default();
    let marks: String = args.mark.iter().map(|word| format!("&mark={}", url_path(word))).collect();
    let page = args.page.unwrap_or(1);
    let response = visit.bytes(&format!("/page?{}&page={page}{size}{marks}", query(visit, args)), None)?;
    let pages = header(&response, PAGE_COUNT_HEADER).and_then(|count| count.parse().ok());
    Ok(PageImage { pages: pages.ok_or_else(|| visit.reject())?, bytes: response.into_body() })
}
