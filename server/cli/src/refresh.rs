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
    // The bar is hidden unless stderr is a terminal.
    let bar = ProgressBar::no_length()
        .with_style(ProgressStyle::with_template("{spinner} Indexing {wide_bar} {pos}/{len} files")?);
    let refresh = Refresh { client, sources, full, policy, started, bar };
    let tally = refresh.follow().await;
    refresh.bar.finish_and_clear();
    let tally = tally?;
    let Health { sources, warnings, .. } = refresh.health().await?;
    Ok(Refreshed { tally, seconds: started.elapsed().as_secs_f64(), sources, warnings })
}

/// A refresh that a command asks for and waits on.
struct Refresh<'a> {
    client: &'a Client,
    sources: Option<&'a str>,
    full: bool,
    policy: WaitPolicy,
    started: Instant,
    bar: ProgressBar,
}

impl Refresh<'_> {
    /// Waits for the scans, and then for the work that they leave. `None` if the wait for the scans was cut short.
    async fn follow(&self) -> anyhow::Result<Option<Tally>> {
        let tally = tokio::select! {
            reindexed = self.scan() => reindexed?.tally,
            cut_short = self.watch_until_giving_up() => return cut_short.map(|()| None),
        };
        let mut health = self.health().await?;
        while total(&health, files_left_after_scan) > 0 {
            health = self.tick().await?;
            if self.should_give_up(&health) {
                break;
            }
        }
        Ok(tally)
    }

    async fn scan(&self) -> anyhow::Result<Reindexed> {
        let sources = self.sources.unwrap_or("").to_owned();
        let query = [("source", sources), ("full", self.full.to_string()), ("wait", true.to_string())];
        loop {
            match self.client.request::<Reindexed>(Method::Repeatable, "/reindex", &query).await {
                // Another command owned the data folder and ended during the refresh, so try again.
                Err(error) if error.downcast_ref::<Refusal>().is_some_and(|refusal| refusal.code == Code::Busy) => {
                    tokio::time::sleep(TICK).await
                }
                outcome => return outcome,
            }
        }
    }

    async fn watch_until_giving_up(&self) -> anyhow::Result<()> {
        loop {
            let health = self.tick().await?;
            if self.should_give_up(&health) {
                return Ok(());
            }
        }
    }

    /// The server's health, with only the sources of this refresh.
    async fn health(&self) -> anyhow::Result<Health> {
        let mut health: Health = self.client.request(Method::Get, "/health", &[]).await?;
        if let Some(names) = self.sources {
            let names: Vec<String> = names.split(',').map(|name| name.trim().to_lowercase()).collect();
            health.sources.retain(|source| names.contains(&source.info.name.to_lowercase()));
        }
        Ok(health)
    }

    /// Waits a moment, and moves the bar to where the sources then are.
    async fn tick(&self) -> anyhow::Result<Health> {
        tokio::time::sleep(TICK).await;
        let health = self.health().await?;
        let unread = total(&health, |progress| progress.files_to_read.saturating_sub(progress.files_read));
        let left = unread + total(&health, files_left_after_scan);
        let to_read = total(&health, |progress| progress.files_to_read);
        // The bar never gets shorter, although a source that has finished no longer counts its files.
        let length = to_read.max(left).max(self.bar.length().unwrap_or(0));
        self.bar.set_length(length);
        self.bar.set_position(length - left);
        Ok(health)
    }

    /// Whether some sources are busy, and the policy finds none of them worth waiting for.
    fn should_give_up(&self, health: &Health) -> bool {
        let busy: Vec<(&SourceInfo, Progress)> =
            health.sources.iter().filter_map(|source| Some((&source.info, source.progress?))).collect();
        let is_glance_over = self.policy == WaitPolicy::Glance && self.started.elapsed() > GLANCE;
        let is_not_worth_waiting = |(info, progress): &(&SourceInfo, Progress)| {
            progress.waiting_ms > SILENCE_MS || (is_glance_over && !info.indexing)
        };
        self.policy != WaitPolicy::Unlimited && !busy.is_empty() && busy.iter().all(is_not_worth_waiting)
    }
}

/// Sums a count over the sources that are busy.
fn total(health: &Health, count: fn(&Progress) -> u64) -> u64 {
    health.sources.iter().filter_map(|source| source.progress.as_ref()).map(count).sum()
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
