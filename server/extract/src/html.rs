//! HTML, reduced to the text that a browser would show.

use std::collections::HashMap;

use ego_tree::NodeId;
use encoding_rs::{Encoding, UTF_8};
use scraper::{ElementRef, Html, Node, Selector};
use ymem_markdown::{
    Block, FlowTable, Format, Marker, NumberStyle, Paragraph, Result, Role, Script, SymbolFont, Writer, equation,
    flatten, is_wide, one_line, tick_box,
};

use crate::options::Options;

const UNSEEN: &[&str] =
    &["head", "title", "script", "style", "template", "noscript", "rp", "rt", "xml", "defs", "desc", "metadata"];
const INLINE: &[&str] = &[
    "a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "data", "del", "dfn", "em", "font", "i", "ins", "kbd",
    "label", "mark", "nobr", "q", "rb", "ruby", "s", "samp", "small", "span", "strike", "strong", "sub", "sup", "time",
    "tspan", "tt", "u", "var", "wbr",
];
/// A placeholder for a line break in the HTML source. `unwrapped` replaces it once the text on both sides is known.
const WRAP: &str = "\u{c}";
/// Elements nested deeper than this are flattened to plain text. Browsers have a similar limit.
const MAX_DEPTH: usize = 256;
/// Each rule of a style sheet is tried on every element, so only this many are used.
const MAX_RULES: usize = 200;

/// The encoding that a page declares in its own text.
pub(crate) fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).to_lowercase();
    let (_, rest) = ["charset=", "encoding="].iter().find_map(|key| head.split_once(key))?;
    let label = rest.trim_start_matches(['"', '\'', ' ']).split(['"', '\'', ' ', ';', '>', '/']).next()?;
    Encoding::for_label(label.as_bytes()).filter(|encoding| encoding.output_encoding() != UTF_8)
}

/// Decodes a page. Its declared charset is used only if the bytes are not valid UTF-8, since converters often leave an
/// outdated declaration behind.
pub(crate) fn decode(bytes: &[u8], options: &Options, out: &mut Writer) -> Result<String> {
    let declared = declared_encoding(bytes).filter(|_| str::from_utf8(bytes).is_err());
    match declared.map(|encoding| encoding.decode(bytes)) {
        Some((text, _, false)) => Ok(text.into_owned()),
        _ => options.decode(bytes, out),
    }
}

/// Writes a whole page, with its `<title>` as the first heading unless the first `<h1>` says the same.
pub(crate) fn read_page(html: &str, out: &mut Writer) {
    let page = Html::parse_document(html);
    let blocks = blocks_of(&page);
    let is_title = |element: &ElementRef<'_>| name(*element) == "title" && !is_inside(*element, "svg");
    let title = page.root_element().descendent_elements().find(is_title).map(|title| one_line(&plain_text(title)));
    let first_heading = blocks.iter().find(|block| matches!(block, Block::Heading { level: 1, .. }));
    if let Some(title) = title.filter(|title| *title != flatten(first_heading)) {
        out.heading(1, &title);
    }
    out.blocks(blocks);
}

/// The blocks of an EPUB chapter, a mail's body or a label. The `<title>` is not informative in these.
pub(crate) fn body(html: &str) -> Vec<Block> {
    blocks_of(&Html::parse_document(html))
}

fn blocks_of(page: &Html) -> Vec<Block> {
    let reader = Reader { sheet_styles: sheet_styles(page) };
    reader.contents(page.root_element(), &Context::default())
}

/// The declarations that the page's style sheets give to elements, as far as they strike or hide them.
fn sheet_styles(page: &Html) -> HashMap<NodeId, String> {
    let sheets = page.root_element().descendent_elements().filter(|element| name(*element) == "style");
    let mut rules = Vec::new();
    for sheet in sheets.map(plain_text) {
        let sheet = sheet.replace("<!--", "").replace("-->", "");
        // Rules inside `@media` and the like apply only sometimes.
        let mut depth = 0;
        for piece in sheet.split_inclusive('}') {
            let rule = piece.split_once('{').filter(|(_, rest)| depth == 0 && !rest.contains('{'));
            depth = (depth + piece.matches('{').count()).saturating_sub(1);
            let Some((selector, declarations)) = rule else { continue };
            let declarations = declarations.replace(char::is_whitespace, "").to_lowercase();
            if declarations.contains("line-through") || declarations.contains("display:") {
                let selector = selector.rsplit("*/").next().unwrap_or(selector);
                rules.extend(Selector::parse(selector).ok().map(|selector| (selector, declarations)));
            }
        }
    }
    let mut styles = HashMap::<NodeId, String>::new();
    for (selector, declarations) in rules.iter().take(MAX_RULES) {
        for element in page.select(selector) {
            styles.entry(element.id()).or_default().push_str(declarations);
        }
    }
    styles
}

fn name<'a>(element: ElementRef<'a>) -> &'a str {
    element.value().name()
}

fn is_inside(element: ElementRef<'_>, outer: &str) -> bool {
    element.ancestors().filter_map(ElementRef::wrap).any(|ancestor| name(ancestor) == outer)
}

fn number(element: ElementRef<'_>, key: &str) -> Option<u64> {
    element.attr(key)?.trim().parse().ok()
}

/// What an element inherits from those around it.
#[derive(Clone, Default)]
struct Context {
    format: Format,
    depth: usize,
    lists: usize,
    is_in_hidden: bool,
}

/// The blocks that have been read, and the paragraph that is open.
#[derive(Default)]
struct Flow {
    blocks: Vec<Block>,
    paragraph: Paragraph,
}

impl Flow {
    fn end_paragraph(&mut self) {
        for block in std::mem::take(&mut self.paragraph).finish(Role::default()) {
            self.blocks.push(match block {
                Block::Paragraph(text) => Block::Paragraph(unwrapped(&text)),
                other => other,
            });
        }
    }

    fn push(&mut self, blocks: impl IntoIterator<Item = Block>) {
        self.end_paragraph();
        self.blocks.extend(blocks);
    }
}

struct Reader {
    sheet_styles: HashMap<NodeId, String>,
}

impl Reader {
    fn contents(&self, element: ElementRef<'_>, context: &Context) -> Vec<Block> {
        let mut flow = Flow::default();
        self.children(element, context, &mut flow);
        flow.end_paragraph();
        flow.blocks
    }

    fn children(&self, parent: ElementRef<'_>, context: &Context, flow: &mut Flow) {
        for child in parent.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(text), _) => flow.paragraph.push(&text.replace('\n', WRAP), &context.format),
                (_, Some(element)) => self.element(element, context, flow),
                _ => {}
            }
        }
    }

    /// The context inside `element`, and whether the element hides it.
    fn enter(&self, element: ElementRef<'_>, outer: &Context) -> (Context, bool) {
        let mut style = self.sheet_styles.get(&element.id()).cloned().unwrap_or_default();
        style.push_str(&element.attr("style").unwrap_or_default().replace(char::is_whitespace, "").to_lowercase());
        let property =
            |key: &str| Some(style.rsplit_once(key)?.1.split([';', ',', '}', '!']).next().unwrap_or_default());
        let mut context = Context { depth: outer.depth + 1, ..outer.clone() };
        let format = &mut context.format;
        format.style.struck |= matches!(name(element), "del" | "s" | "strike") || style.contains("line-through");
        match property("vertical-align:").unwrap_or(name(element)) {
            "sup" | "super" => format.style.script = Script::Super,
            "sub" => format.style.script = Script::Sub,
            _ => {}
        }
        if let Some(font) = property("font-family:").or(element.attr("face")) {
            format.font = SymbolFont::named(font);
        }
        // Scripts show the whole of some pages only when they have loaded.
        let can_hide = !outer.is_in_hidden && !matches!(name(element), "html" | "body");
        let is_hidden = can_hide && (property("display:") == Some("none") || element.attr("hidden").is_some());
        context.is_in_hidden |= is_hidden;
        (context, is_hidden)
    }

    fn element(&self, element: ElementRef<'_>, outer: &Context, flow: &mut Flow) {
        let (context, is_hidden) = self.enter(element, outer);
        let spaced = |text: &str| format!(" {text} ");
        match name(element) {
            unseen if UNSEEN.contains(&unseen) => {}
            _ if context.depth > MAX_DEPTH => flow.paragraph.push(&spaced(&plain_text(element)), &context.format),
            // A script may show it, so it is kept, apart from the text.
            _ if is_hidden => {
                flow.paragraph.anchored.push(Block::aside("Hidden", flatten(&self.contents(element, &context))))
            }
            // Word's own tags, such as `o:p`, have a prefix.
            inline if INLINE.contains(&inline) || inline.contains(':') => self.children(element, &context, flow),
            "br" => flow.paragraph.push("\n", &context.format),
            "img" => flow.paragraph.push(&element.attr("alt").map(spaced).unwrap_or_default(), &context.format),
            "input" | "select" => flow
                .paragraph
                .push(&control_value(element).map(|own| spaced(&own)).unwrap_or_default(), &context.format),
            "math" => flow.paragraph.push(&spaced(&math_ml(element, 0)), &context.format),
            heading @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                let text = flatten(&self.contents(element, &context));
                flow.push([Block::Heading { level: heading[1..].parse().unwrap_or(1), text }]);
            }
            "pre" => flow.push([Block::Code(plain_text(element))]),
            "ol" | "ul" => self.list(element, &context, flow),
            "li" => flow.push(self.item(element, Marker::Bullet, &context)),
            "table" if !is_layout(element) => flow.push(self.table(element, &context)),
            _ => {
                flow.end_paragraph();
                self.children(element, &context, flow);
                flow.end_paragraph();
            }
        }
    }

    fn list(&self, list: ElementRef<'_>, context: &Context, flow: &mut Flow) {
        let is_reversed = list.attr("reversed").is_some();
        let count = || list.child_elements().filter(|item| name(*item) == "li").count() as u64;
        let mut next = number(list, "start").unwrap_or_else(|| if is_reversed { count() } else { 1 });
        let style = number_style(list);
        for child in list.children() {
            match ElementRef::wrap(child) {
                Some(item) if name(item) == "li" && !self.enter(item, context).1 => {
                    let own = number(item, "value").unwrap_or(next);
                    next = if is_reversed { own.saturating_sub(1) } else { own.saturating_add(1) };
                    let marker = style.map_or(Marker::Bullet, |style| Marker::Label(format!("{}.", style.show(own))));
                    flow.push(self.item(item, marker, &self.enter(item, context).0));
                }
                Some(other) => self.element(other, &Context { lists: context.lists + 1, ..context.clone() }, flow),
                None => flow.paragraph.push(child.value().as_text().map_or("", |text| text), &context.format),
            }
        }
        flow.end_paragraph();
    }

    fn item(&self, item: ElementRef<'_>, marker: Marker, context: &Context) -> Vec<Block> {
        let mut blocks = self.contents(item, &Context { lists: context.lists + 1, ..context.clone() });
        let text = if matches!(blocks.first(), Some(Block::Paragraph(_))) {
            flatten([&blocks.remove(0)])
        } else {
            String::new()
        };
        blocks.insert(0, Block::Item { depth: context.lists, marker, text });
        blocks
    }

    fn table(&self, element: ElementRef<'_>, context: &Context) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut table = FlowTable::default();
        for part in element.child_elements() {
            if name(part) == "caption" {
                blocks.extend(self.contents(part, context));
            }
            for row in part.child_elements().filter(|row| name(*row) == "tr") {
                table.start_row(name(part) == "thead");
                let (context, is_hidden) = self.enter(row, context);
                if is_hidden {
                    table.hide_row();
                }
                for cell in row.child_elements().filter(|cell| matches!(name(*cell), "td" | "th")) {
                    let span = |key: &str| number(cell, key).unwrap_or(1) as usize;
                    table.skip_covered();
                    table.push(self.contents(cell, &self.enter(cell, &context).0), span("colspan"), span("rowspan"));
                }
            }
        }
        blocks.extend(table.finish());
        blocks
    }
}

/// `None` for a list with bullets.
fn number_style(list: ElementRef<'_>) -> Option<NumberStyle> {
    let names = [
        ("lower-alpha", NumberStyle::LowerLetter),
        ("lower-latin", NumberStyle::LowerLetter),
        ("upper-alpha", NumberStyle::UpperLetter),
        ("upper-latin", NumberStyle::UpperLetter),
        ("lower-roman", NumberStyle::LowerRoman),
        ("upper-roman", NumberStyle::UpperRoman),
        ("cjk-ideographic", NumberStyle::Chinese),
        ("chinese-informal", NumberStyle::Chinese),
    ];
    let by_style = names.into_iter().find(|(name, _)| list.attr("style").is_some_and(|style| style.contains(name)));
    let by_type = || NumberStyle::starting_with(list.attr("type").unwrap_or("1"));
    (name(list) == "ol").then(|| by_style.map_or_else(by_type, |(_, style)| style))
}

/// What a form's control shows.
fn control_value(control: ElementRef<'_>) -> Option<String> {
    if name(control) == "select" {
        let options = || control.descendent_elements().filter(|option| name(*option) == "option");
        return options().find(|option| option.attr("selected").is_some()).or_else(|| options().next()).map(plain_text);
    }
    match control.attr("type").unwrap_or_default().to_ascii_lowercase().as_str() {
        "checkbox" | "radio" => Some(tick_box(control.attr("checked").is_some()).to_owned()),
        "hidden" | "password" => None,
        _ => control.attr("value").map(str::to_owned),
    }
}

fn math_ml(element: ElementRef<'_>, depth: usize) -> String {
    let text = |child| match ElementRef::wrap(child) {
        Some(inner) if depth < MAX_DEPTH => Some(math_ml(inner, depth + 1)),
        _ => child.value().as_text().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()),
    };
    equation::math_ml(name(element), &element.children().filter_map(text).collect::<Vec<_>>())
}

/// Whether a table holds page layout and not data. Mail and old pages put whole articles inside tables.
fn is_layout(table: ElementRef<'_>) -> bool {
    table.descendent_elements().skip(1).any(|inner| matches!(name(inner), "table" | "h1" | "h2" | "h3" | "pre"))
}

/// Replaces each `WRAP` with a space, or with nothing between two Chinese or Japanese characters.
fn unwrapped(text: &str) -> String {
    let lines: Vec<&str> = text.split(WRAP).collect();
    let glue = |pair: &[&str]| {
        if pair[0].trim_end().ends_with(is_wide) && pair[1].trim_start().starts_with(is_wide) { "" } else { " " }
    };
    lines[..1].iter().copied().chain(lines.windows(2).flat_map(|pair| [glue(pair), pair[1].trim_start()])).collect()
}

/// All the text below an element as it is in the source, with a line break for each `<br>`.
fn plain_text(element: ElementRef<'_>) -> String {
    let pieces = element.descendants().filter_map(|node| match node.value() {
        Node::Element(inner) if inner.name() == "br" => Some("\n"),
        other => other.as_text().map(|text| &**text),
    });
    pieces.collect()
}
