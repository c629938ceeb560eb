//! Chooses the memory stores that a command uses: a remote server's, the project's own, or the one in
//! the user's config.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, anyhow};
use serde_json::{Map, Value};
use ymem_api::Answer;
use ymem_client::Client;
use ymem_config::ConfigError;
use ymem_model::{RECORDS, Role};
use ymem_service::Setup;
use ymem_text::quoting::one_line;

use crate::program::tell;
use crate::refresh;

pub const PROJECT_STORE: &str = ".ymem";
/// With `is_hurried` and no running server, this is how long a command waits for a scan to pick up edited files.
const GLANCE: Duration = Duration::from_millis(500);

/// The project that a folder is in.
pub struct Project {
    root: PathBuf,
    /// Whether `root` has a Git repository or a memory store. If not, it is just the folder that the command ran in.
    is_marked: bool,
    store: Option<PathBuf>,
}

impl Project {
    pub fn at(dir: &Path) -> Self {
        let has = |dir: &Path, inside: &str| dir.join(inside).try_exists().unwrap_or(false);
        let home = std::env::home_dir();
        let records = format!("{PROJECT_STORE}/{RECORDS}");
        let above = || dir.ancestors().filter(|dir| Some(*dir) != home.as_deref());
        let with_store = above().find(|dir| has(dir, &records));
        let root = with_store.or_else(|| above().find(|dir| has(dir, ".git")));
        Self {
            root: root.unwrap_or(dir).to_owned(),
            is_marked: root.is_some(),
            store: with_store.map(|dir| dir.join(PROJECT_STORE)),
        }
    }

    pub fn without_store(self) -> Self {
        Self { store: None, ..self }
    }

    pub fn scope(&self) -> String {
        let name: String = ymem_config::folder_name(&self.root)
            .chars()
            .filter(|c| !c.is_control() && !matches!(c, ',' | '，'))
            .take(100)
            .collect();
        if name.trim().is_empty() { "global".to_owned() } else { format!("project:{name}") }
    }

    /// Returns the scope for a new record of this kind, or `None` for global. Personal kinds are never
    /// tied to a project.
    pub fn scope_of(&self, kind: &str) -> Option<String> {
        (self.is_marked && !ymem_memory::is_personal(kind)).then(|| self.scope())
    }
}

pub struct Store {
    pub client: Client,
    setup: Option<Setup>,
}

/// The memory stores of one command, in the order in which they are asked.
pub struct Stores {
    pub all: Vec<Store>,
    /// If set and no server is running, a call waits only briefly for a scan, and a recall uses keywords so that no
    /// model is loaded.
    pub is_hurried: bool,
}

/// What a command was told about which store to use, and as whom.
pub struct StoreOptions<'a> {
    pub config: Option<&'a Path>,
    pub url: Option<&'a str>,
    pub source: Option<&'a str>,
    pub agent: Option<&'a str>,
    pub token: Option<String>,
    /// Whether the command may write. If so, a missing config is created.
    pub writes: bool,
}

impl Stores {
    pub fn choose(project: &Project, options: StoreOptions<'_>) -> anyhow::Result<Self> {
        let agent = options.agent.map(str::parse).transpose().map_err(|problem: String| anyhow!(problem))?;
        let mut setups = Vec::new();
        if let Some(store) = project.store.as_ref().filter(|_| options.source.is_none_or(|source| source == "project"))
        {
            setups.push(Some(Setup::for_project(store)?));
        }
        let file = ymem_config::locate(options.config)?;
        if options.url.is_some() {
            setups.push(None);
        } else if setups.is_empty() {
            setups.push(Some(required_setup(&file, &options)?));
        } else {
            // Beside a project's own store, the config counts only if it has a memory source.
            let has_memory = |setup: &Setup| setup.config.sources.iter().any(|source| source.memory);
            setups.extend(Setup::for_asking(&file)?.filter(has_memory).map(Some));
        }
        let open = |setup: Option<Setup>| {
            let client = match &setup {
                Some(setup) => ymem_api::local_client(setup.clone()),
                None => Client::remote(options.url.unwrap_or_default()),
            };
            Ok(Store { client: client?.with_identity(agent.clone(), options.token.clone()), setup })
        };
        Ok(Self { all: setups.into_iter().map(open).collect::<anyhow::Result<_>>()?, is_hurried: false })
    }

    async fn ask(&self, store: &Store, tool: &str, mut arguments: Map<String, Value>) -> anyhow::Result<Answer> {
        if let Some(setup) = &store.setup {
            let timeout = if self.is_hurried { GLANCE } else { Duration::MAX };
            tokio::time::timeout(timeout, refresh::glance_at_memory(&store.client, setup)).await.unwrap_or(Ok(()))?;
        }
        if self.is_hurried
            && tool == "recall"
            && store.client.owner().await?.is_some_and(|owner| owner.role == Role::Command)
        {
            arguments.insert("mode".to_owned(), "keyword".into());
        }
        ymem_api::call_tool(&store.client, tool, arguments, ymem_api::McpOptions::default())
            .await
            .with_context(|| format!("that server has no tool {tool}; upgrade it"))
    }

    /// Calls `tool` on the first store, and on the second if the first finds nothing. A `recall` search asks both,
    /// splits the character budget between them, and merges their results.
    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> anyhow::Result<Answer> {
        let first = &self.all[0];
        let Some(second) = self.all.get(1) else { return self.ask(first, tool, arguments).await };
        let is_search = tool == "recall" && !arguments.contains_key("id") && !arguments.contains_key("list");
        if is_search {
            return self.recall_from_both(first, second, arguments).await;
        }
        let answer = self.ask(first, tool, arguments.clone()).await?;
        if !is_missing(&answer) {
            return Ok(answer);
        }
        match self.ask(second, tool, arguments).await {
            Ok(other) => Ok(other),
            Err(error) => {
                tell_second_failed(&format!("{error:#}"));
                Ok(answer)
            }
        }
    }

    /// The first store gets two thirds of the budget of characters, and the second gets all that it leaves.
    async fn recall_from_both(
        &self,
        first: &Store,
        second: &Store,
        mut arguments: Map<String, Value>,
    ) -> anyhow::Result<Answer> {
        let budget: usize = arguments
            .get("max_chars")
            .and_then(|value| value.as_str()?.parse().ok())
            .unwrap_or(ymem_memory::DEFAULT_BUDGET);
        arguments.insert("max_chars".to_owned(), (budget * 2 / 3).into());
        let mut answer = self.ask(first, "recall", arguments.clone()).await?;
        if answer.is_error && !is_missing(&answer) {
            return Ok(answer);
        }
        let used = context(&answer).chars().count();
        arguments.insert("max_chars".to_owned(), budget.saturating_sub(used).into());
        match self.ask(second, "recall", arguments).await {
            Ok(more) if is_missing(&answer) => return Ok(more),
            Ok(refused) if refused.is_error => tell_second_failed(&refused.structured["error"].to_string()),
            Ok(more) => merge_recalled(&mut answer, more),
            Err(error) => tell_second_failed(&format!("{error:#}")),
        }
        Ok(answer)
    }

    pub async fn close(self) {
        for store in self.all {
            store.client.close().await;
        }
    }
}

/// Whether the store lacks the record, key or task that was asked for.
fn is_missing(answer: &Answer) -> bool {
    let fields = &answer.structured;
    fields["code"] == "not_found" || (fields["found"] == false && fields["written"] == false)
}

fn context(answer: &Answer) -> &str {
    answer.structured["context"].as_str().unwrap_or_default()
}

fn merge_recalled(answer: &mut Answer, mut more: Answer) {
    for list in ["results", "tasks", "notices", "notice_details"] {
        if let (Value::Array(own), Value::Array(other)) = (&mut answer.structured[list], more.structured[list].take()) {
            own.extend(other);
        }
    }
    let returned = answer.structured["results"].as_array().map_or(0, Vec::len);
    let joined = [context(answer), context(&more)].concat();
    answer.structured["returned"] = returned.into();
    answer.structured["context"] = joined.into();
    answer.text += &more.text;
}

fn tell_second_failed(cause: &str) {
    tell(format_args!("Only the project's store answered: {}", one_line(cause)));
}

/// The config's setup, where there is no other store to ask.
fn required_setup(file: &Path, options: &StoreOptions<'_>) -> anyhow::Result<Setup> {
    if let Some(setup) = Setup::for_asking(file)? {
        return Ok(setup);
    }
    if options.config.is_some() {
        return Err(ConfigError::Missing(file.to_owned()).into());
    }
    if !options.writes {
        anyhow::bail!("there is no memory here yet; run `ymem remember` or `ymem init`, or pass --url or --config");
    }
    Ok(Setup::from_file_or_first_run(file)?)
}
