//! Changes that leave a file looking as it did, and copies that must not pass for current.

use std::fs;

use serde_json::json;

use crate::harness::{Site, set_mtime};

#[test]
fn a_file_replaced_by_one_of_the_same_size_and_mtime_is_noticed() {
    let site = Site::with(&[("n/copied.md", "walrus"), ("n/renamed.md", "walrus"), ("n/same.md", "walrus")]);
    site.serve().stop();
    // As `cp -p` does it, and as rsync does.
    for (written, name) in [("n/copied.md", "n/copied.md"), ("n/.next", "n/renamed.md")] {
        let mtime = fs::metadata(site.path(name)).unwrap().modified().unwrap();
        fs::write(site.path(written), "badger").unwrap();
        set_mtime(&site.path(written), mtime);
        site.rename(written, name);
    }
    let indexed = site.ymem(&["index", "--json"]).ok().json();
    assert_eq!(json!([indexed["files_read"], indexed["changed"]]), json!([2, 2]), "{indexed}");
    assert_eq!(site.serve().find("walrus"), ["same.md"]);
}
