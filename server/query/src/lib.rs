//! Reads a query into weighted terms and phrases, and finds them again in a passage for its snippet. It also
//! matches what `find` is given against names.
//!
//! Nothing here touches an index. Internal to ymem: no stable API.

mod grams;
mod name_query;
mod names;
mod pattern;
mod query;
mod snippet;
mod terms;
mod weights;
mod widening;

pub use grams::{Grams, fingerprint, one_case};
pub use name_query::{NameQuery, WordCount};
pub use names::Names;
pub use pattern::Pattern;
pub use query::{ANALYZER, Matcher, Phrase, Query, Term};
pub use snippet::{Snippet, snippet};
pub use terms::{date_term, is_bigram_again};
pub use widening::Synonyms;
