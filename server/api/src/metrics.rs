//! `/metrics`, for Prometheus.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use ymem_model::{Code, Health, SourceHealth, State};

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

/// Values come from ymem's own tables or are source names, so none needs escaping and no caller can add a series.
type Labels<const N: usize> = [(&'static str, String); N];
type PerSource = (&'static str, &'static str, fn(&SourceHealth) -> u64);

const PER_SOURCE: &[PerSource] = &[
    ("source_up", "0 while a source is offline or held", |source| {
        matches!(source.info.state, State::Online | State::Unverified).into()
    }),
    ("source_documents", "Documents", |source| source.info.doc_count),
    ("source_passages", "Indexed passages", |source| source.chunk_count),
    ("source_skipped", "Files that could not be indexed", |source| source.info.skipped_count as u64),
    ("source_queued", "Documents that wait for extraction or OCR", |source| {
        source.progress.map_or(0, |progress| progress.files_to_extract) + source.ocr_pending as u64
    }),
];

pub(crate) struct Metrics {
    requests: Family<Labels<2>, Counter>,
    calls: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
}

impl Default for Metrics {
    fn default() -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(exponential_buckets(0.001, 2.0, 14));
        Self { requests: Family::default(), calls: Family::default(), seconds: Family::new_with_constructor(histogram) }
    }
}

impl Metrics {
    pub fn answered(&self, route: &'static str, status: u16) {
        self.requests.get_or_create(&[("route", route.to_owned()), ("status", status.to_string())]).inc();
    }

    pub fn called(&self, tool: &'static str, refused: Option<Code>, took: Duration) {
        let outcome = refused.map_or_else(|| "ok".to_owned(), |code| code.to_string());
        self.calls.get_or_create(&[("tool", tool.to_owned()), ("outcome", outcome)]).inc();
        self.seconds.get_or_create(&[("tool", tool.to_owned())]).observe(took.as_secs_f64());
    }

    pub fn render(&self, health: &Health) -> String {
        let mut registry = Registry::with_prefix("ymem");
        registry.register("http_requests", "Requests from the network", self.requests.clone());
        registry.register("tool_calls", "Calls of a tool, by any way in", self.calls.clone());
        registry.register("tool_duration_seconds", "How long they took", self.seconds.clone());
        registry.register("degraded", "1 when something needs an admin", ConstGauge::new(i64::from(health.degraded)));
        for (name, help, measure) in PER_SOURCE {
            let family = Family::<Labels<1>, Gauge>::default();
            for source in &health.sources {
                family.get_or_create(&[("source", source.info.name.clone())]).set(measure(source) as i64);
            }
            registry.register(*name, *help, family);
        }
        let mut text = String::new();
        // Writing to a `String` cannot fail.
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }
}
