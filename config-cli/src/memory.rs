//! `ymem-config memory` and `grant`.

use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use serde_json::{Value, json};
use ymem_cli::program::{print_json, tell};
use ymem_cli::refresh;
use ymem_client::{Client, Method};
use ymem_import::{Batch, Options};
use ymem_memory::import::Report;
use ymem_memory::{Export, Purged, Registered};
use ymem_model::counted;
use ymem_service::Setup;
use ymem_text::quoting::one_line;

use crate::args::{MemoryCommand, MemoryStore};
use crate::{load, with_service};

/// How many items an import sends in one request. Each request costs one commit of the index.
const ITEMS_AT_ONCE: usize = 500;

type Query = Vec<(&'static str, String)>;

async fn with_store<T>(
    file: &Path,
    store: MemoryStore,
    create: bool,
    ask: impl AsyncFnOnce(&Client, Query) -> anyhow::Result<T>,
) -> anyhow::Result<T> {
    let setup = match &store.project {
        Some(dir) => Setup::for_project(
            &dir.join(".ymem")
                .canonicalize()
                .context("there is no store there; run `ymem init --project` in that folder")?,
        )?,
        None if create => Setup::from_file_or_first_run(file)?,
        None => load(file)?,
    };
    with_service(setup.clone(), async |client| {
        refresh::glance_at_memory(client, &setup).await?;
        ask(client, store.source.map(|source| ("source", source)).into_iter().collect()).await
    })
    .await
}

pub async fn run(file: &Path, store: MemoryStore, command: MemoryCommand, json: bool) -> anyhow::Result<()> {
    match command {
        MemoryCommand::Export { out } => export(file, store, &out, json).await,
        MemoryCommand::Import { path, owner, shared } => {
            let owner =
                owner.map(|id| id.parse()).transpose().map_err(|problem: String| anyhow!("--owner: {problem}"))?;
            let batch = read(&path, &Options { owner, shared })
                .map_err(|problem| anyhow!("nothing was imported from {}, as {problem}", path.display()))?;
            with_store(file, store, true, async |client, query| import(client, &query, batch, json).await).await
        }
        MemoryCommand::Purge { id } => {
            let purge = async |client: &Client, mut query: Query| {
                query.extend(id.map(|id| ("id", id)));
                client.request::<Purged>(Method::Post, "/local/memory/purge", &query).await
            };
            let purged = with_store(file, store, false, purge).await?;
            say(
                json,
                &purged,
                format!(
                    "Erased {} from the history and the index. Backups and exports still have them.",
                    counted(purged.paths.len(), "file")
                ),
            )
        }
    }
}

fn say(json: bool, result: &impl serde::Serialize, text: String) -> anyhow::Result<()> {
    if json { print_json(result) } else { Ok(writeln!(std::io::stdout(), "{}", one_line(&text))?) }
}

async fn export(file: &Path, store: MemoryStore, out: &Path, json: bool) -> anyhow::Result<()> {
    let extension = out.extension().unwrap_or_default().to_ascii_lowercase();
    ensure!(extension == "zip" || extension == "json", "--out must end in .zip or .json");
    let export: Export = with_store(file, store, false, async |client, query| {
        client.request(Method::Repeatable, "/local/memory/export", &query).await
    })
    .await?;
    let bytes = if extension == "zip" { export.to_zip()? } else { serde_json::to_vec_pretty(&export)? };
    ymem_config::write_atomically(&std::path::absolute(out)?, &bytes)
        .with_context(|| format!("cannot write {}", out.display()))?;
    for notice in export.notices.iter() {
        tell(one_line(notice));
    }
    for path in export.left_out.iter() {
        tell(format_args!("Left out {}: it is not plain text, so copy it yourself.", one_line(path)));
    }
    let result = json!({ "out": out.to_string_lossy(), "files": export.files.len(), "left_out": export.left_out });
    say(
        json,
        &result,
        format!("Exported {}, private ones too, to {}.", counted(export.files.len(), "file"), out.display()),
    )
}

fn read(path: &Path, options: &Options) -> ymem_import::Outcome<Batch> {
    if path != Path::new("-") {
        return ymem_import::read(path, options);
    }
    let mut bytes = Vec::new();
    std::io::stdin()
        .take(ymem_import::MAX_BYTES + 1)
        .read_to_end(&mut bytes)
        .map_err(|error| format!("it cannot be read: {error}"))?;
    ymem_import::read_bytes("stdin", bytes, options)
}

async fn import(client: &Client, query: &Query, batch: Batch, json: bool) -> anyhow::Result<()> {
    let mut report = Report { skipped: batch.skipped, ..Report::default() };
    for items in batch.items.chunks(ITEMS_AT_ONCE) {
        match client.send::<Report>(Method::Repeatable, "/local/memory/import", query, Some(json!(items))).await {
            Ok(part) => {
                report.added += part.added;
                report.unchanged += part.unchanged;
                report.skipped.extend(part.skipped);
            }
            Err(error) if report.added == 0 => return Err(error),
            Err(error) => bail!("the import stopped part of the way, and can be run again: {error:#}"),
        }
    }
    let mut result = json!(report);
    result["format"] = Value::from(batch.format);
    result["warnings"] = json!(batch.warnings);
    batch.warnings.iter().for_each(|warning| tell(format_args!("Warning: {warning}")));
    let added = report.added;
    let unchanged = report.unchanged;
    let skipped = report.skipped.len();
    say(json, &result, format!("From {}: {added} added, {unchanged} already there, {skipped} skipped.", batch.format))?;
    if !json {
        for skip in &report.skipped {
            writeln!(std::io::stdout(), "{}", one_line(&format!("  {}: {}", skip.item, skip.reason)))?;
        }
    }
    Ok(())
}

pub async fn grant(
    file: &Path,
    store: MemoryStore,
    [reader, owner]: [String; 2],
    revoke: bool,
    json: bool,
) -> anyhow::Result<()> {
    let text = format!("{reader} may {}read what is private to {owner}.", if revoke { "no longer " } else { "" });
    let grant = async |client: &Client, mut query: Query| {
        query.extend(
            [("reader", reader), ("owner", owner)].into_iter().chain(revoke.then(|| ("revoke", String::new()))),
        );
        client.request::<Registered>(Method::Repeatable, "/local/memory/grant", &query).await
    };
    say(json, &with_store(file, store, false, grant).await?, text)
}
