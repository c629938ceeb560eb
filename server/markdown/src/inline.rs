//! A line of text with the formatting that changes its meaning: `~~struck~~` and `10^6`.

/// Endings that are raised only for looks, as in "1st" and "1er".
const ORDINAL_ENDINGS: &[&str] = &["st", "nd", "rd", "th", "er", "re", "ère", "e", "ème", "o", "a", "TM"];

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Script {
    #[default]
    Normal,
    Super,
    Sub,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub struct Style {
    pub struck: bool,
    pub script: Script,
}

/// Collects runs of text. Neighbours of one style share their marks, however the file has split them.
#[derive(Default)]
pub struct Line {
    runs: Vec<(Style, String)>,
}

impl Line {
    pub fn push(&mut self, text: &str, style: Style) {
        match self.runs.last_mut() {
            Some((last, run)) if *last == style => run.push_str(text),
            _ if text.is_empty() => {}
            _ => self.runs.push((style, text.to_owned())),
        }
    }

    pub fn push_plain(&mut self, text: &str) {
        self.push(text, Style::default());
    }

    pub fn is_blank(&self) -> bool {
        self.runs.iter().all(|(_, run)| run.trim().is_empty())
    }

    pub fn finish(self) -> String {
        let mut line = String::new();
        for runs in self.runs.chunk_by(|(left, _), (right, _)| left.struck == right.struck) {
            let start = line.len();
            for (index, (style, run)) in runs.iter().enumerate() {
                let next = runs.get(index + 1).map_or("", |(_, next)| next);
                push_run(&mut line, run, style.script, next);
            }
            if runs[0].0.struck {
                let text = line.split_off(start);
                line.extend(text.split_inclusive('\n').map(struck));
            }
        }
        line
    }
}

fn push_run(line: &mut String, run: &str, script: Script, next: &str) {
    let word = run.trim();
    let sign = match script {
        Script::Super if word.contains(char::is_alphanumeric) && !stands_apart(line, word) => '^',
        // People type H2O, so a subscript is marked only where it would join two numbers.
        Script::Sub if line.ends_with(char::is_numeric) && run.starts_with(char::is_numeric) => '_',
        // Two tildes in the text itself must not pass for a mark.
        _ if run.contains("~~") => return line.push_str(&run.replace('~', "\\~")),
        _ => return line.push_str(run),
    };
    let is_one_term = word.trim_start_matches(['-', '−', '+']).chars().all(|c| c.is_alphanumeric() || c == '.');
    line.push_str(&run[..run.len() - run.trim_start().len()]);
    line.push_str(&if is_one_term { format!("{sign}{word}") } else { format!("{sign}({word})") });
    if run.ends_with(char::is_whitespace) || next.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        line.push(' ');
    }
}

/// Whether raised text cannot be misread without a mark: a citation in brackets, or the ending of an ordinal.
fn stands_apart(before: &str, word: &str) -> bool {
    let is_ending = ORDINAL_ENDINGS.contains(&word) && (word.len() > 1 || before.ends_with(char::is_numeric));
    is_ending || word.starts_with(['[', '［', '〔'])
}

/// Markdown takes `~~` for a mark only next to text, so white space stays outside.
fn struck(text: &str) -> String {
    let word = text.trim();
    if word.is_empty() { text.to_owned() } else { text.replacen(word, &format!("~~{word}~~"), 1) }
}

/// Collapses white space, and removes control characters and other invisible characters.
pub fn one_line(text: &str) -> String {
    let mut line = String::with_capacity(text.len());
    let mut is_after_space = false;
    for c in text.chars() {
        if c.is_whitespace() && c != '\u{3000}' {
            is_after_space = !line.is_empty();
        } else if !c.is_control() && !matches!(c, '\u{feff}' | '\u{fffc}' | '\u{ad}' | '\u{200b}') {
            if std::mem::take(&mut is_after_space) {
                line.push(' ');
            }
            line.push(c);
        }
    }
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each run starts with its style: `-` struck, `^` raised, `_` lowered, `=` plain.
    fn line(runs: &[&str]) -> String {
        let mut line = Line::default();
        for (style, text) in runs.iter().map(|run| run.split_at(1)) {
            let script = [("^", Script::Super), ("_", Script::Sub)].into_iter().find(|(sign, _)| *sign == style);
            line.push(text, Style { struck: style == "-", script: script.map_or(Script::Normal, |found| found.1) });
        }
        line.finish()
    }

    #[test]
    fn formatting_that_changes_a_value_is_marked() {
        assert_eq!(line(&["=Now", "- 4", "-80 ", "=420"]), "Now ~~480~~ 420");
        assert_eq!(line(&["-one\ntwo"]), "~~one~~\n~~two~~");
        assert_eq!(line(&["=10", "^-6", "=m, 2", "^n+1", "=, 101", "_2"]), "10^-6 m, 2^(n+1), 101_2");
    }

    #[test]
    fn formatting_that_changes_nothing_is_not() {
        assert_eq!(
            line(&["=H", "_2", "=O on the 1", "^st", "= day", "^[3]", "=, Acme", "^®"]),
            "H2O on the 1st day[3], Acme®"
        );
        assert_eq!(line(&["=~~not struck~~"]), "\\~\\~not struck\\~\\~");
    }
}
