//! Reads the tables of a stored text as typed rows, and answers one SQL query over one of them.
//!
//! It knows nothing of stores, sources or callers. Internal to ymem: no stable API.

mod cells;
mod dates;
mod grid;
mod sql;
mod table;
mod totals;
mod usage;

pub use grid::{Grid, grids};
pub use sql::{Answer, Limits, query};
pub use table::Table;
