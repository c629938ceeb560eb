//! The manual against the product: config keys, tools and routes.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::harness::Site;

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{}/docs/{name}.md", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

/// What is in backticks in the first column of each table whose first heading is `title`.
fn listed(text: &str, title: &str) -> BTreeSet<String> {
    let tables = text.split("\n\n").filter(|block| block.starts_with(&format!("| {title} |")));
    tables.flat_map(str::lines).flat_map(|row| quoted(row.split('|').nth(1).unwrap())).map(str::to_owned).collect()
}

fn keys(object: &Value) -> BTreeSet<String> {
    object.as_object().unwrap().keys().cloned().collect()
}

#[test]
fn the_documented_config_keys_are_the_real_ones() {
    let site = Site::with(&[("n/a.md", "x")]);
    let oidc = json!({ "issuer": "https://issuer.test", "audience": "ymem" });
    let auth = json!({ "oidc": oidc, "ldap": { "url": "ldaps://dc.test", "base": "dc=test" } });
    let sources = json!([site.source("n"), { "name": "share", "url": "smb://nas.test/docs" }, { "name": "far", "server": "https://far.test" }]);
    site.configure(json!({ "upkeep": {}, "semantic": { "reranker": {} }, "auth": auth, "sources": sources }));
    let real = site.admin(&["config", "get", "--json"]).ok().json();
    let mut wanted: BTreeSet<String> =
        [&real, &real["sources"][0], &real["sources"][1], &real["sources"][2], &real["scoring"]]
            .into_iter()
            .flat_map(keys)
            .collect();
    wanted.extend(["version", "type"].map(str::to_owned));
    assert_eq!(listed(&page("config"), "Key"), wanted);
    let mut wanted = keys(&real["semantic"]);
    wanted.extend(keys(&real["semantic"]["reranker"]).iter().map(|key| format!("reranker.{key}")));
    assert_eq!(listed(&page("semantic"), "Key"), wanted);
    for (name, settings) in [
        ("memory", &real["upkeep"]),
        ("sign-in", &real["auth"]["oidc"]),
        ("sign-in", &real["auth"]["ldap"]),
        ("monitoring", &real["audit"]),
    ] {
        let text = page(name);
        keys(settings).iter().for_each(|key| {
            assert!(
                quoted(&text).any(|own| own.rsplit('.').next() == Some(key)) || text.contains(&format!("\"{key}\"")),
                "{key}"
            )
        });
    }
}

#[test]
fn the_documented_tools_and_routes_are_the_real_ones() {
    let site = Site::with_memory();
    let server = site.configure(json!({ "allow_mcp_delete": true })).serve();
    let (with_sections, text) = ([page("finding"), page("reading")], page("writing") + "\n" + &page("memory-tools"));
    let sections = with_sections
        .iter()
        .flat_map(|own| own.split("\n## ").skip(1))
        .map(|section| (section.lines().next().unwrap().to_owned(), section));
    let rows = listed(&text, "Tool")
        .into_iter()
        .map(|name| (name.clone(), text.lines().find(|row| row.starts_with(&format!("| `{name}` |"))).unwrap()));
    let (documented, fields): (Vec<(String, &str)>, _) =
        (sections.chain(rows).collect(), listed(&page("memory"), "Field"));
    let tools = server.rpc("tools/list", json!({}))["tools"].take();
    assert_eq!(
        BTreeSet::from_iter(documented.iter().map(|(name, _)| name.clone())),
        BTreeSet::from_iter(crate::harness::each(&tools, "name"))
    );
    for tool in tools.as_array().unwrap() {
        let (name, about) = documented.iter().find(|(name, _)| tool["name"] == **name).unwrap();
        let is_told = |key: &String| {
            key == "source" || quoted(about).any(|own| own == key) || (about.contains("field") && fields.contains(key))
        };
        keys(&tool["inputSchema"]["properties"]).iter().for_each(|key| assert!(is_told(key), "{name}: {key}"));
    }
    let routes = listed(&page("rest"), "Route")
        .into_iter()
        .map(|route| route.rsplit(' ').next().unwrap().split('?').next().unwrap().to_owned());
    assert_eq!(routes.collect::<BTreeSet<_>>(), keys(&server.ok("/openapi.json", &[])["paths"]));
}

/// The anchors of a page's headings, as GitHub makes them.
fn anchors(text: &str) -> Vec<String> {
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_dropped = |c: char| !c.is_alphanumeric() && !"-_ ".contains(c);
    headings.map(|heading| heading.to_lowercase().replace(is_dropped, "").replace(' ', "-")).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_leads_to_every_page() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let readme = std::fs::read_to_string(root.join("README.md")).unwrap();
    let files = ["", "docs", "adr", "deploy"].into_iter().flat_map(|dir| std::fs::read_dir(root.join(dir)).unwrap());
    for file in files.map(|entry| entry.unwrap().path()).filter(|file| file.extension().is_some_and(|own| own == "md"))
    {
        let name = file.strip_prefix(root).unwrap().to_str().unwrap();
        assert!(!name.starts_with("docs/") || readme.contains(name), "the README lacks {name}");
        let text = std::fs::read_to_string(&file).unwrap();
        let prose: String = text.split('`').step_by(2).collect();
        let links = prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("http")) {
            let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if path.is_empty() { file.clone() } else { file.parent().unwrap().join(path) };
            let has_anchor = || anchors(&std::fs::read_to_string(&target).unwrap()).iter().any(|own| own == anchor);
            assert!(std::fs::metadata(&target).is_ok() && (anchor.is_empty() || has_anchor()), "{name}: {link}");
        }
    }
}
