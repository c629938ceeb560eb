//! The memory commands.

mod arguments;
pub mod hook;
mod stores;
mod transcript;

use std::io::{IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::{Map, Value};
use tracing::level_filters::LevelFilter;
use ymem_api::Answer;
use ymem_client::Method;
use ymem_memory::Registered;
use ymem_model::{Code, PRIVATE, RECORDS, Refusal};
use ymem_service::Setup;
use ymem_text::quoting::{for_terminal, one_line};

pub use self::arguments::{ToolCall, with_flag_values};
use self::stores::{PROJECT_STORE, Project, StoreOptions, Stores};
use crate::program::{FAILED, NOTHING_FOUND, Outcome, print_json, start_logging, tell, tell_error};

fn project() -> anyhow::Result<Project> {
    Ok(Project::at(&std::env::current_dir().context("the working folder is gone")?))
}

pub async fn run(config: Option<&Path>, call: ToolCall) -> Outcome {
    start_logging(LevelFilter::ERROR);
    let ToolCall { tool, mut arguments, asking, agent } = call;
    let project = project()?;
    let project = if asking.url.is_some() { project.without_store() } else { project };
    let writes = tool.flag().is_some();
    let options = StoreOptions {
        config,
        url: asking.url.as_deref(),
        source: arguments.get("source").and_then(Value::as_str),
        agent: agent.as_deref(),
        token: None,
        writes,
    };
    let stores = Stores::choose(&project, options)?;
    let assumed = settle_scope(tool.name, &project, &mut arguments);
    let action = arguments.get("action").and_then(Value::as_str);
    let is_get = action == Some("get");
    let is_listing = matches!(action, Some("list" | "read")) || arguments.contains_key("list");
    if is_listing && stores.all.len() > 1 {
        tell("This is the project's own store; --source NAME lists another.");
    }
    let answer = stores.call(tool.name, arguments).await;
    stores.close().await;
    if let (Some(scope), Ok(answer)) = (assumed, &answer)
        && answer.structured["returned"] == 0
    {
        tell(format_args!("Only {} and global were asked; --scope all asks every scope.", one_line(&scope)));
    }
    show(answer?, asking.json, is_get)
}

/// Puts the project's scope into the arguments if the user gave none, and returns the scope that it assumed.
fn settle_scope(tool: &str, project: &Project, arguments: &mut Map<String, Value>) -> Option<String> {
    if arguments.contains_key("scope") {
        // The tool asks every scope when it is given none.
        if tool == "recall" && arguments["scope"] == "all" {
            arguments.shift_remove("scope");
        }
        return None;
    }
    let scope = match tool {
        "remember" => project.scope_of(arguments.get("type").and_then(Value::as_str).unwrap_or_default())?,
        "recall" if !arguments.contains_key("list") => project.scope(),
        _ => return None,
    };
    arguments.insert("scope".to_owned(), scope.clone().into());
    Some(scope)
}

/// Rewrites the tool arguments that the server's advice mentions into command-line options.
fn as_options(advice: &str) -> String {
    advice
        .replace("dry_run false", "--dry-run=false")
        .replace("stated_by_user true", "--stated-by-user")
        .replace("agrees_with", "--agrees-with")
        .replace(" supersedes", " --supersedes")
}

fn show(Answer { structured, text, is_error }: Answer, json: bool, is_get: bool) -> Outcome {
    if json {
        print_json(&structured)?;
    }
    if is_error {
        let mut refusal: Refusal = serde_json::from_value(structured)?;
        refusal.error = as_options(&refusal.error);
        let code = if refusal.code == Code::NotFound { NOTHING_FOUND } else { FAILED };
        tell_error("ymem", &refusal.into());
        return Ok(ExitCode::from(code));
    }
    let is_nothing =
        (is_get && structured["found"] == false) || (structured["returned"] == 0 && structured["context"] == "");
    let mut out = std::io::stdout().lock();
    match structured["value"].as_str().filter(|_| is_get) {
        _ if json => {}
        Some(value) if out.is_terminal() => writeln!(out, "{}", for_terminal(value))?,
        Some(value) => out.write_all(value.as_bytes()).and_then(|()| out.flush())?,
        None if is_get => tell("There is no such key."),
        None => {
            let line = |line: &str| if line.starts_with("Notice: ") { as_options(line) } else { line.to_owned() };
            write!(out, "{}", for_terminal(&text.split_inclusive('\n').map(line).collect::<String>()))?;
        }
    }
    Ok(if is_nothing { ExitCode::from(NOTHING_FOUND) } else { ExitCode::SUCCESS })
}

pub async fn register(config: Option<&Path>, id: String, force: bool, source: Option<String>, json: bool) -> Outcome {
    start_logging(LevelFilter::ERROR);
    let options = StoreOptions { config, url: None, source: source.as_deref(), agent: None, token: None, writes: true };
    let client = Stores::choose(&project()?, options)?.all.swap_remove(0).client.into_admin();
    let given = [("agent", Some(id)), ("source", source), ("force", force.then(String::new))];
    let query: Vec<_> = given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let registered = client.request::<Registered>(Method::Repeatable, "/local/memory/iam", &query).await;
    client.close().await;
    match registered? {
        registered if json => print_json(&registered)?,
        Registered { agent, source, .. } => {
            writeln!(std::io::stdout(), "Registered {agent} in {source}. To act as it, set YMEM_AGENT_ID={agent}.")?
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn init(config: Option<&Path>, for_project: bool) -> Outcome {
    let dir = if for_project {
        let store = std::env::current_dir()?.join(PROJECT_STORE);
        ensure!(
            store != ymem_config::home()?,
            "this is your home folder, whose .ymem holds the config; run it in a project's folder"
        );
        let create = || {
            std::fs::create_dir_all(store.join(RECORDS))?;
            // Git does not track an empty folder, so add a .gitkeep. The .gitignore keeps private
            // records out of the repository.
            let files =
                [(format!("{RECORDS}/.gitkeep"), String::new()), (".gitignore".to_owned(), format!("/{PRIVATE}/\n"))];
            files.iter().try_for_each(|(name, text)| {
                if store.join(name).try_exists()? { Ok(()) } else { std::fs::write(store.join(name), text) }
            })
        };
        create().with_context(|| format!("cannot create {}", store.display()))?;
        store
    } else {
        let sources = Setup::from_file_or_first_run(&ymem_config::locate(config)?)?.config.sources;
        let memory = sources.into_iter().find(|source| source.memory);
        memory.context("the config has no memory source; add one with `ymem-config source add NAME --dir DIR --writable --memory`")?.address.as_path()
    };
    writeln!(std::io::stdout(), "Memory is kept in {}", one_line(&dir.to_string_lossy()))?;
    Ok(ExitCode::SUCCESS)
}
