//! Turns files into a new segment, on the caller's thread.

use std::path::Path;
use std::sync::Arc;

use tantivy::SegmentReader;
use tantivy::index::{Segment, SegmentMeta};
use tantivy::indexer::{AddOperation, SegmentWriter};
use ymem_ranking::executor::BusyCore;

use crate::describer::{Describer, File};
use crate::schema::{FIELDS, read_tokens};
use crate::segment::Rows;
use crate::{IndexSettings, Result, unwritable};

/// Only sizes the writer's first hash table. It does not limit the size of a segment.
const TABLE_BUDGET_BYTES: usize = 4 << 20;

/// A finished segment that is not part of its shard yet.
pub struct Built(pub(crate) SegmentMeta);

pub struct SegmentBuilder {
    /// The shard's folder.
    dir: Arc<Path>,
    segment: Segment,
    writer: SegmentWriter,
    describer: Describer,
    is_clustered: bool,
    _busy: BusyCore,
}

impl SegmentBuilder {
    pub(crate) fn new(dir: Arc<Path>, segment: Segment, index_settings: &IndexSettings) -> Result<Self> {
        Ok(Self {
            writer: SegmentWriter::for_segment(TABLE_BUDGET_BYTES, segment.clone()).map_err(unwritable)?,
            dir,
            segment,
            describer: Describer::new(index_settings),
            is_clustered: index_settings.is_clustered,
            _busy: BusyCore::take(),
        })
    }

    pub fn add(&mut self, file: &File<'_>) -> Result<()> {
        let fields = &*FIELDS;
        self.describer.describe(file, |mut document, tokens| {
            if self.is_clustered {
                // Reading a query must not wait for the cluster, and depends on which flags the files have.
                let flags = read_tokens(tokens.grams).filter(|(_, term)| term.starts_with('-'));
                flags.for_each(|(_, flag)| document.add_text(fields.grams, flag));
            } else {
                document.add_text(fields.body, tokens.body);
                document.add_text(fields.grams, tokens.grams);
                document.add_text(fields.heading, tokens.heading);
                document.add_text(fields.linked, tokens.linked);
            }
            self.writer.add_document(AddOperation { document, opstamp: 0 }).map_err(unwritable)
        })
    }

    pub fn finish(self) -> Result<Built> {
        let passages = self.writer.max_doc();
        self.writer.finalize().map_err(unwritable)?;
        let segment = self.segment.with_max_doc(passages);
        store_rows(&self.dir, &segment)?;
        Ok(Built(segment.meta().clone()))
    }
}

/// Writes a new segment's rows, so that no search has to.
pub(crate) fn store_rows(dir: &Path, segment: &Segment) -> Result<()> {
    if !Rows::are_stored_for(segment.meta().max_doc()) {
        return Ok(());
    }
    SegmentReader::open(segment).and_then(|reader| Rows::open(dir, &reader)).map(drop).map_err(unwritable)
}
