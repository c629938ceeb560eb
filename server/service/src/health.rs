//! The state of the whole service.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Map, json};
use ymem_auth::{Caller, Rank, Visibility};
use ymem_model::{Health, IndexInfo, Progress, PublicHealth, Result, Role, SourceHealth, State, VERSION, time};
use ymem_sync::{Source, Stage};

use crate::listing::describe;
use crate::{Service, effective_settings};

/// What the caller may search, in sum.
pub(crate) fn index_info(service: &Service, caller: &Caller) -> IndexInfo {
    let (mut built_at, mut doc_count, mut chunk_count) = (0, 0, 0);
    for source in service.gate(caller).sources {
        let Ok(data) = source.data() else { continue };
        let (documents, passages) = Visibility::of(caller, &source).counts(&data);
        (doc_count, chunk_count) = (doc_count + documents, chunk_count + passages);
        built_at = data.built_at.load(Ordering::Relaxed).max(built_at);
    }
    IndexInfo { built_at: (built_at > 0).then(|| time::show(built_at)), doc_count, chunk_count }
}

/// Of all sources, so that a monitor needs no token. Since anyone may ask, it reads no store and no index.
pub fn public_health(service: &Service) -> PublicHealth {
    public_health_of(service, &service.sources())
}

fn public_health_of(service: &Service, sources: &[Arc<Source>]) -> PublicHealth {
    let is_unwell = |source: &Arc<Source>| {
        let state = source.state_snapshot().state;
        matches!(state, State::Offline | State::Held) || source.runtime.lock().fault.is_some()
    };
    let is_unverified = |source: &Arc<Source>| !source.runtime.lock().verified;
    PublicHealth {
        status: "ok".to_owned(),
        degraded: has_own_fault(service) || sources.iter().any(is_unwell),
        version: VERSION.to_owned(),
        rebuilding: sources.iter().any(|source| source.is_refreshing()),
        verifying: service.context.role != Role::Command && sources.iter().any(is_unverified),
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

pub fn health(service: &Service, caller: &Caller) -> Health {
    let mut health = full_health(service, caller);
    // These name the server's paths, and could name sources that the caller may not read.
    if caller.rank < Rank::Operator {
        (health.config_file, health.config_error, health.warnings) = (None, None, Vec::new());
        health.model_errors.clear();
        health.settings.retain(|key, _| {
            !["data_dir", "tls", "audit", "semantic", "allowed_hosts", "allowed_origins"].contains(&key.as_str())
        });
        health.settings["auth"] = json!({ "mode": service.auth_mode() });
        for source in &mut health.sources {
            (source.dir, source.error) =
                (None, source.error.take().map(|_| "a fault in the data folder; tell an admin".to_owned()));
        }
    }
    health
}

fn full_health(service: &Service, caller: &Caller) -> Health {
    let (config, readable) = (service.config(), service.gate(caller).sources);
    // Read before the counts, so that the counts are final whenever these are false.
    let PublicHealth { status, version, rebuilding, verifying, .. } = public_health_of(service, &readable);
    let mut warnings = [&config.warnings[..], &service.start_warnings].concat();
    warnings.extend(
        service.awaiting_restart().into_iter().map(|key| format!("the change of {key} takes effect after a restart")),
    );
    let lost_history = service.context.history.check_in_place().err();
    warnings.extend(lost_history.iter().map(|error| format!("writes are refused, as history.db is gone: {error}")));
    let model_activity = service.models.activity(&config);
    let model_errors = service.models.failures(&config);
    warnings.extend(model_errors.clone());
    let (mut textless, mut build_seconds, mut scoring, mut sources) = (0, 0.0, Map::new(), Vec::new());
    for source in &readable {
        let (settings, data) = (source.settings(), source.data().ok());
        let chunk_count = data.as_ref().map_or(0, |data| Visibility::of(caller, source).counts(data).1);
        let embedded = data.as_ref().filter(|_| settings.source.semantic).and_then(|data| {
            let share =
                service.models.embedded_share(source, data, &*Visibility::of(caller, source).snapshot(data).ok()?)?;
            // What is stored and not indexed yet has no vectors either.
            Some(if data.lag() > 0 { share.min(0.999) } else { share })
        });
        let (info, own_textless) = describe(service, caller, source);
        let (files_to_extract, ocr_pending) =
            (source.backlog(Stage::Extraction).count() as u64, source.backlog(Stage::Ocr).count());
        let (is_refreshing, runtime) = (source.is_refreshing(), source.runtime.lock());
        if runtime.lacks_ocr {
            warnings.push(format!(
                "source \"{}\" sets ocr; install tesseract-ocr, tesseract-ocr-chi-sim and poppler-utils",
                info.name
            ));
        }
        let progress = is_refreshing.then(|| runtime.progress.unwrap_or_default());
        let lag = data.as_ref().map_or(0, |data| data.lag());
        let waiting_ms = runtime.waiting_since.map_or(0, |since| since.elapsed().as_millis() as u64);
        textless += own_textless;
        build_seconds = runtime.build_seconds.max(build_seconds);
        scoring.insert(info.name.clone(), json!(settings.source.scoring));
        warnings.extend(
            data.iter()
                .flat_map(|data| data.warnings.lock().clone())
                .map(|text| format!("source \"{}\": {text}", info.name)),
        );
        sources.push(SourceHealth {
            info,
            dir: Some(settings.source.dir.display().to_string()),
            chunk_count,
            progress: progress.map(|progress| Progress {
                files_to_index: progress.files_to_index.max(lag),
                waiting_ms,
                files_to_extract,
                ..progress
            }),
            ocr_pending,
            embedded,
            error: runtime.fault.clone(),
        });
    }
    let mut settings = effective_settings(&config);
    settings.shift_remove("sources");
    settings["host"] = service.authenticator.exposure.host(&config).into();
    settings["port"] = service.port().into();
    settings["auth"]["mode"] = json!(service.auth_mode());
    settings["scoring"] = json!({ "default": config.scoring, "sources": scoring });
    let (index, config_error) = (index_info(service, caller), service.config_error.lock().clone());
    let is_unwell =
        |source: &SourceHealth| matches!(source.info.state, State::Offline | State::Held) || source.error.is_some();
    Health {
        status,
        degraded: has_own_fault(service) || sources.iter().any(is_unwell),
        service: "ymem".to_owned(),
        version,
        built_at: index.built_at,
        build_seconds: (build_seconds * 1000.0).round() / 1000.0,
        doc_count: index.doc_count,
        chunk_count: index.chunk_count,
        cached_docs: index.doc_count.saturating_sub(textless),
        rebuilding,
        verifying,
        config_file: service.file.as_ref().map(|file| file.display().to_string()),
        config_error,
        warnings,
        model_activity,
        model_errors,
        sources,
        settings,
    }
}
