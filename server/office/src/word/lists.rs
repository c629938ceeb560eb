//! Word's numbered lists. A paragraph names a list, and several lists may share one definition and its count.

use std::collections::HashMap;

use roxmltree::Node;
use ymem_markdown::{Counters, Level, Marker, NumberStyle, SymbolFont};

use super::styles::Styles;
use crate::xml::{attribute, children, find, is_on, number, value};

const LEVELS: usize = 9;

/// The names that docx gives to styles of numbers, and the codes that doc and RTF give to them.
const NUMBER_STYLES: &[(&str, u8, NumberStyle)] = &[
    ("upperRoman", 1, NumberStyle::UpperRoman),
    ("lowerRoman", 2, NumberStyle::LowerRoman),
    ("upperLetter", 3, NumberStyle::UpperLetter),
    ("lowerLetter", 4, NumberStyle::LowerLetter),
    ("ordinal", 5, NumberStyle::Ordinal),
    ("ideographDigital", 10, NumberStyle::ChineseDigits),
    ("japaneseCounting", 11, NumberStyle::Chinese),
    ("aiueo", 12, NumberStyle::KATAKANA),
    ("iroha", 13, NumberStyle::IROHA),
    ("decimalEnclosedCircle", 18, NumberStyle::CIRCLED),
    ("aiueoFullWidth", 20, NumberStyle::KATAKANA),
    ("irohaFullWidth", 21, NumberStyle::IROHA),
    ("decimalZero", 22, NumberStyle::LeadingZero),
    ("bullet", 23, NumberStyle::Bullet),
    ("ganada", 24, NumberStyle::HANGUL),
    ("decimalEnclosedFullstop", 26, NumberStyle::Signs("⒈⒉⒊⒋⒌⒍⒎⒏⒐⒑⒒⒓⒔⒕⒖⒗⒘⒙⒚⒛")),
    ("decimalEnclosedParen", 27, NumberStyle::Signs("⑴⑵⑶⑷⑸⑹⑺⑻⑼⑽⑾⑿⒀⒁⒂⒃⒄⒅⒆⒇")),
    ("decimalEnclosedCircleChinese", 28, NumberStyle::CIRCLED),
    ("ideographEnclosedCircle", 29, NumberStyle::Signs("㈠㈡㈢㈣㈤㈥㈦㈧㈨㈩")),
    ("ideographTraditional", 30, NumberStyle::STEMS),
    ("ideographZodiac", 31, NumberStyle::BRANCHES),
    ("taiwaneseCounting", 33, NumberStyle::Chinese),
    ("ideographLegalTraditional", 34, NumberStyle::TraditionalFinancial),
    ("taiwaneseCountingThousand", 35, NumberStyle::Chinese),
    ("taiwaneseDigital", 36, NumberStyle::ChineseDigits),
    ("chineseCounting", 37, NumberStyle::Chinese),
    ("chineseLegalSimplified", 38, NumberStyle::Financial),
    ("chineseCountingThousand", 39, NumberStyle::Chinese),
    ("none", 255, NumberStyle::None),
];

pub fn number_style_of_code(code: u8) -> NumberStyle {
    NUMBER_STYLES.iter().find(|known| known.1 == code).map_or(NumberStyle::Decimal, |known| known.2)
}

struct List {
    definition: i64,
    levels: Vec<Level>,
    /// The depths at which the count starts again when this list is first used, and their numbers.
    restarts: Vec<(usize, u64)>,
}

#[derive(Default)]
pub struct Lists {
    lists: HashMap<usize, List>,
    counters: HashMap<i64, Counters>,
    /// The depth that each paragraph style has in its list.
    style_depths: HashMap<String, usize>,
}

impl Lists {
    pub fn add(&mut self, id: usize, definition: i64, levels: Vec<Level>, restarts: Vec<(usize, u64)>) {
        self.lists.insert(id, List { definition, levels, restarts });
    }

    /// Counts a paragraph of the list `id`, and gives what stands before it.
    pub fn advance(&mut self, id: usize, depth: usize) -> Option<Marker> {
        let list = self.lists.get_mut(&id)?;
        let counters = self.counters.entry(list.definition).or_default();
        for (depth, number) in list.restarts.drain(..) {
            counters.restart(depth, number);
        }
        counters.advance(&list.levels, depth)
    }

    pub(super) fn depth_of_style(&self, style: &str) -> Option<usize> {
        self.style_depths.get(style).copied()
    }

    /// Reads the part `numbering.xml`.
    pub(super) fn read(root: Node<'_, '_>, styles: &Styles) -> Self {
        let definitions: HashMap<i64, Node<'_, '_>> =
            children(root, "abstractNum").filter_map(|node| Some((number(node, "abstractNumId")?, node))).collect();
        let id_and_definition = |list| Some((number(list, "numId")?, value(list, "abstractNumId")?.parse().ok()?));
        let definition_ids: HashMap<usize, i64> = children(root, "num").filter_map(id_and_definition).collect();
        let mut lists = Self::default();
        for list in children(root, "num") {
            let Some((id, own)) = id_and_definition(list) else { continue };
            // A definition may only name a style, whose own list has the levels.
            let link = definitions.get(&own).and_then(|definition| value(*definition, "numStyleLink"));
            let definition = styles.get(link).list.and_then(|list| definition_ids.get(&list).copied()).unwrap_or(own);

            let defined = definitions.get(&definition).into_iter().flat_map(|node| children(*node, "lvl"));
            let overrides = || children(list, "lvlOverride");
            let mut levels = vec![Level::default(); LEVELS];
            for node in defined.chain(overrides().filter_map(|node| find(node, "lvl"))) {
                let depth = number(node, "ilvl").unwrap_or(0).min(LEVELS - 1);
                levels[depth] = level(node);
                lists.style_depths.extend(value(node, "pStyle").map(|style| (style.to_owned(), depth)));
            }
            let restart = |node| Some((number(node, "ilvl")?, value(node, "startOverride")?.parse().ok()?));
            lists.add(id, definition, levels, overrides().filter_map(restart).collect());
        }
        lists
    }
}

fn level(node: Node<'_, '_>) -> Level {
    let format = value(node, "numFmt").or_else(|| value(node, "AlternateContent/Fallback/numFmt"));
    let style =
        NUMBER_STYLES.iter().find(|known| Some(known.0) == format).map_or(NumberStyle::Decimal, |known| known.2);
    let font = find(node, "rPr/rFonts").and_then(|fonts| SymbolFont::named(attribute(fonts, "ascii")?));
    Level {
        style,
        start: value(node, "start").and_then(|start| start.parse().ok()).unwrap_or(0),
        pattern: SymbolFont::apply(font.filter(|_| style == NumberStyle::Bullet), value(node, "lvlText").unwrap_or("")),
        is_legal: find(node, "isLgl").is_some_and(is_on),
        never_restarts: value(node, "lvlRestart") == Some("0"),
    }
}
