//! From the arguments of `search`, `find` and `grep` to the index's filters.

use ymem_config::Globs;
use ymem_index::{FOLDER_EXTENSION, Filter, PathPattern};
use ymem_model::{
    Code, FOLDER_KIND, MAX_QUERY_CHARS, Notice, Notices, Refusal, Result, ScopeArgs, SearchArgs, kind_of, kinds, time,
};

const MAX_FILTER_ITEMS: usize = 64;
const USUAL_EXTENSION_BYTES: usize = 4;

pub fn check_item_count(count: usize) -> Result<()> {
    if count > MAX_FILTER_ITEMS {
        let error = format!("type, or tags with exclude, has over {MAX_FILTER_ITEMS} items; use fewer");
        return Err(Refusal::new(Code::TooLarge, error));
    }
    Ok(())
}

/// The filter for the arguments that `search`, `find` and `grep` share.
pub fn scope(args: &ScopeArgs, notices: &mut Notices) -> Result<Filter<'static>> {
    check_item_count(args.types.len())?;
    check_lengths(args.path.iter().chain(&args.types))?;
    let mut time = |argument: &str, text: &Option<String>| {
        let Some(text) = text else { return Ok(None) };
        if let Some(minutes) = text.trim().strip_suffix('m').and_then(|number| number.parse().ok()) {
            notices.push(Notice::AgeInMinutes { minutes });
        }
        time::parse_zoned(argument, text).map(Some)
    };
    let after = time("after", &args.after)?;
    let before = time("before", &args.before)?;
    let types: Vec<String> = args.types.iter().map(|own| own.trim_start_matches(['*', '.']).to_lowercase()).collect();
    notices.extend(types.iter().filter_map(|own| misspelt_kind(own)));
    let is_wanted = move |extension: &str| types.iter().any(|own| own == extension || own == kind_of_entry(extension));
    Ok(Filter {
        path: args.path.as_deref().map(path_pattern),
        extension: (!args.types.is_empty()).then(|| Box::new(is_wanted) as _),
        after,
        before,
        ..Filter::default()
    })
}

/// The arguments with their times made absolute, since another server may have another clock or time zone.
pub fn for_other_sites(args: &ScopeArgs) -> ScopeArgs {
    let absolute = |text: &Option<String>| {
        let time = time::parse_zoned("", text.as_ref()?).ok()?;
        // A zone's name may be unknown there.
        Some(time.with_time_zone(time.offset().to_time_zone()).to_string())
    };
    ScopeArgs { after: absolute(&args.after), before: absolute(&args.before), ..args.clone() }
}

/// The kind of what the index has under this extension.
pub fn kind_of_entry(extension: &str) -> &'static str {
    if extension == FOLDER_EXTENSION { FOLDER_KIND } else { kind_of(extension) }
}

/// Any word may be an extension, so one that looks like a kind only gets a notice.
fn misspelt_kind(typed: &str) -> Option<Notice> {
    const OTHER_NAMES: &[(&str, &str)] = &[
        ("excel", "sheet"),
        ("spreadsheet", "sheet"),
        ("word", "document"),
        ("presentation", "slides"),
        ("powerpoint", "slides"),
        ("email", "mail"),
        ("photo", "image"),
        ("picture", "image"),
        ("directory", "folder"),
    ];
    let is_like = |name: &str| name.trim_end_matches('s') == typed.trim_end_matches('s');
    let by_other_name = OTHER_NAMES.iter().find(|(name, _)| is_like(name)).map(|(_, kind)| *kind);
    let Some(kind) = kinds().find(|kind| is_like(kind)).or(by_other_name) else {
        let is_like_extension = typed.len() <= USUAL_EXTENSION_BYTES || kind_of(typed) != kind_of("");
        return (!is_like_extension).then(|| Notice::NoSuchKind { typed: typed.to_owned() });
    };
    (kind != typed).then(|| Notice::DidYouMean { typed: typed.to_owned(), spelling: kind.to_owned() })
}

pub fn check_lengths<'a>(mut texts: impl Iterator<Item = &'a String>) -> Result<()> {
    if texts.any(|text| text.chars().nth(MAX_QUERY_CHARS).is_some()) {
        let error = format!("the query or a filter is over {MAX_QUERY_CHARS} characters; keep only its key words");
        return Err(Refusal::new(Code::TooLarge, error));
    }
    Ok(())
}

pub fn filter(args: &SearchArgs, notices: &mut Notices) -> Result<Filter<'static>> {
    check_item_count(args.tags.len() + args.exclude.len())?;
    let (paths, words): (Vec<&String>, Vec<&String>) = args.exclude.iter().partition(|item| item.contains(['/', '*']));
    let excluded = paths.into_iter().map(|path| path_pattern(path)).collect::<Vec<_>>();
    let is_excluded = |patterns: Vec<PathPattern<'static>>| PathPattern {
        prefix: String::new(),
        matches: Box::new(move |path| patterns.iter().any(|pattern| (pattern.matches)(path))),
    };
    // Between quotes an item is a phrase; outside them, each word counts alone.
    let pieces = words.into_iter().flat_map(|item| item.split('"').enumerate());
    let exclude_text =
        pieces.flat_map(|(index, piece)| if index % 2 == 1 { vec![piece] } else { piece.split_whitespace().collect() });
    let exclude_text: Vec<String> = exclude_text.map(str::to_owned).collect();
    check_item_count(args.tags.len() + excluded.len() + exclude_text.len())?;
    Ok(Filter {
        tags: args.tags.iter().map(|tag| tag.trim_start_matches('#').to_owned()).collect(),
        exclude_paths: (!excluded.is_empty()).then(|| is_excluded(excluded)),
        exclude_text,
        ..scope(&args.scope, notices)?
    })
}

/// Matches `text` literally as a folder or a file. If it has a wildcard, it is also matched as a glob.
fn path_pattern(text: &str) -> PathPattern<'static> {
    let literal = text.trim_start_matches("./").trim_matches('/');
    let literal = if literal == "." { "" } else { literal }.to_owned();
    let glob = text.contains(['*', '?', '[', '{']).then(|| Globs::new(vec![text.to_owned()]).ok()).flatten();
    PathPattern {
        prefix: if glob.is_some() { String::new() } else { literal.clone() },
        matches: Box::new(move |path| {
            ymem_model::is_within(path, &literal)
                || path.strip_suffix(".md") == Some(&literal)
                || glob.as_ref().is_some_and(|glob| glob.matches(path))
        }),
    }
}
