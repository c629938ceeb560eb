//! `ymem-config token`, `access` and `audit`.

use std::io::Write;

use serde_json::json;
use ymem_cli::program::{print_json, tell};
use ymem_client::{Client, Method};
use ymem_model::{AccessArgs, AccessCheck, AccessExplained, AuditEntry, Audited, Health, Issued, TokenArgs, TokenInfo};
use ymem_text::quoting::one_line;

use crate::args::{AuditOptions, TokenCommand};
use crate::target::Target;
use crate::with_service;

pub async fn token(target: &Target, command: TokenCommand, json: bool) -> anyhow::Result<()> {
    with_service(target.stated()?, async |client| match command {
        TokenCommand::New { agent, group, account, admin, delegate, expires, force } => {
            issue(client, &TokenArgs { agent, groups: group, account, admin, delegate, expires, force }, json).await
        }
        TokenCommand::List => {
            list(&client.request::<Vec<TokenInfo>>(Method::Repeatable, "/local/token/list", &[]).await?, json)
        }
        TokenCommand::Revoke { agent } => {
            let revoked: TokenInfo =
                client.request(Method::Repeatable, "/local/token/revoke", &[("agent", agent)]).await?;
            if json {
                print_json(&revoked)
            } else {
                Ok(writeln!(std::io::stdout(), "Revoked the token of {}.", revoked.agent)?)
            }
        }
    })
    .await
}

async fn issue(client: &Client, args: &TokenArgs, json: bool) -> anyhow::Result<()> {
    let needs_tokens = async || anyhow::Ok(client.request::<Health>(Method::Get, "/health", &[]).await?.needs_tokens());
    let before = needs_tokens().await?;
    let issued: Issued = client.send(Method::Post, "/local/token/new", &[], Some(json!(args))).await?;
    if args.delegate {
        tell(
            "Its holder can act as any agent and group here. Give it only to a server that asks its callers for tokens.",
        );
    }
    if json {
        print_json(&issued)?
    } else {
        writeln!(std::io::stdout(), "{}", issued.token)?
    }
    tell(format_args!(
        "This token of {} is shown only now. It expires at {}.",
        issued.info.agent, issued.info.expires_at
    ));
    match (before, needs_tokens().await?) {
        (false, true) => tell(
            "From now on, every request to the port needs a token. Give each client one with `ymem-config client install --target NAME --token TOKEN`, and --hooks if it has them.",
        ),
        (_, false) => {
            tell("Warning: the server asks for no tokens, because of --no-auth or auth.mode; remove that to use them.")
        }
        _ => {}
    }
    Ok(())
}

fn list(tokens: &[TokenInfo], json: bool) -> anyhow::Result<()> {
    if json {
        return print_json(&json!({ "tokens": tokens }));
    }
    if tokens.is_empty() {
        tell("There are no tokens; issue one with `ymem-config token new --agent ID`.");
    }
    let width = tokens.iter().map(|token| token.agent.len()).max().unwrap_or(0);
    for TokenInfo { agent, account, groups, admin, delegate, state, expires_at, .. } in tokens {
        let rights: Vec<String> = admin
            .then(|| "admin".to_owned())
            .into_iter()
            .chain(delegate.then(|| "delegating".to_owned()))
            .chain(account.iter().map(|account| format!("account {account:?}")))
            .chain(groups.iter().map(|group| format!("@{group}")))
            .collect();
        writeln!(
            std::io::stdout(),
            "{}",
            format!("{agent:width$}  {state:7}  until {expires_at}  {}", rights.join(" ")).trim_end()
        )?;
    }
    Ok(())
}

pub async fn explain(target: &Target, args: AccessArgs, json: bool) -> anyhow::Result<()> {
    let query = [("agent", args.agent), ("source", args.source), ("path", args.path)];
    let explained: AccessExplained =
        with_service(target.stated()?, async |client| client.request(Method::Get, "/access", &query).await).await?;
    if json {
        return print_json(&explained);
    }
    let AccessExplained { agent, account, groups, source, path, exists, may_read, may_write, reading, writing, .. } =
        explained;
    let mut out = std::io::stdout().lock();
    let verdict = match (may_read, may_write) {
        (true, true) => "may read and write",
        (true, false) => "may read",
        (false, true) => "may write but not read",
        (false, false) => "may not read",
    };
    writeln!(out, "{agent} {verdict} {path:?} in {source}.")?;
    if !exists {
        writeln!(out, "Nothing is indexed at that path.")?;
    }
    let account = account.map_or_else(|| "no account".to_owned(), |name| format!("the account {name:?}"));
    writeln!(out, "It has {account}, and the groups {groups:?}.")?;
    for (title, checks) in [("To read", reading), ("To write as well", writing)] {
        if !checks.is_empty() {
            writeln!(out, "\n{title}:")?;
        }
        for AccessCheck { allowed, reason } in checks {
            writeln!(out, "  {:3}  {}", if allowed { "yes" } else { "no" }, one_line(&reason))?;
        }
    }
    Ok(())
}

pub async fn audit(target: &Target, options: AuditOptions, json: bool) -> anyhow::Result<()> {
    let AuditOptions { limit, agent, source, action, after, before, path, offset, refused } = options;
    let given = [
        ("agent", agent),
        ("source", source),
        ("action", action),
        ("after", after),
        ("before", before),
        ("path", path),
    ];
    let mut query: Vec<_> = given.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    query.extend([("limit", limit.to_string()), ("offset", offset.to_string()), ("refused", refused.to_string())]);
    let audited: Audited =
        with_service(target.stated()?, async |client| client.request(Method::Get, "/audit", &query).await).await?;
    if json {
        return print_json(&audited);
    }
    if audited.entries.is_empty() {
        tell("The audit log has no such entries.");
    }
    for AuditEntry { at, agent, peer, action, source, path, detail, outcome, count } in &audited.entries {
        let quoted: String = [source, path, detail].into_iter().flatten().map(|text| format!("  {text:?}")).collect();
        let times = if *count > 1 { format!("  x{count}") } else { String::new() };
        let line = format!("{at}  {}  {peer}  {action}  {outcome}{quoted}{times}", agent.as_deref().unwrap_or("-"));
        writeln!(std::io::stdout(), "{}", one_line(&line))?;
    }
    if let Some(next) = audited.next_offset {
        tell(format_args!("There are older entries; add --offset {next}."));
    }
    Ok(())
}
