//! Who may see what within a source: `rules` and `permissions`.

use serde::Serialize;

use crate::Member;
use crate::fields::{Fields, Read};

/// Narrows a folder to some of those who pass the source's own lists.
#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct FolderRule {
    /// Within the source, with `/` between its names and none at either end.
    pub path: String,
    pub readers: Option<Vec<Member>>,
    pub writers: Option<Vec<Member>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Permissions {
    /// The config alone decides.
    Source,
    /// A caller also needs the right on the share.
    Mirror,
}

/// A rule's path as it is kept, from the ways in which people type one.
pub fn rule_path(typed: &str) -> Result<String, &'static str> {
    let names: Vec<&str> = typed.trim().split(['/', '\\']).filter(|name| !matches!(*name, "" | ".")).collect();
    if names.is_empty() {
        return Err("must name a folder inside the source; for all of it, set the source's own readers");
    }
    if names.iter().any(|name| *name == ".." || name.contains(|c: char| c.is_control() || c == '*')) {
        return Err("must be one folder's path within the source, such as \"HR/Salaries\", with no * or ..");
    }
    Ok(names.join("/"))
}

pub(crate) fn members(fields: &mut Fields<'_>, key: &'static str) -> Read<Option<Vec<Member>>> {
    let parse = |names: Vec<String>| names.iter().map(|name| name.parse()).collect::<Result<Vec<Member>, String>>();
    fields.strings(key)?.map(parse).transpose().map_err(|problem| fields.problem(key, problem))
}

pub(crate) fn rules(source: &mut Fields<'_>) -> Read<Vec<FolderRule>> {
    let mut rules: Vec<FolderRule> = Vec::new();
    for mut fields in source.objects("rules")? {
        let path = fields.string("path")?;
        let readers = members(&mut fields, "readers")?;
        let writers = members(&mut fields, "writers")?;
        fields.finish(&[])?;
        let path = rule_path(&path.unwrap_or_default()).map_err(|problem| fields.problem("path", problem))?;
        if readers.is_none() && writers.is_none() {
            return Err(fields.problem("readers", "is missing; a rule needs readers, writers or both"));
        }
        if rules.iter().any(|rule| rule.path == path) {
            return Err(fields.problem("path", format!("{path:?} has a rule already; keep one")));
        }
        rules.push(FolderRule { path, readers, writers });
    }
    Ok(rules)
}

pub(crate) fn permissions(source: &mut Fields<'_>) -> Read<Permissions> {
    match source.string("permissions")?.as_deref() {
        None | Some("source") => Ok(Permissions::Source),
        Some("mirror") => Ok(Permissions::Mirror),
        Some(_) => Err(source.problem("permissions", "must be \"source\" or \"mirror\"")),
    }
}
