//! Tables as doc and RTF store them: each row on its own, with the place of each cell's right edge.

use ymem_markdown::{Block, FlowTable, flatten};

/// Edges that are this many twips apart, or less, are one. That is 3 points.
const SAME_EDGE: i32 = 60;

#[derive(Clone, Copy, Default)]
pub struct CellShape {
    pub right: i32,
    /// The cell is a further part of the one above it.
    pub continues_down: bool,
}

#[derive(Default)]
pub struct EdgedRow {
    pub is_header: bool,
    pub shapes: Vec<CellShape>,
    pub cells: Vec<Vec<Block>>,
}

pub fn table_of(rows: Vec<EdgedRow>) -> Vec<Block> {
    let mut edges: Vec<i32> = rows.iter().flat_map(|row| &row.shapes).map(|shape| shape.right).collect();
    edges.sort_unstable();
    edges.dedup_by(|later, earlier| later.abs_diff(*earlier) <= SAME_EDGE.unsigned_abs());
    // Where every row has as many cells, edges that differ are only a matter of looks.
    let is_regular = rows.windows(2).all(|pair| pair[0].cells.len() == pair[1].cells.len());
    let mut table = FlowTable::default();
    for row in rows {
        table.start_row(row.is_header);
        let mut column = 0;
        for (index, content) in row.cells.into_iter().enumerate() {
            let shape = row.shapes.get(index).copied().unwrap_or_default();
            let end = edges.partition_point(|&edge| edge <= shape.right);
            let columns = if is_regular { 1 } else { end.saturating_sub(column).max(1) };
            column += columns;
            if shape.continues_down && flatten(&content).is_empty() {
                table.continue_from_above(columns);
            } else {
                table.push(content, columns, 1);
            }
        }
    }
    table.finish()
}

/// The blocks of a text and its open tables. A table's cell holds such a text in turn.
#[derive(Default)]
pub struct Flow {
    /// The text itself, then the open cell of each table, outermost first.
    levels: Vec<Level>,
}

#[derive(Default)]
struct Level {
    blocks: Vec<Block>,
    rows: Vec<EdgedRow>,
    cells: Vec<Vec<Block>>,
}

impl Flow {
    const MAX_NESTING: usize = 32;

    /// Ends the tables that are deeper than `depth`, and opens those that are missing. Depth 0 is outside any table.
    fn level(&mut self, depth: usize) -> &mut Level {
        let depth = depth.min(Self::MAX_NESTING);
        while self.levels.len() > depth + 1 {
            let Level { blocks, mut rows, cells } = self.levels.pop().unwrap_or_default();
            rows.extend((!cells.is_empty()).then(|| EdgedRow { cells, ..EdgedRow::default() }));
            if let Some(outer) = self.levels.last_mut() {
                outer.blocks.extend(table_of(rows).into_iter().chain(blocks));
            }
        }
        self.levels.resize_with(depth + 1, Level::default);
        &mut self.levels[depth]
    }

    pub fn push(&mut self, depth: usize, blocks: Vec<Block>) {
        self.level(depth).blocks.extend(blocks);
    }

    pub fn end_cell(&mut self, depth: usize) {
        let level = self.level(depth.max(1));
        level.cells.push(std::mem::take(&mut level.blocks));
    }

    pub fn end_row(&mut self, depth: usize, shapes: Vec<CellShape>, is_header: bool) {
        let level = self.level(depth.max(1));
        level.rows.push(EdgedRow { is_header, shapes, cells: std::mem::take(&mut level.cells) });
    }

    pub fn finish(mut self) -> Vec<Block> {
        std::mem::take(&mut self.level(0).blocks)
    }
}
