//! The profile, the context and the experience are updated a `##` section at a time.

use ymem_text::{Outline, Syntax};

use crate::facets::topic_key;

/// Splits text at its `##` headings into pairs of heading key and section text, heading included. Text before the first
/// heading has an empty key.
pub fn split(text: &str) -> Vec<(String, &str)> {
    let outline = Outline::parse(text, Syntax::Markdown);
    let headings =
        outline.headings.iter().filter(|heading| heading.level == 2 && text[heading.range.start..].starts_with("##"));
    let starts: Vec<(String, usize)> = [(String::new(), 0)]
        .into_iter()
        .chain(headings.map(|heading| (topic_key(&heading.text), heading.range.start)))
        .collect();
    let ends = starts.iter().skip(1).map(|(_, start)| *start).chain([text.len()]);
    starts
        .iter()
        .zip(ends)
        .map(|((key, start), end)| (key.clone(), &text[*start..end]))
        .filter(|(_, text)| !text.trim().is_empty())
        .collect()
}

/// Merges the sections of `new` into `old` by heading. Returns the result, and the old sections that were replaced.
pub fn merge<'a>(old: &'a str, new: &'a str) -> (String, Vec<(String, &'a str)>) {
    let mut sections = split(old);
    let mut replaced = Vec::new();
    let mut taken = Vec::new();
    for (key, text) in split(new) {
        match sections.iter_mut().find(|(own, _)| *own == key).filter(|_| !taken.contains(&key)) {
            Some((_, own)) if own.trim() == text.trim() => {}
            Some((_, own)) => replaced.push((key.clone(), std::mem::replace(own, text))),
            None => sections.insert(if key.is_empty() { 0 } else { sections.len() }, (key.clone(), text)),
        }
        taken.push(key);
    }
    if sections == split(old) {
        return (old.to_owned(), replaced);
    }
    (sections.iter().map(|(_, text)| text.trim_end()).collect::<Vec<_>>().join("\n\n"), replaced)
}
