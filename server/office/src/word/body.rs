//! Walks the paragraphs, runs and tables of a Word part.

use std::collections::HashMap;

use roxmltree::Node;
use ymem_markdown::{Block, Change, FlowTable, Format, Marker, Paragraph, Role, SymbolFont, Writer, flatten, tick_box};

use super::lists::Lists;
use super::styles::{Properties, Styles};
use crate::ReadEmbedded;
use crate::chart::linked_part;
use crate::field::Fields;
use crate::math::office_math;
use crate::package::{Links, Package};
use crate::xml::{all_text, alternative, attribute, children, find, is_on, name, value};

pub struct Reader<'a> {
    /// `None` for a document that is one XML file.
    package: Option<&'a Package<'a>>,
    /// The links of the part that is being read.
    pub links: Links,
    styles: Styles,
    lists: Lists,
    fields: Fields,
    /// The footnotes, endnotes and comments that no paragraph has referred to yet, by their kind and id.
    notes: HashMap<(String, String), Block>,
    embedded: ReadEmbedded<'a>,
    pub out: &'a mut Writer,
}

/// What a run inherits from the elements around it.
#[derive(Clone, Default)]
struct Context {
    properties: Properties,
    change: Option<Change>,
}

impl<'a> Reader<'a> {
    pub fn new(
        package: Option<&'a Package<'a>>,
        styles: Styles,
        lists: Lists,
        embedded: ReadEmbedded<'a>,
        out: &'a mut Writer,
    ) -> Self {
        let links = Links::default();
        Self { package, links, styles, lists, fields: Fields::default(), notes: HashMap::new(), embedded, out }
    }

    pub fn keep_notes(&mut self, part: Node<'_, '_>) {
        for note in part.children() {
            let Some(id) = attribute(note, "id") else { continue };
            let aside = self.note(note);
            self.notes.insert((name(note).to_owned(), id.to_owned()), aside);
        }
    }

    fn note(&mut self, note: Node<'_, '_>) -> Block {
        let label = if matches!(name(note), "footnote" | "endnote") { "Note" } else { "Comment" };
        Block::aside(label, flatten(&self.blocks(note)))
    }

    pub fn blocks(&mut self, parent: Node<'_, '_>) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut paragraph = Paragraph::default();
        for node in parent.children().filter(Node::is_element) {
            match name(node) {
                "p" => blocks.extend(self.paragraph(node, &mut paragraph)),
                "tbl" => blocks.extend(self.table(node)),
                "altChunk" => blocks.extend(self.linked_part(node)),
                "oMath" | "oMathPara" => blocks.push(Block::Paragraph(office_math(node))),
                "AlternateContent" => blocks.extend(alternative(node).into_iter().flat_map(|own| self.blocks(own))),
                "sectPr" | "sdtPr" => {}
                _ => blocks.extend(self.blocks(node)),
            }
        }
        blocks.extend(paragraph.finish(Role::default()));
        blocks
    }

    /// Reads a paragraph into `paragraph`, and ends it. One whose mark is deleted goes on in the next.
    fn paragraph(&mut self, node: Node<'_, '_>, paragraph: &mut Paragraph) -> Vec<Block> {
        let style = value(node, "pPr/pStyle");
        let properties = Properties::of(node).or(self.styles.get(style));
        self.inline(node, &Context { properties, change: None }, paragraph);
        self.fields.end_paragraph();
        let mark_has = |property: &str| find(node, "pPr/rPr").is_some_and(|mark| find(mark, property).is_some());
        if mark_has("del") || mark_has("moveFrom") || (mark_has("vanish") && paragraph.is_blank()) {
            return Vec::new();
        }
        let depth = properties.depth.or_else(|| self.lists.depth_of_style(style?)).unwrap_or(0);
        // Word 2003 writes each label out.
        let written = || Some(Marker::Label(value(node, "pPr/listPr/t")?.to_owned()));
        let marker = properties.list.and_then(|list| self.lists.advance(list, depth)).or_else(written);
        let heading = properties.outline_level.filter(|level| *level < 9).map(|level| level + 1);
        std::mem::take(paragraph).finish(Role { heading, marker, depth })
    }

    fn inline(&mut self, parent: Node<'_, '_>, context: &Context, paragraph: &mut Paragraph) {
        for node in parent.children().filter(Node::is_element) {
            let author = || attribute(node, "author").unwrap_or_default().into();
            let changed = |change| Context { properties: context.properties, change: Some(change) };
            match (name(node), attribute(node, "type")) {
                ("pPr" | "sdtPr" | "sdtEndPr", _) => {}
                ("r", _) => self.run(node, context, paragraph),
                ("ins" | "moveTo", _) | ("annotation", Some("Word.Insertion")) => {
                    self.inline(node, &changed(Change::Inserted(author())), paragraph)
                }
                ("del" | "moveFrom", _) | ("annotation", Some("Word.Deletion")) => {
                    self.inline(node, &changed(Change::Deleted(author())), paragraph)
                }
                ("oMath", _) => {
                    let format = Format { change: context.change.clone(), ..Format::default() };
                    self.text(&format!(" {} ", office_math(node)), &format, paragraph);
                }
                ("AlternateContent", _) => {
                    alternative(node).into_iter().for_each(|own| self.inline(own, context, paragraph))
                }
                ("p", _) => {
                    self.inline(node, context, paragraph);
                    self.text("\n", &Format::default(), paragraph);
                }
                _ => self.inline(node, context, paragraph),
            }
        }
    }

    fn run(&mut self, run: Node<'_, '_>, context: &Context, paragraph: &mut Paragraph) {
        let properties = Properties::of(run).or(self.styles.get(value(run, "rPr/rStyle"))).or(context.properties);
        let format = Format { change: context.change.clone(), ..properties.format() };
        let any_font = Format { font: None, ..format.clone() };
        for node in run.children().filter(Node::is_element) {
            match name(node) {
                "rPr" => {}
                "t" | "delText" => self.text(&all_text(node), &format, paragraph),
                "instrText" | "delInstrText" => drop(self.fields.take(&all_text(node))),
                "tab" | "ptab" => self.text(" ", &format, paragraph),
                "br" | "cr" => self.text("\n", &format, paragraph),
                "noBreakHyphen" => self.text("-", &any_font, paragraph),
                "sym" => self.text(&symbol(node).unwrap_or_default(), &any_font, paragraph),
                "fldChar" => self.field_mark(node, &any_font, paragraph),
                "ruby" => find(node, "rubyBase").into_iter().for_each(|base| self.inline(base, context, paragraph)),
                _ if format.is_deleted() => {}
                "footnote" | "endnote" | "annotation" => paragraph.anchored.push(self.note(node)),
                "footnoteReference" | "endnoteReference" | "commentReference" => {
                    let kind = name(node).trim_end_matches("Reference").to_owned();
                    let id = attribute(node, "id").unwrap_or_default().to_owned();
                    paragraph.anchored.extend(self.notes.remove(&(kind, id)));
                }
                _ if format.is_hidden => {}
                _ => self.drawing(node, &mut paragraph.anchored),
            }
        }
    }

    fn text(&mut self, text: &str, format: &Format, paragraph: &mut Paragraph) {
        if !self.fields.take(text) {
            paragraph.push(text, format);
        }
    }

    fn field_mark(&mut self, mark: Node<'_, '_>, format: &Format, paragraph: &mut Paragraph) {
        match attribute(mark, "fldCharType") {
            Some("begin") => {
                self.text(form_value(mark).unwrap_or_default(), format, paragraph);
                self.fields.begin();
            }
            Some("separate") => self.fields.separate(),
            _ => {
                let drawn = self.fields.end();
                self.text(&drawn, format, paragraph);
            }
        }
    }

    /// Collects the text of a shape, a picture, a chart or an embedded object.
    fn drawing(&mut self, node: Node<'_, '_>, blocks: &mut Vec<Block>) {
        match name(node) {
            "txbxContent" => {
                let outer = std::mem::take(&mut self.fields);
                blocks.extend(self.blocks(node));
                self.fields = outer;
            }
            "chart" | "relIds" | "OLEObject" => blocks.extend(self.linked_part(node)),
            "docPr" => blocks.extend(attribute(node, "descr").map(|text| Block::aside("Picture", text))),
            "textpath" => blocks.extend(attribute(node, "string").map(|text| Block::Paragraph(text.to_owned()))),
            "blip" | "imagedata" => self.out.leave_out_picture(),
            "AlternateContent" => alternative(node).into_iter().for_each(|own| self.drawing(own, blocks)),
            _ => node.children().for_each(|child| self.drawing(child, blocks)),
        }
    }

    fn linked_part(&mut self, node: Node<'_, '_>) -> Vec<Block> {
        let Some(package) = self.package else { return Vec::new() };
        linked_part(node, (package, &self.links), self.embedded, self.out)
    }

    fn table(&mut self, node: Node<'_, '_>) -> Vec<Block> {
        let count = |node, path: &str| value(node, path).and_then(|count| count.parse::<usize>().ok());
        let mut table = FlowTable::default();
        for row in unwrapped(node, "tr") {
            table.start_row(find(row, "trPr/tblHeader").is_some_and(is_on));
            table.skip(count(row, "trPr/gridBefore").unwrap_or(0));
            for cell in unwrapped(row, "tc") {
                let columns = count(cell, "tcPr/gridSpan").unwrap_or(1);
                let merge = find(cell, "tcPr/vMerge").or_else(|| find(cell, "tcPr/vmerge"));
                let content = self.blocks(cell);
                let continues = merge.is_some_and(|merge| attribute(merge, "val") != Some("restart"));
                if continues && flatten(&content).is_empty() {
                    table.continue_from_above(columns);
                } else {
                    table.push(content, columns, 1);
                }
            }
        }
        table.finish()
    }
}

/// The rows of a table or the cells of a row, which content controls may be wrapped around.
fn unwrapped<'a, 'input>(parent: Node<'a, 'input>, wanted: &str) -> Vec<Node<'a, 'input>> {
    let own = |child: Node<'a, 'input>| if name(child) == wanted { vec![child] } else { unwrapped(child, wanted) };
    parent.children().flat_map(own).collect()
}

fn symbol(node: Node<'_, '_>) -> Option<String> {
    let code = char::from_u32(u32::from_str_radix(attribute(node, "char")?, 16).ok()?)?;
    Some(SymbolFont::apply(attribute(node, "font").and_then(SymbolFont::named), &code.to_string()))
}

/// What a tick box or a drop-down list shows. The field has no result of its own.
fn form_value<'a>(mark: Node<'a, '_>) -> Option<&'a str> {
    if let Some(field) = find(mark, "ffData/checkBox") {
        let state = find(field, "checked").or_else(|| find(field, "default"));
        return Some(tick_box(state.is_some_and(is_on)));
    }
    let list = find(mark, "ffData/ddList")?;
    let chosen = value(list, "result").or_else(|| value(list, "default")).and_then(|index| index.parse().ok());
    attribute(children(list, "listEntry").nth(chosen.unwrap_or(0))?, "val")
}
