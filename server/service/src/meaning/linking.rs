//! A source's vectors as its shard knows them.

use std::sync::Arc;

use ymem_index::{Linked, Shard, Snapshot};
use ymem_semantic::{Link, Space, Vectors, key_of};

use crate::refusal::Local;
use crate::source::Corpus;

pub(crate) struct Linking {
    pub vectors: Arc<Vectors>,
    /// A text's id means something in one store only, and its passages under one recipe.
    stamp: u64,
}

impl Linking {
    /// `None` unless the source's vectors are open, and in this space.
    pub fn of(corpus: &Corpus, shard: &Shard, space: &Space) -> Option<Self> {
        let vectors = corpus.vectors.load_full().filter(|vectors| vectors.space.is_like(space))?;
        let recipe = shard.recipe();
        let stamp = serde_json::json!([
            corpus.store.epoch(),
            recipe.chunk_size,
            recipe.chunk_overlap,
            recipe.memory,
            ymem_text::ANALYSIS_VERSION
        ]);
        Some(Self { vectors, stamp: key_of(stamp.to_string().as_bytes()) })
    }

    /// The vectors of whatever model. The caller holds `Corpus::embedding`.
    pub fn stored(corpus: &Corpus, shard: &Shard) -> Local<Option<Self>> {
        if corpus.vectors.load().is_none() {
            corpus.vectors.store(Vectors::open_any(corpus.dir())?.map(Arc::new));
        }
        Ok(corpus.vectors.load_full().and_then(|vectors| Self::of(corpus, shard, &vectors.space)))
    }

    pub fn key(&self, text_id: u64, passages: usize) -> u64 {
        // Ids are small and in order, so these cannot collide within a stamp.
        self.stamp ^ (text_id << 24 | passages as u64 & 0xff_ffff)
    }

    /// The key of each file.
    pub fn keys(&self, snapshot: &Snapshot) -> Local<impl Iterator<Item = u64>> {
        Ok(snapshot.texts()?.into_iter().map(|(text_id, passages)| self.key(text_id, passages)))
    }

    /// The share of passages that have their vectors, which is 1 only if all do.
    pub fn share(&self, snapshot: &Snapshot) -> Local<f64> {
        let missing = snapshot.unlinked_passages(self)?;
        Ok(if missing == 0 {
            1.0
        } else {
            ((1.0 - missing as f64 / snapshot.passages() as f64) * 1000.0).floor() / 1000.0
        })
    }

    /// Drops the vectors that no file of `snapshot` has. The caller holds `Corpus::embedding`.
    pub fn compact(&self, corpus: &Corpus, snapshot: &Snapshot) -> Local<()> {
        corpus.vectors.store(Some(Arc::new(self.vectors.keeping(self.keys(snapshot)?)?)));
        Ok(())
    }
}

impl Linked for Linking {
    fn version(&self) -> (u64, usize) {
        (self.vectors.id, self.vectors.document_count())
    }

    fn links(&self, text_id: u64, passages: usize) -> Option<Arc<[Link]>> {
        self.vectors.links(self.key(text_id, passages))
    }
}

/// Leaves no vector of a text that is gone.
pub(crate) fn erase_unused(corpus: &Corpus) -> Local<()> {
    let (_embedding, shard) = (corpus.embedding.lock(), corpus.shard());
    Linking::stored(corpus, &shard)?.map_or(Ok(()), |linking| linking.compact(corpus, &shard.snapshot()))
}
