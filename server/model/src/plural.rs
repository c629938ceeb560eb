//! Counts in English.

/// `1 file` or `2 files`.
pub fn counted<T: std::fmt::Display + PartialEq + From<u8>>(count: T, noun: &str) -> String {
    format!("{count} {noun}{}", if count == T::from(1) { "" } else { "s" })
}
