//! `find` over several servers: each gives the start of its own list, and the lists are merged.

use std::cmp::{Ordering, Reverse};
use std::collections::VecDeque;

use ymem_auth::{Caller, Selection};
use ymem_index::EntryOrder;
use ymem_model::{FileEntry, Files, FindArgs, Notice, Notices, Result, split, time};
use ymem_ranking::executor::side_by_side;
use ymem_remote::Visit;
use ymem_text::{FileName, squash};

use super::distinct;
use crate::filters::for_other_sites;
use crate::find::{MAX_OFFSET, next_offset, order, page};

/// Finds files and folders by name, size and date in the selected sources.
pub fn find(args: &FindArgs, caller: &Caller, Selection { sources, mut visits }: Selection) -> Result<Files> {
    if visits.is_empty() {
        return crate::find::find(args, caller, &sources);
    }
    let end = page(args).end;
    let mut lists = vec![first_entries(args, end, |page| crate::find::find(&page, caller, &sources))?];
    let ask = |visit: &mut Visit| {
        let args = FindArgs { source: Some(visit.remote_name()), scope: for_other_sites(&args.scope), ..args.clone() };
        first_entries(&args, end, |page| visit.tool("find", page)).map_err(|failure| visit.notice(failure))
    };
    let mut notices = Vec::new();
    for answer in side_by_side(&mut visits, ask) {
        match answer {
            Ok(files) => lists.push(files),
            Err(notice) => notices.extend(notice),
        }
    }
    Ok(merge(lists, notices, args))
}

/// The page that `args` ask for, from the start of each server's list. `notices` name the servers that gave none.
fn merge(lists: Vec<Files>, mut notices: Vec<Notice>, args: &FindArgs) -> Files {
    // A server that lacks the whole name gives those with some of its words, which count only if no other has more.
    let most_words = lists.iter().filter(|files| files.total > 0).map(words_found).max();
    let mut merged = Files {
        total: 0,
        total_folders: 0,
        total_members: 0,
        returned: 0,
        next_offset: None,
        results: Vec::new(),
        notices: Notices::default(),
    };
    let mut queues = Vec::new();
    for files in lists {
        let counts = most_words.is_none_or(|most| files.total > 0 && words_found(&files) == most);
        let applies = |notice: &Notice| match notice {
            Notice::NoSuchName | Notice::NameLoosened { .. } | Notice::DidYouMean { .. } => counts,
            _ => *notice != Notice::NoSources,
        };
        notices.extend(files.notices.0.into_iter().filter(applies));
        if counts {
            merged.total += files.total.max(files.total_folders + files.total_members);
            merged.total_folders += files.total_folders;
            merged.total_members += files.total_members;
            queues.push(VecDeque::from(files.results));
        }
    }
    let next = || {
        let waiting = queues.iter_mut().filter(|queue| !queue.is_empty());
        waiting.min_by(|one, other| compare(&one[0], &other[0], args))?.pop_front()
    };
    let page = page(args);
    merged.results = std::iter::from_fn(next).take(page.end).skip(page.start).collect();
    merged.returned = merged.results.len();
    merged.next_offset = next_offset(&page, merged.total);
    merged.notices = Notices(distinct(notices));
    merged
}

/// The first `count` entries of one server, which gives them a page at a time.
fn first_entries<E>(
    args: &FindArgs,
    count: usize,
    mut ask: impl FnMut(FindArgs) -> std::result::Result<Files, E>,
) -> std::result::Result<Files, E> {
    let mut page_from =
        |offset: usize| ask(FindArgs { offset: Some(offset), limit: Some(count - offset), ..args.clone() });
    let mut files = page_from(0)?;
    while files.results.len() < count.min(files.total).min(MAX_OFFSET + 1) {
        let more = page_from(files.results.len())?.results;
        if more.is_empty() {
            break;
        }
        files.results.extend(more);
    }
    Ok(files)
}

/// How many of the name's words the entries have, if they do not have all.
fn words_found(files: &Files) -> usize {
    let loosened = |notice: &Notice| if let Notice::NameLoosened { found, .. } = notice { Some(*found) } else { None };
    files.notices.iter().find_map(loosened).unwrap_or(usize::MAX)
}

/// The order of `ymem_index::Lookup`, as far as an entry shows what that goes by.
fn compare(one: &FileEntry, other: &FileEntry, args: &FindArgs) -> Ordering {
    let changed = |entry: &FileEntry| time::parse("", &entry.updated_at).ok();
    let newest = || changed(other).cmp(&changed(one));
    let name = |entry: &FileEntry| squash(split(&entry.path).1);
    let fit = |entry: &FileEntry| {
        let whole = squash(&args.name);
        let name = name(entry);
        let is_whole_query = name == whole || squash(FileName::of(&entry.path).stem) == whole;
        let words_in_name = args.name.split_whitespace().filter(|word| name.contains(&squash(word))).count();
        (is_whole_query, words_in_name, name.contains(&whole), Reverse(name.len()))
    };
    let first = match order(args) {
        EntryOrder::Best => fit(other).cmp(&fit(one)).then_with(newest),
        EntryOrder::Newest => newest(),
        EntryOrder::Oldest => newest().reverse(),
        EntryOrder::Largest => other.size.cmp(&one.size),
        EntryOrder::Name => Ordering::Equal,
    };
    first
        .then_with(|| (name(one), split(&one.path).1, &one.path).cmp(&(name(other), split(&other.path).1, &other.path)))
}
