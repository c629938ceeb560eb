//! Walks the paragraphs, lists, tables and shapes of an OpenDocument file.

use std::collections::HashMap;

use roxmltree::Node;
use ymem_markdown::{
    Block, Change, Counters, Format, MAX_COLUMNS, Marker, Merge, Paragraph, Role, SparseCell, SparseRow, Table, Writer,
    flatten, one_line, spread, tick_box, true_value,
};

use super::styles::{OUTLINE, Styles};
use crate::math::math_ml;
use crate::package::Package;
use crate::xml::{all_text, attribute, children, find, is_true, name, named, number};

/// Elements that are anchored inside a paragraph but are not part of its text. They are written after it.
const ANCHORED: &[&str] = &["note", "annotation", "frame", "custom-shape", "g", "rect", "ellipse", "line", "polygon"];
const UNSEEN: &[&str] = &["tracked-changes", "note-citation", "binary-data", "forms", "script", "ruby-text", "number"];

pub struct Reader<'a> {
    pub styles: Styles<'a>,
    package: Option<&'a Package<'a>>,
    /// Tracked changes and form controls, by the ids that the text refers to them with.
    by_id: HashMap<&'a str, Node<'a, 'a>>,
    /// The tracked change that the text is in.
    change: Option<Change>,
    list: Option<List<'a>>,
    counters: Vec<Counters>,
    /// For a list's id, and for the name of a list style, the index of the counters that were last used with it.
    latest_counters: HashMap<&'a str, usize>,
    outline: Counters,
    pub out: &'a mut Writer,
}

/// The list that a paragraph is in.
#[derive(Clone, Copy)]
struct List<'a> {
    style: Option<&'a str>,
    counters: usize,
    depth: usize,
    /// The item has not had its first paragraph yet, which is the one with the marker.
    is_at_start: bool,
}

impl<'a> Reader<'a> {
    pub fn new(body: Node<'a, 'a>, styles: Styles<'a>, package: Option<&'a Package<'a>>, out: &'a mut Writer) -> Self {
        let tables = body.children().filter(|node| matches!(name(*node), "tracked-changes" | "forms"));
        let referred = tables.flat_map(|table| table.descendants());
        Self {
            styles,
            package,
            by_id: referred.filter_map(|node| Some((attribute(node, "id")?, node))).collect(),
            change: None,
            list: None,
            counters: Vec::new(),
            latest_counters: HashMap::new(),
            outline: Counters::default(),
            out,
        }
    }

    /// The blocks inside `parent`, which starts a text of its own, outside any list.
    pub fn blocks(&mut self, parent: Node<'a, 'a>) -> Vec<Block> {
        let outer = self.list.take();
        let mut blocks = Vec::new();
        parent.children().for_each(|child| self.block(child, &mut blocks));
        self.list = outer;
        blocks
    }

    pub fn block(&mut self, node: Node<'a, 'a>, blocks: &mut Vec<Block>) {
        match name(node) {
            unseen if UNSEEN.contains(&unseen) => {}
            "p" | "h" => blocks.extend(self.paragraph(node, &Format::default())),
            "title" | "desc" => blocks.push(Block::aside("Picture", all_text(node))),
            "note" => blocks.push(Block::aside("Note", flatten(&self.blocks(node)))),
            "notes" => blocks.push(Block::aside("Notes", flatten(&self.blocks(node)))),
            "annotation" => blocks.push(Block::aside("Comment", flatten(&self.blocks(node)))),
            "section" if attribute(node, "display") == Some("none") => blocks.push(Block::HiddenText),
            "list" => self.list(node, blocks),
            "table" => {
                let (mut table, beside) = self.table(node);
                table.drop_empty_columns();
                blocks.extend(std::iter::once(Block::Table(table)).chain(beside));
            }
            "object" => blocks.extend(self.object(node)),
            "object-ole" => self.out.leave_out_object(),
            "image" => self.out.leave_out_picture(),
            "frame" | "custom-shape" => blocks.extend(self.blocks(node)),
            _ => node.children().for_each(|child| self.block(child, blocks)),
        }
    }

    fn list(&mut self, node: Node<'a, 'a>, blocks: &mut Vec<Block>) {
        let outer = self.list;
        let style = attribute(node, "style-name").or(outer.and_then(|outer| outer.style));
        let continued = attribute(node, "continue-list").or(style.filter(|_| is_true(node, "continue-numbering")));
        let continued = continued.and_then(|key| self.latest_counters.get(key).copied());
        let counters = outer.map(|outer| outer.counters).or(continued).unwrap_or_else(|| {
            self.counters.push(Counters::default());
            self.counters.len() - 1
        });
        self.latest_counters.extend(style.into_iter().chain(attribute(node, "id")).map(|key| (key, counters)));
        let depth = outer.map_or(0, |outer| outer.depth + 1);
        for item in node.children() {
            if let Some(start) = number(item, "start-value") {
                self.counters[counters].restart(depth, start);
            }
            self.list = Some(List { style, counters, depth, is_at_start: name(item) == "list-item" });
            item.children().for_each(|child| self.block(child, blocks));
        }
        self.list = outer.map(|outer| List { is_at_start: false, ..outer });
    }

    fn paragraph(&mut self, node: Node<'a, 'a>, outer: &Format) -> Vec<Block> {
        let level = (name(node) == "h").then(|| number(node, "outline-level").unwrap_or(1usize).max(1));
        let is_numbered = !is_true(node, "is-list-header") && self.styles.list_style(node) != Some("");
        let marker = match (&mut self.list, level) {
            (Some(list), _) if list.is_at_start => {
                list.is_at_start = false;
                let style = list.style.or_else(|| self.styles.list_style(node));
                self.counters[list.counters].advance(style.map_or(&[], |own| self.styles.levels(own)), list.depth)
            }
            (None, Some(level)) if is_numbered => self.outline.advance(self.styles.levels(OUTLINE), level - 1),
            _ => None,
        };
        let written = find(node, "number").map(|label| Marker::Label(all_text(label)));
        let heading = level.or(self.styles.is_title(node).then_some(1));
        let role = Role { heading, marker: written.or(marker), depth: self.list.map_or(0, |list| list.depth) };
        let mut paragraph = Paragraph::default();
        self.inline(node, &self.styles.format(node, outer), &mut paragraph);
        paragraph.finish(role)
    }

    fn inline(&mut self, parent: Node<'a, 'a>, format: &Format, paragraph: &mut Paragraph) {
        for node in parent.children() {
            let tracked = Format { change: self.change.clone(), ..format.clone() };
            match name(node) {
                _ if node.is_text() => paragraph.push(&node.text().unwrap_or_default().replace('\n', " "), &tracked),
                unseen if UNSEEN.contains(&unseen) => {}
                "s" | "tab" => paragraph.push(" ", &tracked),
                "line-break" => paragraph.push("\n", &tracked),
                "hidden-text" => paragraph.push(&all_text(node), &Format { is_hidden: true, ..tracked }),
                "change-start" => self.change = self.tracked_change(node).map(|(change, _)| change),
                "change-end" => self.change = None,
                "change" => {
                    if let Some((change, old_text)) = self.tracked_change(node) {
                        paragraph.push(&old_text, &Format { change: Some(change), ..Format::default() });
                    }
                }
                "control" | "fieldmark" => paragraph.push(&self.form_value(node).unwrap_or_default(), &tracked),
                anchored if ANCHORED.contains(&anchored) => {
                    let mut blocks = Vec::new();
                    self.block(node, &mut blocks);
                    // An equation is part of the sentence around it.
                    match (find(node, "object"), blocks.first()) {
                        (Some(_), Some(Block::Paragraph(equation))) => paragraph.push(equation, &Format::default()),
                        _ => paragraph.anchored.extend(blocks),
                    }
                }
                _ => self.inline(node, &self.styles.format(node, format), paragraph),
            }
        }
    }

    /// The insertion or deletion that a mark refers to, and the text that was deleted.
    fn tracked_change(&self, mark: Node<'_, '_>) -> Option<(Change, String)> {
        let change = self.by_id.get(attribute(mark, "change-id")?)?.first_element_child()?;
        let author = find(change, "change-info/creator").map(all_text).unwrap_or_default().into();
        let old_text = change.children().filter(|child| name(*child) != "change-info").map(all_text);
        match name(change) {
            "insertion" => Some((Change::Inserted(author), String::new())),
            "deletion" => Some((Change::Deleted(author), old_text.collect::<Vec<_>>().join(" "))),
            _ => None,
        }
    }

    fn form_value(&self, node: Node<'_, '_>) -> Option<String> {
        if attribute(node, "type").is_some_and(|kind| kind.ends_with("FORMCHECKBOX")) {
            let is_set = |own| attribute(own, "name") == Some("Checkbox_Checked") && is_true(own, "value");
            return Some(tick_box(children(node, "param").any(is_set)).to_owned());
        }
        let control = *self.by_id.get(attribute(node, "control")?)?;
        let is_ticked = attribute(control, "current-state") == Some("checked") || is_true(control, "current-selected");
        match name(control) {
            "checkbox" | "radio" => {
                Some([tick_box(is_ticked), attribute(control, "label").unwrap_or_default()].concat())
            }
            _ => attribute(control, "current-value").or(attribute(control, "label")).map(str::to_owned),
        }
    }

    /// An equation as one paragraph, or the titles and the data of a chart.
    fn object(&mut self, node: Node<'a, 'a>) -> Vec<Block> {
        let read = |root: Node<'_, '_>| {
            if let Some(math) = named(root, "math").next() {
                return vec![Block::Paragraph(format!(" {} ", one_line(&math_ml(math))))];
            }
            let text = |node| named(node, "p").map(all_text).collect::<Vec<_>>().join(" ");
            let titles = root.descendants().filter(|node| matches!(name(*node), "title" | "subtitle")).map(text);
            let rows = named(root, "table-row").map(|row| row.children().filter(Node::is_element).map(text).collect());
            vec![Block::aside("Chart", titles.collect::<Vec<_>>().join("; ")), Block::Table(Table::of(rows))]
        };
        let (Some(package), Some(folder)) = (self.package, attribute(node, "href")) else { return read(node) };
        let blocks = package.read(&crate::beside("", &format!("{folder}/content.xml")), read);
        blocks.inspect_err(|_| self.out.leave_out_object()).unwrap_or_default()
    }

    /// A table, and the comments, notes and shapes that are anchored in its cells.
    pub fn table(&mut self, node: Node<'a, 'a>) -> (Table, Vec<Block>) {
        let mut table = Table::default();
        let mut beside = Vec::new();
        let mut rows = Vec::new();
        let mut column = 0usize;
        let mut row_number = 1usize;
        let outer_list = self.list.take();
        for part in columns_and_rows(node) {
            let is_hidden = matches!(attribute(part, "visibility"), Some("collapse" | "filter"));
            if name(part) == "table-column" {
                let end = column.saturating_add(count(part, "number-columns-repeated"));
                if is_hidden {
                    table.hidden_columns.push(column..end);
                }
                column = end;
            } else {
                let cells = self.cells(part, row_number, &mut table.merges, &mut beside);
                let copies = count(part, "number-rows-repeated");
                rows.push(SparseRow { number: row_number, copies, cells, is_hidden });
                row_number = row_number.saturating_add(copies);
            }
        }
        self.list = outer_list;
        (Table { rows: spread(rows, self.out), ..table }, beside)
    }

    /// The cells of a row that have text. Their spans are added to `merges`, and what is anchored in them to `beside`.
    fn cells(
        &mut self,
        row: Node<'a, 'a>,
        row_number: usize,
        merges: &mut Vec<Merge>,
        beside: &mut Vec<Block>,
    ) -> Vec<SparseCell> {
        let mut cells = Vec::new();
        let mut column = 0usize;
        for cell in row.children().filter(|cell| name(*cell).ends_with("table-cell")) {
            let rows = row_number..row_number.saturating_add(count(cell, "number-rows-spanned"));
            let columns = column..column.saturating_add(count(cell, "number-columns-spanned")).min(MAX_COLUMNS);
            if rows.len() > 1 || columns.len() > 1 {
                merges.push(Merge { rows, columns });
            }
            let text = self.cell(cell, beside);
            let copies = count(cell, "number-columns-repeated");
            if !text.is_empty() {
                let value = stored_value(cell).and_then(|value| true_value(&text, value));
                cells.push(SparseCell { column, copies, text, value });
            }
            column = column.saturating_add(copies).min(MAX_COLUMNS);
        }
        cells
    }

    fn cell(&mut self, cell: Node<'a, 'a>, beside: &mut Vec<Block>) -> String {
        let format = self.styles.format(cell, &Format::default());
        let mut blocks = Vec::new();
        for child in cell.children() {
            match name(child) {
                "p" => blocks.extend(self.paragraph(child, &format)),
                anchored if ANCHORED.contains(&anchored) => self.block(child, beside),
                _ => self.block(child, &mut blocks),
            }
        }
        beside.extend(blocks.extract_if(.., |block| matches!(block, Block::Aside { .. } | Block::HiddenText)));
        // A formula starts with the name of its language, as in "of:=[.B2]*[.C2]".
        let formula =
            attribute(cell, "formula").filter(|_| blocks.is_empty() && attribute(cell, "value-type").is_none());
        match formula.and_then(|formula| formula.split_once('=')) {
            Some((_, formula)) => format!("={}", formula.replace("[.", "").replace(":.", ":").replace(']', "")),
            None => flatten(&blocks),
        }
    }
}

/// A number of repeats or of spanned cells. It is 1 where the file gives none.
fn count(node: Node<'_, '_>, key: &str) -> usize {
    number(node, key).unwrap_or(1)
}

/// The number or the date that a cell holds.
fn stored_value(cell: Node<'_, '_>) -> Option<String> {
    if let Some(value) = attribute(cell, "value") {
        return Some(value.to_owned());
    }
    let date = attribute(cell, "date-value")?;
    Some(date.trim_end_matches("T00:00:00").replace('T', " "))
}

/// The columns and rows of a table, which groups may be wrapped around.
fn columns_and_rows<'a>(parent: Node<'a, 'a>) -> Vec<Node<'a, 'a>> {
    let own = |child: Node<'a, 'a>| match name(child) {
        "table-column" | "table-row" => vec![child],
        group if group.starts_with("table-") => columns_and_rows(child),
        _ => Vec::new(),
    };
    parent.children().flat_map(own).collect()
}
