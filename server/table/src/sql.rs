//! Runs one SELECT over a table, in a database of its own that is only in memory.

use std::time::Instant;

use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{Connection, ErrorCode, params_from_iter};
use ymem_model::{Code, Notice, Refusal, Result};

use crate::table::{Cell, Column, Kind, ROW, TOTAL, Table};
use crate::usage::{Usage, notices};

/// How much more memory SQLite may hold during a query than before it.
const MAX_MEMORY_BYTES: i64 = 256 << 20;
/// SQLite cannot be stopped inside a function, so its values must be short enough for any function to end soon.
const MAX_VALUE_BYTES: i32 = 128 << 10;
const MAX_LIKE_BYTES: i32 = 200;
/// The deadline and the memory are checked after this many steps of the query.
const STEPS_BETWEEN_CHECKS: i32 = 100;

pub struct Limits {
    /// The most rows in the answer, and the most characters in all of them.
    pub rows: usize,
    pub chars: usize,
    pub deadline: Instant,
}

pub struct Answer {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<serde_json::Value>>,
    /// How many rows the query gave.
    pub total_rows: usize,
    pub notices: Vec<Notice>,
}

pub fn query(table: &Table, sql: &str, limits: &Limits) -> Result<Answer> {
    let usage = Usage::of(sql);
    let run = || {
        let mut connection = Connection::open_in_memory()?;
        guard(&mut connection, limits.deadline)?;
        load(&connection, table, &usage)?;
        allow_only_reading(&mut connection)?;
        select(&connection, sql, limits)
    };
    let mut answer = run().map_err(|error| refusal(&error, table, limits.deadline))?;
    answer.notices = notices(table, &usage);
    Ok(answer)
}

fn memory_used() -> i64 {
    #[allow(unsafe_code)]
    // SAFETY: it takes no argument, and only reads a counter under SQLite's own lock.
    unsafe {
        rusqlite::ffi::sqlite3_memory_used()
    }
}

/// Stops a query at the deadline, or when it takes too much memory. SQLite counts memory for the whole process, where
/// the stores' caches are small and bounded, so queries that run at once share the limit.
fn guard(connection: &mut Connection, deadline: Instant) -> rusqlite::Result<()> {
    let most_memory = memory_used() + MAX_MEMORY_BYTES;
    connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA journal_mode = OFF")?;
    connection
        .progress_handler(STEPS_BETWEEN_CHECKS, Some(move || Instant::now() >= deadline || memory_used() > most_memory))
}

fn load(connection: &Connection, table: &Table, usage: &Usage) -> rusqlite::Result<()> {
    let define = |column: &Column| {
        let kind = if column.kind == Kind::Number { "NUMERIC" } else { "TEXT COLLATE NOCASE" };
        format!("\"{}\" {kind}", column.name.replace('"', "\"\""))
    };
    let mut definitions: Vec<String> = table.columns.iter().map(define).collect();
    definitions.push(format!("{ROW} INTEGER"));
    definitions.extend(usage.names_totals().then(|| format!("{TOTAL} INTEGER")));
    connection.execute_batch(&format!("CREATE TABLE t ({}); BEGIN", definitions.join(", ")))?;

    // SQLite would add a word up as 0, and take it for the greatest value.
    let drops_words: Vec<bool> =
        table.columns.iter().map(|column| column.kind != Kind::Text && usage.calculates_with(column)).collect();
    let mut insert =
        connection.prepare(&format!("INSERT INTO t VALUES ({})", vec!["?"; definitions.len()].join(", ")))?;
    for row in table.rows.iter().filter(|row| usage.takes(row)) {
        let cells =
            row.cells.iter().zip(&table.columns).zip(&drops_words).map(|((cell, column), drops_words)| match cell {
                Cell::Number(number) => Value::Real(*number),
                Cell::Text(text) if !(*drops_words && column.is_stray(cell)) => Value::Text(text.clone()),
                _ => Value::Null,
            });
        let own = [Value::Integer(row.number as i64), Value::Integer(row.is_total.into())];
        insert.execute(params_from_iter(cells.chain(own).take(definitions.len())))?;
    }
    connection.execute_batch("COMMIT")
}

fn allow_only_reading(connection: &mut Connection) -> rusqlite::Result<()> {
    // Otherwise a misspelt "column" is taken for a text, and adds up to 0.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, MAX_LIKE_BYTES)?;
    connection.authorizer(Some(|context: AuthContext<'_>| match context.action {
        AuthAction::Function { function_name: "load_extension" } => Authorization::Deny,
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Function { .. } | AuthAction::Recursive => {
            Authorization::Allow
        }
        _ => Authorization::Deny,
    }))
}

fn select(connection: &Connection, sql: &str, limits: &Limits) -> rusqlite::Result<Answer> {
    let mut statement = connection.prepare(sql)?;
    if !statement.readonly() || statement.column_count() == 0 {
        return Err(rusqlite::Error::InvalidQuery);
    }
    let columns: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let mut answer = Answer { columns, rows: Vec::new(), total_rows: 0, notices: Vec::new() };
    let mut chars = 0;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        answer.total_rows += 1;
        if answer.rows.len() < limits.rows && chars < limits.chars {
            let cells = (0..answer.columns.len()).map(|index| row.get_ref(index).map(to_json));
            let cells: Vec<serde_json::Value> = cells.collect::<rusqlite::Result<_>>()?;
            chars += cells.iter().map(|cell| cell.to_string().chars().count()).sum::<usize>();
            answer.rows.push(cells);
        }
    }
    Ok(answer)
}

fn to_json(value: ValueRef<'_>) -> serde_json::Value {
    match value {
        ValueRef::Null => serde_json::Value::Null,
        ValueRef::Integer(number) => number.into(),
        // Sheets keep 15 digits too, so that 0.1 + 0.2 is 0.3.
        ValueRef::Real(number) => format!("{number:.14e}").parse::<f64>().unwrap_or(number).into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    }
}

fn refusal(error: &rusqlite::Error, table: &Table, deadline: Instant) -> Refusal {
    let (code, problem) = match (error.sqlite_error_code(), error) {
        (Some(ErrorCode::OperationInterrupted), _) if Instant::now() >= deadline => {
            (Code::Timeout, "the query took longer than search_timeout_ms; make it simpler".to_owned())
        }
        (Some(ErrorCode::OperationInterrupted | ErrorCode::OutOfMemory), _) => {
            (Code::TooLarge, format!("the query took over {} MB of memory; make it simpler", MAX_MEMORY_BYTES >> 20))
        }
        (Some(ErrorCode::TooBig), _) => {
            (Code::TooLarge, format!("a value or a row is over {} KB; select shorter ones", MAX_VALUE_BYTES >> 10))
        }
        (Some(ErrorCode::AuthorizationForStatementDenied), _)
        | (_, rusqlite::Error::InvalidQuery | rusqlite::Error::MultipleStatement) => {
            (Code::InvalidArgument, "sql must be one SELECT over the table t".to_owned())
        }
        _ => {
            let cause =
                if let rusqlite::Error::SqlInputError { msg, .. } = error { msg.clone() } else { error.to_string() };
            let next = "the table is t; use its columns, in double quotes, and put texts in single quotes";
            (Code::InvalidArgument, format!("SQLite cannot run the query ({cause}); {next}"))
        }
    };
    Refusal::new(code, problem).with("columns", table.columns().map(|(name, _)| name).collect::<Vec<_>>())
}
