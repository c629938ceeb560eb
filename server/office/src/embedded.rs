//! Objects that one document embeds in another: a sheet, a text, or a chart of Microsoft Graph.

use std::collections::BTreeMap;
use std::io::Cursor;

use ymem_markdown::{Block, Row, Table};

use crate::binary::{slice, u16_at};
use crate::sheets::{all_records, flagged_text};
use crate::{CompoundFile, ReadEmbedded};

/// The version at the start of a chart's stream. That of a workbook is lower.
const GRAPH_VERSION: u16 = 0x0680;
const NUMBER: u16 = 0x0003;
const LABEL: u16 = 0x0204;
/// A chart's sheet has at most this many rows and columns.
const GRAPH_EXTENT: u16 = 4000;

/// `None` if the object is of a kind that is not read.
pub fn read_object(file: &[u8], embedded: ReadEmbedded<'_>) -> Option<Block> {
    let mut streams = CompoundFile::new(Cursor::new(file)).ok();
    let mut stream = |name: &str| streams.as_mut()?.open_stream_by_path(name).ok();
    if let Some(chart) = stream("Workbook").filter(|stream| u16_at(stream, 4) == Some(GRAPH_VERSION)) {
        return graph(&chart).map(Block::Table);
    }
    // A file of Office 2007 or later is kept whole in one stream.
    let package = stream("Package");
    embedded(package.as_deref().unwrap_or(file)).ok().map(Block::Markdown)
}

/// The data of a chart ([MS-OGRAPH]). A cell has its row, its column, three bytes of format, and its value.
fn graph(stream: &[u8]) -> Option<Table> {
    let mut rows = BTreeMap::<u16, Vec<String>>::new();
    for (kind, cell) in all_records(stream) {
        let text = match kind {
            NUMBER => f64::from_le_bytes(*slice(cell, 7, 8)?.first_chunk()?).to_string(),
            LABEL => flagged_text(cell.get(8..)?),
            _ => continue,
        };
        let column = usize::from(u16_at(cell, 2).filter(|&column| column < GRAPH_EXTENT)?);
        let cells = rows.entry(u16_at(cell, 0).filter(|&row| row < GRAPH_EXTENT)?).or_default();
        cells.resize(cells.len().max(column + 1), String::new());
        cells[column] = text;
    }
    let rows: Vec<Row> = rows.into_iter().map(|(row, cells)| Row::new(usize::from(row) + 1, cells)).collect();
    (!rows.is_empty()).then(|| Table { rows, header_rows: 1, ..Table::default() })
}
