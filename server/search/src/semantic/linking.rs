//! Finds the vectors that belong to each file of a source's shard.

use std::sync::Arc;

use ymem_index::{Shard, Snapshot, VectorLinks};
use ymem_semantic::{Link, Space, Vectors, key_of};
use ymem_sync::{DataResult, SourceData};

pub struct Linking {
    pub vectors: Arc<Vectors>,
    /// A hash of the store's epoch and the chunking settings. It is part of each key, since text
    /// ids and passages are valid only for those.
    stamp: u64,
}

impl Linking {
    /// `None` unless the source's vectors are open, and in this space.
    pub fn of(data: &SourceData, shard: &Shard, space: &Space) -> Option<Self> {
        let vectors = data.vectors.load_full().filter(|vectors| vectors.space.is_like(space))?;
        let index_settings = shard.index_settings();
        let stamp = serde_json::json!([
            data.store.epoch(),
            index_settings.chunk_size,
            index_settings.chunk_overlap,
            index_settings.memory,
            ymem_text::ANALYSIS_VERSION
        ]);
        Some(Self { vectors, stamp: key_of(stamp.to_string().as_bytes()) })
    }

    /// Opens the stored vectors, whichever model made them. The caller holds `SourceData::embedding`.
    pub fn stored(data: &SourceData, shard: &Shard) -> DataResult<Option<Self>> {
        if data.vectors.load().is_none() {
            data.vectors.store(Vectors::open_any(data.dir())?.map(Arc::new));
        }
        Ok(data.vectors.load_full().and_then(|vectors| Self::of(data, shard, &vectors.space)))
    }

    pub fn key(&self, text_id: u64, passages: usize) -> u64 {
        // Text ids are small sequential numbers, so keys with the same stamp do not collide.
        self.stamp ^ (text_id << 24 | passages as u64 & 0xff_ffff)
    }

    /// The key of each file.
    pub fn keys(&self, snapshot: &Snapshot) -> DataResult<impl Iterator<Item = u64>> {
        Ok(snapshot.texts()?.into_iter().map(|(text_id, passages)| self.key(text_id, passages)))
    }

    /// The share of passages that have their vectors, which is 1 only if all do.
    pub fn share(&self, snapshot: &Snapshot) -> DataResult<f64> {
        let missing = snapshot.unlinked_passages(self)?;
        Ok(if missing == 0 {
            1.0
        } else {
            ((1.0 - missing as f64 / snapshot.passages() as f64) * 1000.0).floor() / 1000.0
        })
    }

    /// Drops the vectors that no file of `snapshot` has. The caller holds `SourceData::embedding`.
    pub fn compact(&self, data: &SourceData, snapshot: &Snapshot) -> DataResult<()> {
        data.vectors.store(Some(Arc::new(self.vectors.keeping(self.keys(snapshot)?)?)));
        Ok(())
    }
}

impl VectorLinks for Linking {
    fn version(&self) -> (u64, usize) {
        (self.vectors.id, self.vectors.document_count())
    }

    fn links(&self, text_id: u64, passages: usize) -> Option<Arc<[Link]>> {
        self.vectors.links(self.key(text_id, passages))
    }
}

/// Erases the vectors of every text that is no longer in the shard.
pub fn erase_unused(data: &SourceData) -> DataResult<()> {
    let _embedding = data.embedding.lock();
    let shard = data.shard();
    Linking::stored(data, &shard)?.map_or(Ok(()), |linking| linking.compact(data, &shard.snapshot()))
}
