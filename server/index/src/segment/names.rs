//! Loads the paths of a segment's files, when they are first needed.

use std::ops::Range;

use tantivy::schema::IndexRecordOption;
use ymem_query::Names;

use super::View;
use crate::schema::{FIELDS, key};
use crate::{Result, damaged};

/// Deleted and hidden files are there too.
pub(super) fn load(view: View<'_>) -> Result<Names> {
    // The dictionary gives the paths in their own order, and they are wanted in that of the files.
    let mut buffer = String::new();
    let mut places: Vec<Range<usize>> = vec![0..0; view.files.len()];
    let keys = view.inverted(FIELDS.key)?;
    view.keys(key::PATH, |term, info| {
        let start = buffer.len();
        buffer.push_str(&term[key::PATH.len()..]);
        let mut postings = keys.read_block_postings_from_terminfo(info, IndexRecordOption::Basic).map_err(damaged)?;
        while !postings.docs().is_empty() {
            postings.docs().iter().for_each(|&first| places[view.file_of(first)] = start..buffer.len());
            postings.advance();
        }
        Ok(())
    })?;

    Ok(Names::new(places.into_iter().map(|place| &buffer[place])))
}
