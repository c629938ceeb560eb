//! Which memory a command means: a server's, a project's own, or that of the user's config.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use serde_json::{Map, Value};
use ymem_api::{Answer, Client, Launch};
use ymem_config::ConfigError;
use ymem_service::Setup;
use ymem_service::layout::RECORDS;

use crate::refresh;

pub const PROJECT_STORE: &str = ".ymem";
const DEFAULT_BUDGET: usize = 4000;

/// The project that a folder is in.
pub struct Project {
    root: PathBuf,
    /// It has a repository or a store, and is not just some folder.
    is_marked: bool,
    store: Option<PathBuf>,
}

impl Project {
    pub fn at(dir: &Path) -> Self {
        let has = |dir: &Path, inside: &str| dir.join(inside).try_exists().unwrap_or(false);
        let (home, records) = (std::env::home_dir(), format!("{PROJECT_STORE}/{RECORDS}"));
        let above = || dir.ancestors().filter(|dir| Some(*dir) != home.as_deref());
        let with_store = above().find(|dir| has(dir, &records));
        let root = with_store.or_else(|| above().find(|dir| has(dir, ".git")));
        Self {
            root: root.unwrap_or(dir).to_owned(),
            is_marked: root.is_some(),
            store: with_store.map(|dir| dir.join(PROJECT_STORE)),
        }
    }

    pub fn scope(&self) -> String {
        let name: String = ymem_config::folder_name(&self.root)
            .chars()
            .filter(|c| !c.is_control() && !matches!(c, ',' | '，'))
            .take(100)
            .collect();
        if name.trim().is_empty() { "global".to_owned() } else { format!("project:{name}") }
    }

    /// Where a new record applies, if not everywhere. What is personal follows the user from one project to the next.
    pub fn scope_of(&self, kind: &str) -> Option<String> {
        (self.is_marked && !ymem_memory::is_personal(kind)).then(|| self.scope())
    }
}

pub struct Store {
    pub client: Client,
    setup: Option<Setup>,
}

/// In the order in which they are asked.
pub struct Stores {
    pub all: Vec<Store>,
    /// How long a command without a server looks for people's edits before it answers.
    pub patience: Duration,
}

pub struct Wish<'a> {
    pub config: Option<&'a Path>,
    pub url: Option<&'a str>,
    pub source: Option<&'a str>,
    pub agent: Option<&'a str>,
    pub token: Option<String>,
    /// A missing config is created.
    pub writes: bool,
}

impl Stores {
    pub fn choose(project: &Project, wish: Wish<'_>) -> anyhow::Result<Self> {
        let agent = wish.agent.map(str::parse).transpose().map_err(|problem: String| anyhow!(problem))?;
        let mut setups = Vec::new();
        if let Some(store) = project.store.as_ref().filter(|_| wish.source.is_none_or(|source| source == "project")) {
            setups.push(Some(Setup::for_project(store)?));
        }
        let file = ymem_config::locate(wish.config)?;
        match if wish.url.is_some() { None } else { Setup::for_asking(&file)? } {
            _ if wish.url.is_some() => setups.push(None),
            Some(setup) if setups.is_empty() || setup.config.sources.iter().any(|source| source.memory) => {
                setups.push(Some(setup))
            }
            _ if !setups.is_empty() => {}
            _ if wish.config.is_some() => return Err(ConfigError::Missing(file).into()),
            _ if wish.writes => setups.push(Some(Setup::from_file_or_first_run(&file)?)),
            _ => anyhow::bail!(
                "there is no memory here yet; run `ymem remember` or `ymem init`, or pass --url or --config"
            ),
        }
        let open = |setup: Option<Setup>| {
            let client = match &setup {
                Some(setup) => Client::local(setup.clone(), Launch::InProcess),
                None => Client::remote(wish.url.unwrap_or_default()),
            };
            Ok(Store { client: client?.with_identity(agent.clone(), wish.token.clone()), setup })
        };
        Ok(Self { all: setups.into_iter().map(open).collect::<anyhow::Result<_>>()?, patience: Duration::MAX })
    }

    pub async fn ready<'a>(&self, store: &'a Store) -> anyhow::Result<&'a Client> {
        if let Some(setup) = &store.setup {
            tokio::time::timeout(self.patience, refresh::glance_at_memory(&store.client, setup))
                .await
                .unwrap_or(Ok(()))?;
        }
        Ok(&store.client)
    }

    async fn ask(&self, store: &Store, tool: &str, arguments: Map<String, Value>) -> anyhow::Result<Answer> {
        self.ready(store)
            .await?
            .call(tool, arguments)
            .await
            .with_context(|| format!("that server has no tool {tool}; upgrade it"))
    }

    /// The first store answers. The second is asked for what the first does not have, and adds to a recall.
    pub async fn call(&self, tool: &str, mut arguments: Map<String, Value>) -> anyhow::Result<Answer> {
        let mut first = self.ask(&self.all[0], tool, arguments.clone()).await?;
        let Some(second) = self.all.get(1) else { return Ok(first) };
        let is_get = arguments.get("action").is_some_and(|action| action == "get");
        let is_missing = first.structured["code"] == "not_found" || (is_get && first.structured["found"] == false);
        let is_open =
            tool == "recall" && !first.is_error && !["id", "list"].iter().any(|name| arguments.contains_key(*name));
        if !is_missing && !is_open {
            return Ok(first);
        }
        let context = first.structured["context"].as_str().unwrap_or_default().to_owned();
        if is_open {
            let number = |name: &str| arguments.get(name).and_then(|value| value.as_str()?.parse::<usize>().ok());
            let left = number("max_chars").unwrap_or(DEFAULT_BUDGET).saturating_sub(context.chars().count());
            arguments.insert("max_chars".to_owned(), left.into());
        }
        let mut more = match self.ask(second, tool, arguments).await {
            Ok(more) if !more.is_error && is_missing => return Ok(more),
            Ok(more) if !more.is_error => more,
            _ => return Ok(first),
        };
        for list in ["results", "notices"] {
            if let (Value::Array(own), Value::Array(other)) =
                (&mut first.structured[list], more.structured[list].take())
            {
                own.extend(other);
            }
        }
        first.structured["returned"] = first.structured["results"].as_array().map_or(0, Vec::len).into();
        first.structured["context"] = (context + more.structured["context"].as_str().unwrap_or_default()).into();
        first.text += &more.text;
        Ok(first)
    }

    pub async fn close(self) {
        for store in self.all {
            store.client.close().await;
        }
    }
}
