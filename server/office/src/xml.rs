//! Reading XML, for the formats that are made of it.

use roxmltree::{Document, Node, ParsingOptions};
use ymem_markdown::Result;
use ymem_model::Problem;

/// Nesting is limited because the readers collect all the text inside each paragraph or row. With nested paragraphs or
/// rows, each level makes another copy of that text.
const MAX_DEPTH: usize = 256;

pub fn parse(text: &str) -> Result<Document<'_>> {
    let options = ParsingOptions { allow_dtd: true, ..ParsingOptions::default() };
    let document = Document::parse_with_options(text.trim_start(), options).map_err(Problem::damaged)?;
    if nests_too_deep(&document) {
        return Err(Problem::damaged(format!("its XML nests over {MAX_DEPTH} deep")));
    }
    Ok(document)
}

fn nests_too_deep(document: &Document<'_>) -> bool {
    // The path of elements from the root to the current one.
    let mut open = Vec::new();
    for element in document.descendants().filter(Node::is_element) {
        let parent = element.parent_element();
        while open.last().copied() != parent {
            open.pop();
        }
        open.push(element);
        if open.len() > MAX_DEPTH {
            return true;
        }
    }
    false
}

/// Finds an attribute by its local name, since programs differ in their namespace prefixes and versions.
pub fn attribute<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.attributes().find(|attribute| attribute.name() == name).map(|attribute| attribute.value())
}

pub fn named<'a, 'input>(node: Node<'a, 'input>, name: &'a str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.descendants().filter(move |inner| inner.tag_name().name() == name)
}

pub fn all_text(node: Node<'_, '_>) -> String {
    node.descendants().filter(Node::is_text).filter_map(|piece| piece.text()).collect()
}

/// An element's local name. It is empty for text.
pub fn name<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub fn children<'a, 'input>(node: Node<'a, 'input>, wanted: &'a str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| name(*child) == wanted)
}

/// The element at a path of local names, such as `pPr/numPr`.
pub fn find<'a, 'input>(node: Node<'a, 'input>, path: &str) -> Option<Node<'a, 'input>> {
    path.split('/').try_fold(node, |parent, step| parent.children().find(|child| name(*child) == step))
}

/// The `val` attribute of the element at `path`, which is how Office states most properties.
pub fn value<'a>(node: Node<'a, '_>, path: &str) -> Option<&'a str> {
    attribute(find(node, path)?, "val")
}

pub fn number<T: std::str::FromStr>(node: Node<'_, '_>, key: &str) -> Option<T> {
    attribute(node, key)?.trim().parse().ok()
}

pub fn is_true(node: Node<'_, '_>, key: &str) -> bool {
    matches!(attribute(node, key), Some("1" | "true" | "on"))
}

/// Whether an element that is a switch, such as `<w:tblHeader/>`, is on. It is, unless its `val` says otherwise.
pub(crate) fn is_on(switch: Node<'_, '_>) -> bool {
    !matches!(attribute(switch, "val"), Some("0" | "false"))
}

/// The first of the forms in which an `AlternateContent` element gives the same thing.
pub(crate) fn alternative<'a, 'input>(node: Node<'a, 'input>) -> Option<Node<'a, 'input>> {
    node.first_element_child()
}
