//! The options `--rule` and `--remove-rule`.

use anyhow::{Context, anyhow, ensure};
use serde_json::{Value, json};
use ymem_config::{Draft, FolderRule, Member, rule_path};

/// A source's rules, and where among them the one for `path` is.
fn find(draft: &Draft, source: &str, path: &str) -> (Vec<Value>, Option<usize>) {
    let config = draft.value();
    let own = config["sources"].as_array().and_then(|sources| sources.iter().find(|own| own["name"] == source));
    let rules = own.and_then(|own| own["rules"].as_array()).cloned().unwrap_or_default();
    let is_for_path =
        |rule: &Value| rule["path"].as_str().is_some_and(|own| rule_path(own).is_ok_and(|own| own == path));
    let position = rules.iter().position(is_for_path);
    (rules, position)
}

/// Sets some lists of the rule for a folder, or removes those that are `None`. It adds the rule if there is none.
pub fn set(draft: &Draft, source: &str, typed: &str, lists: Vec<(&str, Option<Value>)>) -> anyhow::Result<()> {
    ensure!(!lists.is_empty(), "--rule needs --readers, --writers or both");
    let path = rule_path(typed).map_err(|problem| anyhow!("--rule {problem}"))?;
    let (mut rules, position) = find(draft, source, &path);
    let position = position.unwrap_or_else(|| {
        rules.push(json!({ "path": path }));
        rules.len() - 1
    });
    let rule = rules[position].as_object_mut().context("a rule is not an object")?;
    for (key, list) in lists {
        match list {
            Some(list) => rule.insert(key.to_owned(), list),
            None => rule.shift_remove(key),
        };
    }
    Ok(draft.set(Some(source), &["rules"], Some(&rules.into()))?)
}

pub fn remove(draft: &Draft, source: &str, typed: &str) -> anyhow::Result<()> {
    let path = rule_path(typed).map_err(|problem| anyhow!("--remove-rule {problem}"))?;
    let (mut rules, position) = find(draft, source, &path);
    rules
        .remove(position.with_context(|| format!("{source} has no rule for {path:?}; see `ymem-config source list`"))?);
    Ok(draft.set(Some(source), &["rules"], (!rules.is_empty()).then(|| rules.into()).as_ref())?)
}

pub fn describe(rule: &FolderRule) -> String {
    let list = |(kind, members): (&str, &Option<Vec<Member>>)| {
        let names: Vec<String> = members.as_ref()?.iter().map(ToString::to_string).collect();
        Some(format!("{kind} {}", if names.is_empty() { "nobody".to_owned() } else { names.join(", ") }))
    };
    let lists: Vec<String> =
        [("readers", &rule.readers), ("writers", &rule.writers)].into_iter().filter_map(list).collect();
    format!("rule {:?}: {}", rule.path, lists.join("; "))
}
