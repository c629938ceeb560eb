//! Globs over paths inside a source, read the way `.gitignore` reads them.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use serde::{Serialize, Serializer};

/// A pattern without a `/` matches a name at any depth; one with a `/` starts at the source's root.
/// Matching a folder matches everything in it. Letter case is ignored.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn new(patterns: Vec<String>) -> Result<Self, String> {
        let mut set = GlobSetBuilder::new();
        for pattern in &patterns {
            let slashed = pattern.trim().replace('\\', "/");
            let body = slashed.trim_end_matches('/');
            let anchored = body.trim_start_matches("./").trim_start_matches('/');
            if anchored.is_empty() {
                return Err(format!("{pattern:?} names no file or folder; write a pattern such as \"drafts/**\""));
            }
            let base = if body.contains('/') { anchored.to_owned() } else { format!("**/{anchored}") };
            for text in [format!("{base}/**"), base] {
                let glob = GlobBuilder::new(&text).literal_separator(true).case_insensitive(true).build();
                set.add(glob.map_err(|error| format!("{pattern:?} is not a valid glob: {}", error.kind()))?);
            }
        }
        let set = set.build().map_err(|error| format!("the globs are too complex: {}", error.kind()))?;
        Ok(Self { patterns, set })
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn matches(&self, path: &str) -> bool {
        !self.is_empty() && self.set.is_match(path)
    }
}

impl PartialEq for Globs {
    fn eq(&self, other: &Self) -> bool {
        self.patterns == other.patterns
    }
}

impl Serialize for Globs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.patterns.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_like_gitignore() {
        let matches = |pattern: &str, path| Globs::new(vec![pattern.into()]).unwrap().matches(path);
        assert!(matches("*.log", "a/b/x.LOG") && matches("drafts", "a/drafts/x.md") && matches("a/*", "a/b/x.md"));
        assert!(matches("/top/", "top/x.md") && matches("old\\**", "old/x.md"));
        assert!(!matches("a/*.md", "b/a/x.md") && !matches("a/*.md", "a/b/x.md") && !matches("/top", "a/top/x.md"));
    }
}
