//! What is written inside a word and is not displayed as written: escapes, entities, emphasis, and the spaces or line
//! breaks between Chinese characters.

/// The tags that only style the text in them.
const INLINE_TAGS: &[&str] = &["b", "i", "u", "em", "strong", "mark", "font", "span", "wbr"];
/// The most bytes in an entity, a tag, or between two emphasis marks that belong together.
const REACH: usize = 200;
/// The most spaces between two characters of a title that is spaced out.
const MAX_SPACING: usize = 4;

/// Reads the mark at byte `at`. Gives the character that it displays, if any, and its length in bytes. `None` if what
/// stands there is ordinary text.
pub(crate) fn read(text: &str, at: usize) -> Option<(Option<char>, usize)> {
    let (before, rest) = text.split_at(at);
    let displayed = |(c, length): (char, usize)| (Some(c), length);
    match rest.as_bytes()[0] {
        b'\\' if rest.starts_with("\\_") => Some((Some('_'), 2)),
        b'\\' => unicode_escape(rest).map(displayed),
        b'&' => entity(rest).map(displayed),
        b'*' | b'=' | b'<' => emphasis(before, rest).map(|length| (None, length)),
        _ => spacing(before, rest).map(|length| (None, length)),
    }
}

fn is_han(c: char) -> bool {
    matches!(c, '\u{2e80}'..='\u{2fdf}' | '\u{3007}' | '\u{3400}'..='\u{9fff}')
}

/// A letter that JSON has escaped, as `\u5371`. One outside the first plane takes two such escapes.
fn unicode_escape(text: &str) -> Option<(char, usize)> {
    const ESCAPE_BYTES: usize = 6;
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + ESCAPE_BYTES)?.strip_prefix("\\u")?, 16).ok();
    let c = char::decode_utf16([unit(0)?].into_iter().chain(unit(ESCAPE_BYTES))).next()?.ok()?;
    (!c.is_ascii()).then_some((c, c.len_utf16() * ESCAPE_BYTES))
}

fn entity(text: &str) -> Option<(char, usize)> {
    let name = text[1..].bytes().take(REACH).take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'#').count();
    let whole = text.get(..name + 2).filter(|whole| whole.ends_with(';'))?;
    let decoded = html_escape::decode_html_entities(whole);
    Some((decoded.chars().next().filter(|_| decoded != whole)?, whole.len()))
}

/// The length of the marks of emphasis at the start of `rest`, if they stand inside a word. The marks for struck text
/// are not among them, since `~~480~~420` is two numbers.
fn emphasis(before: &str, rest: &str) -> Option<usize> {
    let previous = before.chars().next_back().filter(|c| c.is_alphabetic())?;
    let mut length = 0;
    while let Some(more) = mark_length(&rest[length..]) {
        length += more;
    }
    let next = rest[length..].chars().next().filter(|c| c.is_alphabetic() && length > 0)?;
    // Between Latin letters, a single star or a pair that is never closed is a formula.
    let is_paired = || {
        let near = &before[before.ceil_char_boundary(before.len().saturating_sub(REACH))..];
        let closes = near.rsplit('\n').next().is_some_and(|line| line.matches("**").count() % 2 == 1);
        let line_after = rest[length..rest.floor_char_boundary(length + REACH)].split('\n').next();
        rest.starts_with("**") && (closes || line_after.is_some_and(|line| line.contains("**")))
    };
    let is_chinese = is_han(previous) && is_han(next);
    let is_one_word =
        previous.is_ascii() && next.is_ascii_lowercase() && (is_single_tag(&rest[..length]) || is_paired());
    (is_chinese || is_one_word).then_some(length)
}

/// A tag that opens just where another closes starts another word, as the items of a menu do.
fn is_single_tag(marks: &str) -> bool {
    marks.starts_with('<') && !marks.contains("><")
}

fn mark_length(text: &str) -> Option<usize> {
    if text.starts_with('*') {
        return Some(1);
    }
    if text.starts_with("==") {
        return Some(2);
    }
    let (tag, _) = text[..text.floor_char_boundary(REACH)].strip_prefix('<')?.split_once('>')?;
    let name = tag.trim_start_matches('/').split([' ', '/']).next()?;
    INLINE_TAGS.contains(&name).then_some(tag.len() + 2)
}

/// The length of the white space at the start of `rest`, if it divides no words: a line that wraps inside a quote or a
/// list, or the gaps in a title or a name that is written `借 款 协 议`.
fn spacing(before: &str, rest: &str) -> Option<usize> {
    let after = match rest.strip_prefix('\n') {
        Some(next_line) => next_line.trim_start_matches([' ', '>']),
        None => rest.trim_start_matches([' ', '\u{a0}', '\u{3000}']),
    };
    let gap = &rest[..rest.len() - after.len()];
    let is_alone =
        |chars: &mut dyn Iterator<Item = char>| chars.next().is_some_and(is_han) && !chars.next().is_some_and(is_han);
    let is_wrap = gap.starts_with('\n') && after.starts_with(is_han);
    let is_spaced_out = (1..=MAX_SPACING).contains(&gap.chars().count())
        && is_alone(&mut before.chars().rev())
        && is_alone(&mut after.chars());
    (is_wrap || is_spaced_out).then_some(gap.len())
}

#[cfg(test)]
mod tests {
    use crate::fold::Folded;

    #[test]
    fn marks_inside_a_word_are_read_as_displayed_and_others_stay() {
        for (written, displayed) in [
            ("**增值**税，==质保==期，精<b>密</b>度", "**增值税,==质保期,精密度"),
            ("un**believ**able x**y a*b ~~480~~420", "unbelievable x**y a*b ~~480~~420"),
            ("<b>home</b><b>about</b>", "<b>home</b><b>about</b>"),
            (r"max\_pool caf&eacute;s R&amp;D a&b; \u5371\u5316 \u0041", r"max_pool cafes r&d a&b; 危化 \u0041"),
            ("借 款 协 议，欧　阳，仓库 库存", "借款协议,欧阳,仓库 库存"),
            ("> 精密\n> 空调\n\n保养", "> 精密空调\n\n保养"),
        ] {
            let mut folded = Folded::default();
            folded.load_as_displayed(written);
            assert_eq!(folded.text, displayed);
        }
    }
}
