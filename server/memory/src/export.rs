//! A memory source as one file, JSON or zip.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use serde::{Deserialize, Serialize};
use ymem_model::Result;
use ymem_record::Record;

use crate::view::MemoryView;

pub const FORMAT: &str = "ymem-memory";
pub const VERSION: u32 = 1;
/// The file in a zip export that gives the export's format and version.
pub const MANIFEST: &str = "ymem-export.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Export {
    pub format: String,
    pub version: u32,
    #[serde(default)]
    pub files: Vec<File>,
    /// The paths of files that are not plain text. They are not exported, and must be copied separately.
    #[serde(default)]
    pub left_out: Vec<String>,
    /// When a person last edited a record, by its path. Only the file's time says so, and an import makes a new file.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub edited: BTreeMap<String, i64>,
    #[serde(default)]
    pub notices: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct File {
    pub path: String,
    pub text: String,
}

/// Exports from the local store, so it works while the share is offline.
pub fn export(memory: &MemoryView<'_>) -> Result<Export> {
    let mut export = Export {
        format: FORMAT.to_owned(),
        version: VERSION,
        notices: memory.notices().iter().map(ToString::to_string).collect(),
        ..Export::default()
    };
    for path in memory.paths("")? {
        match memory.get(&path)? {
            Some(file) if file.is_plain => {
                let is_edited = || Record::parse(&path, &file.text, 0).is_ok_and(|own| own.facts.history.is_edited);
                export.edited.extend((file.is_record && is_edited()).then(|| (path.clone(), file.modified())));
                export.files.push(File { path, text: file.text });
            }
            _ => export.left_out.push(path),
        }
    }
    Ok(export)
}

impl Export {
    pub fn to_zip(&self) -> std::io::Result<Vec<u8>> {
        let manifest =
            serde_json::json!({ "format": self.format, "version": self.version, "edited": self.edited }).to_string();
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, text) in
            [(MANIFEST, &manifest)].into_iter().chain(self.files.iter().map(|file| (file.path.as_str(), &file.text)))
        {
            zip.start_file(path, zip::write::SimpleFileOptions::default())?;
            zip.write_all(text.as_bytes())?;
        }
        Ok(zip.finish()?.into_inner())
    }
}
