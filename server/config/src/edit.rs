//! Edits the config file, keeping its comments and key order. A lock lets two programs edit it safely at the same time.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;

use crate::parse::{syntax, syntax_error};
use crate::{Config, ConfigError, FORMAT_VERSION, open_to_lock, private_dir, read_text, write_atomically};

/// The config file, locked and open for changes. Nothing reaches the disk before [`Draft::save`].
pub struct Draft {
    file: PathBuf,
    root: CstRootNode,
    _lock: File,
}

impl Draft {
    /// A missing file opens as an empty config.
    pub fn open(file: &Path) -> Result<Self, ConfigError> {
        let lock = lock(file).map_err(|cause| ConfigError::Io { action: "lock", file: file.to_owned(), cause })?;
        let text = read_text(file)?.unwrap_or_else(|| format!("{{\n  \"version\": {FORMAT_VERSION}\n}}\n"));
        let root = CstRootNode::parse(&text, &syntax()).map_err(|error| syntax_error(&error, file))?;
        Ok(Self { file: file.to_owned(), root, _lock: lock })
    }

    /// The whole file as it now stands, not validated.
    pub fn value(&self) -> Value {
        self.root.to_serde_value().unwrap_or_default()
    }

    /// Sets the key at the path `keys`, or removes it if `value` is `None`. The path starts in the source named
    /// `source`, or at the top level if that is `None`.
    pub fn set(&self, source: Option<&str>, keys: &[&str], value: Option<&Value>) -> Result<(), ConfigError> {
        let Some((last, parents)) = keys.split_last() else { return Ok(()) };
        let mut object = source.map_or_else(|| Ok(self.root.object_value_or_set()), |name| self.source(name))?;
        for key in parents {
            object = match object.object_value(key) {
                Some(inner) => inner,
                None if value.is_none() => return Ok(()),
                None => object.object_value_or_set(key),
            };
        }
        match (object.get(last), value) {
            (Some(property), Some(value)) => property.set_value(json_input(value)),
            (Some(property), None) => property.remove(),
            (None, Some(value)) => drop(object.append(last, json_input(value))),
            (None, None) => {}
        }
        Ok(())
    }

    pub fn add_source(&self, source: &Value) {
        self.root.object_value_or_set().array_value_or_set("sources").append(json_input(source));
    }

    pub fn remove_source(&self, name: &str) -> Result<(), ConfigError> {
        self.source(name).map(CstObject::remove)
    }

    /// Writes the file, if it is valid and `check` accepts it.
    pub fn save(self, check: impl FnOnce(&Config) -> Result<(), ConfigError>) -> Result<Config, ConfigError> {
        let text = self.root.to_string();
        let config = crate::parse_config(&text, &self.file)?;
        check(&config)?;
        write_atomically(&self.file, text.as_bytes()).map_err(|cause| ConfigError::Io {
            action: "write",
            file: self.file,
            cause,
        })?;
        Ok(config)
    }

    fn source(&self, name: &str) -> Result<CstObject, ConfigError> {
        let list = self.root.object_value().and_then(|top| top.array_value("sources"));
        let named = list.iter().flat_map(|list| list.elements()).filter_map(|item| {
            let source = item.as_object()?;
            Some((source.get("name")?.value()?.as_string_lit()?.decoded_value().ok()?, source))
        });
        let (names, mut sources): (Vec<String>, Vec<CstObject>) = named.unzip();
        match names.iter().position(|other| other == name) {
            Some(index) => Ok(sources.swap_remove(index)),
            None => Err(ConfigError::Refused(format!("there is no source called {name:?}; the sources are {names:?}"))),
        }
    }
}

/// Locks a separate file next to the config, because every edit replaces the config file itself.
fn lock(file: &Path) -> io::Result<File> {
    file.parent().map_or(Ok(()), private_dir)?;
    let lock = open_to_lock(&file.with_added_extension("lock"))?;
    lock.lock()?;
    Ok(lock)
}

pub fn json_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(json_input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(key, value)| (key.clone(), json_input(value))).collect())
        }
    }
}
