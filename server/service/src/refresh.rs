//! Asking for a refresh, and accepting removals that are on hold.

use std::time::{Duration, Instant};

use ymem_auth::{Action, Caller, Rank, Selection, Visibility};
use ymem_index::side_by_side;
use ymem_model::{Code, Confirmed, Refusal, Reindexed, Result, State, Tally};
use ymem_sync::{ScanRequest, Source, Stage};

use crate::Service;

const DOCUMENT_GRACE: Duration = Duration::from_secs(1);

fn stopped<E>(_: E) -> Refusal {
    Refusal::new(Code::Busy, "the source was stopped before its refresh ended; ask again")
}

/// Asks for a scan of each source. With `wait`, it returns when scans that began after this call have ended.
pub fn reindex(service: &Service, caller: &Caller, sources: Option<&str>, full: bool, wait: bool) -> Result<Reindexed> {
    caller.require(Rank::Operator)?;
    let Selection { sources, visits } = service.gate(caller).select(sources)?;
    // Another server scans its own sources, so it is only looked at.
    side_by_side(visits.iter().filter(|_| wait), |visit| visit.source.probe());
    let requests: Vec<_> =
        sources.iter().map(|source| source.scan_queue.request(ScanRequest { full, confirm: false })).collect();
    let merged = requests.iter().any(|(_, merged)| *merged);
    let mut tally = None;
    if wait {
        let outcomes: Vec<Result<Tally>> = requests.iter().map(|(done, _)| done.recv().map_err(stopped)?).collect();
        // Waits briefly for queued documents. A longer queue is not waited for, and shows as `rebuilding`.
        let deadline = Instant::now() + DOCUMENT_GRACE;
        while Instant::now() < deadline && sources.iter().any(|source| source.backlog(Stage::Extraction).count() > 0) {
            std::thread::sleep(Duration::from_millis(10));
        }
        for feeder in sources.iter().flat_map(|source| source.feeders()) {
            feeder.await_rest();
        }
        let sum = tally.insert(Tally::default());
        for one in outcomes {
            let one = one?;
            sum.files_read += one.files_read;
            sum.new += one.new;
            sum.changed += one.changed;
            sum.removed += one.removed;
        }
    }
    Ok(Reindexed {
        index_refresh: if merged { "merged" } else { "started" }.to_owned(),
        mode: if full { "full" } else { "incremental" }.to_owned(),
        tally,
        notices: sources
            .iter()
            .filter(|_| wait)
            .filter_map(|source| Visibility::of(caller, source).state_snapshot(source).notice(&source.name()))
            .collect(),
    })
}

/// Accepts the removals that are on hold, and that the folders which rules have lost are gone. With `unmounted`, it also
/// accepts that the folder has left its mount.
pub fn confirm(service: &Service, caller: &Caller, source: &str, unmounted: bool) -> Result<Confirmed> {
    caller.require(Rank::Admin)?;
    let source = service.gate(caller).readable_source(source)?;
    let name = source.name();
    let scan = |source: &Source, confirm| {
        source.scan_queue.request(ScanRequest { full: false, confirm }).0.recv().map_err(stopped)?
    };
    // A folder that is lost only by the scans below is not accepted, since the admin has not been told of it.
    let rules = source.data()?.rule_folders.lost();
    let mut removed = 0;
    if unmounted {
        source.report(source.data()?.update_persisted(|persisted| persisted.root_identity = None))?;
        removed += scan(&source, false)?.removed;
    }
    if source.state_snapshot().state == State::Held {
        removed += scan(&source, true)?.removed;
    }
    let source_state = source.state_snapshot();
    if source_state.state == State::Offline {
        let next = if source_state.is_mount_gone() {
            ", or pass --unmounted if its files have left that mount for good"
        } else {
            ""
        };
        let reason = source_state.reason.unwrap_or_default();
        let error = format!("source \"{name}\" is offline, so there is nothing to confirm: {reason}{next}");
        return Err(Refusal::new(Code::SourceUnavailable, error));
    }
    let data = source.data()?;
    source.report(data.rule_folders.change(&data.store, |tracked| {
        tracked.iter_mut().filter(|(path, _)| rules.contains(path)).for_each(|(_, folder)| folder.accept_loss());
    }))?;
    let gone =
        if rules.is_empty() { String::new() } else { format!(", and the folders of the rules {rules:?} are gone") };
    let detail = format!("{removed} files left the index{gone}");
    service.audit(caller, Action { source: Some(&name), detail: Some(&detail), ..Action::change("confirm") }, None);
    Ok(Confirmed {
        notices: source_state.notice(&name).into_iter().collect(),
        source: name,
        state: source_state.state,
        removed,
        rules,
    })
}
