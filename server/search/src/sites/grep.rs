//! `grep` over several servers: each gives its totals and its next page, and the pages are joined in the order of sources.

use std::cmp::Ordering;

use ymem_auth::{Caller, Selection};
use ymem_config::Config;
use ymem_model::{GrepArgs, Grepped, Notice, Notices, Result};
use ymem_ranking::executor::side_by_side;
use ymem_remote::{Failure, Visit};

use super::distinct;
use crate::filters::for_other_sites;
use crate::grep::{Cursor, page_limit};

/// Every line that matches a pattern in the selected sources.
pub fn grep(args: &GrepArgs, caller: &Caller, selection: Selection, config: &Config) -> Result<Grepped> {
    let Selection { sources, mut visits } = selection;
    let mut all = crate::grep::grep(args, caller, &sources, config)?;
    if visits.is_empty() {
        return Ok(all);
    }
    let cursor = args.cursor.as_deref().map(Cursor::parse).transpose()?.unwrap_or_default();
    let mut next = all.next_cursor.as_deref().map(Cursor::parse).transpose()?;
    let ask = |visit: &mut Visit| ask(visit, args, &cursor).map_err(|failure| visit.notice(failure));
    for answer in side_by_side(&mut visits, ask) {
        match answer {
            Ok((own, own_next)) => {
                all.total_lines += own.total_lines;
                all.total_files += own.total_files;
                all.complete &= own.complete;
                all.results.extend(own.results);
                all.files.extend(own.files);
                all.notices.extend(own.notices.0);
                next = next.into_iter().chain(own_next).min();
            }
            Err(notice) => {
                all.complete &= notice.is_none();
                all.notices.extend(notice);
            }
        }
    }
    let limit = page_limit(args);
    all.next_cursor = cut_page(&mut all, next, limit, config.max_doc_chars).map(|next| next.to_string());
    all.notices = joined(std::mem::take(&mut all.notices), all.total_lines > 0, &args.pattern);
    Ok(all)
}

/// One server's totals, its part of the page that starts at `cursor`, and where its part goes on.
fn ask(visit: &mut Visit, args: &GrepArgs, cursor: &Cursor) -> std::result::Result<(Grepped, Option<Cursor>), Failure> {
    let source = visit.source.name();
    let place = source.cmp(&cursor.source);
    let own_args = GrepArgs {
        source: Some(visit.remote_name()),
        scope: for_other_sites(&args.scope),
        cursor: (place == Ordering::Equal)
            .then(|| Cursor { source: visit.remote_name(), ..cursor.clone() }.to_string()),
        // Only the totals are wanted of a source that earlier pages have shown.
        count_only: args.count_only || place == Ordering::Less,
        ..args.clone()
    };
    let mut own: Grepped = visit.tool("grep", own_args)?;
    if own.results.iter().any(|line| line.line <= line.before.len()) {
        return Err(visit.reject());
    }
    if place == Ordering::Less {
        own = Grepped { results: Vec::new(), files: Vec::new(), next_cursor: None, ..own };
    }
    let next = own.next_cursor.as_deref().map(Cursor::parse).transpose().map_err(|_| visit.reject())?;
    Ok((own, next.map(|next| Cursor { source, ..next })))
}

/// Keeps what stands before `next`, and fits on a page. Returns where the page after it starts.
fn cut_page(all: &mut Grepped, next: Option<Cursor>, limit: usize, mut chars_left: usize) -> Option<Cursor> {
    // Each server's part is in order, and the sort is stable.
    all.results.sort_by(|one, other| one.source.cmp(&other.source));
    all.files.sort_by(|one, other| one.source.cmp(&other.source));
    let place = |source: &String, path: &String, line| Cursor { source: source.clone(), path: path.clone(), line };
    let lines = all.results.iter().map(|line| (place(&line.source, &line.path, line.line), line.chars()));
    let files = all.files.iter().map(|file| (place(&file.source, &file.path, 1), 0));
    let mut kept = 0;
    let mut first_left = None;
    for (place, chars) in lines.chain(files) {
        if kept == limit || (chars > chars_left && kept > 0) || next.as_ref().is_some_and(|next| place >= *next) {
            first_left = Some(place);
            break;
        }
        chars_left = chars_left.saturating_sub(chars);
        kept += 1;
    }
    all.results.truncate(kept);
    all.files.truncate(kept);
    next.into_iter().chain(first_left).min()
}

/// The notices of all servers, as one server would give them.
fn joined(notices: Notices, has_lines: bool, pattern: &str) -> Notices {
    let mut kept = Vec::new();
    let mut all_unread = 0;
    let mut all_name_only = 0;
    for notice in notices.0 {
        match notice {
            Notice::NotSearched { unread, name_only } => {
                all_unread += unread;
                all_name_only += name_only;
            }
            // These explain why one server found nothing.
            Notice::TakenLiterally if has_lines => {}
            Notice::NumberAsDisplayed if has_lines && !pattern.contains(['.', ',']) => {}
            Notice::NoSources => {}
            other => kept.push(other),
        }
    }
    if all_unread + all_name_only > 0 {
        kept.push(Notice::NotSearched { unread: all_unread, name_only: all_name_only });
    }
    Notices(distinct(kept))
}
