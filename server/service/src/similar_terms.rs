//! The `similar_terms` of `save`: other words to find a note by, which are kept in its header.

use serde_json::Value;
use ymem_model::{Code, Refusal, Result, SimilarTerms};
use ymem_record::Note;

const KEY: &str = "similar_terms";
/// People may write the key in Chinese.
const CHINESE_KEY: &str = "相似词";
const MAX_TERMS: usize = 20;
const MAX_TERM_CHARS: usize = 64;

/// The distinct words of the argument, in their order.
pub(crate) fn parse(text: &str) -> Result<Vec<String>> {
    let mut terms = Vec::<String>::new();
    for term in text.split_whitespace() {
        if !terms.iter().any(|other| other.to_lowercase() == term.to_lowercase()) {
            terms.push(term.to_owned());
        }
        if terms.len() > MAX_TERMS || term.chars().count() > MAX_TERM_CHARS {
            let error = format!("{KEY} takes up to {MAX_TERMS} words of up to {MAX_TERM_CHARS} characters; give fewer");
            return Err(Refusal::new(Code::TooLarge, error));
        }
    }
    Ok(terms)
}

/// Puts `terms` into the header of `text`, which takes the place of `old_text`. The old header's other keys stay.
pub(crate) fn add(path: &str, old_text: Option<&str>, text: &str, terms: &[String]) -> Result<(String, SimilarTerms)> {
    let mut note = Note::parse(path, old_text.unwrap_or_default())?;
    let old_terms = [KEY, CHINESE_KEY].into_iter().flat_map(|key| note.texts(key));
    let old_terms = old_terms.flat_map(|text| text.split_whitespace().map(str::to_owned).collect::<Vec<_>>()).collect();
    note.update_from(Note::parse(path, text)?);
    note.set(CHINESE_KEY, Value::Null);
    note.set(KEY, terms.join(" "));
    let report = SimilarTerms { similar_terms: terms.to_vec(), replaced_similar_terms: old_text.map(|_| old_terms) };
    Ok((note.text(), report))
}
