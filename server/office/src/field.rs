//! Word's fields, which docx, doc and RTF share. A field has an instruction, which is not shown, and mostly a result.

use ymem_markdown::{SymbolFont, equation};

/// The fields that are open at a place in the text, outermost first.
#[derive(Default)]
pub struct Fields(Vec<Field>);

#[derive(Default)]
struct Field {
    instruction: String,
    is_in_result: bool,
    has_result: bool,
}

impl Fields {
    pub fn begin(&mut self) {
        self.0.push(Field::default());
    }

    /// The instruction ends, and the result begins.
    pub fn separate(&mut self) {
        if let Some(field) = self.0.last_mut() {
            field.is_in_result = true;
        }
    }

    /// Takes `text` if it is part of an instruction. False if it is text to show.
    pub fn take(&mut self, text: &str) -> bool {
        if let Some(field) = self.0.last_mut().filter(|field| field.is_in_result) {
            field.has_result |= !text.trim().is_empty();
        }
        let open = self.0.iter_mut().rfind(|field| !field.is_in_result);
        open.map(|field| field.instruction.push_str(text)).is_some()
    }

    /// Closes a field. If it has no result, this gives what Word draws from its instruction.
    pub fn end(&mut self) -> String {
        let field = self.0.pop().filter(|field| !field.has_result);
        field.and_then(|field| drawn(&field.instruction)).unwrap_or_default()
    }

    /// A field that is left open must not hide the rest of the document. Only results span paragraphs.
    pub fn end_paragraph(&mut self) {
        self.0.retain(|field| field.is_in_result || field.instruction.trim_start().starts_with("IF "));
    }
}

fn drawn(instruction: &str) -> Option<String> {
    let (kind, rest) = instruction.trim().split_once(' ')?;
    match kind.to_ascii_uppercase().as_str() {
        "EQ" => Some(equation_field(rest, 0)),
        "MACROBUTTON" | "GOTOBUTTON" => Some(rest.trim_start().split_once(' ')?.1.to_owned()),
        "SYMBOL" => {
            let code = rest.split_whitespace().next()?;
            let code = code.strip_prefix("0x").map_or(code.parse(), |hex| u32::from_str_radix(hex, 16)).ok()?;
            let font = rest.split('"').nth(1).and_then(SymbolFont::named);
            Some(SymbolFont::apply(font, &char::from_u32(code)?.to_string()))
        }
        _ => None,
    }
}

/// Reads switches such as `\f(3,4)`, a fraction, and `\o\ad(\s\up 9(bó),亳)`, which is ruby above its base.
fn equation_field(code: &str, depth: usize) -> String {
    const MAX_DEPTH: usize = 16;
    let mut text = String::new();
    let mut rest = code;
    while let Some((before, after)) = rest.split_once('\\').filter(|_| depth < MAX_DEPTH) {
        text.push_str(before.trim());
        let Some((switches, after)) = after.split_once('(') else { return text };
        let (arguments, after) = arguments(after);
        rest = after;
        let read = |code: &&str| equation_field(code, depth + 1);
        let values: Vec<String> = arguments.iter().map(read).collect();
        // Switches that start with `*` choose the font of ruby.
        let mut switches = switches.split('\\').filter(|switch| !switch.starts_with('*'));
        let switch = switches.next().unwrap_or_default().trim().to_ascii_lowercase();
        text.push_str(&match (switch.as_str(), &values[..]) {
            ("f", [numerator, denominator]) => equation::fraction(numerator, denominator),
            ("r", [degree, radicand]) => equation::root(radicand, degree),
            ("r", [radicand]) => equation::root(radicand, ""),
            ("s", [raised]) if switches.any(|next| next.starts_with("up")) => equation::scripts("", "", raised),
            ("o", [_, base]) if arguments[0].trim_start().starts_with("\\s") => base.clone(),
            ("o", [frame, mark]) if frame == "□" && (mark == "√" || mark == "✓") => "☑".to_owned(),
            ("b", _) => format!("({})", values.join(", ")),
            _ => values.join(" "),
        });
    }
    text + rest.trim()
}

/// Splits `a,b)rest` into its arguments and the rest.
fn arguments(code: &str) -> (Vec<&str>, &str) {
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, c) in code.char_indices() {
        match c {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ',' | ';' | ')' if depth == 0 => {
                arguments.push(&code[start..at]);
                start = at + 1;
                if c == ')' {
                    break;
                }
            }
            _ => {}
        }
    }
    (arguments, &code[start..])
}
