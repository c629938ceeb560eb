//! Finds the data in a text that no person reads: base64, and the drawing in an Excalidraw note.

use std::ops::Range;

/// Mail and PEM files wrap base64 at 76 and 64 characters. No word or name is nearly as long.
const MIN_BYTES: usize = 60;
/// In base64, two of three neighbours differ in being a capital, a small letter or a digit. In names it is one of four.
const MIN_CHANGES: f32 = 0.45;

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'=')
}

/// Hashes in hexadecimal have letters of one case only, and stay searchable.
fn looks_random(run: &[u8]) -> bool {
    let kind = |byte: &u8| (byte.is_ascii_uppercase(), byte.is_ascii_lowercase());
    let changes = run.array_windows().filter(|[one, next]| kind(one) != kind(next)).count();
    // Images and archives have long stretches of zeros, which are written as A.
    let zeros = run.array_windows().filter(|pair| *pair == b"AA").count();
    let has_both_cases = run.iter().any(u8::is_ascii_uppercase) && run.iter().any(u8::is_ascii_lowercase);
    has_both_cases && (changes + zeros) as f32 >= run.len() as f32 * MIN_CHANGES
}

/// The byte ranges of encoded data, in order.
pub(crate) fn find(text: &str) -> Vec<Range<usize>> {
    let drawing = drawing(text);
    let bytes = &text.as_bytes()[..drawing.unwrap_or(text.len())];
    let mut found: Vec<Range<usize>> = Vec::new();
    let mut start = 0;
    while start < bytes.len() {
        // Most text has no run that is long enough, and is passed over in long steps.
        let is_after_data = found.last().is_some_and(|last| start <= last.end + "\n\n".len());
        let window = &bytes[start..bytes.len().min(start + MIN_BYTES)];
        if !is_after_data && let Some(gap) = window.iter().rposition(|&byte| !is_base64(byte)) {
            start += gap + 1;
            continue;
        }
        let run = bytes[start..].split(|&byte| !is_base64(byte)).next().unwrap_or_default();
        let range = start..start + run.len();
        start = range.end + 1;
        // The last line of wrapped data is short.
        let follows_data = |last: &Range<usize>| matches!(&bytes[last.end..range.start], b"\n" | b"\n\n");
        let fills_line = || bytes.get(range.end).is_none_or(|&byte| byte == b'\n');
        let is_last_line = found.last().is_some_and(follows_data) && fills_line();
        if (run.len() >= MIN_BYTES || is_last_line) && (looks_random(run) || (is_last_line && run.ends_with(b"="))) {
            found.push(range);
        }
    }
    found.extend(drawing.map(|start| start..text.len()));
    found
}

/// Where the drawing starts. Its texts are listed above it.
fn drawing(text: &str) -> Option<usize> {
    let header = text.strip_prefix("---")?.split("\n---").next()?;
    header.contains("excalidraw-plugin:").then(|| text.find("# Drawing\n```"))?
}
