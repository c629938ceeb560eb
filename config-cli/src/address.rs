//! The options of `source add` and `source edit` that say where a source is, and who signs in there.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use ymem_cli::program::tell;
use ymem_config::{Address, Config, Draft, ShareUrl, SourceName};

use crate::args::AddressOptions;
use crate::change::SideFile;

const KEYS_OF_A_SHARE: [&str; 5] = ["url", "user", "password_file", "ca_file", "timeout_ms"];
const KEYS_OF_A_SERVER: [&str; 3] = ["server", "remote", "token_file"];

pub fn set(draft: &Draft, source: &str, options: &AddressOptions) -> anyhow::Result<()> {
    let set = |key: &str, text: Option<String>| draft.set(Some(source), &[key], text.map(Into::into).as_ref());
    if let Some(dir) = &options.dir {
        if let Some(advice) = ymem_config::unmounted_address(&dir.to_string_lossy()) {
            bail!(advice);
        }
        set("dir", Some(absolute(dir)?))?;
        KEYS_OF_A_SHARE.into_iter().chain(KEYS_OF_A_SERVER).try_for_each(|key| set(key, None))?;
    }
    if let Some(url) = &options.url {
        set("url", Some(parse(url)?.to_string()))?;
        ["dir"].into_iter().chain(KEYS_OF_A_SERVER).try_for_each(|key| set(key, None))?;
    }
    if let Some(server) = &options.server {
        let url = ymem_config::server_url(server).map_err(|problem| anyhow::anyhow!("--server {problem}"))?;
        set("server", Some(url))?;
        ["dir", "url", "user", "password_file"].into_iter().try_for_each(|key| set(key, None))?;
    }
    if let Some(file) = &options.token_file {
        // It may be the token itself, which must reach neither the config nor the error.
        ymem_config::read_token(file).map_err(|problem| anyhow::anyhow!("nothing was changed, as {problem}"))?;
    }
    if options.remote.is_some() {
        set("remote", options.remote.clone())?;
    }
    if options.user.is_some() {
        set("user", options.user.clone())?;
    }
    for (key, file) in
        [("password_file", &options.password_file), ("token_file", &options.token_file), ("ca_file", &options.ca_file)]
    {
        if let Some(file) = file {
            set(key, Some(absolute(file)?))?;
        }
    }
    Ok(())
}

fn parse(url: &str) -> anyhow::Result<ShareUrl> {
    url.parse().map_err(|problem| anyhow::anyhow!("--url {problem}"))
}

pub fn absolute(path: &Path) -> anyhow::Result<String> {
    let path = ymem_config::absolute(path, Path::new(""));
    path.to_str().map(str::to_owned).with_context(|| format!("{path:?} is not a UTF-8 path; rename it or link to it"))
}

/// On a terminal, asks for the password of a `--user` that comes without one, and returns the file that is to keep it.
pub fn ask_for_password(
    file: &Path,
    name: &str,
    is_new: bool,
    options: &mut AddressOptions,
) -> anyhow::Result<Option<SideFile>> {
    let user = options.user.as_ref().filter(|user| !user.eq_ignore_ascii_case("guest"));
    let Some(user) = user.filter(|_| options.password_file.is_none() && std::io::stdin().is_terminal()) else {
        return Ok(None);
    };
    options.url.as_deref().map(parse).transpose()?;
    let config = crate::config_or_defaults(file)?;
    let is_there = config.sources.iter().any(|source| source.name.as_str() == name);
    // The change will be refused, and its own error says why.
    if is_there == is_new || !name.chars().all(SourceName::allows) {
        return Ok(None);
    }
    let password =
        rpassword::prompt_password(format!("Password of {user}: ")).context("cannot ask for the password")?;
    ensure!(!password.is_empty(), "nothing was changed, as the password is empty; for a guest, leave --user out");
    let kept = password_file(file, &config, name);
    tell(format_args!("The password goes into {}, which only the server's user can read.", kept.display()));
    options.password_file = Some(kept.clone());
    Ok(Some(SideFile { path: kept, text: password, is_secret: true }))
}

/// `NAME.password`, unless another source has that file.
fn password_file(file: &Path, config: &Config, name: &str) -> PathBuf {
    let others = config.sources.iter().filter(|source| source.name.as_str() != name);
    let taken: Vec<&PathBuf> = others
        .filter_map(
            |source| if let Address::Share(share) = &source.address { share.password_file.as_ref() } else { None },
        )
        .collect();
    let mut kept = file.with_file_name(format!("{name}.password"));
    while taken.contains(&&kept) {
        kept.set_extension("new.password");
    }
    kept
}
