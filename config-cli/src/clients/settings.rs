//! A client's settings file, JSON with comments or TOML, edited so that everything else in it stays as written.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::CstRootNode;
use serde_json::{Map, Value};
use toml_edit::{DocumentMut, Item, TableLike};
use ymem_config::json_input;

use crate::clients::entries::to_toml;

enum Tree {
    Json(CstRootNode),
    Toml(DocumentMut),
}

pub struct Settings {
    pub file: PathBuf,
    tree: Tree,
    /// The file's original text, or `None` if the file did not exist.
    text: Option<String>,
}

impl Settings {
    /// A missing file opens as an empty one.
    pub fn open(file: &Path) -> anyhow::Result<Self> {
        let text = match std::fs::read_to_string(file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
            read => {
                Some(read.with_context(|| format!("cannot read {} as UTF-8, so it was left alone", file.display()))?)
            }
        };
        let body = text.as_deref().unwrap_or_default().trim_start_matches('\u{feff}');
        let tree = match file.extension().is_some_and(|extension| extension == "toml") {
            true => body.parse().map(Tree::Toml).map_err(|error| anyhow!("{error}")),
            false => {
                CstRootNode::parse(body, &ParseOptions::default()).map(Tree::Json).map_err(|error| anyhow!("{error}"))
            }
        };
        let tree =
            tree.with_context(|| format!("{} is not valid, so it was left alone; mend it first", file.display()))?;
        Ok(Self { file: file.to_owned(), tree, text })
    }

    pub fn value(&self) -> Value {
        match &self.tree {
            Tree::Json(root) => root.to_serde_value().unwrap_or_default(),
            Tree::Toml(document) => from_toml(document.as_item()),
        }
    }

    pub fn get(&self, keys: &[&str]) -> Value {
        keys.iter().fold(&self.value(), |value, key| &value[key]).clone()
    }

    /// Sets the key at the path `keys`, or removes it if `value` is `None`. A key that already has this
    /// value is not touched.
    pub fn set(&mut self, keys: &[&str], value: Option<&Value>) -> anyhow::Result<()> {
        let Some((last, parents)) = keys.split_last().filter(|_| self.get(keys) != *value.unwrap_or(&Value::Null))
        else {
            return Ok(());
        };
        let strange = || {
            format!("in {}, {:?} is not an object, so the file was left alone", self.file.display(), parents.join("."))
        };
        match &mut self.tree {
            Tree::Json(root) => {
                let parent = parents
                    .iter()
                    .fold(root.object_value_or_create(), |object, key| object?.object_value_or_create(key));
                let parent = parent.with_context(strange)?;
                match (parent.get(last), value) {
                    (Some(property), Some(value)) => property.set_value(json_input(value)),
                    (None, Some(value)) => drop(parent.append(last, json_input(value))),
                    (property, None) => property.into_iter().for_each(|property| property.remove()),
                }
            }
            Tree::Toml(document) => {
                let mut parent: &mut dyn TableLike = document.as_table_mut();
                for key in parents {
                    if !parent.contains_key(key) {
                        let mut table = toml_edit::Table::new();
                        table.set_implicit(true);
                        parent.insert(key, table.into());
                    }
                    parent = parent.get_mut(key).and_then(Item::as_table_like_mut).with_context(strange)?;
                }
                match value {
                    Some(value) => parent.insert(last, to_toml(value).into()),
                    None => parent.remove(last),
                };
            }
        }
        Ok(())
    }

    /// In the JSON list at `parent.key`, replaces the entries that `is_ours` matches with `item`, or
    /// removes them if it is `None`.
    pub fn set_item(
        &mut self,
        [parent, key]: [&str; 2],
        is_ours: impl Fn(&Value) -> bool,
        item: Option<&Value>,
    ) -> anyhow::Result<()> {
        let present = self.get(&[parent, key]);
        let is_settled = present.as_array().into_iter().flatten().filter(|own| is_ours(own)).eq(item);
        let (Tree::Json(root), false) = (&self.tree, is_settled) else { return Ok(()) };
        let list = root
            .object_value_or_create()
            .and_then(|top| top.object_value_or_create(parent)?.array_value_or_create(key));
        let list = list.with_context(|| {
            format!("in {}, {parent}.{key} is not a list, so the file was left alone", self.file.display())
        })?;
        for own in list.elements().into_iter().filter(|own| own.to_serde_value().is_some_and(|own| is_ours(&own))) {
            own.remove();
        }
        match item {
            Some(item) => drop(list.append(json_input(item))),
            None if list.elements().is_empty() => self.set(&[parent, key], None)?,
            None => {}
        }
        Ok(())
    }

    /// Returns the file's new text, with the BOM and the line ends that the file had.
    fn rendered(&self) -> String {
        let old = self.text.as_deref().unwrap_or_default();
        let body = match &self.tree {
            Tree::Json(root) => root.to_string(),
            Tree::Toml(document) if old.contains("\r\n") => {
                document.to_string().replace("\r\n", "\n").replace('\n', "\r\n")
            }
            Tree::Toml(document) => document.to_string(),
        };
        if old.starts_with('\u{feff}') { format!("\u{feff}{body}") } else { body }
    }

    /// Writes the file, and returns the path of its backup if it already existed. With `secret`, only
    /// the file's owner may read it.
    pub fn save(&self, secret: bool) -> anyhow::Result<Option<PathBuf>> {
        let backup = self.text.as_ref().map(|text| (self.file.with_added_extension("ymem-backup"), text));
        let write = || {
            self.file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            backup.iter().try_for_each(|(backup, text)| ymem_config::write_atomically(backup, text.as_bytes()))?;
            #[cfg(unix)]
            if secret && backup.is_some() {
                std::fs::set_permissions(&self.file, std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            }
            #[cfg(not(unix))]
            let _ = secret;
            ymem_config::write_atomically(&self.file, self.rendered().as_bytes())
        };
        write().with_context(|| format!("cannot write {}", self.file.display()))?;
        Ok(backup.map(|(backup, _)| backup))
    }
}

fn from_toml(item: &Item) -> Value {
    match (item.as_table_like(), item.as_array(), item.as_str()) {
        (Some(table), ..) => {
            table.iter().map(|(key, item)| (key.to_owned(), from_toml(item))).collect::<Map<_, _>>().into()
        }
        (_, Some(items), _) => items.iter().map(|value| from_toml(&value.clone().into())).collect(),
        (.., Some(text)) => text.into(),
        _ => item.to_string().into(),
    }
}
