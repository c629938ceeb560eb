//! Equations in Office's own markup, and in MathML.

use roxmltree::Node;
use ymem_markdown::{equation, one_line};

use crate::xml::{all_text, children, find, name, value};

/// An `oMath` element on one line.
pub fn office_math(node: Node<'_, '_>) -> String {
    one_line(&inner(node))
}

fn inner(node: Node<'_, '_>) -> String {
    node.children().map(element).collect()
}

fn element(node: Node<'_, '_>) -> String {
    let part = |part: &str| find(node, part).map(inner).unwrap_or_default();
    let all = |part: &str, glue: &str| children(node, part).map(inner).collect::<Vec<_>>().join(glue);
    match name(node) {
        "t" => all_text(node),
        "del" => String::new(),
        "f" if value(node, "fPr/type") == Some("noBar") => format!("{}, {}", part("num"), part("den")),
        "f" => equation::fraction(&part("num"), &part("den")),
        "sSup" | "sSub" | "sSubSup" => equation::scripts(&part("e"), &part("sub"), &part("sup")),
        "sPre" => equation::scripts("", &part("sub"), &part("sup")) + &part("e"),
        "limLow" => equation::scripts(&part("e"), &part("lim"), ""),
        "limUpp" => equation::scripts(&part("e"), "", &part("lim")),
        "rad" => equation::root(&part("e"), &part("deg")),
        "nary" => equation::scripts(value(node, "naryPr/chr").unwrap_or("∫"), &part("sub"), &part("sup")) + &part("e"),
        "func" => format!("{} {}", part("fName"), part("e")),
        "acc" => part("e") + value(node, "accPr/chr").unwrap_or("\u{302}"),
        "d" => {
            let open = value(node, "dPr/begChr").unwrap_or("(");
            let close = value(node, "dPr/endChr").unwrap_or(")");
            format!("{open}{}{close}", all("e", value(node, "dPr/sepChr").unwrap_or("|")).trim())
        }
        "eqArr" => all("e", "; "),
        "mr" => all("e", ", "),
        "m" => children(node, "mr").map(element).collect::<Vec<_>>().join("; "),
        _ => inner(node),
    }
}

pub fn math_ml(node: Node<'_, '_>) -> String {
    if node.is_text() {
        return node.text().unwrap_or_default().trim().to_owned();
    }
    let has_content = |child: &Node<'_, '_>| child.is_element() || !all_text(*child).trim().is_empty();
    equation::math_ml(name(node), &node.children().filter(has_content).map(math_ml).collect::<Vec<_>>())
}
