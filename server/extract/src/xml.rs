//! Reading XML, for the formats that are made of it.

use roxmltree::{Document, Node, ParsingOptions};

use crate::{Problem, Result};

/// As many as Excel has.
pub(crate) const MAX_COLUMNS: usize = 16_384;

pub(crate) fn parse(text: &str) -> Result<Document<'_>> {
    Document::parse_with_options(text.trim_start(), ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })
        .map_err(Problem::damaged)
}

/// By local name: producers differ in their prefixes, and in versions of their namespaces.
pub(crate) fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

pub(crate) fn named<'a, 'input>(node: Node<'a, 'input>, name: &'a str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.descendants().filter(move |inner| inner.tag_name().name() == name)
}

pub(crate) fn all_text(node: Node<'_, '_>) -> String {
    node.descendants().filter(Node::is_text).filter_map(|piece| piece.text()).collect()
}
