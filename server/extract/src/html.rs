//! HTML, reduced to the text that a browser would show.

use encoding_rs::{Encoding, UTF_8};
use scraper::{ElementRef, Html, Node};
use ymem_model::Problem;

use crate::Result;
use crate::line_breaks::is_wide;
use crate::markdown::{Writer, one_line};

const UNSEEN: &[&str] = &["head", "script", "style", "template", "noscript", "svg", "select", "rp", "rt", "xml"];
const INLINE: &[&str] = &[
    "a", "abbr", "b", "bdi", "bdo", "big", "cite", "code", "del", "dfn", "em", "font", "i", "ins", "kbd", "label",
    "mark", "nobr", "q", "rb", "rp", "rt", "ruby", "s", "samp", "small", "span", "strike", "strong", "sub", "sup",
    "time", "tt", "u", "var", "wbr", "o:p",
];
/// A placeholder for a line break in the HTML source. `unwrapped` replaces it once the text on both sides is known.
const WRAP: &str = "\u{c}";
/// Elements nested deeper than this are flattened to plain text. Browsers have a similar limit.
const MAX_DEPTH: usize = 256;

/// Decodes a page. Its declared charset is used only if the bytes are not valid UTF-8, since converters often leave an
/// outdated declaration behind.
pub(crate) fn decode(bytes: &[u8]) -> Result<String> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(4096)]).to_lowercase();
    let label = ["charset=", "encoding="]
        .iter()
        .find_map(|key| head.split_once(key))
        .map(|(_, rest)| rest.trim_start_matches(['"', '\'', ' ']));
    let declared =
        label.and_then(|label| Encoding::for_label(label.split(['"', '\'', ' ', ';', '>', '/']).next()?.as_bytes()));
    let legacy = declared.filter(|encoding| encoding.output_encoding() != UTF_8 && str::from_utf8(bytes).is_err());
    match legacy.map(|encoding| encoding.decode(bytes)) {
        Some((text, _, false)) => Ok(text.into_owned()),
        _ => ymem_text::decode(bytes).ok_or(Problem::Binary),
    }
}

/// Writes a whole page, with its `<title>` as the first heading unless the first `<h1>` says the same.
pub(crate) fn read_page(html: &str, out: &mut Writer) {
    let page = Html::parse_document(html);
    let first = |name: &str| {
        page.root_element()
            .descendent_elements()
            .find(|element| element.value().name() == name)
            .map(|element| one_line(&flat_text(element)))
    };
    if let Some(title) = first("title").filter(|title| Some(title) != first("h1").as_ref()) {
        out.heading(1, &title);
    }
    Reader { out, line: String::new(), list_depth: None }.block(page.root_element(), 0);
}

/// Writes an EPUB chapter or a mail body. It leaves out the `<title>`, which is not informative in these.
pub(crate) fn read_body(html: &str, out: &mut Writer) {
    Reader { out, line: String::new(), list_depth: None }.block(Html::parse_document(html).root_element(), 0);
}

struct Reader<'a> {
    out: &'a mut Writer,
    /// The text of the paragraph being read.
    line: String,
    list_depth: Option<usize>,
}

impl Reader<'_> {
    fn block(&mut self, element: ElementRef<'_>, depth: usize) {
        self.flush();
        self.children(element, depth);
        self.flush();
    }

    fn children(&mut self, parent: ElementRef<'_>, depth: usize) {
        for child in parent.children() {
            match (child.value(), ElementRef::wrap(child)) {
                (Node::Text(text), _) => self.line.push_str(&text.replace('\n', WRAP)),
                (_, Some(element)) => self.element(element, depth + 1),
                _ => {}
            }
        }
    }

    fn element(&mut self, element: ElementRef<'_>, depth: usize) {
        match element.value().name() {
            name if UNSEEN.contains(&name) => {}
            _ if depth > MAX_DEPTH => self.line.push_str(&flat_text(element)),
            name if INLINE.contains(&name) => self.children(element, depth),
            "br" => self.line.push('\n'),
            "img" => self.line.extend(element.attr("alt").into_iter().flat_map(|alt| [" ", alt, " "])),
            name @ ("h1" | "h2" | "h3" | "h4" | "h5" | "h6") => {
                self.flush();
                self.out.heading(name[1..].parse().unwrap_or(1), &flat_text(element));
            }
            "pre" => {
                self.flush();
                let pieces = element.descendants().filter_map(|node| match node.value() {
                    Node::Element(inner) if inner.name() == "br" => Some("\n"),
                    other => other.as_text().map(|text| &**text),
                });
                self.out.code(&pieces.collect::<String>());
            }
            "li" => {
                self.flush();
                let outer = self.list_depth.replace(self.list_depth.map_or(0, |depth| depth + 1));
                self.block(element, depth);
                self.list_depth = outer;
            }
            "table" if !is_layout(element) => self.table(element),
            _ => self.block(element, depth),
        }
    }

    fn table(&mut self, table: ElementRef<'_>) {
        self.flush();
        let named =
            |name: &'static str| table.descendent_elements().filter(move |element| element.value().name() == name);
        for caption in named("caption") {
            self.out.paragraph(&flat_text(caption));
        }
        let spread = |cell: ElementRef<'_>| {
            let span = cell.attr("colspan").and_then(|span| span.parse::<usize>().ok()).unwrap_or(1);
            [flat_text(cell)].into_iter().chain((1..span.min(64)).map(|_| String::new()))
        };
        self.out.table(&named("tr").map(|row| row.child_elements().flat_map(spread).collect()).collect::<Vec<_>>());
    }

    fn flush(&mut self) {
        let line = unwrapped(&std::mem::take(&mut self.line));
        match self.list_depth {
            Some(depth) => self.out.item(depth, &line),
            None => self.out.paragraph(&line),
        }
    }
}

/// Whether a table holds page layout and not data. Mail and old pages put whole articles inside tables.
fn is_layout(table: ElementRef<'_>) -> bool {
    table
        .descendent_elements()
        .skip(1)
        .any(|inner| matches!(inner.value().name(), "table" | "h1" | "h2" | "h3" | "pre"))
}

/// Replaces each `WRAP` with a space, or with nothing between two Chinese or Japanese characters.
fn unwrapped(text: &str) -> String {
    let lines: Vec<&str> = text.split(WRAP).collect();
    let glue = |pair: &[&str]| {
        if pair[0].trim_end().ends_with(is_wide) && pair[1].trim_start().starts_with(is_wide) { "" } else { " " }
    };
    lines[..1].iter().copied().chain(lines.windows(2).flat_map(|pair| [glue(pair), pair[1].trim_start()])).collect()
}

/// All the text below an element, with a space wherever a block begins or ends.
fn flat_text(element: ElementRef<'_>) -> String {
    let mut text = String::new();
    for node in element.descendants() {
        let name = |node: Option<ego_tree::NodeRef<'_, Node>>| Some(node?.value().as_element()?.name().to_owned());
        let is_block = |name: Option<String>| name.is_some_and(|name| !INLINE.contains(&name.as_str()));
        if is_block(name(Some(node))) || is_block(name(node.prev_sibling())) {
            text.push(' ');
        }
        if let Some(piece) = node
            .value()
            .as_text()
            .filter(|_| !name(node.parent()).is_some_and(|parent| UNSEEN.contains(&parent.as_str())))
        {
            text.push_str(&piece.replace('\n', WRAP));
        }
    }
    unwrapped(&text)
}
