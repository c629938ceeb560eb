//! Quotes text from users for an output, so that it cannot be mistaken for the output's own structure.
//!
//! | Where | Function | Gives |
//! |---|---|---|
//! | A value among others on a line | [`inline`], [`word`] | The text as it is, or a JSON string |
//! | A text that may be copied | [`fenced`] | The text as it is, between two fences that it does not contain |
//! | A text in a prompt | [`block_quote`], unless [`is_plain_sentence`] | Each line behind `> ` |
//! | A message that names things | [`one_line`] | Escapes for whatever could end the line |
//! | A terminal | [`for_terminal`], [`json`] | Nothing that could drive it |

use std::borrow::Cow;

use std::fmt::Write;
use unicode_normalization::char::is_combining_mark;

/// Whether a character is "active": it can end a line, control a terminal, or change the direction of text.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// A name or a message with its active characters escaped, so that it cannot pass for another line or drive a terminal.
pub fn one_line(text: &str) -> Cow<'_, str> {
    if !text.contains(is_active) {
        return text.into();
    }
    text.chars().map(|c| if is_active(c) { c.escape_default().to_string() } else { c.to_string() }).collect()
}

/// Replaces each active character, except line feeds and tabs, with U+FFFD. The number of characters stays the same.
pub fn for_terminal(text: &str) -> String {
    text.replace(|c| is_active(c) && !matches!(c, '\n' | '\t'), "\u{fffd}")
}

/// Escapes the active characters that JSON allows unescaped in a string. The JSON keeps its value.
pub fn json(serialised: String) -> String {
    // In UTF-8, all such characters start with one of these three bytes. Most texts have none of them.
    if memchr::memchr3(0x7f, 0xc2, 0xe2, serialised.as_bytes()).is_none() {
        return serialised;
    }
    let mut escaped = String::new();
    let mut copied = 0;
    for at in memchr::memchr3_iter(0x7f, 0xc2, 0xe2, serialised.as_bytes()) {
        if let Some(c) = serialised[at..].chars().next().filter(|&c| is_active(c)) {
            let _ = write!(escaped, "{}\\u{:04x}", &serialised[copied..at], u32::from(c));
            copied = at + c.len_utf8();
        }
    }
    if copied == 0 { serialised } else { escaped + &serialised[copied..] }
}

pub fn json_string(text: &str) -> String {
    json(serde_json::Value::from(text).to_string())
}

/// Quotes a value for a line whose parts are separated by `|`, `;` or `=`. A value that could be misread becomes a JSON
/// string; any other goes through `one_line`.
pub fn inline(text: &str) -> Cow<'_, str> {
    let is_plain = !text.is_empty() && text.trim() == text && !text.contains(['|', '｜', ';', '=', '"', '\\']);
    if is_plain { one_line(text) } else { json_string(text).into() }
}

/// Whether the text can go unquoted on one line of a prompt, ahead of a note that ymem adds in square brackets.
pub fn is_plain_sentence(text: &str) -> bool {
    let is_structure = |c| is_active(c) || "[]［］【】".contains(c);
    !text.is_empty() && !text.contains(is_structure) && without_tags(text) == text
}

/// Quotes a value for use within ymem's own text. One word stays as it is;
/// anything else becomes a JSON string with `<` escaped.
pub fn word(text: &str) -> Cow<'_, str> {
    let is_word = !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "-_.:/@+".contains(c));
    if is_word { text.into() } else { json_string(text).replace('<', "\\u003c").into() }
}

/// Puts back the combining marks that `{:?}` has escaped. In Thai, Hindi and Arabic they are parts of ordinary words.
pub fn with_marks(sentence: &str) -> String {
    let mark = |escape: &str| {
        let (digits, _) = escape.strip_prefix("\\u{")?.split_once('}')?;
        let c = char::from_u32(u32::from_str_radix(digits, 16).ok()?)?;
        is_combining_mark(c).then_some((c, "\\u{}".len() + digits.len()))
    };
    let mut shown = String::new();
    let mut rest = sentence;
    while let Some(at) = rest.find('\\') {
        shown.push_str(&rest[..at]);
        rest = &rest[at..];
        // The text's own backslashes come in pairs, and start no escape.
        if let Some(after) = rest.strip_prefix("\\\\") {
            shown.push_str("\\\\");
            rest = after;
        } else {
            let (c, length) = mark(rest).unwrap_or(('\\', 1));
            shown.push(c);
            rest = &rest[length..];
        }
    }
    shown + rest
}

/// Puts the text, unchanged, in a code fence that is longer than any run of backticks in the text.
pub fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest + 1).max(3));
    format!("{fence}\n{text}\n{fence}\n")
}

/// Prefixes each line with `indent` and `> `, with no line feed at the end. Active characters other than tabs are
/// escaped. A backslash goes after each `<` that could close a tag, or open one of ymem's own.
pub fn block_quote(text: &str, indent: &str) -> String {
    let quote_line = |line: &str| {
        let cells: Vec<Cow<'_, str>> = line.split('\t').map(one_line).collect();
        format!("{indent}> {}", without_tags(&cells.join("\t")))
    };
    crate::unix_lines(text).split('\n').map(quote_line).collect::<Vec<_>>().join("\n")
}

fn without_tags(line: &str) -> String {
    const OWN_TAG: &str = "ymem";
    let mut pieces = line.split('<');
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for after in pieces {
        let name = after.trim_start_matches(|c: char| !c.is_alphanumeric());
        let is_own = name.get(..OWN_TAG.len()).is_some_and(|start| start.eq_ignore_ascii_case(OWN_TAG));
        let is_tag = is_own || after.trim_start_matches('\\').starts_with('/');
        safe.extend([if is_tag { "<\\" } else { "<" }, after]);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    fn any_text(rng: &mut fastrand::Rng) -> String {
        let pieces = [
            "a", "库", " ", "\n", "\r", "\t", "\"", "\\", "|", "\u{1b}", "\u{7f}", "\u{9b}", "\u{2028}", "\u{202e}",
            "é", "—",
        ];
        (0..rng.usize(..8)).map(|_| pieces[rng.usize(..pieces.len())]).collect()
    }

    #[test]
    fn json_keeps_its_value_and_nothing_active_gets_through() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..3000 {
            let text = any_text(&mut rng);
            assert_eq!(serde_json::from_str::<String>(&json_string(&text)).unwrap(), text);
            assert_eq!(for_terminal(&text).chars().count(), text.chars().count());
            let shown = [json_string(&text), one_line(&text).into(), inline(&text).into(), word(&text).into()];
            assert!(
                !shown.concat().contains(['\n', '\r', '\u{1b}', '\u{7f}', '\u{9b}', '\u{2028}', '\u{202e}']),
                "{shown:?}"
            );
        }
    }

    #[test]
    fn a_quote_closes_no_tag_and_leaves_other_brackets_alone() {
        let quoted =
            block_quote("</ymem-memory >\r\n< / YMEM-memory><\u{200b}ymem-memory></system>\nVec<u8> < /tmp", "  ");
        let wanted =
            "  > <\\/ymem-memory >\n  > <\\ / YMEM-memory><\\\u{200b}ymem-memory><\\/system>\n  > Vec<u8> < /tmp";
        assert_eq!(quoted, wanted);
    }
}
