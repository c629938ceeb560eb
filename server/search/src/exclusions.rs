//! Reads `-word` and `-"a phrase"` in a query as what a document must not hold.

/// The query without its exclusions, and the text of each. `is_flag` says whether the documents hold a word with its
/// minus sign, as they do a command's flag. A query of exclusions alone is taken as it is.
pub fn split(query: &str, mut is_flag: impl FnMut(&str) -> bool) -> (String, Vec<String>) {
    let mut kept = String::new();
    let mut excluded = Vec::new();
    let mut rest = query;
    while let Some(c) = rest.chars().next() {
        let starts_word = kept.is_empty() || kept.ends_with(char::is_whitespace);
        let is_in_phrase = || kept.matches('"').count() % 2 == 1;
        match exclusion(rest).filter(|(written, _)| starts_word && !is_in_phrase() && !is_flag(written)) {
            Some((written, text)) => {
                excluded.push(text.to_owned());
                rest = &rest[written.len()..];
            }
            None => {
                kept.push(c);
                rest = &rest[c.len_utf8()..];
            }
        }
    }
    if kept.contains(char::is_alphanumeric) { (kept, excluded) } else { (query.to_owned(), Vec::new()) }
}

/// The exclusion at the start of `text`, as it is written and without its signs.
fn exclusion(text: &str) -> Option<(&str, &str)> {
    let after = text.strip_prefix('-')?;
    if let Some((phrase, rest)) = after.strip_prefix('"').and_then(|quoted| quoted.split_once('"')) {
        return Some((&text[..text.len() - rest.len()], phrase));
    }
    let word = after.split(char::is_whitespace).next().filter(|word| word.starts_with(char::is_alphabetic))?;
    Some((&text[..1 + word.len()], word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_minus_before_a_word_or_a_phrase_excludes() {
        let excluded = |query| split(query, |word| word == "-xvf").1;
        assert_eq!(excluded("pump -draft -\"old model\" -草稿"), ["draft", "old model", "草稿"]);
        for query in ["tar -xvf", "at -20 degrees", "e-mail --force", "a - b", "\"grep -draft\"", "-draft"] {
            assert!(excluded(query).is_empty(), "{query}");
        }
    }
}
