//! Turns a file's bytes into the text that is stored and searched.
//!
//! It knows formats, and nothing of where bytes come from or where text goes. Internal to ymem: no stable API.

use ymem_text::Syntax;

/// Changes whenever the same bytes would give other text, so that files are read again.
pub const EXTRACTOR_VERSION: u32 = 1;

const MARKDOWN: &[&str] = &["md", "markdown", "mdx"];
const PLAIN: &[&str] = &["txt", "text"];

/// What is indexed when the config names no `extensions`.
pub fn default_extensions() -> impl Iterator<Item = &'static str> {
    MARKDOWN.iter().chain(PLAIN).copied()
}

/// A path's extension, in lower case and without the dot.
pub fn extension(path: &str) -> Option<String> {
    let (stem, extension) = path.rsplit('/').next()?.rsplit_once('.')?;
    (!stem.is_empty()).then(|| extension.to_lowercase())
}

/// How the text extracted from `path` is structured. An extension that ymem does not know is plain text.
pub fn syntax(path: &str) -> Syntax {
    if extension(path).is_some_and(|extension| MARKDOWN.contains(&extension.as_str())) {
        Syntax::Markdown
    } else {
        Syntax::Plain
    }
}

/// A file's text, or why it has none.
pub fn extract(bytes: &[u8]) -> Result<String, String> {
    ymem_text::decode(bytes).ok_or_else(|| "not text: the content is binary".to_owned())
}
