//! A source over a fake share, for tests.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use ymem_backend::CpuPermits;
use ymem_backend::fake::{FakeBackend, FakeShare};
use ymem_config::{Config, SourceConfig};
use ymem_model::{Code, Role, State, Tally, split};
use ymem_store::{History, Outcome};

use crate::refresh::refresh;
use crate::source::{Catalog, Context, RecordIndexing, ScanJob, ScanRequest, Scope, Settings, Source, Stage};
use crate::write::{Original, WriteOrigin, WriteTransaction};

const NO_RECORDS: RecordIndexing = RecordIndexing { is_record: |_, _| false, labels: |_, _, _| Vec::new() };

/// A real source, store and shard over a fake share. It has no thread: the test runs each refresh.
pub struct Rig {
    pub source: Arc<Source>,
    world: Arc<Mutex<FakeShare>>,
    data: Arc<tempfile::TempDir>,
}

impl Rig {
    pub fn new() -> Self {
        Self::over(Arc::default(), Self::data_folder())
    }

    /// A second server on the same share.
    pub fn neighbour(&self) -> Self {
        Self::over(self.world.clone(), Self::data_folder())
    }

    /// Prefers a folder in memory, since the tests make thousands of commits and fsync costs nothing there.
    fn data_folder() -> Arc<tempfile::TempDir> {
        Arc::new(tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap())
    }

    /// Makes writes fail at once instead of waiting for a scan or a lock.
    pub fn stop_waiting(&self) {
        let settings = self.source.settings();
        let config = Config { io_timeout: 0, ..Config::clone(&settings.config) };
        self.source.reconfigure(Settings::new(Arc::new(config), settings.source.clone(), None, false));
    }

    /// Sets a key of the source's config.
    pub fn configure(&self, change: impl FnOnce(&mut SourceConfig)) {
        let settings = self.source.settings();
        let mut source = settings.source.clone();
        change(&mut source);
        self.source.reconfigure(Settings::new(settings.config.clone(), source, None, false));
    }

    fn over(world: Arc<Mutex<FakeShare>>, data: Arc<tempfile::TempDir>) -> Self {
        let config = ymem_config::parse_config(
            r#"{ "io_timeout": 1, "sources": [{ "name": "nas", "dir": "/mnt/nas" }] }"#,
            "/config.json".as_ref(),
        )
        .unwrap();
        let catalog = Catalog::open(data.path()).unwrap();
        let history = History::open(&data.path().join("history.db")).unwrap();
        // With one thread for documents, a seed always gives the same order of operations.
        let context = Arc::new(Context {
            extractors: CpuPermits::new(1),
            ..Context::new(catalog, history, None, Role::Command, NO_RECORDS)
        });
        let settings = Settings::new(Arc::new(config.clone()), config.sources[0].clone(), None, false);
        Self { source: Source::open(context, settings, |_| Box::new(FakeBackend(world.clone()))), world, data }
    }

    pub fn restart(self) -> Self {
        let shard = self.source.data().unwrap().shard();
        drop(self.source);
        // A merge or the documents' thread may still hold the shard, and with it the shard's lock.
        while Arc::strong_count(&shard) > 1 {
            std::thread::yield_now();
        }
        drop(shard);
        Self::over(self.world, self.data)
    }

    pub fn world(&self) -> MutexGuard<'_, FakeShare> {
        self.world.lock()
    }

    pub fn refresh(&self, request: ScanRequest) -> Tally {
        self.run(&ScanJob { request, scope: None, is_requested: true })
    }

    /// Scans only these paths, as change events for them would cause.
    pub fn look_at<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Tally {
        let mut scope = Scope::new();
        for (dir, name) in paths.into_iter().map(split) {
            scope.entry(dir.to_owned()).or_default().insert(name.to_owned());
        }
        // Only a scan of everything can tell that an outage or a hold is over.
        let scope = (self.source.state_snapshot().state == State::Online).then_some(scope);
        self.run(&ScanJob { request: ScanRequest::default(), scope, is_requested: false })
    }

    fn run(&self, job: &ScanJob) -> Tally {
        let outcome = refresh(&self.source, job).unwrap();
        self.source.runtime.lock().verified = true;
        while self.source.backlog(Stage::Extraction).count() > 0 {
            self.source.scan_queue.dismiss_waiting();
            std::thread::yield_now();
        }
        outcome.tally
    }

    /// The text of every document that a search can reach.
    pub fn indexed(&self) -> BTreeMap<String, String> {
        let data = self.source.data().unwrap();
        let snapshot = data.shard().snapshot();
        let reader = data.store.reader().unwrap();
        let query = ymem_index::Query::parse("md", &Default::default());
        let filter = Default::default();
        let boosts = Default::default();
        let targets = vec![ymem_index::Target { name: "", vector_scorer: None, snapshot: &snapshot, boosts: &boosts }];
        let mut searcher = ymem_index::Searcher::new(targets, &query, &filter).unwrap();
        let deadline = std::time::Instant::now() + Duration::from_secs(600);
        let statistics = searcher.statistics(None, deadline).unwrap();
        let request = ymem_index::LeafRequest { files: 1000, per_document: 1, ..Default::default() };
        let files = searcher.search(&statistics, &request, deadline).unwrap().files;
        let places = files.iter().map(|passages| searcher.place(passages[0].id).unwrap());
        places.map(|place| (place.path, reader.text(ymem_store::TextId(place.text_id), place.bytes).unwrap())).collect()
    }

    fn write<const N: usize>(
        &self,
        paths: [&str; N],
        write: impl FnOnce(&mut WriteTransaction<'_>) -> ymem_model::Result<()>,
    ) -> Result<(), Code> {
        let (mut transaction, _) =
            WriteTransaction::begin(&self.source, WriteOrigin::Tool(None), paths).map_err(|refusal| refusal.code)?;
        write(&mut transaction).map_err(|refusal| refusal.code)?;
        transaction.finish();
        Ok(())
    }

    pub fn append(&self, path: &str, text: &str) -> Result<(), Code> {
        let appended = |old: Option<&Original>| Ok([old.map_or(&[][..], |old| &old.bytes), text.as_bytes()].concat());
        self.write([path], |transaction| transaction.edit("save", path, appended).map(drop))
    }

    pub fn delete(&self, path: &str) -> Result<(), Code> {
        self.write([path], |transaction| match transaction.read(path)? {
            Some(original) => transaction.remove("delete", path, &original),
            None => Ok(()),
        })
    }

    pub fn rename(&self, from: &str, to: &str) -> Result<(), Code> {
        self.write([from, to], |transaction| transaction.rename(from, to).map(drop))
    }

    pub fn last_outcome(&self) -> Outcome {
        self.source.context.history.list(&self.source.data().unwrap().id, None, 1).unwrap()[0].outcome
    }

    /// Whether no lock or temporary file of ymem's is left on the share.
    pub fn is_tidy(&self) -> bool {
        let world = self.world();
        !world.files.keys().chain(&world.folders).any(|path| path.contains(".ymem-"))
    }
}
