//! What to show an agent whose `old_string` is not in the note.

/// The run of lines most like `wanted`.
pub(crate) fn nearest_text(text: &str, wanted: &str) -> String {
    const MAX_LINES: usize = 50_000;
    let head = |line: &str| line[..ymem_text::byte_of_char(line, 400)].to_lowercase();
    let bigrams = |line: &str| {
        head(line)
            .chars()
            .collect::<Vec<_>>()
            .array_windows()
            .copied()
            .collect::<std::collections::HashSet<[char; 2]>>()
    };
    let (index, longest) = wanted.lines().enumerate().max_by_key(|(_, line)| line.len()).unwrap_or_default();
    let lines = text.lines().take(MAX_LINES).collect::<Vec<_>>();
    let sought = bigrams(longest);
    let best = (0..lines.len())
        .max_by_key(|&at| (bigrams(lines[at]).intersection(&sought).count(), std::cmp::Reverse((lines[at].len(), at))));
    let first = best.unwrap_or(0).saturating_sub(index);
    let run = lines[first..lines.len().min(first + wanted.lines().count().max(1))].join("\n");
    run[..ymem_text::byte_of_char(&run, 2000)].to_owned()
}
