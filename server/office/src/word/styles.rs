//! The styles of a Word document, and the properties of a paragraph or a run that matter to its reader.

use std::collections::HashMap;

use roxmltree::Node;
use ymem_markdown::{Format, Script, Style, SymbolFont};

use crate::xml::{attribute, children, find, value};

/// Styles may be based on each other in a circle, so a chain is followed only this far.
const MAX_CHAIN: usize = 20;

/// Each is `None` where it is left to a style.
#[derive(Clone, Copy, Default)]
pub struct Properties {
    /// From 0. Level 9 is body text.
    pub outline_level: Option<usize>,
    /// List 0 is none.
    pub list: Option<usize>,
    pub depth: Option<usize>,
    is_struck: Option<bool>,
    is_hidden: Option<bool>,
    script: Option<Script>,
    font: Option<Option<SymbolFont>>,
}

impl Properties {
    /// Reads the `pPr` and `rPr` children of a style, a paragraph or a run.
    pub fn of(node: Node<'_, '_>) -> Self {
        let number = |path: &str| value(node, path)?.parse().ok();
        let mut properties = Self {
            outline_level: number("pPr/outlineLvl"),
            list: number("pPr/numPr/numId"),
            depth: number("pPr/numPr/ilvl"),
            ..Self::default()
        };
        let Some(run) = find(node, "rPr") else { return properties };
        let toggle = |name: &str| Some(!matches!(attribute(find(run, name)?, "val"), Some("0" | "false" | "off")));
        properties.is_struck = toggle("strike").max(toggle("dstrike"));
        properties.is_hidden = toggle("vanish").filter(|_| find(run, "specVanish").is_none());
        properties.script = value(run, "vertAlign").map(|place| match place {
            "superscript" => Script::Super,
            "subscript" => Script::Sub,
            _ => Script::Normal,
        });
        properties.font = find(run, "rFonts").and_then(|fonts| attribute(fonts, "ascii")).map(SymbolFont::named);
        properties
    }

    /// Takes from `base` whatever is not set here.
    pub fn or(self, base: Self) -> Self {
        Self {
            outline_level: self.outline_level.or(base.outline_level),
            list: self.list.or(base.list),
            depth: self.depth.or(base.depth),
            is_struck: self.is_struck.or(base.is_struck),
            is_hidden: self.is_hidden.or(base.is_hidden),
            script: self.script.or(base.script),
            font: self.font.or(base.font),
        }
    }

    pub fn format(self) -> Format {
        let style = Style { struck: self.is_struck == Some(true), script: self.script.unwrap_or_default() };
        Format { style, is_hidden: self.is_hidden == Some(true), font: self.font.flatten(), change: None }
    }
}

/// Each style's properties by its id, with those that it inherits.
#[derive(Default)]
pub struct Styles(HashMap<String, Properties>);

impl Styles {
    pub fn read(root: Node<'_, '_>) -> Self {
        let nodes: HashMap<&str, Node<'_, '_>> =
            children(root, "style").filter_map(|style| Some((attribute(style, "styleId")?, style))).collect();
        let own = |style: Node<'_, '_>| {
            let properties = Properties::of(style);
            let by_name = || outline_level_of_name(value(style, "name")?);
            Properties { outline_level: properties.outline_level.or_else(by_name), ..properties }
        };
        let inherited = |style| {
            let chain = std::iter::successors(Some(style), |style| nodes.get(value(*style, "basedOn")?).copied());
            let mut properties = chain.take(MAX_CHAIN).map(own).fold(Properties::default(), Properties::or);
            // A subtitle is often based on the title, and starts no section.
            if value(style, "name").is_some_and(|name| name.eq_ignore_ascii_case("subtitle")) {
                properties.outline_level = None;
            }
            properties
        };
        Self(nodes.iter().map(|(id, style)| ((*id).to_owned(), inherited(*style))).collect())
    }

    pub fn get(&self, id: Option<&str>) -> Properties {
        let Some(id) = id else { return Properties::default() };
        // Programs that write documents often use Word's built-in styles without defining them.
        let built_in = || Properties { outline_level: outline_level_of_name(id), ..Properties::default() };
        self.0.get(id).copied().unwrap_or_else(built_in)
    }
}

fn outline_level_of_name(name: &str) -> Option<usize> {
    match name.to_ascii_lowercase().as_str() {
        "title" => Some(0),
        other => other.strip_prefix("heading")?.trim().parse::<usize>().ok()?.checked_sub(1),
    }
}
