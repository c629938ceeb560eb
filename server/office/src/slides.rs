//! PowerPoint's XML: pptx and its relatives.

use std::collections::BTreeSet;

use roxmltree::Node;
use ymem_markdown::{
    Block, Counters, FlowTable, Format, Level, Marker, NumberStyle, Paragraph, Result, Role, Script, Style, SymbolFont,
    Writer, flatten,
};
use ymem_model::Unread;

use crate::ReadEmbedded;
use crate::chart::linked_part;
use crate::margins::margin_asides;
use crate::math::office_math;
use crate::package::{Links, Package};
use crate::xml::{all_text, alternative, attribute, children, find, is_true, name, named, number};

const LEVELS: usize = 9;

pub fn read(package: &Package<'_>, embedded: ReadEmbedded<'_>, out: &mut Writer) -> Result<()> {
    let main = package.main_part("ppt/presentation.xml");
    let links = package.links(&main);
    let slides: Vec<Option<&str>> = package.read(&main, |root| {
        let ids = find(root, "sldIdLst").into_iter().flat_map(|list| children(list, "sldId"));
        ids.map(|id| links.target(id, "id")).collect()
    })?;
    let mut seen = BTreeSet::new();
    for (number, part) in (1..).zip(slides) {
        let part = part.unwrap_or_default();
        let mut reader = Reader { package, links: package.links(part), embedded, out, is_template: false };
        if let Err(problem) = package.read(part, |root| reader.slide(number, root, &mut seen)) {
            out.leave_out(Unread::part(&format!("slide {number}"), problem));
        }
    }
    Ok(())
}

struct Reader<'a> {
    package: &'a Package<'a>,
    links: Links,
    embedded: ReadEmbedded<'a>,
    out: &'a mut Writer,
    /// A layout or a master is being read. Their placeholders hold only prompts.
    is_template: bool,
}

/// The kind of placeholder that a shape is, if it is one.
fn placeholder<'a>(shape: Node<'a, '_>) -> Option<&'a str> {
    Some(attribute(find(shape.first_element_child()?, "nvPr/ph")?, "type").unwrap_or("body"))
}

impl Reader<'_> {
    /// `seen` has the layouts and masters that earlier slides have used, and the text that they gave.
    fn slide(&mut self, number: usize, root: Node<'_, '_>, seen: &mut BTreeSet<String>) {
        let title = named(root, "sp").find(|shape| matches!(placeholder(*shape), Some("title" | "ctrTitle")));
        let title_text = title.map(|shape| flatten(&text_body(shape, false))).unwrap_or_default();
        self.out.slide(number, &title_text, matches!(attribute(root, "show"), Some("0" | "false")));
        let mut blocks = Vec::new();
        self.shapes(root, title, &mut blocks);

        for part in self.links.of_kind("notesSlide").filter(|part| self.package.has(part)) {
            let notes = |root: Node<'_, '_>| {
                let shapes = named(root, "sp").filter(|shape| matches!(placeholder(*shape), None | Some("body")));
                flatten(&shapes.flat_map(|shape| text_body(shape, false)).collect::<Vec<_>>())
            };
            match self.package.read(part, notes) {
                Ok(notes) => blocks.push(Block::aside("Notes", notes)),
                Err(problem) => self.out.leave_out(Unread::part(part, problem)),
            }
        }
        for part in self.links.of_kind("comments").filter(|part| self.package.has(part)) {
            match self.package.read(part, comments) {
                Ok(comments) => blocks.extend(comments),
                Err(problem) => self.out.leave_out(Unread::part(part, problem)),
            }
        }
        let mut margins = self.template_texts(seen);
        margins.retain(|text| seen.insert(text.clone()));
        blocks.extend(margin_asides(margins));
        self.out.blocks(blocks);
    }

    /// The fixed text of the slide's layout and master, unless an earlier slide has used them.
    fn template_texts(&mut self, seen: &mut BTreeSet<String>) -> Vec<String> {
        let package = self.package;
        let mut blocks = Vec::new();
        self.is_template = true;
        for kind in ["slideLayout", "slideMaster"] {
            let Some(part) = self.links.of_kind(kind).next().map(str::to_owned) else { break };
            if !seen.insert(part.clone()) {
                break;
            }
            self.links = package.links(&part);
            // The slide's own text is whole without these.
            let _ = package.read(&part, |root| self.shapes(root, None, &mut blocks));
        }
        blocks.iter().map(|block| flatten([block])).collect()
    }

    fn shapes(&mut self, node: Node<'_, '_>, title: Option<Node<'_, '_>>, blocks: &mut Vec<Block>) {
        let description = node.first_element_child().and_then(|about| find(about, "cNvPr"));
        match name(node) {
            _ if title.is_some_and(|title| title.id() == node.id()) => {}
            _ if self.is_template && (placeholder(node).is_some() || name(node) == "pic") => {}
            _ if description.is_some_and(|about| is_true(about, "hidden")) => {
                blocks.push(Block::aside("Hidden shape", flatten(&text_body(node, false))))
            }
            "sp" => blocks.extend(text_body(node, placeholder(node) == Some("body"))),
            "pic" => {
                self.out.leave_out_picture();
                let text = description.and_then(|about| attribute(about, "descr"));
                blocks.extend(text.map(|text| Block::aside("Picture", text)));
            }
            "tbl" => blocks.extend(table(node)),
            "chart" | "relIds" | "oleObj" => {
                blocks.extend(linked_part(node, (self.package, &self.links), self.embedded, self.out))
            }
            "AlternateContent" => alternative(node).into_iter().for_each(|own| self.shapes(own, title, blocks)),
            _ => node.children().for_each(|child| self.shapes(child, title, blocks)),
        }
    }
}

/// Older comments have their text in `text`, and newer ones and their replies in `txBody`.
fn comments(root: Node<'_, '_>) -> Vec<Block> {
    let text = |node: Node<'_, '_>| find(node, "text").map_or_else(|| flatten(&text_body(node, false)), all_text);
    let comments = root.descendants().filter(|node| matches!(name(*node), "cm" | "reply"));
    comments.map(|comment| Block::aside("Comment", text(comment))).collect()
}

fn table(node: Node<'_, '_>) -> Vec<Block> {
    let mut table = FlowTable::default();
    for row in children(node, "tr") {
        table.start_row(false);
        let mut spanned = 0;
        for cell in children(row, "tc") {
            // Every place in the grid has a cell, also where another spans it.
            if spanned > 0 {
                spanned -= 1;
            } else if is_true(cell, "vMerge") || is_true(cell, "hMerge") {
                table.skip(1);
            } else {
                let columns = number(cell, "gridSpan").unwrap_or(1usize).max(1);
                table.push(text_body(cell, false), columns, number(cell, "rowSpan").unwrap_or(1));
                spanned = columns - 1;
            }
        }
    }
    table.finish()
}

/// The paragraphs of a shape or a cell. `has_bullets` is whether they have them unless they say otherwise.
fn text_body(shape: Node<'_, '_>, has_bullets: bool) -> Vec<Block> {
    let Some(body) = find(shape, "txBody") else { return Vec::new() };
    let mut blocks = Vec::new();
    let mut counters = Counters::default();
    let mut levels = vec![Level::default(); LEVELS];
    for node in children(body, "p") {
        let mut paragraph = Paragraph::default();
        runs(node, &mut paragraph);
        if paragraph.is_blank() {
            continue;
        }
        let own = find(node, "pPr");
        let depth = own.and_then(|own| number(own, "lvl")).unwrap_or(0).min(LEVELS - 1);
        let inherited = find(body, &format!("lstStyle/lvl{}pPr", depth + 1));
        let mut settings = own.into_iter().chain(inherited).flat_map(|properties| properties.children());
        let bullet = settings.find(|setting| matches!(name(*setting), "buNone" | "buChar" | "buBlip" | "buAutoNum"));
        let level = bullet.filter(|bullet| name(*bullet) == "buAutoNum").map(|bullet| numbered(bullet, depth));
        let level = level.unwrap_or_default();
        // The count goes on only while the paragraphs of a level are numbered alike.
        if (level.style, level.start) != (levels[depth].style, levels[depth].start) {
            counters.restart(depth, level.start);
        }
        levels[depth] = level;
        let is_item = bullet.map_or(has_bullets, |bullet| name(bullet) != "buNone");
        let marker: Option<Marker> = counters.advance(&levels, depth).filter(|_| is_item);
        blocks.extend(paragraph.finish(Role { heading: None, marker, depth }));
    }
    blocks
}

/// Reads a scheme such as `alphaLcParenBoth`, which is "(a)".
fn numbered(bullet: Node<'_, '_>, depth: usize) -> Level {
    let scheme = attribute(bullet, "type").unwrap_or_default();
    let styles = [
        ("alphaLc", NumberStyle::LowerLetter),
        ("alphaUc", NumberStyle::UpperLetter),
        ("romanLc", NumberStyle::LowerRoman),
        ("romanUc", NumberStyle::UpperRoman),
        ("circleNum", NumberStyle::CIRCLED),
        ("ea1", NumberStyle::Chinese),
    ];
    let frames = [("ParenBoth", "(", ")"), ("ParenR", "", ")"), ("Period", "", ".")];
    let (_, before, after) = frames.into_iter().find(|frame| scheme.ends_with(frame.0)).unwrap_or_default();
    Level {
        style: styles
            .into_iter()
            .find(|style| scheme.starts_with(style.0))
            .map_or(NumberStyle::Decimal, |style| style.1),
        start: number(bullet, "startAt").unwrap_or(1),
        pattern: format!("{before}%{}{after}", depth + 1),
        ..Level::default()
    }
}

fn runs(parent: Node<'_, '_>, paragraph: &mut Paragraph) {
    for node in parent.children() {
        match name(node) {
            "r" | "fld" => {
                let properties = find(node, "rPr").unwrap_or(node);
                let baseline: f32 = attribute(properties, "baseline").and_then(percentage).unwrap_or(0.0);
                let script = match baseline {
                    0.0 => Script::Normal,
                    raised if raised > 0.0 => Script::Super,
                    _ => Script::Sub,
                };
                let struck = matches!(attribute(properties, "strike"), Some("sngStrike" | "dblStrike"));
                let font = |kind: &str| SymbolFont::named(attribute(find(properties, kind)?, "typeface")?);
                let text: String = children(node, "t").map(all_text).collect();
                // The `sym` font is only for the private characters that stand for symbols.
                let sign = |c: char| font("sym").filter(|_| c >= '\u{f000}').map_or(c, |font| font.sign(c));
                let format = Format { style: Style { struck, script }, font: font("latin"), ..Format::default() };
                paragraph.push(&text.chars().map(sign).collect::<String>(), &format);
            }
            "br" => paragraph.push("\n", &Format::default()),
            "oMath" => paragraph.push(&format!(" {} ", office_math(node)), &Format::default()),
            "AlternateContent" => alternative(node).into_iter().for_each(|own| runs(own, paragraph)),
            _ => runs(node, paragraph),
        }
    }
}

fn percentage(text: &str) -> Option<f32> {
    text.trim_end_matches('%').parse().ok()
}
