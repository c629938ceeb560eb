//! What every route shares, and the step from a tool's name to the service's method.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use serde::Serialize;
use serde_json::{Map, Value};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use ymem_service::{
    Caller, Code, Deleted, Document, Found, Merged, Recent, Refusal, Renamed, Replaced, Result, Role, Saved, Service,
    Sources,
};

use crate::arguments::Arguments;
use crate::tools::{Effect, SEARCH, Tool};

pub(crate) struct App {
    pub service: Arc<Service>,
    pub role: Role,
    pub stop: CancellationToken,
    pub requests: AtomicUsize,
    /// Reads are bound by the CPU and each holds buffers, so one for each core is enough.
    readers: Semaphore,
}

#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Reply {
    Found(Found),
    Document(Document),
    Sources(Sources),
    Recent(Recent),
    Saved(Saved),
    Replaced(Replaced),
    Renamed(Renamed),
    Merged(Merged),
    Deleted(Deleted),
}

impl App {
    pub fn new(service: Arc<Service>, role: Role) -> Arc<Self> {
        let readers = Semaphore::new(std::thread::available_parallelism().map_or(1, usize::from));
        Arc::new(Self { service, role, stop: CancellationToken::new(), requests: AtomicUsize::new(0), readers })
    }

    /// Runs a use case off the async threads. It runs to its end even if the client leaves.
    pub async fn run<T: Send + 'static>(
        &self,
        use_case: impl FnOnce(&Service) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let service = self.service.clone();
        tokio::task::spawn_blocking(move || use_case(&service)).await.map_err(failed)?
    }

    pub async fn call(&self, tool: &'static Tool, caller: Caller, given: Map<String, Value>) -> Result<Reply> {
        let _permit = if tool.effect == Effect::Reads { self.readers.acquire().await.ok() } else { None };
        // A search takes milliseconds, and handing it to another thread and back would add a good part to that.
        if tool.name == SEARCH.name {
            return std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
                dispatch(&self.service, tool, &caller, given)
            }))
            .map_err(failed)?;
        }
        self.run(move |service| {
            dispatch(service, tool, &caller, given).map_err(|refusal| match tool.effect {
                Effect::Reads => refusal,
                Effect::Writes(flag) | Effect::Deletes(flag) => {
                    refusal.with(flag, false).with("writable_sources", service.writable_sources(&caller))
                }
            })
        })
        .await
    }
}

fn failed<E>(_: E) -> Refusal {
    Refusal::new(Code::Internal, "the server failed on this request; its log has the cause")
}

fn dispatch(service: &Service, tool: &Tool, caller: &Caller, given: Map<String, Value>) -> Result<Reply> {
    let mut arguments = Arguments::read(tool.params, given)?;
    // A misspelt expected_version must not turn into a blind overwrite.
    if let Some(problem) = arguments.unknown.first().filter(|_| tool.effect != Effect::Reads) {
        return Err(Refusal::new(Code::InvalidArgument, format!("nothing was written. {problem}")));
    }
    let mut reply = match tool.name {
        "search" => Reply::Found(service.search(caller, arguments.parse()?)?),
        "get-document" => Reply::Document(service.get_document(caller, arguments.parse()?)?),
        "list-sources" => Reply::Sources(service.list_sources(caller, arguments.parse()?)?),
        "recent" => Reply::Recent(service.recent(caller, arguments.parse()?)?),
        "save" => Reply::Saved(service.save(caller, arguments.parse()?)?),
        "replace" => Reply::Replaced(service.replace(caller, arguments.parse()?)?),
        "rename" => Reply::Renamed(service.rename(caller, arguments.parse()?)?),
        "merge" => Reply::Merged(service.merge(caller, arguments.parse()?)?),
        "delete" => Reply::Deleted(service.delete(caller, arguments.parse()?)?),
        other => return Err(Refusal::new(Code::Internal, format!("the tool {other} has no handler"))),
    };
    if let Reply::Found(Found { notices, .. })
    | Reply::Document(Document { notices, .. })
    | Reply::Recent(Recent { notices, .. }) = &mut reply
    {
        notices.append(&mut arguments.unknown);
    }
    Ok(reply)
}
