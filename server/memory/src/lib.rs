//! Agents' memory: records, recall, key-values, the timeline, tasks, upkeep, import and export.
//!
//! All of it is Markdown in a memory source, reached through a [`MemoryView`]. So this crate has no store and no
//! ranking of text, and the view decides which files a caller may read and change. Internal to ymem: no stable API.

mod agents;
mod conflicts;
mod context;
mod entities;
pub mod export;
mod fields;
mod forget;
pub mod import;
mod journal;
mod kv;
mod labels;
mod names;
mod organize;
mod origin;
mod outdated;
mod purge;
mod recall;
mod records;
mod remember;
mod revise;
mod supersede;
mod task;
mod timeline;
mod view;

use ymem_model::{Code, Refusal};

pub use agents::{Identity, Registered, grant, register, whoami};
pub use export::{Export, export};
pub use forget::forget;
pub use kv::{KvResult, kv};
pub use labels::RECORD_INDEXING;
pub use organize::{Organized, organize, run_schedule};
pub use outdated::{mark_outdated, note_outdated};
pub use purge::{Purged, purge};
pub use recall::{Ranked, Recalled, recall};
pub use remember::remember;
pub use revise::revise;
pub use task::{Tasks, task};
pub use timeline::{Timeline, timeline};
pub use view::{MemoryView, admin_memory_view, change_memory_as_admin, memory_view};
pub use ymem_record::is_personal;

/// The most characters of prompt text in a result, unless the caller gives `max_chars`.
pub const DEFAULT_BUDGET: usize = 4000;

fn invalid(problem: impl Into<String>) -> Refusal {
    Refusal::new(Code::InvalidArgument, problem)
}

/// Cuts `text` to at most `chars` characters, ending with `…` if it was cut.
fn clipped(text: &str, chars: usize) -> String {
    match text.chars().nth(chars) {
        Some(_) => text.chars().take(chars.saturating_sub(1)).chain((chars > 0).then_some('…')).collect(),
        None => text.to_owned(),
    }
}

fn check_chars(argument: &str, text: &str, most: usize) -> Result<(), Refusal> {
    match text.chars().nth(most) {
        Some(_) => Err(Refusal::new(Code::TooLarge, format!("{argument} is over {most} characters; shorten it"))),
        None => Ok(()),
    }
}
