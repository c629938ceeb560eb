//! A word processor's paragraph as it reads with its tracked changes accepted and its hidden text left out.

use std::rc::Rc;

use crate::block::Block;
use crate::inline::{Line, Style, one_line};
use crate::numbering::Marker;
use crate::symbols::SymbolFont;

/// A tracked change, with its author's name. The name may be empty.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Change {
    Inserted(Rc<str>),
    Deleted(Rc<str>),
}

/// The formatting of a run of text, as far as it changes what a reader sees.
#[derive(Clone, Default, Debug)]
pub struct Format {
    pub style: Style,
    pub is_hidden: bool,
    pub font: Option<SymbolFont>,
    pub change: Option<Change>,
}

impl Format {
    pub fn is_deleted(&self) -> bool {
        matches!(self.change, Some(Change::Deleted(_)))
    }

    pub fn is_shown(&self) -> bool {
        !self.is_hidden && !self.is_deleted()
    }
}

/// What a paragraph is in its document.
#[derive(Clone, Default, Debug)]
pub struct Role {
    /// The level of a heading, from 1.
    pub heading: Option<usize>,
    pub marker: Option<Marker>,
    /// The depth in its list, from 0.
    pub depth: usize,
}

#[derive(Default)]
pub struct Paragraph {
    line: Line,
    changes: Vec<(Change, String)>,
    /// The last text that was pushed belongs to the last of `changes`.
    is_in_change: bool,
    has_hidden_text: bool,
    /// The notes, comments and shapes that are anchored in the paragraph. They are written after it.
    pub anchored: Vec<Block>,
}

impl Paragraph {
    pub fn push(&mut self, text: &str, format: &Format) {
        if text.is_empty() {
            return;
        }
        if format.is_hidden {
            self.has_hidden_text |= text.contains(char::is_alphanumeric);
            return;
        }
        let text = SymbolFont::apply(format.font, text);
        if !format.is_deleted() {
            self.line.push(&text, format.style);
        }
        match (&format.change, self.changes.last_mut()) {
            (Some(change), Some((last, so_far))) if self.is_in_change && change == last => so_far.push_str(&text),
            (Some(change), _) => self.changes.push((change.clone(), text)),
            (None, _) => {}
        }
        self.is_in_change = format.change.is_some();
    }

    pub fn is_blank(&self) -> bool {
        self.line.is_blank()
    }

    pub fn finish(self, role: Role) -> Vec<Block> {
        let text = self.line.finish();
        let own = match role {
            _ if text.trim().is_empty() && !matches!(role.marker, Some(Marker::Label(_))) => None,
            Role { heading: Some(level), marker: Some(Marker::Label(label)), .. } => {
                Some(Block::Heading { level, text: format!("{label} {text}") })
            }
            Role { heading: Some(level), .. } => Some(Block::Heading { level, text }),
            Role { marker: Some(marker), depth, .. } => Some(Block::Item { depth, marker, text }),
            Role { .. } => Some(Block::Paragraph(text)),
        };
        let mut blocks = Vec::from_iter(own);
        blocks.extend(self.has_hidden_text.then_some(Block::HiddenText));
        let changes: Vec<_> = self.changes.into_iter().filter(|(_, text)| !text.trim().is_empty()).collect();
        blocks.extend(changes.chunk_by(|one, next| author(&one.0) == author(&next.0)).map(note_on_changes));
        blocks.extend(self.anchored);
        blocks
    }
}

fn author(change: &Change) -> &str {
    let (Change::Inserted(author) | Change::Deleted(author)) = change;
    author
}

/// The note on the changes of one author: `Tracked change by Ann: deleted "sixty", inserted "thirty"`.
fn note_on_changes(changes: &[(Change, String)]) -> Block {
    /// Inserted text is in the paragraph already, so its start is enough to point at it.
    const INSERTED_CHARS: usize = 60;
    let describe = |(change, text): &(Change, String)| {
        let text = one_line(text);
        match (change, text.char_indices().nth(INSERTED_CHARS)) {
            (Change::Deleted(_), _) => format!("deleted \"{text}\""),
            (Change::Inserted(_), Some((end, _))) => format!("inserted \"{}…\"", &text[..end]),
            (Change::Inserted(_), None) => format!("inserted \"{text}\""),
        }
    };
    let label = match author(&changes[0].0).trim() {
        "" => "Tracked change".to_owned(),
        name => format!("Tracked change by {name}"),
    };
    Block::Aside { label, text: changes.iter().map(describe).collect::<Vec<_>>().join(", ") }
}
