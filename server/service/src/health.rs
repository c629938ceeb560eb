//! The state of the whole service.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Map, Value, json};
use ymem_auth::{Caller, Gate, Rank, Visibility};
use ymem_model::{
    ClusterHealth, Health, IndexInfo, Progress, PublicHealth, Result, Role, SourceHealth, State, VERSION, time,
};
use ymem_opensearch::ClusterError;
use ymem_remote::RemoteSource;
use ymem_sync::{Source, Stage};

use crate::listing::describe;
use crate::{Service, access, effective_settings};

/// Totals over everything that the caller may search.
pub(crate) fn index_info(service: &Service, caller: &Caller) -> IndexInfo {
    let mut built_at = 0;
    let mut doc_count = 0;
    let mut chunk_count = 0;
    for source in service.gate(caller).sources {
        let Ok(data) = source.data() else { continue };
        let (documents, passages) = Visibility::of(caller, &source).counts(&data);
        doc_count += documents;
        chunk_count += passages;
        built_at = data.built_at.load(Ordering::Relaxed).max(built_at);
    }
    IndexInfo { built_at: (built_at > 0).then(|| time::show(built_at)), doc_count, chunk_count }
}

/// A summary over all sources, for monitors without a token. Since anyone may ask, it reads no store and no index.
pub fn public_health(service: &Service) -> PublicHealth {
    public_health_of(service, &service.sources(), &service.remotes())
}

fn public_health_of(service: &Service, sources: &[Arc<Source>], remotes: &[Arc<RemoteSource>]) -> PublicHealth {
    let is_unwell = |source: &Arc<Source>| {
        let state = source.state_snapshot().state;
        let has_cluster_fault = source.feeders().iter().any(|feeder| feeder.error().is_some());
        matches!(state, State::Offline | State::Held) || source.runtime.lock().fault.is_some() || has_cluster_fault
    };
    let is_unverified = |source: &Arc<Source>| !source.runtime.lock().verified;
    PublicHealth {
        status: "ok".to_owned(),
        degraded: has_own_fault(service)
            || sources.iter().any(is_unwell)
            || remotes.iter().any(|remote| !remote.last_known(false).available)
            || access::needs_admin(service, sources),
        version: VERSION.to_owned(),
        rebuilding: sources.iter().any(|source| source.is_refreshing()),
        verifying: service.context.role != Role::Command
            && (sources.iter().any(is_unverified) || remotes.iter().any(|remote| !remote.is_verified())),
    }
}

/// Whether something other than a source needs an admin.
fn has_own_fault(service: &Service) -> bool {
    let has_bad_config = service.config_error.lock().is_some();
    has_bad_config
        || service.context.history.check_in_place().is_err()
        || !service.models.failures(&service.config()).is_empty()
}

/// As `health`, refused to those who may not use the admin routes.
pub fn health_for_metrics(service: &Service, caller: &Caller) -> Result<Health> {
    caller.require(Rank::Operator).map(|()| health(service, caller))
}

/// How many folders change events would have to watch.
pub fn watched_folders(service: &Service, caller: &Caller) -> u64 {
    let is_local = |data: &ymem_sync::SourceData| {
        data.with_persisted(|persisted| {
            persisted
                .root_identity
                .as_ref()
                .and_then(|root_identity| root_identity.mount.as_ref())
                .is_some_and(ymem_backend::Mount::is_local_disk)
        })
    };
    let count = |source: &Arc<Source>| {
        source.read(|data, reader| Ok(if is_local(data) { reader.folder_count()? } else { 0 })).ok()
    };
    service.gate(caller).sources.iter().filter_map(count).sum()
}

/// The state of the server and of the caller's sources.
pub fn health(service: &Service, caller: &Caller) -> Health {
    let mut health = full_health(service, caller);
    if caller.rank < Rank::Operator {
        hide_what_is_for_admins(&mut health);
    }
    health
}

/// Removes the fields that name the server's paths, or could name sources that the caller may not read.
fn hide_what_is_for_admins(health: &mut Health) {
    const HIDDEN_SETTINGS: [&str; 7] =
        ["data_dir", "opensearch", "tls", "audit", "semantic", "allowed_hosts", "allowed_origins"];
    health.config_file = None;
    health.config_error = None;
    health.warnings.clear();
    health.model_errors.clear();
    health.settings.retain(|key, _| !HIDDEN_SETTINGS.contains(&key.as_str()));
    health.settings["auth"] = json!({ "mode": health.settings["auth"]["mode"] });
    for source in &mut health.sources {
        source.dir = None;
        if source.error.is_some() {
            source.error = Some("a fault in the data folder; tell an admin".to_owned());
        }
    }
}

fn full_health(service: &Service, caller: &Caller) -> Health {
    let config = service.config();
    let Gate { sources: readable, remotes, .. } = service.gate(caller);
    // These are read before the counts, so that the counts are final whenever `rebuilding` and `verifying` are false.
    let PublicHealth { status, version, rebuilding, verifying, .. } = public_health_of(service, &readable, &remotes);
    let model_errors = service.models.failures(&config);
    let mut warnings = server_warnings(service);
    warnings.extend(model_errors.clone());
    // These may name folders that others must not know of.
    let is_admin = caller.rank == Rank::Admin;
    if is_admin {
        warnings.extend(access::server_warnings(service));
    }

    let mut sources = Vec::new();
    let mut textless = 0;
    let mut build_seconds: f64 = 0.0;
    for source in &readable {
        let (health, own_textless) = source_health(service, caller, source);
        sources.push(health);
        textless += own_textless;
        build_seconds = build_seconds.max(source.runtime.lock().build_seconds);
        warnings.extend(source_warnings(source, is_admin));
    }

    let mut index = index_info(service, caller);
    let cached_docs = index.doc_count.saturating_sub(textless);
    for remote in &remotes {
        let health = crate::remotes::health(caller, remote);
        index.doc_count += health.info.doc_count;
        sources.push(health);
    }
    let is_unwell = |source: &SourceHealth| {
        let has_cluster_fault = source.cluster.as_ref().is_some_and(|cluster| cluster.fault.is_some());
        matches!(source.info.state, State::Offline | State::Held) || source.error.is_some() || has_cluster_fault
    };
    let config_error = service.config_error.lock().clone();
    Health {
        status,
        degraded: has_own_fault(service) || sources.iter().any(is_unwell) || access::needs_admin(service, &readable),
        service: "ymem".to_owned(),
        version,
        built_at: index.built_at,
        build_seconds: (build_seconds * 1000.0).round() / 1000.0,
        doc_count: index.doc_count,
        file_count: sources.iter().map(|source| source.info.file_count).sum(),
        chunk_count: index.chunk_count,
        cached_docs,
        rebuilding,
        verifying,
        config_file: service.file.as_ref().map(|file| file.display().to_string()),
        config_error,
        warnings,
        model_activity: service.models.activity(&config),
        model_errors,
        sources,
        settings: settings_in_force(service, &readable),
    }
}

/// The health of one source, and how many of its documents have no text.
fn source_health(service: &Service, caller: &Caller, source: &Source) -> (SourceHealth, u64) {
    let settings = source.settings();
    let visibility = Visibility::of(caller, source);
    let data = source.data().ok();
    let (_, chunk_count) = data.as_ref().map(|data| visibility.counts(data)).unwrap_or_default();
    let embedded = data.as_ref().filter(|_| settings.source.semantic).and_then(|data| {
        let snapshot = visibility.snapshot(data).ok()?;
        let share = service.models.embedded_share(source, data, &snapshot)?;
        // Files that are stored but not yet indexed have no vectors, so the share must stay below 1.
        Some(if data.lag() > 0 { share.min(0.999) } else { share })
    });
    let (info, textless) = describe(caller, source);
    let files_to_extract = source.backlog(Stage::Extraction).count() as u64;
    let ocr_pending = source.backlog(Stage::Ocr).count();
    let is_refreshing = source.is_refreshing();
    let cluster = data.as_ref().filter(|data| !data.feeders.all().is_empty()).map(|data| ClusterHealth {
        behind: data.feeders.lag(data.store.counts().seq),
        fault: data.feeders.error().map(|error| error.fault),
    });
    let files_to_send = cluster.as_ref().filter(|cluster| cluster.fault.is_none()).map_or(0, |cluster| cluster.behind);
    let runtime = source.runtime.lock();
    let scanned = runtime.progress.unwrap_or_default();
    let progress = Progress {
        files_to_index: scanned.files_to_index.max(data.map_or(0, |data| data.lag())).max(files_to_send),
        waiting_ms: runtime.waiting_since.map_or(0, |since| since.elapsed().as_millis() as u64),
        files_to_extract,
        ..scanned
    };
    // Work is not counted by who may see its files.
    let hides_files = settings.source.is_restricted() && !visibility.is_all();
    let (progress, ocr_pending) = if hides_files { Default::default() } else { (progress, ocr_pending) };
    let health = SourceHealth {
        info,
        dir: Some(settings.source.address.to_string()),
        chunk_count,
        progress: is_refreshing.then_some(progress),
        ocr_pending,
        embedded,
        cluster: cluster.map(|own| ClusterHealth { behind: if hides_files { 0 } else { own.behind }, ..own }),
        error: runtime.fault.clone(),
    };
    (health, textless)
}

fn server_warnings(service: &Service) -> Vec<String> {
    let mut warnings = service.config().warnings.clone();
    warnings.extend_from_slice(&service.start_warnings);
    for key in service.awaiting_restart() {
        warnings.push(format!("the change of {key} takes effect after a restart"));
    }
    if let Err(error) = service.context.history.check_in_place() {
        warnings.push(format!("writes are refused, as history.db is gone: {error}"));
    }
    warnings
}

fn source_warnings(source: &Source, with_access: bool) -> Vec<String> {
    let name = source.name();
    let mut warnings = Vec::new();
    if let Some(fault) = &source.runtime.lock().ocr_fault {
        warnings.push(format!("source \"{name}\" sets ocr, but its scans are not read: {fault}"));
    }
    if let Ok(data) = source.data() {
        let describe =
            |error: ClusterError| format!("source \"{name}\": its OpenSearch cluster {error}; {}", error.advice());
        warnings.extend(data.feeders.error().map(describe));
        warnings.extend(data.warnings.lock().iter().map(|text| format!("source \"{name}\": {text}")));
    }
    if with_access {
        warnings.extend(access::source_warnings(source).iter().map(|text| format!("source \"{name}\": {text}")));
    }
    warnings
}

/// The config's settings, with what the command line has changed. Of the sources it has only their scoring.
fn settings_in_force(service: &Service, sources: &[Arc<Source>]) -> Map<String, Value> {
    let config = service.config();
    let scoring_of = |source: &Arc<Source>| (source.name(), json!(source.settings().source.scoring));
    let scoring: Map<String, Value> = sources.iter().map(scoring_of).collect();
    let mut settings = effective_settings(&config);
    settings.shift_remove("sources");
    settings["host"] = service.authenticator.exposure.host(&config).into();
    settings["port"] = service.port().into();
    settings["auth"]["mode"] = json!(service.auth_mode());
    settings["scoring"] = json!({ "default": config.scoring, "sources": scoring });
    settings
}
