//! ymem itself: its JSON export, its zip export, or a memory folder.

use serde_json::Value;
use ymem_memory::export::{self, Export};
use ymem_memory::import::What;
use ymem_model::{AGENTS, Zone};

use crate::bundle::Bundle;
use crate::{Batch, Outcome};

const NAME: &str = "ymem";

pub(crate) fn is_own(path: &str) -> bool {
    Zone::of(path).folder.is_some_and(|folder| folder != AGENTS) && path.ends_with(".md")
}

pub(crate) fn read_export(json: Value, batch: &mut Batch) -> Outcome<&'static str> {
    let export = serde_json::from_value(json).map_err(|error| format!("the export is damaged: {error}"))?;
    add_export(export, batch)
}

pub(crate) fn read_zip_export(bundle: &Bundle, manifest: &str, batch: &mut Batch) -> Outcome<&'static str> {
    let export = serde_json::from_str(manifest).map_err(|error| format!("{} is damaged: {error}", export::MANIFEST))?;
    add_with_files(bundle, export, batch)
}

/// A memory folder has no manifest, so it is read as an export of the present version.
pub(crate) fn read_store(bundle: &Bundle, batch: &mut Batch) -> Outcome<&'static str> {
    add_with_files(bundle, Export { version: export::VERSION, ..Export::default() }, batch)
}

fn add_with_files(bundle: &Bundle, mut export: Export, batch: &mut Batch) -> Outcome<&'static str> {
    for name in bundle.names().filter(|name| *name != export::MANIFEST) {
        match bundle.text(name) {
            Some(text) => export.files.push(export::File { path: name.to_owned(), text }),
            None => batch.skip(name, "it is not text"),
        }
    }
    add_export(export, batch)
}

fn add_export(export: Export, batch: &mut Batch) -> Outcome<&'static str> {
    if export.version > export::VERSION {
        return Err(format!(
            "the export has format {}, from a newer ymem, and this one reads up to {}; upgrade ymem",
            export.version,
            export::VERSION
        ));
    }
    for file in export.files {
        let edited = export.edited.get(&file.path).copied();
        batch.add(file.path.clone(), What::File { path: file.path, text: file.text, edited });
    }
    Ok(NAME)
}
