//! The `query-table` use case. It reads the store, never the source.

use std::time::{Duration, Instant};

use ymem_auth::{Caller, Visibility};
use ymem_model::{Code, Notice, Notices, Queried, Refusal, Result, Rows, TableArgs};
use ymem_table::{Grid, Limits, Table};
use ymem_text::fold;

use crate::Service;
use crate::read::{Body, CHOICES_OFFERED, find_document, reading_notices, state_notice};

const DEFAULT_ROWS: usize = 100;
const MAX_ROWS: usize = 2000;
const SAMPLE_ROWS: usize = 5;
/// Without a query, the types of a table's columns are judged by this many rows.
const ROWS_TYPED: usize = 2000;
const MAX_CELLS: usize = 5_000_000;
const MAX_SQL_CHARS: usize = 10_000;
/// No sheet can have this name.
const ALL_SHEETS: &str = "*";

pub fn query_table(service: &Service, caller: &Caller, args: TableArgs) -> Result<Queried> {
    let config = service.config();
    let deadline = Instant::now() + Duration::from_millis(config.search_timeout_ms);
    if args.sql.as_ref().is_some_and(|sql| sql.chars().count() > MAX_SQL_CHARS) {
        return Err(Refusal::new(Code::TooLarge, format!("sql is over {MAX_SQL_CHARS} characters; shorten it")));
    }
    if let Some(visit) = service.gate(caller).visit(&args.source) {
        return crate::remotes::query_table(visit, args);
    }
    let source = service.gate(caller).readable_source(&args.source)?;
    let stored = find_document(service, caller, &source, &args.path)?;
    let (text, outline) = Body::Stored(stored.clone()).outlined(&source, &stored.path)?;
    let cell_values = source.read(|_, reader| Ok(reader.cell_values(stored.text)?))?;
    let grids = ymem_table::grids(&text, &outline);
    let chosen = choose(&grids, &args, &stored)?;

    let source_state = Visibility::of(caller, &source).state_snapshot(&source);
    let mut notices: Notices = state_notice(&source, &source_state, &stored.path).into_iter().collect();
    notices.extend(reading_notices(&stored, 0).filter(|notice| !matches!(notice, Notice::HoldsFiles { .. })));
    let mut sheets = Vec::new();
    let result = match &args.sql {
        Some(sql) => {
            let limits = Limits {
                rows: args.limit.unwrap_or(DEFAULT_ROWS).clamp(1, MAX_ROWS),
                chars: config.max_doc_chars,
                deadline,
            };
            let (number, first) = chosen[0];
            let mut joined = None;
            if args.sheet.as_deref() == Some(ALL_SHEETS) {
                let (grid, tables) = first.joined(&grids);
                notices.push(Notice::TablesJoined { tables, total: grids.len() });
                joined = Some(grid);
            } else if chosen.len() > 1 {
                notices.push(Notice::OtherTables { table: number, total: grids.len() });
            }
            let grid = joined.as_ref().unwrap_or(first);
            let table = typed(grid, &cell_values, usize::MAX)?;
            let rows = select(number, grid, &table, sql, &limits, &mut notices)?;
            if rows.rows.len() < rows.total_rows {
                notices.push(Notice::RowsCut { shown: rows.rows.len(), total: rows.total_rows });
            }
            rows
        }
        None => {
            let shown = chosen.len().min(CHOICES_OFFERED);
            let limits = Limits {
                rows: args.limit.unwrap_or(SAMPLE_ROWS).clamp(1, MAX_ROWS),
                chars: config.max_doc_chars / shown,
                deadline,
            };
            for &(number, grid) in &chosen[..shown] {
                sheets.push(sample(number, grid, &cell_values, &limits)?);
            }
            notices.extend((shown < chosen.len()).then_some(Notice::TablesCut { shown, total: chosen.len() }));
            sheets[0].clone()
        }
    };
    Ok(Queried {
        source: source.name(),
        version: stored.version.to_string(),
        stale: source_state.is_stale(&stored.path),
        path: stored.path,
        result,
        sheets,
        notices,
    })
}

/// The tables that `args` leave to choose from, each with its number. There is at least one.
fn choose<'a>(
    grids: &'a [Grid<'a>],
    args: &TableArgs,
    stored: &ymem_store::Document,
) -> Result<Vec<(usize, &'a Grid<'a>)>> {
    let path = &stored.path;
    if grids.is_empty() {
        let why = stored.problem.as_ref().map(|problem| format!(" ({})", problem.unread())).unwrap_or_default();
        return Err(Refusal::new(
            Code::NotFound,
            format!("{path:?} has no table{why}; read it with get-document, or call grep"),
        ));
    }
    let wanted = args.sheet.as_deref().filter(|name| *name != ALL_SHEETS).map(|name| fold(name.trim()));
    let is_in_sheet = |grid: &Grid<'_>| {
        let own = grid.sheet.map(fold);
        wanted.as_ref().is_none_or(|wanted| own.is_some_and(|own| *wanted == own || *wanted == format!("sheet {own}")))
    };
    let is_chosen =
        |(number, grid): &(usize, &Grid<'_>)| is_in_sheet(grid) && args.table.is_none_or(|table| table == *number);
    let chosen: Vec<_> = (1..).zip(grids).filter(is_chosen).collect();
    if chosen.is_empty() {
        let mut sheets: Vec<&str> = grids.iter().filter_map(|grid| grid.sheet).collect();
        sheets.dedup();
        sheets.truncate(CHOICES_OFFERED);
        let error =
            format!("{path:?} has no such sheet or table; give one of sheets, or a table from 1 to {}", grids.len());
        return Err(Refusal::new(Code::NotFound, error).with("sheets", sheets));
    }
    Ok(chosen)
}

/// The first rows of a table, with the types of its columns.
fn sample(number: usize, grid: &Grid<'_>, cell_values: &str, limits: &Limits) -> Result<Rows> {
    let table = typed(grid, cell_values, ROWS_TYPED)?;
    let rows = select(number, grid, &table, "SELECT * FROM t", limits, &mut Notices::default())?;
    let types = table.columns().map(|(_, kind)| kind.to_owned()).collect();
    Ok(Rows { types, total_rows: grid.row_count(), ..rows })
}

fn typed(grid: &Grid<'_>, cell_values: &str, max_rows: usize) -> Result<Table> {
    if grid.cell_count(max_rows) > MAX_CELLS {
        let error = format!("the table has over {MAX_CELLS} cells, the limit for a query; call grep for its rows");
        return Err(Refusal::new(Code::TooLarge, error));
    }
    Ok(Table::new(grid, cell_values, max_rows))
}

fn select(
    number: usize,
    grid: &Grid<'_>,
    table: &Table,
    sql: &str,
    limits: &Limits,
    notices: &mut Notices,
) -> Result<Rows> {
    let answer = ymem_table::query(table, sql, limits)?;
    notices.extend(answer.notices);
    Ok(Rows {
        table: number,
        sheet: grid.sheet.map(str::to_owned),
        location: grid.location.clone(),
        heading: grid.heading.filter(|_| grid.sheet.is_none()).map(str::to_owned),
        columns: answer.columns,
        types: Vec::new(),
        rows: answer.rows,
        total_rows: answer.total_rows,
    })
}
