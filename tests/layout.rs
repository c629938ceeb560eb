//! Holds the crates to the order and the size that `docs/architecture.md` gives them.

use std::path::Path;

const MAX_LINES: usize = 6000;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// The folders of the crates, in the order of the page's table.
fn documented_crates() -> Vec<String> {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let rows = page.lines().skip_while(|line| !line.starts_with("| Crate |")).skip(2);
    rows.take_while(|line| line.starts_with('|')).map(|row| row.split('`').nth(1).unwrap().to_owned()).collect()
}

fn lines_of_rust(path: &Path) -> usize {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.map(|entry| lines_of_rust(&entry.unwrap().path())).sum(),
        Err(_) if path.extension().is_some_and(|extension| extension == "rs") => {
            std::fs::read_to_string(path).unwrap().lines().count()
        }
        Err(_) => 0,
    }
}

#[test]
fn the_page_lists_every_crate() {
    let folders = std::fs::read_dir(root().join("server")).unwrap().map(|entry| entry.unwrap().path());
    let crates = folders.filter(|folder| std::fs::metadata(folder.join("Cargo.toml")).is_ok());
    let mut on_disk: Vec<String> =
        crates.map(|folder| format!("server/{}", folder.file_name().unwrap().display())).collect();
    on_disk.push("config-cli".to_owned());
    on_disk.sort();
    let mut documented = documented_crates();
    documented.sort();
    assert_eq!(documented, on_disk);
}

#[test]
fn each_crate_depends_only_on_those_below_it() {
    let crates = documented_crates();
    for (index, folder) in crates.iter().enumerate() {
        let manifest = std::fs::read_to_string(root().join(folder).join("Cargo.toml")).unwrap();
        for dependency in manifest.lines().filter_map(|line| line.strip_prefix("ymem-")?.split(['.', ' ']).next()) {
            let is_below = crates[index + 1..].contains(&format!("server/{dependency}"));
            assert!(is_below, "{folder} depends on {dependency}, which is not below it in docs/architecture.md");
        }
    }
}

#[test]
fn no_crate_is_too_long() {
    for folder in documented_crates() {
        let lines = lines_of_rust(&root().join(&folder));
        assert!((1..=MAX_LINES).contains(&lines), "{folder} has {lines} lines of Rust; give one of its jobs a crate");
    }
}
