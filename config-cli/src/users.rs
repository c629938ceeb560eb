//! `ymem-config import-users`: from myMemory's `multi_user` to a source and a token for each user.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::Deserialize;
use serde_json::json;
use ymem_cli::program::{print_json, tell};
use ymem_client::Method;
use ymem_config::{AgentId, Draft, SourceName};
use ymem_model::{Issued, TokenArgs};
use ymem_service::{Setup, check_config};
use ymem_text::quoting::one_line;

use crate::with_service;

const KEY: &str = "multi_user";
/// myMemory takes no folder of these names for a user's.
const RESERVED: [&str; 3] = ["agent", "scan", "guest"];

#[derive(Deserialize)]
struct MultiUser {
    /// Each folder in it is a user's own source, and has their name.
    store_dir: PathBuf,
    admins: Option<Vec<String>>,
}

pub async fn import(file: &Path, json: bool) -> anyhow::Result<()> {
    let draft = Draft::open(file)?;
    let old = draft.value();
    ensure!(old[KEY].is_object(), "{} has no {KEY}, so there is nothing to import", file.display());
    let settings = MultiUser::deserialize(&old[KEY]).with_context(|| format!("cannot read {KEY}; mend it first"))?;
    let store = ymem_config::absolute(&settings.store_dir, file.parent().unwrap_or(file));
    let shared = old["sources"].as_array().into_iter().flatten().filter_map(|source| source["name"].as_str());
    let taken: Vec<String> = shared.chain(RESERVED).map(str::to_lowercase).collect();
    let owners = user_folders(&store, &taken).with_context(|| format!("cannot list {}; mount it", store.display()))?;
    let admins = settings.admins.unwrap_or_else(|| vec!["admin".to_owned()]);

    let mut users = BTreeMap::<AgentId, &String>::new();
    for name in owners.iter().chain(&admins) {
        let agent = ymem_auth::agent_for_user(name).with_context(|| format!("{name:?} is not a user's name"))?;
        let other = *users.entry(agent).or_insert(name);
        ensure!(other == name, "the users {other:?} and {name:?} would be one to ymem; rename one of them first");
    }
    for (agent, name) in users.iter().filter(|(_, name)| owners.contains(name)) {
        draft.add_source(&json!({ "name": name, "dir": store.join(name), "readers": [agent], "writers": [agent] }));
    }
    draft.set(None, &["auth", "mode"], Some(&json!("token")))?;
    draft.set(None, &[KEY], None)?;
    let backup = file.with_added_extension("mymemory");
    std::fs::copy(file, &backup).with_context(|| format!("cannot write {}", backup.display()))?;
    let config = draft.save(check_config).context("nothing was changed")?;
    tell(format_args!("The old config is now {}.", backup.display()));

    let mut tokens = Vec::new();
    let issuing = with_service(Setup { config, file: Some(file.to_owned()) }, async |client| {
        for (agent, name) in &users {
            let args = TokenArgs { agent: agent.to_string(), admin: admins.contains(name), ..TokenArgs::default() };
            let issued: Issued = client.send(Method::Post, "/local/token/new", &[], Some(json!(args))).await?;
            tokens.push((name, issued));
        }
        Ok(())
    });
    // A token is shown only once, so those that were issued are shown even if another failed.
    let outcome = issuing.await.context("some users have no token yet; issue those with `ymem-config token new`");
    if json {
        let users = tokens
            .iter()
            .map(|(name, issued)| json!({ "user": name, "agent": issued.info.agent, "token": issued.token }));
        print_json(&json!({ "users": users.collect::<Vec<_>>() }))?;
    } else {
        for (name, Issued { token, info }) in &tokens {
            writeln!(std::io::stdout(), "{}  {}  {token}", one_line(name), info.agent)?;
        }
    }
    tell(
        "Each token is shown only now, and lasts 90 days. Its user sends it as \"Authorization: Bearer TOKEN\". Guests need one too.",
    );
    outcome
}

/// The names of the folders in `store` that are users' own. `taken` has other sources' names, in lower case.
fn user_folders(store: &Path, taken: &[String]) -> std::io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in std::fs::read_dir(store)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_free = name.parse::<SourceName>().is_ok() && !taken.contains(&name.to_lowercase());
        if is_free && std::fs::metadata(entry.path()).is_ok_and(|meta| meta.is_dir()) {
            names.push(name);
        }
    }
    Ok(names)
}
