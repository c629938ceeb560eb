//! Every line that matches a pattern, from the stored text.
//!
//! The index rules most files out. The others are counted in the order of the results, starting at the cursor, so that
//! paging gets on even if the deadline cuts each count short. Then the files on the page are read again for their lines.

mod lines;
mod pattern;

use std::fmt;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ymem_auth::Caller;
use ymem_config::Config;
use ymem_index::{Filter, map_in_parallel};
use ymem_model::{Code, GrepArgs, Grepped, MatchingFile, MatchingLine, Notice, Notices, Refusal, Result};
use ymem_store::TextId;
use ymem_sync::{DataResult, Source};

use self::pattern::Pattern;
use crate::filters::{check_lengths, scope};
use crate::source::SearchedSource;

const DEFAULT_LINES: usize = 100;
const MAX_LINES: usize = 1000;
const MAX_CONTEXT: usize = 10;
/// How many files a thread takes at once.
const FILES_IN_A_RUN: usize = 32;

/// A place in the order of the results. It stays valid when files change.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cursor {
    pub source: String,
    pub path: String,
    pub line: usize,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.source, self.path, self.line)
    }
}

impl Cursor {
    pub fn parse(text: &str) -> Result<Self> {
        let parsed = text.split_once(':').and_then(|(source, rest)| {
            let (path, line) = rest.rsplit_once(':')?;
            Some(Self { source: source.to_owned(), path: path.to_owned(), line: line.trim().parse().ok()? })
        });
        let error = "cursor is not one that grep gave; pass next_cursor as it is, or leave cursor out";
        parsed.ok_or_else(|| Refusal::new(Code::InvalidArgument, error))
    }
}

/// A file that may match.
struct Candidate<'a> {
    searched: &'a SearchedSource,
    path: String,
    text: TextId,
    /// How many of its lines match. `None` until it has been searched.
    lines: Option<u64>,
}

impl Candidate<'_> {
    fn place(&self) -> (&str, &str) {
        (self.searched.settings.source.name.as_str(), &self.path)
    }

    fn cursor(&self, line: usize) -> Cursor {
        Cursor { source: self.searched.name(), path: self.path.clone(), line }
    }
}

struct Grep<'a> {
    args: &'a GrepArgs,
    pattern: Pattern,
    cursor: Cursor,
    notices: Notices,
    is_complete: bool,
    shows_rounded_cells: bool,
}

/// Looks through `sources`, which the caller may read.
pub fn grep(args: &GrepArgs, caller: &Caller, sources: &[Arc<Source>], config: &Config) -> Result<Grepped> {
    let deadline = Instant::now() + Duration::from_millis(config.search_timeout_ms);
    check_lengths([&args.pattern].into_iter())?;
    let pattern = Pattern::new(args)?;
    let cursor = args.cursor.as_deref().map(Cursor::parse).transpose()?.unwrap_or_default();
    let mut notices = Notices::default();
    let filter = scope(&args.scope, &mut notices)?;
    let mut searched = SearchedSource::open_all(sources, caller, &mut notices);
    searched.sort_by_key(SearchedSource::name);
    let is_complete = searched.len() == sources.len() && searched.iter().all(|own| !own.state.incomplete);
    let mut grep = Grep { args, pattern, cursor, notices, is_complete, shows_rounded_cells: false };

    let mut files = grep.shortlist(&searched, &filter);
    let on_earlier_pages = files.partition_point(|file| file.place() < (&grep.cursor.source, &grep.cursor.path));
    files.rotate_left(on_earlier_pages);
    grep.count(&mut files, deadline);
    let mut found = Grepped {
        total_lines: files.iter().filter_map(|file| file.lines).sum(),
        total_files: files.iter().filter(|file| file.lines > Some(0)).count(),
        complete: false,
        next_cursor: None,
        results: Vec::new(),
        files: Vec::new(),
        notices: Notices::default(),
    };
    let next = grep.fill_page(&files[..files.len() - on_earlier_pages], &mut found, config.max_doc_chars);
    if found.total_lines == 0 && !args.regex && args.pattern.contains(['|', '\\', '*', '^', '[']) {
        grep.notices.push(Notice::TakenLiterally);
    }
    // Digits alone are more often an id, which no sheet rounds.
    let is_amount = found.total_lines == 0 || args.pattern.contains(['.', ',']);
    if !args.regex && is_amount && ymem_text::amount(&args.pattern, '.').is_some() {
        grep.notices.push(Notice::NumberAsDisplayed);
    }
    grep.notices.extend(grep.shows_rounded_cells.then_some(Notice::CellsRounded));
    grep.notices.dedup();
    Ok(Grepped {
        complete: grep.is_complete,
        next_cursor: next.map(|next| next.to_string()),
        notices: grep.notices,
        ..found
    })
}

/// The most lines on a page, or the most files if they are only counted.
pub fn page_limit(args: &GrepArgs) -> usize {
    args.limit.unwrap_or(DEFAULT_LINES).clamp(1, MAX_LINES)
}

impl Grep<'_> {
    /// The value of `outcome`. A failure makes the result incomplete, and gets a notice.
    fn report<T>(&mut self, searched: &SearchedSource, outcome: DataResult<T>) -> Option<T> {
        let outcome = searched.source.report(outcome);
        self.is_complete &= outcome.is_ok();
        outcome.inspect_err(|refusal| self.notices.push(refusal.into())).ok()
    }

    fn shortlist<'a>(&mut self, sources: &'a [SearchedSource], filter: &Filter<'_>) -> Vec<Candidate<'a>> {
        let mut files = Vec::new();
        let mut unread = 0;
        let mut name_only = 0;
        for searched in sources {
            let list = searched.snapshot.shortlist(filter, &self.pattern.grams);
            let list = self.report(searched, list.map_err(Into::into)).unwrap_or_default();
            unread += list.unread;
            name_only += list.name_only;
            files.extend(list.files.into_iter().map(|(path, text)| Candidate {
                searched,
                path,
                text: TextId(text),
                lines: None,
            }));
        }
        if unread + name_only > 0 {
            self.notices.push(Notice::NotSearched { unread, name_only });
        }
        files
    }

    fn count(&mut self, files: &mut [Candidate<'_>], deadline: Instant) {
        let of_one_source = files.chunk_by(|one, next| std::ptr::eq(one.searched, next.searched));
        let runs: Vec<&[Candidate<'_>]> = of_one_source.flat_map(|files| files.chunks(FILES_IN_A_RUN)).collect();
        let count_run = |run: &&[Candidate<'_>]| -> DataResult<Vec<Option<u64>>> {
            let reader = run[0].searched.data.store.reader()?;
            let mut searcher = lines::searcher(false);
            let count =
                |file: &Candidate<'_>| lines::count(&mut searcher, &self.pattern.matcher, &reader, file.text, deadline);
            Ok(run.iter().map(count).collect::<ymem_store::Result<_>>()?)
        };
        let mut counts = Vec::new();
        for (outcome, run) in map_in_parallel(&runs, count_run).into_iter().zip(&runs) {
            counts.extend(self.report(run[0].searched, outcome).unwrap_or_else(|| vec![Some(0); run.len()]));
        }
        let unsearched = counts.iter().filter(|count| count.is_none()).count();
        if unsearched > 0 {
            self.is_complete = false;
            self.notices.push(Notice::CountCutShort { files: unsearched });
        }
        files.iter_mut().zip(counts).for_each(|(file, count)| file.lines = count);
    }

    /// Puts the first lines of `files`, or the files themselves, into `found`. Returns where the next page starts.
    fn fill_page(&mut self, files: &[Candidate<'_>], found: &mut Grepped, mut chars_left: usize) -> Option<Cursor> {
        let limit = page_limit(self.args);
        for file in files.iter().filter(|file| file.lines != Some(0)) {
            let first_line =
                if file.place() == (&self.cursor.source, &self.cursor.path) { self.cursor.line } else { 1 };
            let Some(lines) = file.lines.filter(|_| found.results.len() + found.files.len() < limit) else {
                return Some(file.cursor(first_line));
            };
            if self.args.count_only {
                found.files.push(MatchingFile { source: file.searched.name(), path: file.path.clone(), lines });
                continue;
            }
            let mut next = None;
            let take = |line: MatchingLine| {
                let chars = line.chars();
                if found.results.len() == limit || (chars > chars_left && !found.results.is_empty()) {
                    next = Some(file.cursor(line.line));
                    return ControlFlow::Break(());
                }
                chars_left = chars_left.saturating_sub(chars);
                found.results.push(line);
                ControlFlow::Continue(())
            };
            let context = self.args.context.min(MAX_CONTEXT);
            let outcome =
                lines::read(file.searched, (&file.path, file.text), &self.pattern.matcher, first_line, context, take);
            self.shows_rounded_cells |= self.report(file.searched, outcome) == Some(true);
            if next.is_some() {
                return next;
            }
        }
        None
    }
}
