//! Equations on one line, as people type them. Each format's reader walks its own markup and calls these.

/// Puts brackets around anything but one number or one name, so that `(a+b)/2` keeps its meaning.
pub fn group(term: &str) -> String {
    let term = term.trim();
    let is_number = term.chars().all(|c| c.is_numeric() || c == '.');
    let is_name = term.chars().all(char::is_alphabetic);
    if is_number || is_name || term.chars().count() == 1 { term.to_owned() } else { format!("({term})") }
}

/// The spaces keep the fraction apart from a whole number before it: one and three quarters is `1 3/4`.
pub fn fraction(numerator: &str, denominator: &str) -> String {
    format!(" {}/{} ", group(numerator), group(denominator))
}

/// `below` and `above` may be empty.
pub fn scripts(base: &str, below: &str, above: &str) -> String {
    let mut text = base.trim().to_owned();
    for (sign, script) in [('_', below), ('^', above)] {
        if !script.trim().is_empty() {
            text.push(sign);
            text.push_str(&group(script));
        }
    }
    text + " "
}

/// An empty `degree` means the square root.
pub fn root(radicand: &str, degree: &str) -> String {
    if degree.trim().is_empty() {
        format!("√{} ", group(radicand))
    } else {
        format!("{}^(1/{}) ", group(radicand), group(degree))
    }
}

/// The text of a MathML element, given the text of each of its children.
pub fn math_ml(element: &str, children: &[String]) -> String {
    let child = |index: usize| children.get(index).map_or("", String::as_str);
    match element {
        "annotation" | "annotation-xml" | "mphantom" => String::new(),
        "mfrac" => fraction(child(0), child(1)),
        "msup" | "mover" => scripts(child(0), "", child(1)),
        "msub" | "munder" => scripts(child(0), child(1), ""),
        "msubsup" | "munderover" => scripts(child(0), child(1), child(2)),
        "msqrt" => root(&children.concat(), ""),
        "mroot" => root(child(0), child(1)),
        "mfenced" => format!("({})", children.join(", ")),
        "mtr" => children.join(", "),
        "mtable" => children.join("; "),
        "mspace" => " ".to_owned(),
        _ => children.concat(),
    }
}
