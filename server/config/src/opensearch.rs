//! The config's `opensearch`, and each source's choice of engine.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::fields::{Fields, Read};
use crate::{host_of, is_loopback};

const MAX_PREFIX_CHARS: usize = 64;

/// What indexes the text of a source.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Embedded,
    OpenSearch,
}

#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct OpenSearch {
    /// Nodes of one cluster, each with no `/` at its end.
    pub urls: Vec<String>,
    pub user: Option<String>,
    pub password_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    /// What the name of each index begins with.
    pub prefix: String,
    pub shards: u32,
    pub replicas: u32,
}

pub(crate) fn engine(fields: &mut Fields<'_>) -> Read<Engine> {
    match fields.string("engine")?.as_deref() {
        None | Some("embedded") => Ok(Engine::Embedded),
        Some("opensearch") => Ok(Engine::OpenSearch),
        Some(_) => Err(fields.problem("engine", "must be \"embedded\" or \"opensearch\"")),
    }
}

/// No error repeats an address, which may hold a password.
pub(crate) fn parse(parent: &mut Fields<'_>, base: &Path, warnings: &mut Vec<String>) -> Read<Option<OpenSearch>> {
    let Some(mut fields) = parent.object("opensearch")? else { return Ok(None) };
    if fields.peek("password").is_some() {
        return Err(fields.problem("password", "is never kept here; put it in a file, and name that as password_file"));
    }
    let urls = fields.strings("urls")?.unwrap_or_default();
    let cluster = OpenSearch {
        urls: urls.iter().map(|url| url.trim().trim_end_matches('/').to_owned()).collect(),
        user: fields.string("user")?,
        password_file: fields.path("password_file", base)?,
        ca_file: fields.path("ca_file", base)?,
        prefix: fields.string("prefix")?.unwrap_or_else(|| "ymem".to_owned()),
        shards: fields.integer("shards", 1..=1024)?.unwrap_or(1),
        replicas: fields.integer("replicas", 0..=16)?.unwrap_or(1),
    };
    fields.finish(&[])?;
    if cluster.urls.iter().any(|url| url.contains(['@', '?', '#'])) {
        return Err(fields.problem("urls", "must hold no password or parameter; set user and password_file"));
    }
    if cluster.urls.is_empty() || !cluster.urls.iter().all(|url| crate::urls::is_web_address(url)) {
        return Err(fields.problem("urls", "must list the cluster's nodes, such as [\"https://search1:9200\"]"));
    }
    if cluster.password_file.is_none() && cluster.user.is_some() {
        warnings.push("opensearch has a user and no password_file, so ymem does not sign in".to_owned());
    }
    if cluster.password_file.is_some() && cluster.user.is_none() {
        return Err(fields.problem("password_file", "needs a user; set that first"));
    }
    if !is_index_name(&cluster.prefix) {
        let problem = "must be up to 64 lower-case letters, digits, _ or -, and begin with a letter";
        return Err(fields.problem("prefix", problem));
    }
    let is_exposed = |url: &&String| url.starts_with("http://") && !host_of(url).is_some_and(is_loopback);
    let exposed = cluster.urls.iter().filter(is_exposed);
    warnings.extend(exposed.map(|url| format!("{url} gets the documents' words unencrypted; use https://")));
    Ok(Some(cluster))
}

fn is_index_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '_' | '-');
    name.len() <= MAX_PREFIX_CHARS && name.starts_with(|c: char| c.is_ascii_lowercase()) && name.chars().all(is_allowed)
}
