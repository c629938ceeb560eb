//! Finds files and folders by name, size and date.

use std::ops::Range;
use std::sync::Arc;

use globset::GlobBuilder;
use ymem_auth::Caller;
use ymem_index::{Coverage, Entry, EntryCount, EntryOrder, Lookup, NameQuery};
use ymem_model::{
    Code, FOLDER_KIND, FileEntry, Files, FindArgs, Notice, Notices, Refusal, Result, join, kind_of, time,
};
use ymem_sync::Source;
use ymem_text::FileName;

use crate::filters::{check_lengths, scope};
use crate::relatives::copies_of;
use crate::source::SearchedSource;

const DEFAULT_ENTRIES: usize = 20;
const MAX_ENTRIES: usize = 500;
pub const MAX_OFFSET: usize = 100_000;
const COPIES_NAMED: usize = 3;

/// Looks in `sources`, which the caller may read.
pub fn find(args: &FindArgs, caller: &Caller, sources: &[Arc<Source>]) -> Result<Files> {
    check_lengths([&args.name].into_iter())?;
    let mut notices = Notices::default();
    let mut filter = scope(&args.scope, &mut notices)?;
    filter.by_mtime = true;
    let sizes = size("min_size", &args.min_size)?.unwrap_or(0)..=size("max_size", &args.max_size)?.unwrap_or(u64::MAX);
    let page = page(args);
    let mut sources = SearchedSource::open_all(sources, caller, &mut notices);
    let mut look_up = |name: &NameQuery<'_>, notices: &mut Notices| loop {
        let lookup = Lookup {
            name,
            filter: &filter,
            sizes: sizes.clone(),
            order: order(args),
            page: page.clone(),
            is_in_container,
        };
        match lookup.run(&Vec::from_iter(sources.iter().map(|searched| &*searched.snapshot))) {
            Ok(found) => break found,
            Err((shard, error)) => notices.push(Notice::from(&sources.remove(shard).source.report_fault(error.into()))),
        }
    };

    let text = args.name.trim();
    let glob = glob(text);
    let is_glob = glob.is_some();
    let mut name = glob.unwrap_or_else(|| words(text));
    let (mut entries, mut total) = look_up(&name, &mut notices);
    // Brackets are in many real names, so they are a glob only if that finds something.
    if total.all == 0 && is_glob && !text.contains(['*', '?']) {
        name = words(text);
        (entries, total) = look_up(&name, &mut notices);
    }
    while total.all == 0 && name.least_words > name.word_count().div_ceil(2) {
        name.least_words -= 1;
        (entries, total) = look_up(&name, &mut notices);
    }
    if total.all == 0 && !text.is_empty() {
        notices.push(Notice::NoSuchName);
        notices.extend(spelling(text, &sources));
    } else if name.least_words < name.word_count() {
        notices.push(Notice::NameLoosened { found: name.least_words, words: name.word_count() });
    }
    let uncatalogued = sources.iter().filter(|searched| !searched.settings.rules.catalog);
    notices.extend(uncatalogued.map(|searched| Notice::NoCatalog { source: searched.name() }));

    let results: Vec<FileEntry> = entries.into_iter().map(|entry| present(&sources, entry)).collect();
    let next_offset = next_offset(&page, total.all);
    let EntryCount { all: total, folders: total_folders, members: total_members } = total;
    Ok(Files { total, total_folders, total_members, returned: results.len(), next_offset, results, notices })
}

/// Which entries of the whole list are asked for.
pub fn page(args: &FindArgs) -> Range<usize> {
    let offset = args.offset.unwrap_or(0).min(MAX_OFFSET);
    offset..offset + args.limit.unwrap_or(DEFAULT_ENTRIES).clamp(1, MAX_ENTRIES)
}

/// Where the page after this one starts, if there is one that can be asked for.
pub fn next_offset(page: &Range<usize>, total: usize) -> Option<usize> {
    Some(page.end).filter(|&next| next < total && next <= MAX_OFFSET)
}

fn is_in_container(folder: &str) -> bool {
    folder.contains('!') && ymem_extract::split_member(&format!("{folder}/")).is_some()
}

pub fn order(args: &FindArgs) -> EntryOrder {
    match args.sort.as_deref() {
        Some("oldest") => EntryOrder::Oldest,
        Some("largest") => EntryOrder::Largest,
        Some("name") => EntryOrder::Name,
        Some("newest") => EntryOrder::Newest,
        _ if args.name.trim().is_empty() => EntryOrder::Newest,
        _ => EntryOrder::Best,
    }
}

/// A text of signs alone has no words, and is looked for as it is.
fn words(text: &str) -> NameQuery<'_> {
    let words = NameQuery::of_words(text);
    if words.word_count() > 0 || text.is_empty() {
        words
    } else {
        NameQuery::of_glob("", move |_, name| name.contains(text))
    }
}

/// `None` if `text` is no glob. One with a `/` is matched against the end of the path, and any other against the name.
fn glob(text: &str) -> Option<NameQuery<'static>> {
    if !text.contains(['*', '?', '[', '{']) {
        return None;
    }
    let has_folder = text.contains('/');
    let pattern = if has_folder {
        format!("**/{}", text.trim_start_matches("**/").trim_start_matches('/'))
    } else {
        text.to_owned()
    };
    let glob = GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build().ok()?;
    // globset lets `?` match one byte, which is only a part of a Chinese character.
    let matcher = regex::bytes::Regex::new(&glob.regex().replace("[^/]", "(?u:[^/])")).ok()?;
    let own_name =
        text.rsplit('/').next().filter(|name| !name.contains(['[', ']', '{', '}', '\\'])).unwrap_or_default();
    let literal = own_name.split(['*', '?']).max_by_key(|piece| piece.len()).unwrap_or_default();
    let matches = move |folder: &str, name: &str| match has_folder {
        true => matcher.is_match(join(folder, name).as_bytes()),
        false => matcher.is_match(name.as_bytes()),
    };
    Some(NameQuery::of_glob(literal, matches))
}

/// A number of bytes, such as `1500`, `20 KB` or `1.5G`.
fn size(argument: &str, text: &Option<String>) -> Result<Option<u64>> {
    let Some(text) = text else { return Ok(None) };
    let lower = text.to_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let power = ["", "k", "m", "g", "t"].iter().position(|own| *own == unit.trim().trim_end_matches(['i', 'b']));
    match number.trim().parse::<f64>().ok().zip(power) {
        Some((number, power)) => Ok(Some((number * 1024f64.powi(power as i32)) as u64)),
        None => Err(Refusal::new(
            Code::InvalidArgument,
            format!("{argument}: {text:?} is not a size; give bytes, or a size such as 20MB"),
        )),
    }
}

/// Suggests the name of a document that `text` may be a mistake for.
fn spelling(text: &str, sources: &[SearchedSource]) -> Option<Notice> {
    const LEAST_SIMILARITY: f64 = 0.6;
    let alike = sources.iter().flat_map(|searched| searched.snapshot.paths_like(text, 1).unwrap_or_default());
    let (_, path) =
        alike.filter(|(similarity, _)| *similarity >= LEAST_SIMILARITY).max_by(|a, b| a.0.total_cmp(&b.0))?;
    let name = ymem_model::split(&path).1;
    (!name.contains(text)).then(|| Notice::DidYouMean { typed: text.to_owned(), spelling: name.to_owned() })
}

fn present(sources: &[SearchedSource], entry: Entry) -> FileEntry {
    let searched = &sources[entry.shard];
    // The lookup has just read the same shards, and reported any that is damaged.
    let (also_at, copies) =
        copies_of(Some((entry.shard, &entry.path)), entry.content, sources, COPIES_NAMED).unwrap_or_default();
    let extension = FileName::of(&entry.path).extension.to_lowercase();
    FileEntry {
        source: searched.name(),
        kind: if entry.coverage == Coverage::Folder { FOLDER_KIND } else { kind_of(&extension) }.to_owned(),
        size: entry.size,
        updated_at: time::show_nanos(entry.mtime_ns),
        has_text: matches!(entry.coverage, Coverage::Whole | Coverage::Partial),
        stale: searched.state.is_stale(&entry.path),
        open_path: searched.settings.open_path(&entry.path),
        copies,
        also_at,
        path: entry.path,
    }
}
