//! The styles of an OpenDocument file: of text, of lists and of whatever can be hidden.

use std::collections::HashMap;

use roxmltree::Node;
use ymem_markdown::{Format, Level, NumberStyle, Script, SymbolFont};

use crate::xml::{attribute, find, name, number};

/// Styles may be based on each other in a circle, so a chain is followed only this far.
const MAX_CHAIN: usize = 20;
const LEVELS: usize = 10;
/// The name under which the numbering of headings is kept among the styles of lists.
pub const OUTLINE: &str = "";

pub struct Styles<'a> {
    by_name: HashMap<&'a str, Node<'a, 'a>>,
    lists: HashMap<&'a str, Vec<Level>>,
}

impl<'a> Styles<'a> {
    /// A style in a later root replaces one of the same name in an earlier root.
    pub fn read(roots: &[Node<'a, 'a>]) -> Self {
        let mut styles = Self { by_name: HashMap::new(), lists: HashMap::new() };
        let sections = roots.iter().flat_map(Node::children).filter(|section| name(*section).ends_with("styles"));
        for node in sections.flat_map(|section| section.children()) {
            let own_name = attribute(node, "name").unwrap_or_default();
            match name(node) {
                "style" => drop(styles.by_name.insert(own_name, node)),
                "list-style" => drop(styles.lists.insert(own_name, levels(node))),
                "outline-style" => drop(styles.lists.insert(OUTLINE, levels(node))),
                _ => {}
            }
        }
        styles
    }

    /// The style of `element`, and then those that it is based on.
    fn chain(&self, element: Node<'_, '_>) -> impl Iterator<Item = Node<'a, 'a>> {
        let style = |name: Option<&str>| self.by_name.get(name?).copied();
        let first = style(attribute(element, "style-name"));
        std::iter::successors(first, move |own| style(attribute(*own, "parent-style-name"))).take(MAX_CHAIN)
    }

    /// A property from the `group` of properties in the style of `element`.
    pub fn property(&self, element: Node<'_, '_>, group: &str, key: &str) -> Option<&'a str> {
        self.chain(element).find_map(|style| attribute(find(style, group)?, key))
    }

    pub fn is_title(&self, paragraph: Node<'_, '_>) -> bool {
        let names = self.chain(paragraph).filter_map(|style| attribute(style, "name"));
        names.take_while(|name| *name != "Subtitle").any(|name| name == "Title")
    }

    /// The list style that the style of a paragraph names.
    pub fn list_style(&self, paragraph: Node<'_, '_>) -> Option<&'a str> {
        self.chain(paragraph).find_map(|style| attribute(style, "list-style-name"))
    }

    pub fn levels(&self, list_style: &str) -> &[Level] {
        self.lists.get(list_style).map_or(&[], Vec::as_slice)
    }

    /// `outer` with what the style of `element` changes.
    pub fn format(&self, element: Node<'_, '_>, outer: &Format) -> Format {
        let property = |key: &str| self.property(element, "text-properties", key);
        let mut format = outer.clone();
        if let Some(line) = property("text-line-through-style").or_else(|| property("text-line-through-type")) {
            format.style.struck = line != "none";
        }
        if let Some(position) = property("text-position") {
            format.style.script = match position.split([' ', '%']).next().unwrap_or_default() {
                "0" => Script::Normal,
                lowered if lowered == "sub" || lowered.starts_with('-') => Script::Sub,
                _ => Script::Super,
            };
        }
        if let Some(display) = property("display") {
            format.is_hidden = display == "none";
        }
        if let Some(font) = property("font-name") {
            // A second declaration of a font gets a digit after its name.
            format.font = SymbolFont::named(font).or_else(|| SymbolFont::named(font.strip_suffix('1')?));
        }
        format
    }
}

fn levels(list_style: Node<'_, '_>) -> Vec<Level> {
    let mut levels = vec![Level::default(); LEVELS];
    for node in list_style.children() {
        let Some(own) = number::<usize>(node, "level").filter(|level| (1..=LEVELS).contains(level)) else { continue };
        let text = |key: &str| attribute(node, key).unwrap_or_default();
        let level = &mut levels[own - 1];
        if !name(node).ends_with("number") && name(node) != "outline-level-style" {
            level.pattern = text("bullet-char").to_owned();
            continue;
        }
        // A format is its first number, or its first few: "一, 二, 三, ...".
        level.style = NumberStyle::starting_with(text("num-format").split(',').next().unwrap_or_default());
        level.start = number(node, "start-value").unwrap_or(1);
        level.is_legal = text("is-legal") == "true";
        let shown = number(node, "display-levels").unwrap_or(1).clamp(1, own);
        let numbers: Vec<String> = (own + 1 - shown..=own).map(|level| format!("%{level}")).collect();
        level.pattern = match attribute(node, "num-list-format") {
            Some(pattern) => {
                (1..=LEVELS).fold(pattern.to_owned(), |own, n| own.replace(&format!("%{n}%"), &format!("%{n}")))
            }
            None => [text("num-prefix"), &numbers.join("."), text("num-suffix")].concat(),
        };
    }
    levels
}
