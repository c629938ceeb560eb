//! The text form of `query-table`.

use std::fmt::Write;

use serde_json::Value;
use ymem_model::{Queried, Rows, counted};
use ymem_text::quoting::{fenced, inline, one_line};

use super::{marks, notices};

pub(crate) fn tables(out: &mut String, queried: &Queried) {
    let Queried { source, version, .. } = queried;
    line!(out, "source: {source} | path: {} | version {version}{}", inline(&queried.path), marks(false, queried.stale));
    notices(out, &queried.notices);
    let tables = if queried.sheets.is_empty() { std::slice::from_ref(&queried.result) } else { &queried.sheets };
    tables.iter().for_each(|table| rows(out, table));
}

fn rows(out: &mut String, table: &Rows) {
    let places = [("sheet", &table.sheet), ("location", &table.location), ("heading", &table.heading)];
    let places: String =
        places.iter().filter_map(|(label, own)| Some(format!(" | {label}: {}", inline(own.as_ref()?)))).collect();
    line!(out, "table {}{places} | {} of {}", table.table, table.rows.len(), counted(table.total_rows, "row"));
    if !table.types.is_empty() {
        line!(out, "types: {}", table.types.join(" | "));
    }
    let cell = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => inline(text).into_owned(),
        number => number.to_string(),
    };
    let header = table.columns.iter().map(|name| inline(name)).collect::<Vec<_>>().join(" | ");
    let rows = table.rows.iter().map(|row| row.iter().map(cell).collect::<Vec<_>>().join(" | "));
    out.push_str(&fenced(&[header].into_iter().chain(rows).collect::<Vec<_>>().join("\n")));
}
