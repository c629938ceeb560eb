//! Reads a store or an export of ymem or of another memory product, as the items that the `memory` crate stores.
//!
//! It runs in the admin's own process, so the server never opens a foreign file. Internal to ymem: no stable API.

mod bundle;
mod leafmem;
mod pocket;
mod shared_memory;
mod ymem;
mod yotta;

use std::path::Path;

use jiff::Timestamp;
use serde_json::{Map, Value};
use ymem_config::AgentId;
use ymem_memory::export;
use ymem_memory::import::{Entry, Foreign, Item, Skip, What, timeline_dir};
use ymem_model::{RECORDS, Zone};
use ymem_record::facets::text_field;

use crate::bundle::Bundle;
pub use crate::bundle::MAX_BYTES;

/// A result whose error says why nothing can be imported, and what to do about it.
pub type Outcome<T> = Result<T, String>;

#[derive(Default)]
pub struct Options {
    /// The owner to give to private records that name none.
    pub owner: Option<AgentId>,
    /// Imports the records in agents' own LeafMem scopes as shared. Profiles and other documents stay private.
    pub shared: bool,
}

#[derive(Default)]
pub struct Batch {
    pub format: &'static str,
    pub items: Vec<Item>,
    pub skipped: Vec<Skip>,
    /// What the store itself may lack.
    pub warnings: Vec<String>,
}

impl Batch {
    fn add(&mut self, from: impl Into<String>, what: What) {
        self.items.push(Item { from: from.into(), what });
    }

    fn skip(&mut self, item: impl Into<String>, reason: impl Into<String>) {
        self.skipped.push(Skip { item: item.into(), reason: reason.into() });
    }

    fn add_record(&mut self, from: impl Into<String>, record: Foreign) {
        self.add(from, What::Record(Box::new(record)));
    }

    /// Adds a timeline entry. Consecutive entries of the same day are collected in one item, up to 1,000.
    fn add_event(&mut self, from: &str, at: Timestamp, tag: Option<&str>, note: &str) {
        let day = timeline_dir(None, at);
        let entry = Entry::new(at, [("tag", tag)], note);
        match self.items.last_mut().map(|item| &mut item.what) {
            Some(What::Journal { dir, entries, .. }) if *dir == day && entries.len() < 1000 => entries.push(entry),
            _ => self.add(from, What::Journal { dir: day, id: None, entries: vec![entry] }),
        }
    }
}

/// Parses an ISO time, a date, or a Unix time in seconds or milliseconds from 2001 to 2096. Other numbers are rejected,
/// since they are more likely a port or a price.
fn parse_time(text: &str) -> Option<Timestamp> {
    match text.trim().parse::<i64>() {
        Ok(count @ 1_000_000_000..4_000_000_000) => Timestamp::from_second(count).ok(),
        Ok(count @ 1_000_000_000_000..4_000_000_000_000) => Timestamp::from_millisecond(count).ok(),
        _ => ymem_model::time::parse("", text).ok().filter(|_| ymem_model::time::span_seconds(text.trim()).is_none()),
    }
}

/// The first of these keys that is set, as text.
fn text(fields: &Map<String, Value>, keys: &[&str]) -> Option<String> {
    keys.iter().find_map(|key| text_field(fields, key))
}

fn time(fields: &Map<String, Value>, keys: &[&str]) -> Option<Timestamp> {
    parse_time(&text(fields, keys)?)
}

/// Reads a folder, an archive or a file, and detects its format. It never changes what it reads.
pub fn read(path: &Path, options: &Options) -> Outcome<Batch> {
    interpret(Bundle::open(path)?, options)
}

/// As `read`, for what was pasted or piped.
pub fn read_bytes(name: &str, bytes: Vec<u8>, options: &Options) -> Outcome<Batch> {
    interpret(Bundle::from_bytes(name, bytes)?, options)
}

/// Tells the format, and has its reader fill a batch. The surer signs of a format are tried first.
fn interpret(mut bundle: Bundle, options: &Options) -> Outcome<Batch> {
    let mut batch = Batch { skipped: std::mem::take(&mut bundle.skipped), ..Batch::default() };
    let only = bundle.only();
    let json = only.and_then(|name| serde_json::from_str::<Value>(&bundle.text(name)?).ok()).unwrap_or_default();
    // A ymem store can also hold other stores' names, such as MEMORY.md or `facts`, but only ymem has `records`.
    let has_records = bundle.names().any(|name| ymem::is_own(name) && Zone::of(name).folder == Some(RECORDS));
    batch.format = if json["format"] == export::FORMAT {
        ymem::read_export(json, &mut batch)?
    } else if let Some(manifest) = bundle.text(export::MANIFEST) {
        ymem::read_zip_export(&bundle, &manifest, &mut batch)?
    } else if has_records {
        ymem::read_store(&bundle, &mut batch)?
    } else if json["format"] == "yottamemory" {
        yotta::read_export(&json, options, &mut batch)
    } else if json["memories"].is_array() || json[0]["content"].is_string() {
        leafmem::read_export(&json, options, &mut batch)
    } else if let Some(name) = bundle.names().find(|name| leafmem::is_database(&bundle, name)) {
        leafmem::read_database(&bundle, name, options, &mut batch)?
    } else if bundle.names().any(yotta::is_own) {
        yotta::read_store(&bundle, options, &mut batch)
    } else if bundle.names().any(pocket::is_own) {
        pocket::read_store(&bundle, options, &mut batch)
    } else if json.is_object() || bundle.names().any(shared_memory::is_own) {
        shared_memory::read(&bundle, &mut batch)?
    } else if bundle.names().any(ymem::is_own) {
        ymem::read_store(&bundle, &mut batch)?
    } else if let Some(name) = only.filter(|name| !name.ends_with(".json"))
        && let Some(text) = bundle.text(name)
    {
        pocket::read_lines(name, &text, false, options, &mut batch);
        "text"
    } else {
        return Err("it is no store or export of ymem, yotta-memory, Pocket Memory, LeafMem or shared-memory; give the store's own folder or file".to_owned());
    };
    Ok(batch)
}
