//! The cells of a row of Markdown.

pub(crate) const HIDDEN_ROW: &str = "<!-- hidden row -->";
const HIDDEN_COLUMN: &str = "<!-- hidden column -->";
const STRUCK: &str = "~~";

/// The cells of a line, with their marks. The table may be in a quote or a list.
pub(crate) fn split(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim_start_matches([' ', '>']).trim_end();
    let line = line.strip_prefix('|').unwrap_or(line);
    let line = line.strip_suffix('|').filter(|line| !line.ends_with('\\')).unwrap_or(line);
    let mut previous = ' ';
    let is_separator = move |c: char| {
        let is_escaped = previous == '\\';
        previous = c;
        c == '|' && !is_escaped
    };
    line.split(is_separator).map(str::trim)
}

/// A cell's text without marks.
pub(crate) fn plain(cell: &str) -> String {
    if !cell.contains(['<', '\\', '*']) {
        return cell.to_owned();
    }
    let cell = cell.replace("\\|", "|");
    let cell = cell.trim_start_matches(HIDDEN_ROW).trim_start().trim_start_matches(HIDDEN_COLUMN).trim_start();
    cell.strip_prefix("**").and_then(|bold| bold.strip_suffix("**")).unwrap_or(cell).replace("\\<!--", "<!--")
}

/// A cell without what is struck out in it. `None` if nothing is.
pub(crate) fn without_struck(cell: &str) -> Option<String> {
    let pieces: Vec<&str> = cell.split(STRUCK).collect();
    let has_pairs_of_marks = pieces.len() > 1 && pieces.len() % 2 == 1;
    if !has_pairs_of_marks {
        return None;
    }
    let outside_marks: String = pieces.into_iter().step_by(2).collect();
    Some(outside_marks.trim().to_owned())
}
