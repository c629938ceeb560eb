//! A source that another ymem server holds.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::fields::{Fields, Read};
use crate::{SourceName, host_of, is_loopback};

const DEFAULT_TIMEOUT_MS: u64 = 5000;

/// The keys that a source with a `server` may have. The others are set on the server that indexes the files.
const KEYS: &[&str] = &[
    "name",
    "type",
    "server",
    "remote",
    "token_file",
    "ca_file",
    "timeout_ms",
    "writable",
    "description",
    "downloads",
    "readers",
    "writers",
];

#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Remote {
    /// A URL with no `/` at its end.
    pub server: String,
    /// What that server calls the source.
    pub remote: SourceName,
    pub token_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    /// How long one call to this server may wait for that one, in all.
    pub timeout_ms: u64,
}

impl Remote {
    pub fn takes_key(key: &str) -> bool {
        KEYS.contains(&key)
    }
}

/// A server's address without `/mcp`. No error repeats the text, which may hold a password.
pub fn server_url(text: &str) -> Result<String, &'static str> {
    let url = crate::without_mcp(text);
    if url.contains(['@', '?', '#']) {
        return Err("must hold no token, password or parameter; put the token in a token_file");
    }
    match crate::urls::is_web_address(url) {
        true => Ok(url.to_owned()),
        false => Err("must be the address of a ymem server, such as https://branch:7083"),
    }
}

/// `None` if the source has no `server`. `name` is its name here.
pub(crate) fn parse(
    fields: &mut Fields<'_>,
    base: &Path,
    name: Option<&str>,
    warnings: &mut Vec<String>,
) -> Read<Option<Remote>> {
    let server = fields.string("server")?;
    let remote = fields.string("remote")?;
    let token_file = fields.path("token_file", base)?;
    let Some(server) = server else {
        return match ["remote", "token_file"].into_iter().find(|key| fields.peek(key).is_some()) {
            Some(key) => Err(fields.problem(key, "is for a source with a server; remove it")),
            None => Ok(None),
        };
    };
    let server = server_url(&server).map_err(|problem| fields.problem("server", problem))?;
    if let Some(key) = fields.given().find(|key| !Remote::takes_key(key)) {
        let problem = match key {
            "dir" | "url" => "cannot stand beside server; keep one of them",
            "token" => "is never kept here; put it in a file, and name that as token_file",
            _ => "is not for a source with a server; set it on the server that indexes the files",
        };
        return Err(fields.problem(key, problem));
    }
    if token_file.is_some() && server.starts_with("http://") && !host_of(&server).is_some_and(is_loopback) {
        warnings.push(format!("{server} gets its token unencrypted; use https://"));
    }
    let key = if remote.is_some() { "remote" } else { "name" };
    let remote = remote.as_deref().or(name).unwrap_or_default().parse();
    Ok(Some(Remote {
        server,
        remote: remote.map_err(|problem| fields.problem(key, problem))?,
        token_file,
        ca_file: fields.path("ca_file", base)?,
        timeout_ms: fields.integer("timeout_ms", 1..=3_600_000)?.unwrap_or(DEFAULT_TIMEOUT_MS),
    }))
}
