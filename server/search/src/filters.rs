//! From a search's arguments to the index's filters.

use ymem_config::Globs;
use ymem_index::{Filter, PathPattern};
use ymem_model::{Code, Refusal, Result, SearchArgs, time};

const MAX_FILTER_ITEMS: usize = 64;

pub fn check_item_count(count: usize) -> Result<()> {
    if count > MAX_FILTER_ITEMS {
        let error = format!("tags and exclude have over {MAX_FILTER_ITEMS} tags, paths, words and phrases; use fewer");
        return Err(Refusal::new(Code::TooLarge, error));
    }
    Ok(())
}

pub fn filter(args: &SearchArgs) -> Result<Filter<'static>> {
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
        path: args.path.as_deref().map(path_pattern),
        tags: args.tags.iter().map(|tag| tag.trim_start_matches('#').to_owned()).collect(),
        labels: Vec::new(),
        after: args.after.as_deref().map(|text| time::parse("after", text)).transpose()?,
        before: args.before.as_deref().map(|text| time::parse("before", text)).transpose()?,
        exclude_paths: (!excluded.is_empty()).then(|| is_excluded(excluded)),
        exclude_text,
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
