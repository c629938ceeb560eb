//! The file that a record came from, where its `origin` is `SOURCE:PATH`.
//!
//! All of it goes through the caller's gate, so a caller learns nothing about a file that it may not read.

use std::sync::Arc;

use ymem_auth::{Audience, Visibility};
use ymem_model::{Notice, State};
use ymem_record::{OriginState, Record};
use ymem_store::Document;
use ymem_sync::Source;

use crate::view::MemoryView;

/// What may follow a path, to say where in the file: `#Heading`, `:12`, `, page 3` or ` (lines 4-9)`.
const PLACE_MARKS: [char; 5] = ['#', ':', ',', '，', ' '];
const MAX_PLACE_MARKS: usize = 8;

pub(crate) struct Origin {
    source: Arc<Source>,
    path: String,
    /// `None` if the source has no such file.
    file: Option<Document>,
}

impl Origin {
    /// `None` if `text` does not start with the name of a source, or names what the caller may not read.
    pub fn find(memory: &MemoryView<'_>, text: &str) -> Option<Self> {
        let (name, rest) = text.split_once([':', '：'])?;
        let source = memory.service.gate(memory.caller).readable_source(name).ok()?;
        let visibility = Visibility::of(memory.caller, &source);
        let rest = rest.trim().replace('\\', "/");
        let rest = rest.trim_start_matches('/');
        let shorter = rest.rmatch_indices(PLACE_MARKS).take(MAX_PLACE_MARKS).map(|(at, _)| &rest[..at]);
        let paths: Vec<&str> = [rest].into_iter().chain(shorter).collect();
        let file = source.read(|_, reader| {
            for path in &paths {
                if let Some(file) = visibility.find(reader, path)?.or(visibility.named_file(reader, path)?) {
                    return Ok(Some(file));
                }
            }
            Ok(None)
        });
        let file = file.ok()?;
        let as_typed = || paths.iter().find(|path| has_extension(path)).unwrap_or(&rest).to_string();
        let path = file.as_ref().map_or_else(as_typed, |file| file.path.clone());
        visibility.shows(&path).then_some(Self { source, path, file })
    }

    pub fn of(memory: &MemoryView<'_>, record: &Record) -> Option<Self> {
        Self::find(memory, record.origin.as_deref()?)
    }

    /// What a record keeps, to tell later whether the file has changed. A file that is not read has only a time.
    pub fn version(&self) -> Option<String> {
        let file = self.file.as_ref()?;
        Some(if file.is_name_only() {
            format!("t{}", file.stat.mtime_ns / 1_000_000_000)
        } else {
            file.version.to_string()
        })
    }

    /// What has become of the file since `record` was taken from it.
    pub fn state(&self, record: &Record) -> Option<OriginState> {
        let kept = record.facts.origin_version.as_ref();
        let Some(file) = &self.file else {
            let source_state = self.source.state_snapshot();
            let is_sure = source_state.state == State::Online && !source_state.incomplete;
            return (is_sure && (kept.is_some() || has_extension(&self.path))).then_some(OriginState::Gone);
        };
        let has_changed = match kept {
            Some(kept) => Some(kept) != self.version().as_ref(),
            None => file.stat.mtime_ns / 1_000_000_000 > record.facts.history.updated,
        };
        has_changed.then_some(OriginState::Changed)
    }

    /// Whether someone may read `record` who may not read the file.
    pub fn is_exposed_by(&self, memory: &MemoryView<'_>, record: &Record) -> bool {
        let file_readers = Audience::of(&self.source, &self.path);
        let writer = record.revised_by.as_deref().or(record.author.as_deref());
        matches!(file_readers, Audience::Only(_))
            && !Audience::of(&memory.source, &record.path).is_within(&file_readers, record.owner.as_deref().or(writer))
    }
}

fn has_extension(path: &str) -> bool {
    let is_extension =
        |text: &str| (1..=8).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric());
    path.rsplit_once('.').is_some_and(|(_, extension)| is_extension(extension))
}

/// The warning for a record that has just been written, if more may read it than its origin.
pub(crate) fn exposure(memory: &MemoryView<'_>, record: &Record) -> Option<Notice> {
    let origin = Origin::of(memory, record).filter(|origin| origin.is_exposed_by(memory, record))?;
    Some(Notice::OriginRestricted { source: origin.source.name(), path: origin.path })
}
