//! Keeps a result's text short enough that every client passes it on to its model whole.
//!
//! A client cuts a longer one, often in the middle, and the model does not learn what it missed.

use serde_json::{Map, Value};
use ymem_model::Result;
use ymem_text::quoting::fenced;

use crate::params::{Kind, Param, optional};
use crate::reply::Reply;

/// The strictest client is Codex with a model that it does not know: 12,000 bytes, with a header of its own.
const MAX_BYTES: usize = 11_500;
/// Qwen Code cuts at 1,000 lines.
const MAX_LINES: usize = 950;
/// The room in a part, beside its notice.
const PART_BYTES: usize = MAX_BYTES - 200;

pub(crate) const PART: Param = optional("part", Kind::Integer, "If told to.");
/// The tools whose schemas show `PART`, since `limit` cannot shorten all their results. Every read takes it.
pub(crate) const TOOLS_WITH_PARTS: &[&str] =
    &["get-document", "list-sources", "grep", "query-table", "recall", "memory-read"];

/// How much of a longer whole a result holds, in the unit of its tool's `limit`.
#[derive(Clone, Copy)]
pub(crate) struct PageSize {
    count: usize,
    /// A smaller page would be of no use.
    min: usize,
}

impl PageSize {
    pub fn items(count: usize) -> Self {
        Self { count, min: 1 }
    }

    pub fn chars(count: usize) -> Self {
        Self { count, min: 500 }
    }
}

/// How many times too long the text is. It fits if this is at most 1.
fn excess(text: &str) -> f64 {
    f64::max(text.len() as f64 / MAX_BYTES as f64, text.lines().count() as f64 / MAX_LINES as f64)
}

/// Runs a read, with a smaller `limit` each time until its text fits. The tool itself then says how to go on.
pub(crate) fn shorten(
    mut given: Map<String, Value>,
    read: impl Fn(Map<String, Value>) -> Result<Reply>,
) -> Result<Reply> {
    let mut last_limit = usize::MAX;
    loop {
        let reply = read(given.clone())?;
        let Some(PageSize { count, min }) = reply.page_size else { return Ok(reply) };
        let excess = excess(&reply.text());
        let count = count.min(last_limit);
        if excess <= 1.0 || count <= min {
            return Ok(reply);
        }
        // The header does not shrink with the rest, so the next try aims a little below the limit.
        last_limit = ((count as f64 / excess * 0.97) as usize).max(min);
        given.insert("limit".to_owned(), last_limit.into());
    }
}

/// The part with this number, from 1, of a read's text. A text that fits is its own only part.
pub(crate) fn part(text: String, number: usize) -> String {
    if excess(&text) <= 1.0 {
        return text;
    }
    let mut parts = split(&text);
    let total = parts.len();
    let number = number.clamp(1, total);
    let next = if number < total {
        format!(" Call again with the same arguments and part {} before you go on.", number + 1)
    } else {
        String::new()
    };
    format!("Notice: This is part {number} of {total} of a long result.{next}\n{}", parts.swap_remove(number - 1))
}

/// The start of a write's text. The rest cannot be had, since another call would write again.
pub(crate) fn start(text: String) -> String {
    if excess(&text) <= 1.0 {
        return text;
    }
    format!("Notice: The end of this long result is left out.\n{}", split(&text).swap_remove(0))
}

/// Cuts the text between lines where it can. Each piece of a fenced text gets a fence of its own, so that a user's
/// text never stands outside one.
fn split(text: &str) -> Vec<String> {
    let mut parts = Parts::default();
    let mut lines = text.split_inclusive('\n');
    while let Some(line) = lines.next() {
        if line.starts_with("```") {
            let inside: String = lines.by_ref().take_while(|other| *other != line).collect();
            parts.add_fenced(inside.strip_suffix('\n').unwrap_or(&inside));
        } else if line.len() > PART_BYTES {
            parts.add_fenced(line.trim_end());
        } else {
            parts.add(line);
        }
    }
    parts.turn();
    parts.full
}

#[derive(Default)]
struct Parts {
    full: Vec<String>,
    current: String,
    lines: usize,
}

impl Parts {
    fn has_room(&self, text: &str) -> bool {
        self.current.len() + text.len() <= PART_BYTES && self.lines + text.lines().count() < MAX_LINES
    }

    fn turn(&mut self) {
        self.full.push(std::mem::take(&mut self.current));
        self.lines = 0;
    }

    fn add(&mut self, text: &str) {
        if !self.has_room(text) {
            self.turn();
        }
        self.current += text;
        self.lines += text.lines().count();
    }

    fn add_fenced(&mut self, mut text: &str) {
        loop {
            let mut end = text.floor_char_boundary(PART_BYTES);
            while end > 0 && !self.has_room(&fenced(&text[..end])) {
                end = text.floor_char_boundary(end * 9 / 10);
            }
            if end == text.len() {
                return self.add(&fenced(text));
            }
            // A line is cut only if it is very long.
            match text[..end].rfind('\n') {
                Some(line_end) => {
                    self.add(&fenced(&text[..line_end]));
                    text = &text[line_end + 1..];
                }
                None if end > PART_BYTES / 4 => {
                    self.add(&fenced(&text[..end]));
                    text = &text[end..];
                }
                None => {}
            }
            self.turn();
        }
    }
}
