//! Make files, start, ask, assert. The benchmarks use this too.

mod daemon;
mod directories;
pub mod labels;
mod mock;
mod opensearch;
mod server;
mod shares;
mod site;

use std::time::{Duration, Instant};

use serde_json::Value;

pub use self::daemon::{Daemon, free_port, make_certificate};
pub use self::directories::{Domain, OpenLdap, open_up};
pub use self::mock::mock;
pub use self::opensearch::{OpenSearch, put_on_cluster};
pub use self::server::{Reply, Server, alive, children};
pub(crate) use self::shares::on_every_backend;
pub use self::shares::{FileServer, PASSWORD, Via};
pub use self::site::{Site, set_mtime};

/// Generous, since it only bounds how long a failing test takes.
const PATIENCE: Duration = Duration::from_secs(60);

#[track_caller]
pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !condition() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// One text field of each item of a JSON list.
#[track_caller]
pub fn each(list: &Value, field: &str) -> Vec<String> {
    let items = list.as_array().unwrap_or_else(|| panic!("not a list: {list}"));
    items.iter().map(|item| item[field].as_str().unwrap_or_else(|| panic!("no {field} in {item}")).to_owned()).collect()
}
