//! The use cases for a source on another server. That server does the work, under its own rights as well as this one's.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};
use ymem_auth::Caller;
use ymem_model::{
    Code, Document, Folder, Item, ListArgs, Notice, Queried, ReadArgs, Recent, RecentArgs, Refusal, Result,
    SkippedFiles, SourceHealth, SourceInfo, Sources, State, TableArgs, View, ViewArgs,
};
use ymem_remote::{Failure, RemoteSource, Visit};

use crate::Service;
use crate::write::check_may_delete;

/// Has the server of the source that `arguments` name run a tool. `None` if that source is not on another server, or
/// the tool is not one that passes whole.
///
/// Memory is only read this way. With an ordinary token all callers here are one agent there, so what one of them
/// remembered in private would be shown to the others.
pub fn forward(
    service: &Service,
    caller: &Caller,
    tool: &str,
    arguments: &Map<String, Value>,
) -> Option<Result<Value>> {
    let deletes = matches!(tool, "merge" | "delete");
    let writes = deletes || matches!(tool, "save" | "replace" | "rename" | "restore");
    let source = arguments.get("source")?.as_str().filter(|_| writes || matches!(tool, "recall" | "memory-read"))?;
    let mut visit = service.gate(caller).visit(source)?;
    let mut arguments = json!(arguments);
    arguments["source"] = visit.remote_name().into();
    if deletes && let Err(refusal) = check_may_delete(service) {
        return Some(Err(refusal));
    }
    Some(if writes { visit.write(tool, arguments) } else { read(visit, tool, arguments) })
}

fn read<T: DeserializeOwned>(mut visit: Visit, tool: &str, arguments: impl Serialize) -> Result<T> {
    visit.tool(tool, arguments).map_err(|failure| visit.refusal(failure))
}

/// Refuses a diff of two files that are not on one server.
pub(crate) fn check_comparison(service: &Service, caller: &Caller, args: &ReadArgs) -> Result<()> {
    let Some((other, _)) = args.compare.as_deref().and_then(|other| other.split_once(':')) else { return Ok(()) };
    let gate = service.gate(caller);
    let [own_server, other_server] =
        [&args.source, other].map(|name| gate.visit(name).map(|visit| visit.source.name()));
    if own_server != other_server && (other_server.is_some() || gate.readable_source(other).is_ok()) {
        let error = "a file on another server can be compared only within its own source; read both with get-document";
        return Err(Refusal::new(Code::InvalidArgument, error));
    }
    Ok(())
}

pub(crate) fn get_document(visit: Visit, args: ReadArgs) -> Result<Document> {
    let own_prefix = format!("{}:", visit.source.name());
    let compare = args.compare.map(|other| other.strip_prefix(&own_prefix).unwrap_or(&other).to_owned());
    let args = ReadArgs { source: visit.remote_name(), compare, ..args };
    read(visit, "get-document", args)
}

pub(crate) fn query_table(visit: Visit, args: TableArgs) -> Result<Queried> {
    let args = TableArgs { source: visit.remote_name(), ..args };
    read(visit, "query-table", args)
}

pub(crate) fn view(mut visit: Visit, ViewArgs { path, at, until, line, .. }: ViewArgs) -> Result<View> {
    let [source, path] = [visit.remote_name(), path].map(|text| ymem_config::url_path(&text));
    let line = line.map(|line| format!("&line={line}")).unwrap_or_default();
    let outcome = visit.route(&format!("/view?source={source}&path={path}&at={at}&until={until}{line}"), None);
    let mut view: View = outcome.map_err(|failure| visit.refusal(failure))?;
    for item in view.markup.iter_mut().flatten() {
        if let Item::Open { url, .. } = item {
            url.take_if(|url| !ymem_text::is_web_address(url));
        }
    }
    Ok(view)
}

/// The source as its server shows it to this caller, and the folder that `args` names. `None` if it is not for them.
pub(crate) fn list(visit: &mut Visit, args: Option<&ListArgs>) -> Result<Option<(SourceInfo, Option<Folder>)>> {
    let named = args.map(|args| ListArgs { source: Some(visit.remote_name()), ..args.clone() });
    match visit.tool::<Sources>("list-sources", named.unwrap_or_default()) {
        Ok(Sources { sources, folder, .. }) => Ok(visit.source.own_among(sources).map(|info| (info, folder))),
        Err(failure @ Failure::Refused(_)) if args.is_some() => Err(visit.refusal(failure)),
        Err(failure) if args.is_some_and(|args| args.path.is_some()) => Err(visit.refusal(failure)),
        Err(failure) => {
            let unavailable_reason = Some(failure.reason());
            let last = visit.source.last_known(false);
            Ok(Some((SourceInfo { state: State::Offline, available: false, unavailable_reason, ..last }, None)))
        }
    }
}

pub(crate) fn skipped(mut visit: Visit, offset: usize) -> Result<SkippedFiles> {
    let source = ymem_config::url_path(&visit.remote_name());
    visit.route(&format!("/skipped?source={source}&offset={offset}"), None).map_err(|failure| visit.refusal(failure))
}

pub(crate) fn recent(visit: &mut Visit, limit: usize) -> std::result::Result<Recent, Option<Notice>> {
    let args = RecentArgs { source: Some(visit.remote_name()), limit: Some(limit) };
    visit.tool("recent", args).map_err(|failure| visit.notice(failure))
}

/// It is as of the last probe, since `/health` waits for no other server.
pub(crate) fn health(caller: &Caller, remote: &RemoteSource) -> SourceHealth {
    SourceHealth {
        info: remote.last_known(caller.may_write_remote(remote)),
        dir: Some(remote.config.address.to_string()),
        chunk_count: 0,
        progress: None,
        ocr_pending: 0,
        embedded: None,
        cluster: None,
        error: None,
    }
}
