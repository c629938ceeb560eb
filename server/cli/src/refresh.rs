//! Runs a refresh from the terminal, with a progress bar and then a summary.

use std::io::Write;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;
use ymem_client::{Client, Method};
use ymem_model::{Code, Health, Progress, Refusal, Reindexed, Role, SourceHealth, SourceInfo, Tally, counted};
use ymem_service::Setup;
use ymem_text::quoting::one_line;

use crate::program::print_json;

const TICK: Duration = Duration::from_millis(100);
/// A source that has not answered for this long counts as hung. Unless the policy is `Unlimited`, the
/// command stops waiting for it.
const SILENCE_MS: u64 = 800;
/// How long a search waits for changes to a source that is already indexed.
const GLANCE: Duration = Duration::from_secs(2);
const SKIPS_SHOWN: usize = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WaitPolicy {
    /// Wait until every scan has finished or failed.
    Unlimited,
    /// Wait while the scans make progress, but not for a source that hangs.
    WhileMoving,
    /// Like `WhileMoving` while a source is first indexed. Otherwise, wait no longer than `GLANCE`.
    Glance,
}

#[derive(Serialize)]
pub struct Refreshed {
    /// `None` if the wait was cut short.
    #[serde(flatten)]
    pub tally: Option<Tally>,
    pub seconds: f64,
    pub sources: Vec<SourceHealth>,
    pub warnings: Vec<String>,
}

/// Refreshes the sources briefly if no server is running, since nothing else has scanned them lately.
pub async fn glance(client: &Client, sources: Option<&str>) -> anyhow::Result<()> {
    if client.owner().await?.is_some_and(|owner| owner.role == Role::Command) {
        // Errors are ignored here. The request that follows reports them in its refusal or its notices.
        let _ = run(client, sources, false, WaitPolicy::Glance).await;
    }
    Ok(())
}

/// Like `glance`, for the memory sources only.
pub async fn glance_at_memory(client: &Client, setup: &Setup) -> anyhow::Result<()> {
    let names: Vec<&str> =
        setup.config.sources.iter().filter(|source| source.memory).map(|source| source.name.as_str()).collect();
    if names.is_empty() { Ok(()) } else { glance(client, Some(&names.join(","))).await }
}

/// Refreshes `sources`, which is a comma-separated list of names, or all sources if it is `None`.
pub async fn run(client: &Client, sources: Option<&str>, full: bool, policy: WaitPolicy) -> anyhow::Result<Refreshed> {
    let started = Instant::now();
    let query = [("source", sources.unwrap_or("").to_owned()), ("full", full.to_string()), ("wait", true.to_string())];
    let refresh = async {
        loop {
            match client.request::<Reindexed>(Method::Repeatable, "/reindex", &query).await {
                // Another command owned the data folder and ended during the refresh, so try again.
                Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == Code::Busy) => {
                    tokio::time::sleep(TICK).await
                }
                outcome => return outcome,
            }
        }
    };
    let look = async || {
        let mut health: Health = client.request(Method::Get, "/health", &[]).await?;
        health.sources.retain(|source| {
            sources.is_none_or(|names| {
                names.split(',').any(|name| name.trim().to_lowercase() == source.info.name.to_lowercase())
            })
        });
        anyhow::Ok(health)
    };
    // Hidden unless stderr is a terminal.
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{spinner} Indexing {wide_bar} {pos}/{len} files")?);
    let watch = async |until_extracted: bool| {
        loop {
            tokio::time::sleep(TICK).await;
            let health = look().await?;
            let busy: Vec<(&SourceInfo, Progress)> =
                health.sources.iter().filter_map(|source| Some((&source.info, source.progress?))).collect();
            let total = |count: fn(&Progress) -> u64| busy.iter().map(|(_, progress)| count(progress)).sum::<u64>();
            let left = total(|progress| {
                progress.files_to_read.saturating_sub(progress.files_read)
                    + progress.files_to_index
                    + progress.files_to_extract
            });
            let length = total(|progress| progress.files_to_read).max(left).max(bar.length().unwrap_or(0));
            bar.set_length(length);
            bar.set_position(length - left);
            if until_extracted && total(files_left_after_scan) == 0 {
                return Ok(());
            }
            let is_not_worth_waiting = |(info, progress): &(&SourceInfo, Progress)| {
                progress.waiting_ms > SILENCE_MS
                    || (policy == WaitPolicy::Glance && !info.indexing && started.elapsed() > GLANCE)
            };
            if policy != WaitPolicy::Unlimited && !busy.is_empty() && busy.iter().all(is_not_worth_waiting) {
                return anyhow::Ok(());
            }
        }
    };
    let finish = async {
        let tally = tokio::select! {
            reindexed = refresh => reindexed?.tally,
            cut_short = watch(false) => return cut_short.map(|()| None),
        };
        if look()
            .await?
            .sources
            .iter()
            .any(|source| source.progress.is_some_and(|progress| files_left_after_scan(&progress) > 0))
        {
            watch(true).await?;
        }
        Ok(tally)
    };
    let tally = finish.await;
    bar.finish_and_clear();
    let tally = tally?;
    let Health { sources, warnings, .. } = look().await?;
    Ok(Refreshed { tally, seconds: started.elapsed().as_secs_f64(), sources, warnings })
}

/// Documents are read, and a cluster is fed, after the scan has ended.
fn files_left_after_scan(progress: &Progress) -> u64 {
    progress.files_to_extract + progress.files_to_index
}

/// Waits until all sources with semantic search are embedded, or until the model or the disk keeps failing. Returns the
/// server's health at that point.
pub async fn embed(client: &Client) -> anyhow::Result<Health> {
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{spinner} {msg} {wide_bar} {pos}/{len} passages")?);
    loop {
        let goes_on: bool = client.request(Method::Repeatable, "/local/embed", &[]).await?;
        let health: Health = client.request(Method::Get, "/health", &[]).await?;
        let is_over =
            |source: &SourceHealth| source.embedded.is_none_or(|share| share == 1.0) || source.error.is_some();
        let sources = || health.sources.iter().filter_map(|source| Some((source.chunk_count, source.embedded?)));
        if !goes_on || health.sources.iter().all(is_over) {
            bar.finish_and_clear();
            return Ok(health);
        }
        bar.set_length(sources().map(|(passages, _)| passages).sum());
        bar.set_position(sources().map(|(passages, share)| (passages as f64 * share) as u64).sum());
        bar.set_message(
            health.model_activity.map_or_else(|| "Embedding".to_owned(), |activity| format!("The model is {activity}")),
        );
        tokio::time::sleep(TICK).await;
    }
}

pub fn report(refreshed: &Refreshed, json: bool) -> anyhow::Result<()> {
    if json {
        return print_json(refreshed);
    }
    let mut out = std::io::stdout().lock();
    refreshed.sources.iter().try_for_each(|source| describe(&mut out, source))?;
    refreshed.warnings.iter().try_for_each(|warning| writeln!(out, "Warning: {}", one_line(warning)))?;
    let skipped: usize = refreshed.sources.iter().map(|source| source.info.skipped_count).sum();
    match refreshed.tally {
        Some(Tally { new, changed, removed, .. }) => {
            writeln!(
                out,
                "{new} new, {changed} changed, {removed} removed, {skipped} skipped in {:.1} s",
                refreshed.seconds
            )?;
        }
        None => writeln!(out, "A source is not answering; it will be indexed when it does.")?,
    }
    Ok(())
}

/// Prints a source's state, and the files that it skipped with the reasons.
pub fn describe(out: &mut impl Write, source: &SourceHealth) -> std::io::Result<()> {
    let info = &source.info;
    writeln!(
        out,
        "{}: {}, {} in {}",
        info.name,
        info.state,
        counted(info.doc_count, "document"),
        one_line(source.dir.as_deref().unwrap_or_default())
    )?;
    let mut lines: Vec<String> = info.unavailable_reason.iter().chain(&source.error).cloned().collect();
    lines.dedup();
    lines.extend(source.progress.map(|progress| {
        format!(
            "refreshing: {} of {} read, {} to extract",
            progress.files_read,
            counted(progress.files_to_read, "file"),
            counted(progress.files_to_extract, "document")
        )
    }));
    lines.extend(source.embedded.map(|share| match share {
        0.0 => "semantic search is on; a running server embeds it, and so does `ymem index`".to_owned(),
        _ => format!("{:.0}% embedded for semantic search", (share * 100.0).floor()),
    }));
    lines.extend(source.cluster.as_ref().map(|cluster| match (cluster.fault, cluster.behind) {
        (Some(fault), _) => {
            format!("its OpenSearch cluster {fault}; it catches up by itself, and `ymem-config doctor` says more")
        }
        (None, 0) => "its text is indexed by OpenSearch".to_owned(),
        (None, behind) => format!("{} to send to OpenSearch", counted(behind, "change")),
    }));
    if source.ocr_pending > 0 {
        lines.push(format!("{} waiting for OCR", counted(source.ocr_pending, "file")));
    }
    lines.extend(
        info.skipped.iter().take(SKIPS_SHOWN).map(|skipped| format!("skipped {}: {}", skipped.path, skipped.reason)),
    );
    if info.skipped_count > SKIPS_SHOWN {
        lines.push(format!("and {} more skipped; --json lists up to 100", info.skipped_count - SKIPS_SHOWN));
    }
    lines.extend(info.ignored.iter().map(|ignored| format!("ignored {}: {}", ignored.count, ignored.reason)));
    lines.iter().try_for_each(|line| writeln!(out, "  {}", one_line(line)))
}
