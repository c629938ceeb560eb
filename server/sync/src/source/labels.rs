//! How a stored file is parsed for the index, and which labels it gets there.

use ymem_model::{OWNER_LABEL, Zone};
use ymem_text::{Outline, Syntax};

/// How the records of a memory source are indexed. The `memory` crate supplies it.
#[derive(Clone, Copy)]
pub struct RecordIndexing {
    /// Whether the file at this path, which would otherwise be parsed in this syntax, is a record.
    pub is_record: fn(&str, Syntax) -> bool,
    /// The labels of the record with this path and text.
    pub labels: fn(&str, &str, &Outline) -> Vec<String>,
}

impl RecordIndexing {
    /// The syntax in which to parse a file. `extractor` is the code of the method that made its stored text.
    pub fn syntax_of(self, path: &str, extractor: u32, is_memory: bool) -> Syntax {
        let syntax = ymem_extract::syntax(path, extractor);
        if is_memory && (self.is_record)(path, syntax) { Syntax::Record } else { syntax }
    }

    /// The owner is labelled in every source, so that marking one as memory hides its private folders at once.
    pub fn labels_of(self, path: &str, text: &str, syntax: Syntax, outline: &Outline) -> Vec<String> {
        let mut labels = Vec::new();
        if let Some(owner) = Zone::of(path).owner {
            labels.push(format!("{OWNER_LABEL}{owner}"));
        }
        if syntax == Syntax::Record {
            labels.extend((self.labels)(path, text, outline));
        }
        labels
    }
}
