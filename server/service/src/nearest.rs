//! What to show an agent whose `old_string` is not in the note.

use std::cmp::Reverse;
use std::collections::HashSet;

use ymem_text::byte_of_char;

const MAX_LINES: usize = 50_000;
/// Lines are compared by this many characters from their start.
const COMPARED_CHARS: usize = 400;
const MAX_SHOWN_CHARS: usize = 2000;

/// The run of lines most like `wanted`. It is placed by the line that is most like the longest line of `wanted`.
pub(crate) fn nearest_text(text: &str, wanted: &str) -> String {
    let (longest_at, longest) = wanted.lines().enumerate().max_by_key(|(_, line)| line.len()).unwrap_or_default();
    let sought = bigrams(longest);
    let lines: Vec<&str> = text.lines().take(MAX_LINES).collect();
    let best = (0..lines.len()).max_by_key(|&at| {
        let shared = bigrams(lines[at]).intersection(&sought).count();
        // Of lines that share as much, the shortest wins, and then the first.
        (shared, Reverse(lines[at].len()), Reverse(at))
    });
    let first = best.unwrap_or(0).saturating_sub(longest_at);
    let end = lines.len().min(first + wanted.lines().count().max(1));
    let run = lines[first..end].join("\n");
    run[..byte_of_char(&run, MAX_SHOWN_CHARS)].to_owned()
}

fn bigrams(line: &str) -> HashSet<[char; 2]> {
    let start = &line[..byte_of_char(line, COMPARED_CHARS)];
    let chars: Vec<char> = start.to_lowercase().chars().collect();
    chars.array_windows().copied().collect()
}
