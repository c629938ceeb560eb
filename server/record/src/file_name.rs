//! A memory file's name is derived from what it is about, so a repeated write finds the same file.

use ymem_model::digest;

const SLUG_CHARS: usize = 32;

/// The first words of `text`, joined by dashes, using only characters that every file system keeps unchanged.
pub fn slug(text: &str) -> String {
    let is_kept = |c: char| c.is_ascii_alphanumeric() || ('\u{4e00}'..='\u{9fff}').contains(&c);
    let words: Vec<&str> = text.split(|c| !is_kept(c)).filter(|word| !word.is_empty()).take(SLUG_CHARS).collect();
    let slug: String = words.join("-").to_ascii_lowercase().chars().take(SLUG_CHARS).collect();
    Some(slug.trim_end_matches('-')).filter(|slug| !slug.is_empty()).unwrap_or("x").to_owned()
}

/// A file name made of a readable slug of `about` and a hash of `identity`.
pub fn name(about: &str, identity: &[&str]) -> String {
    format!("{}-{}", slug(about), digest(identity))
}
