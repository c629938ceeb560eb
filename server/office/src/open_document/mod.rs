//! OpenDocument text, spreadsheets, presentations and drawings. A cell's text is stored as the sheet shows it.

mod body;
mod styles;

use roxmltree::Node;
use ymem_markdown::{Result, Writer, flatten};
use ymem_model::Problem;

use self::body::Reader;
use self::styles::Styles;
use crate::margins::margin_asides;
use crate::package::Package;
use crate::xml::{attribute, children, name, named, parse};

pub fn read(package: &Package<'_>, out: &mut Writer) -> Result<()> {
    if package.text("META-INF/manifest.xml").is_ok_and(|manifest| manifest.contains("encryption-data")) {
        return Err(Problem::Encrypted);
    }
    let content = package.text("content.xml")?;
    let content = parse(&content)?;
    let styles = package.text("styles.xml").unwrap_or_default();
    let styles = parse(&styles).ok();
    write(content.root_element(), styles.as_ref().unwrap_or(&content).root_element(), Some(package), out);
    Ok(())
}

/// `shared` has the named styles and the master pages. In a flat file it is `content` itself.
pub fn write<'a>(content: Node<'a, 'a>, shared: Node<'a, 'a>, package: Option<&'a Package<'a>>, out: &'a mut Writer) {
    let Some(body) = named(content, "body").find_map(|body| body.first_element_child()) else { return };
    let mut reader = Reader::new(body, Styles::read(&[shared, content]), package, out);
    let masters = || named(shared, "master-page");
    match name(body) {
        "spreadsheet" => return children(body, "table").for_each(|table| sheet(table, &mut reader)),
        "presentation" | "drawing" => {
            (1..).zip(children(body, "page")).for_each(|(number, page)| slide(number, page, &mut reader))
        }
        _ => {
            let blocks = reader.blocks(body);
            reader.out.blocks(blocks);
        }
    }
    // The automatic styles of master pages may have the same names as those of the content.
    reader.styles = Styles::read(&[shared]);
    let is_used = |master: &Node<'_, '_>| {
        let uses = |page| attribute(page, "master-page-name") == attribute(*master, "name");
        name(body) == "text" || children(body, "page").any(uses)
    };
    // The other placeholders of a master slide hold only prompts.
    let is_shown = |part: &Node<'_, '_>| {
        matches!(attribute(*part, "class"), None | Some("header" | "footer"))
            && name(*part) != "notes"
            && attribute(*part, "display") != Some("false")
    };
    let parts = masters().filter(is_used).flat_map(|master| master.children()).filter(is_shown);
    let declared = body.children().filter(|node| matches!(name(*node), "header-decl" | "footer-decl"));
    let mut margins: Vec<String> = parts.map(|part| flatten(&reader.blocks(part))).collect();
    margins.extend(declared.map(crate::xml::all_text));
    reader.out.blocks(margin_asides(margins));
}

fn sheet<'a>(node: Node<'a, 'a>, reader: &mut Reader<'a>) {
    let (table, mut beside) = reader.table(node);
    beside.extend(children(node, "shapes").flat_map(|shapes| reader.blocks(shapes)));
    if let Some(name) = attribute(node, "name") {
        let is_hidden = reader.styles.property(node, "table-properties", "display") == Some("false");
        reader.out.sheet(name, is_hidden);
    }
    reader.out.cells(table);
    reader.out.blocks(beside);
}

fn slide<'a>(number: usize, page: Node<'a, 'a>, reader: &mut Reader<'a>) {
    let title = page.children().find(|frame| attribute(*frame, "class") == Some("title"));
    let title_text = title.map(|title| flatten(&reader.blocks(title))).unwrap_or_default();
    let is_hidden = reader.styles.property(page, "drawing-page-properties", "visibility") == Some("hidden");
    reader.out.slide(number, &title_text, is_hidden);
    let mut blocks = Vec::new();
    for shape in page.children().filter(|shape| Some(*shape) != title) {
        reader.block(shape, &mut blocks);
    }
    reader.out.blocks(blocks);
}
