//! `ymem-config config`.

use std::io::Write;
use std::path::Path;

use anyhow::Context;
use serde_json::Value;
use ymem_cli::program::print_json;
use ymem_service::{Setup, effective_settings};

use crate::args::ConfigCommand;
use crate::change;

pub async fn run(file: &Path, command: ConfigCommand, json: bool) -> anyhow::Result<()> {
    match command {
        ConfigCommand::Get { key } => get(file, key.as_deref(), json),
        ConfigCommand::Set { key, value } => {
            let keys: Vec<&str> = key.split('.').collect();
            let (source, keys) = match keys[..] {
                ["sources", source, _, ..] => (Some(source), &keys[2..]),
                _ => (None, &keys[..]),
            };
            let value = change::parse_value(keys[keys.len() - 1], &value);
            let done = value
                .as_ref()
                .map_or_else(|| format!("{key} is back to its default."), |value| format!("{key} = {value}"));
            change::apply(file, &done, |draft| Ok(draft.set(source, keys, value.as_ref())?)).await
        }
        ConfigCommand::Edit(options) => {
            change::apply(file, "Changed the scoring.", |draft| change::set_scoring(draft, None, &options)).await
        }
    }
}

fn get(file: &Path, key: Option<&str>, json: bool) -> anyhow::Result<()> {
    let config = Setup::from_file(file)?.map_or_else(|| crate::config_or_defaults(file), |setup| Ok(setup.config))?;
    let mut value = Value::Object(effective_settings(&config));
    for part in key.into_iter().flat_map(|key| key.split('.')) {
        let children: Vec<(String, Value)> = match value {
            Value::Object(fields) => fields.into_iter().collect(),
            Value::Array(items) => {
                items.into_iter().filter_map(|item| Some((item["name"].as_str()?.to_owned(), item))).collect()
            }
            _ => Vec::new(),
        };
        let hint = ymem_config::nearest(part, children.iter().map(|(name, _)| name.as_str()))
            .map(|nearest| format!("; did you mean \"{nearest}\"?"));
        value = children
            .into_iter()
            .find(|(name, _)| name == part)
            .with_context(|| format!("there is no key {part:?}{}", hint.unwrap_or_default()))?
            .1;
    }
    match value {
        Value::String(text) if !json => Ok(writeln!(std::io::stdout(), "{text}")?),
        value => print_json(&value),
    }
}
