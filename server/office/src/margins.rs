//! Headers and footers, which every format writes in the same way.

use std::collections::HashSet;

use ymem_markdown::Block;

/// Each distinct header and footer is written once, at the end, so as not to break up the text.
pub fn margin_asides(mut margins: Vec<String>) -> impl Iterator<Item = Block> {
    let mut seen = HashSet::new();
    margins.retain(|text| seen.insert(text.clone()));
    margins.into_iter().map(|text| Block::aside("Header or footer", text))
}
