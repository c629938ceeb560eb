//! What the config says of one source, in the forms that its users need.

use std::sync::Arc;
use std::time::Duration;

use ymem_backend::rules::Rules;
use ymem_config::{Address, Config, Engine, Share, SourceConfig};
use ymem_index::{Boosts, IndexSettings, Synonyms};
use ymem_store::Retention;
use ymem_text::Vocabulary;

pub struct Settings {
    pub config: Arc<Config>,
    pub source: SourceConfig,
    pub rules: Rules,
    pub index_settings: IndexSettings,
    pub boosts: Boosts,
    pub vocabulary: Vocabulary,
    pub synonyms: Synonyms,
}

impl Settings {
    pub fn new(config: Arc<Config>, source: SourceConfig, data_dir: Option<String>, hides_private: bool) -> Self {
        let scoring = &source.scoring;
        let vocabulary = Vocabulary::new(&config.domain_terms);
        Self {
            rules: Rules::new(&config, &source, data_dir, hides_private),
            index_settings: IndexSettings {
                chunk_size: config.chunk_size,
                chunk_overlap: config.chunk_overlap,
                strip_wikilinks: scoring.strip_wikilinks,
                domain_terms: vocabulary.terms().to_vec(),
                memory: source.memory,
                is_clustered: source.engine == Engine::OpenSearch,
            },
            boosts: Boosts {
                recency_window_days: scoring.recency_window_days as f32,
                recency_bonus: scoring.recency_bonus as f32,
                path_match_bonus: scoring.path_match_bonus as f32,
                historical_keywords: scoring.historical_keywords.clone(),
                historical_penalty: scoring.historical_penalty as f32,
            },
            vocabulary,
            synonyms: Synonyms::new(&config.synonyms),
            source,
            config,
        }
    }

    /// How long the source may make no progress before it is offline.
    pub fn io_timeout(&self) -> Duration {
        match &self.source.address {
            Address::Share(Share { timeout_ms: Some(milliseconds), .. }) => Duration::from_millis(*milliseconds),
            _ => Duration::from_secs(self.config.io_timeout),
        }
    }

    /// A file's address as users' PCs see it, in the style of `open_as` or of the share's own: a URL, a Windows path or a POSIX path.
    /// A member has that of its container.
    pub fn open_path(&self, path: &str) -> Option<String> {
        let given = match (&self.source.open_as, &self.source.address) {
            (Some(given), _) => given.clone(),
            (None, Address::Share(share)) => share.url.for_people(),
            (None, Address::Folder { .. } | Address::Server(_)) => return None,
        };
        let path = ymem_extract::split_member(path).map_or(path, |(container, _)| container);
        let root = given.trim_end_matches(['/', '\\']);
        Some(if given.contains("://") {
            format!("{root}/{}", ymem_config::url_path(path))
        } else if given.contains('\\') || given.ends_with(':') {
            format!("{root}\\{}", path.replace('/', "\\"))
        } else {
            format!("{root}/{path}")
        })
    }

    pub fn retention(&self) -> Retention {
        Retention { days: self.config.history_days, max_bytes: self.config.history_max_mb << 20 }
    }
}
