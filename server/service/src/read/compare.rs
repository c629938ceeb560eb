//! The difference between two documents, or two versions of one.

use std::time::Duration;

use similar::TextDiff;
use ymem_auth::Caller;
use ymem_model::{Code, Notice, Notices, Refusal, Result};
use ymem_sync::Source;
use ymem_text::byte_of_char;
use ymem_text::quoting::one_line;

use super::{Body, find_document};
use crate::Service;
use crate::history::KeptVersions;

const MAX_BYTES: usize = 16 << 20;
/// After this time the diff is still right, but may be longer than it need be.
const TIMEOUT: Duration = Duration::from_secs(2);
/// A shorter text is not taken for the start of a version.
const MIN_VERSION_DIGITS: usize = 6;

/// A unified diff from `other` to the document. `other` is a path, `SOURCE:PATH`, or a kept version.
pub fn diff(
    service: &Service,
    caller: &Caller,
    source: &Source,
    (path, body): (&str, &Body),
    other: &str,
    notices: &mut Notices,
) -> Result<String> {
    let elsewhere =
        other.split_once(':').and_then(|(name, path)| Some((service.gate(caller).readable_source(name).ok()?, path)));
    let (other_source, other_path) = elsewhere.as_ref().map_or((source, other), |(source, path)| (source, path));
    let is_version = other.len() >= MIN_VERSION_DIGITS && other.bytes().all(|byte| byte.is_ascii_hexdigit());
    let (label, other_body) = match find_document(service, caller, other_source, other_path) {
        Ok(stored) => {
            notices.extend(
                stored.problem.clone().map(|problem| Notice::ComparedNotAllRead { path: stored.path.clone(), problem }),
            );
            (stored.path.clone(), Body::Stored(stored))
        }
        Err(_) if is_version => {
            (format!("{path} (version {other})"), version_of(service, caller, source, path, other)?)
        }
        Err(refusal) => return Err(refusal),
    };
    if body.bytes().max(other_body.bytes()) > MAX_BYTES {
        let error = format!("a text of over {} MB cannot be compared; read the parts that matter", MAX_BYTES >> 20);
        return Err(Refusal::new(Code::TooLarge, error));
    }
    let old = other_body.text(other_source, 0..other_body.bytes())?;
    let new = body.text(source, 0..body.bytes())?;
    if old == new {
        notices.push(Notice::SameText);
    }
    let diff = TextDiff::configure().timeout(TIMEOUT).diff_lines(&old, &new);
    Ok(diff.unified_diff().header(&one_line(&label), &one_line(path)).to_string())
}

/// The version of the file at `path` that starts with `prefix`, which may be its present one.
fn version_of(service: &Service, caller: &Caller, source: &Source, path: &str, prefix: &str) -> Result<Body> {
    if let Some(stored) = find_document(service, caller, source, path)
        .ok()
        .filter(|stored| stored.version.to_string().starts_with(prefix))
    {
        return Ok(Body::Stored(stored));
    }
    let kept = KeptVersions::of(service, caller, source, path)?;
    Ok(Body::Kept(kept.text(kept.named(prefix)?.0)?))
}

/// Up to `limit` characters of `diff`, from the character `offset`.
pub fn page(diff: &str, offset: usize, limit: usize, notices: &mut Notices) -> String {
    let rest = &diff[byte_of_char(diff, offset)..];
    let page = &rest[..byte_of_char(rest, limit)];
    if page.len() < rest.len() {
        notices.push(Notice::DiffCut { next_offset: offset + limit, chars: diff.chars().count() });
    }
    page.to_owned()
}
