//! `ymem hook`. An agent's client waits for it on every turn, so it always exits with success, and within a deadline.

use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Once;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::{Map, Value, json};
use ymem_model::digest;

use super::stores::{Project, StoreOptions, Stores};
use super::transcript;
use crate::args::Hook;
use crate::program::{tell, tell_error};

/// This leaves time for the process to start and exit, so that the whole hook takes under 2 s.
const DEADLINE: Duration = Duration::from_millis(1850);
const MAX_INPUT_BYTES: u64 = 8 << 20;
const QUERY_CHARS: usize = 500;
const PROMPT_BUDGET: &str = "2000";
/// Codex cuts a hook's context at 10,000 bytes, which Chinese reaches within the default budget of characters.
const MAX_CONTEXT_BYTES: usize = 9500;
const SESSIONS_KEPT: Duration = Duration::from_secs(30 * 86_400);

/// Prints the hook's JSON reply. Only the first call prints anything, since a client expects exactly one reply.
fn print(output: &Value) {
    static PRINTED: Once = Once::new();
    PRINTED.call_once(|| drop(writeln!(std::io::stdout(), "{}", ymem_text::quoting::json(output.to_string()))));
}

pub async fn run(config: Option<&Path>, args: Hook) -> ExitCode {
    let give_up = || {
        print(&json!({}));
        std::process::exit(0)
    };
    std::panic::set_hook(Box::new(move |_| give_up()));
    std::thread::spawn(move || {
        std::thread::sleep(DEADLINE);
        give_up()
    });
    if let Err(error) = serve(config, &args).await {
        tell_error("ymem hook", &error);
    }
    print(&json!({}));
    ExitCode::SUCCESS
}

async fn serve(config: Option<&Path>, args: &Hook) -> anyhow::Result<()> {
    let mut text = String::new();
    std::io::stdin().take(MAX_INPUT_BYTES).read_to_string(&mut text)?;
    let input: Value =
        serde_json::from_str(text.trim_start_matches('\u{feff}')).context("stdin is not the client's JSON")?;
    let project = Project::at(&input["cwd"].as_str().map_or_else(std::env::current_dir, |dir| Ok(dir.into()))?);
    let token = args
        .token_file
        .as_ref()
        .map(|file| std::fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display())));
    let url = args.url.as_deref();
    let source = args.source.as_deref();
    let agent = args.agent.as_deref();
    let stores = Stores::choose(
        &project,
        StoreOptions { config, url, source, agent, token: token.transpose()?, writes: false },
    )?;
    let turn = Turn { stores: Stores { is_hurried: true, ..stores }, project, input, source };
    let outcome = match args.event.as_str() {
        "session-start" => turn.recall("SessionStart", None).await,
        "prompt" => turn.recall("UserPromptSubmit", Some(turn.input["prompt"].as_str().unwrap_or_default())).await,
        "stop" => turn.store_requests().await,
        other => Err(anyhow::anyhow!("there is no hook {other:?}; use session-start, prompt or stop")),
    };
    turn.stores.close().await;
    outcome
}

struct Turn<'a> {
    stores: Stores,
    project: Project,
    input: Value,
    source: Option<&'a str>,
}

impl Turn<'_> {
    async fn call(&self, tool: &str, mut arguments: Value) -> anyhow::Result<Value> {
        arguments["source"] = self.source.into();
        Ok(self.stores.call(tool, serde_json::from_value::<Map<_, _>>(arguments)?).await?.structured)
    }

    async fn recall(&self, event: &str, prompt: Option<&str>) -> anyhow::Result<()> {
        let mut arguments = json!({ "scope": self.project.scope() });
        if let Some(prompt) = prompt {
            let query: String =
                ymem_statement::without_injected(prompt).trim().replace('"', " ").chars().take(QUERY_CHARS).collect();
            if query.trim().is_empty() {
                return Ok(());
            }
            // The agent did not ask for this recall, so `peek` keeps it from counting as a use of the records.
            arguments["query"] = query.into();
            arguments["limit"] = 5.into();
            arguments["max_chars"] = PROMPT_BUDGET.into();
            arguments["peek"] = true.into();
        }
        let mut recalled = self.call("recall", arguments.clone()).await?;
        while let Some(context) = recalled["context"].as_str().filter(|context| context.len() > MAX_CONTEXT_BYTES) {
            let max_chars = context.chars().count() * MAX_CONTEXT_BYTES / context.len();
            arguments["max_chars"] = max_chars.to_string().into();
            arguments["peek"] = true.into();
            recalled = self.call("recall", arguments.clone()).await?;
        }
        ensure!(recalled["error"].is_null(), "{}", recalled["error"]);
        if recalled["context"] != ""
            && (prompt.is_none() || recalled["returned"] != 0 || recalled["tasks"][0].is_string())
        {
            let event = self.input["hook_event_name"].as_str().unwrap_or(event);
            print(
                &json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": recalled["context"] } }),
            );
        }
        Ok(())
    }

    async fn store_requests(&self) -> anyhow::Result<()> {
        let text = |key: &str| self.input[key].as_str().unwrap_or_default();
        let mut messages = transcript::user_messages(Path::new(text("transcript_path")));
        messages.push(text("prompt").to_owned());
        // Skip requests that were already handled. They stay in the transcript, and would bring back a record that has
        // since been forgotten.
        let handled = Handled::of(&[text("session_id"), text("transcript_path")])?;
        for request in messages.iter().flat_map(|message| ymem_statement::requests_in(message)) {
            if handled.has(&request.statement) {
                continue;
            }
            let scope = self.project.scope_of(request.kind);
            let private = request.is_private.then_some(true);
            let arguments = json!({ "statement": request.statement, "type": request.kind, "scope": scope, "private": private, "stated_by_user": true, "origin": "the user asked, in a session" });
            match self.call("remember", arguments).await? {
                result if result["error"].is_null() || result["code"] == "secret" => handled.add(&request.statement)?,
                // Report other refusals and do not work around them. For example, a preference from an agent with no id
                // cannot be private, and must not be stored as shared.
                result => tell(format_args!("ymem hook: {}", result["error"])),
            }
        }
        Ok(())
    }
}

/// Tracks which requests to remember something were already handled in a session. Each has an empty
/// file, named by a hash.
struct Handled {
    dir: PathBuf,
    session: String,
}

impl Handled {
    fn of(session: &[&str]) -> anyhow::Result<Self> {
        Ok(Self { dir: ymem_config::home()?.join("hooks"), session: digest(session) })
    }

    fn file(&self, statement: &str) -> PathBuf {
        self.dir.join(digest(&[&self.session, statement]))
    }

    fn has(&self, statement: &str) -> bool {
        self.file(statement).try_exists().unwrap_or(false)
    }

    fn add(&self, statement: &str) -> std::io::Result<()> {
        std::fs::create_dir_all(&self.dir)?;
        for entry in std::fs::read_dir(&self.dir)?.flatten() {
            if entry.metadata()?.modified()?.elapsed().is_ok_and(|age| age > SESSIONS_KEPT) {
                std::fs::remove_file(entry.path())?;
            }
        }
        std::fs::write(self.file(statement), "")
    }
}
