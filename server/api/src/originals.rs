//! `GET /file` and `GET /page`. Neither reply can run as a page of this server.

use std::ops::Range;
use std::sync::Arc;

use axum::Extension;
use axum::body::Body;
use axum::extract::{RawQuery, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use ymem_auth::Caller;
use ymem_model::{Code, FilePart, OriginalArgs, PAGE_COUNT_HEADER, Refusal, Result};

use crate::app::{App, WaitsFor};
use crate::arguments::{Arguments, from_query};
use crate::origin::header_text;
use crate::params::{Kind, Param, optional};
use crate::response::{refuse, respond};
use crate::tools::documents::{PATH, SOURCE};

pub(crate) const FILE: &[Param] = &[SOURCE, PATH];
pub(crate) const PAGE: &[Param] = &[
    SOURCE,
    PATH,
    optional("page", Kind::Integer, "From 1. Default 1."),
    optional("size", Kind::Integer, "Its long side in pixels, up to 3000. Default 1600."),
    optional("mark", Kind::Commas, "Up to 64 words to highlight, with commas. In scans and pictures that needs ocr."),
];

const INERT: [(HeaderName, &str); 3] = [
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; sandbox"),
    (header::CACHE_CONTROL, "no-store"),
];

/// One caller's download of one file.
#[derive(Clone)]
struct Download {
    app: Arc<App>,
    caller: Caller,
    args: OriginalArgs,
}

impl Download {
    async fn part(&self, range: Range<u64>) -> Result<FilePart> {
        let Self { app, caller, args } = self.clone();
        let waits_for = waits_for(&app, &caller, &args);
        app.read(waits_for, move |service| ymem_service::file_part(service, &caller, &args, range)).await
    }

    /// If the file changes or goes away meanwhile, the connection ends early, so that no client takes the download for whole.
    /// `start` is what has been read of the `range`.
    fn into_body(self, start: Vec<u8>, range: Range<u64>, tag: String) -> Body {
        let next = async |(download, rest, tag): (Self, Range<u64>, String)| {
            if rest.is_empty() {
                return Ok(None);
            }
            let part = download.part(rest.clone()).await?;
            if part.tag != tag || part.bytes.is_empty() {
                return Err(Refusal::new(Code::Conflict, "the file changed during the download"));
            }
            let rest = rest.start + part.bytes.len() as u64..rest.end;
            Ok(Some((part.bytes, (download, rest, tag))))
        };
        let rest = range.start + start.len() as u64..range.end;
        Body::from_stream(stream::iter([Ok(start)]).chain(stream::try_unfold((self, rest, tag), next)))
    }
}

fn waits_for(app: &App, caller: &Caller, args: &OriginalArgs) -> WaitsFor {
    if app.service.reaches_a_server(caller, Some(&args.source)) { WaitsFor::Server } else { WaitsFor::Share }
}

fn arguments(params: &[Param], query: Option<String>) -> Result<OriginalArgs> {
    Arguments::read(params, from_query(query.as_deref())?)?.parse()
}

pub(crate) async fn file(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Response {
    let answer = async {
        let download = Download { app, caller, args: arguments(FILE, query)? };
        // A whole download starts with this call, so that a member is unpacked only once.
        let first = if headers.contains_key(header::RANGE) { 0..0 } else { 0..u64::MAX };
        let FilePart { size, tag, bytes: start } = download.part(first).await?;
        let etag = format!("\"{tag}\"");
        let Some(asked) = asked_range(&headers, size, &etag) else {
            let refusal =
                Refusal::new(Code::InvalidArgument, format!("the file has {size} bytes; ask for a range within it"));
            let whole = [(header::CONTENT_RANGE, format!("bytes */{size}"))];
            return Ok((whole, refuse(StatusCode::RANGE_NOT_SATISFIABLE, &refusal)).into_response());
        };
        let range = asked.clone().unwrap_or(0..size);
        let name = ymem_config::url_path(ymem_model::split(&download.args.path).1);
        let about = [
            (header::CONTENT_TYPE, "application/octet-stream".to_owned()),
            // curl reads only the first of the two names.
            (header::CONTENT_DISPOSITION, format!("attachment; filename=\"{name}\"; filename*=UTF-8''{name}")),
            (header::CONTENT_LENGTH, (range.end - range.start).to_string()),
            (header::ACCEPT_RANGES, "bytes".to_owned()),
            (header::ETAG, etag),
        ];
        let status = if asked.is_some() { StatusCode::PARTIAL_CONTENT } else { StatusCode::OK };
        let part = asked.map(|part| [(header::CONTENT_RANGE, format!("bytes {}-{}/{size}", part.start, part.end - 1))]);
        Ok((status, INERT, about, part, download.into_body(start, range, tag)).into_response())
    };
    answer.await.unwrap_or_else(|refusal| respond::<()>(Err(refusal)))
}

/// `Some(None)` if the whole file is to be sent, as it is for several ranges or for a range of an older version. `None` if
/// the range is outside the file.
fn asked_range(headers: &HeaderMap, size: u64, etag: &str) -> Option<Option<Range<u64>>> {
    let is_current = header_text(headers, header::IF_RANGE.as_str()).is_none_or(|known| known == etag);
    let asked = header_text(headers, header::RANGE.as_str()).filter(|_| is_current && size > 0);
    let Some(parsed) = asked.and_then(|asked| http_range_header::parse_range_header(&asked).ok()) else {
        return Some(None);
    };
    match &parsed.validate(size).ok()?[..] {
        [only] => Some(Some(*only.start()..only.end() + 1)),
        _ => Some(None),
    }
}

pub(crate) async fn page(
    State(app): State<Arc<App>>,
    Extension(caller): Extension<Caller>,
    RawQuery(query): RawQuery,
) -> Response {
    let answer = async {
        let args = arguments(PAGE, query)?;
        let waits_for = waits_for(&app, &caller, &args);
        let image = app.read(waits_for, move |service| ymem_service::page_image(service, &caller, &args)).await?;
        let kind = if image.bytes.starts_with(b"\x89PNG") { "image/png" } else { "image/jpeg" };
        let about = [(header::CONTENT_TYPE.as_str(), kind.to_owned()), (PAGE_COUNT_HEADER, image.pages.to_string())];
        Ok((INERT, about, image.bytes).into_response())
    };
    answer.await.unwrap_or_else(|refusal| respond::<()>(Err(refusal)))
}
