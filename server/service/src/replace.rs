//! The `replace` use case.

use std::ops::Range;

use ymem_auth::Caller;
use ymem_model::{ChangedLines, Code, Notice, Notices, Refusal, ReplaceArgs, Replaced, Result};
use ymem_sync::{Original, Source, existing_path};
use ymem_text::{Outline, count_newlines, unix_lines};

use crate::Service;
use crate::guarded::{Use, begin};
use crate::headings::{self, lines_around};
use crate::nearest::nearest_text;
use crate::read::not_found;
use crate::write::{check_length, editable, expect_version, refuse_blank};

const CHANGES_SHOWN: usize = 20;

/// What a replacement makes of a file.
#[derive(Default)]
struct Edit {
    bytes: Vec<u8>,
    count: usize,
    char_count: usize,
    changes: Vec<ChangedLines>,
}

pub fn replace(service: &Service, caller: &Caller, args: ReplaceArgs) -> Result<Replaced> {
    let source = service.gate(caller).writable_source(&args.source)?;
    check_length(service, "old_string", &args.old_string)?;
    check_length(service, "new_string", &args.new_string)?;
    if args.old_string.is_empty() {
        let error = "old_string is empty; give the exact text to replace, or call save with if_exists append";
        return Err(Refusal::new(Code::InvalidArgument, error));
    }
    let given = existing_path(&source, "path", &args.path)?;
    let (mut transaction, [path]) = begin(service, caller, &source, [(&given, Use::Edit)])?;
    let missing = || not_found(service, caller, &source, &given);
    let mut edit = Edit::default();
    let mut notices = Notices::default();
    let (version, index_refresh) = if args.dry_run {
        let original = transaction.read(&path)?.ok_or_else(missing)?;
        edit = apply(service, &source, &path, &original, &args)?;
        notices.push(Notice::NothingReplacedYet);
        (original.version, "done")
    } else {
        let version = transaction.edit("replace", &path, |original| {
            edit = apply(service, &source, &path, original.ok_or_else(missing)?, &args)?;
            Ok(std::mem::take(&mut edit.bytes))
        })?;
        (version, transaction.finish())
    };
    notices
        .extend((edit.count > CHANGES_SHOWN).then_some(Notice::ChangesCut { shown: CHANGES_SHOWN, total: edit.count }));
    Ok(Replaced {
        replaced: !args.dry_run,
        source: source.name(),
        path,
        version: version.to_string(),
        replaced_count: edit.count,
        char_count: edit.char_count,
        index_refresh,
        dry_run: args.dry_run,
        changes: edit.changes,
        notices,
    })
}

fn apply(service: &Service, source: &Source, path: &str, original: &Original, args: &ReplaceArgs) -> Result<Edit> {
    expect_version(Some(original), args.expected_version.as_deref())?;
    let mut file = editable(source, path, &original.bytes)?;
    let text = file.text();
    let old = unix_lines(&args.old_string);
    let new = unix_lines(&args.new_string);
    let ranges =
        find(&text, &old, path, args).map_err(|refusal| refusal.with("version", original.version.to_string()))?;
    let growth = ranges.len() * new.chars().count().saturating_sub(old.chars().count());
    if growth > service.config().max_create_chars {
        let error =
            format!("this would add {growth} characters, which is over max_create_chars; use a longer old_string");
        return Err(Refusal::new(Code::TooLarge, error));
    }
    file.replace(&ranges, &new);
    let edited = file.text();
    refuse_blank(&edited)?;

    let change = |(earlier, range): (usize, &Range<usize>)| {
        // A carriage return beside the change may join two line ends, so the place is only where it is expected.
        let start = edited.floor_char_boundary(range.start + earlier * new.len() - earlier * old.len());
        ChangedLines {
            line: count_newlines(&text[..range.start]) + 1,
            before: lines_around(&text, range.clone()),
            after: lines_around(&edited, start..edited.floor_char_boundary(start + new.len())),
        }
    };
    let changes = ranges.iter().enumerate().take(CHANGES_SHOWN).map(change).collect();
    Ok(Edit { bytes: file.to_bytes()?, count: ranges.len(), char_count: edited.chars().count(), changes })
}

/// The ranges to replace. There is at least one, and there are as many as the caller expects.
fn find(text: &str, old: &str, path: &str, args: &ReplaceArgs) -> Result<Vec<Range<usize>>> {
    let outline = || Outline::parse(text, ymem_extract::syntax(path, 0));
    let within =
        args.heading.as_deref().map_or(Ok(0..text.len()), |heading| section(text, &outline(), path, heading))?;
    let starts = text[within.clone()].match_indices(old).map(|(at, _)| within.start + at);
    let ranges: Vec<Range<usize>> = starts.map(|start| start..start + old.len()).collect();
    if ranges.is_empty() {
        let under = if args.heading.is_some() { " under that heading" } else { "" };
        let error = format!(
            "{path:?} does not contain old_string{under}; copy it exactly from nearest or from get-document, and call replace again"
        );
        return Err(Refusal::new(Code::NoMatch, error).with("nearest", nearest_text(&text[within], old)));
    }
    match args.expected_count.filter(|&expected| expected != ranges.len()) {
        None => Ok(ranges),
        Some(expected) => {
            let count = ranges.len();
            let error = format!(
                "nothing was written, as old_string is in {count} places and not {expected}; see places, and give a longer old_string or a heading"
            );
            let places = headings::places(text, &outline(), ranges.iter().map(|range| range.start));
            Err(Refusal::new(Code::Conflict, error).with("count", count).with("places", places))
        }
    }
}

fn section(text: &str, outline: &Outline, path: &str, heading: &str) -> Result<Range<usize>> {
    match &headings::named(outline, path, heading)?[..] {
        [only] => Ok(outline.section(*only, text.len())),
        several => {
            let error = format!(
                "nothing was written, as {} headings match {heading:?}; give one's whole trail from places, or a longer old_string and no heading",
                several.len()
            );
            let places =
                headings::places(text, outline, several.iter().map(|&index| outline.headings[index].range.start));
            Err(Refusal::new(Code::Conflict, error).with("places", places))
        }
    }
}
