//! Several sites answer as one server would that held all their files.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use fastrand::Rng;
use serde_json::{Value, json};

use super::{assert_same_search, branch, codes, prose, query_settings, random_search, remote, three_folders, whole};
use crate::harness::{Server, Site, each, mock};

struct Federation {
    hq: Server,
    whole: Server,
    branches: [Server; 2],
    files: Site,
    _sites: [Site; 3],
}

fn federation() -> Federation {
    let files = three_folders();
    let sites = [Site::empty(), branch(&files, "north"), branch(&files, "south")];
    let branches = [sites[1].serve(), sites[2].serve()];
    let sources = [
        files.source("own"),
        remote("north", &branches[0].url, json!({})),
        remote("south", &branches[1].url, json!({})),
    ];
    let hq = sites[0].configure(query_settings()).configure(json!({ "sources": sources })).serve();
    Federation { hq, whole: whole(&files), branches, files, _sites: sites }
}

#[test]
fn three_sites_rank_as_one_server_also_after_their_files_change() {
    let Federation { hq, whole, branches, files, _sites } = &federation();
    let mut edits = Rng::with_seed(2);
    for round in 0..2 {
        // The second round starts from the statistics that the first has cached, which are wrong by then.
        let mut rng = Rng::with_seed(3);
        (0..70).for_each(|_| assert_same_search(hq, whole, &random_search(&mut rng)));
        (0..8).for_each(|n| files.write(&format!("north/new{round}{n}.md"), prose(&mut edits, 0, 50)));
        [whole, &branches[0]].into_iter().for_each(|server| drop(server.refresh()));
    }
    let [hit, wanted] = [hq, whole].map(|server| server.search("\"narwhal narwhal tusk\" copy")["results"][0].take());
    assert_eq!((&hit["also_at"], &hit["copies"]), (&wanted["also_at"], &json!(2)));
}

/// The lists of every page, with each page's totals.
fn pages(server: &Server, tool: &str, mut arguments: Value, (next, argument): (&str, &str)) -> Vec<Value> {
    let mut pages = Vec::new();
    loop {
        let mut page = server.call(tool, arguments.clone());
        arguments[argument] = page[next].clone();
        for entry in page["results"].as_array_mut().unwrap() {
            entry.as_object_mut().unwrap().retain(|key, _| !matches!(key.as_str(), "also_at" | "copies"));
        }
        pages.push(page);
        if arguments[argument].is_null() {
            return pages;
        }
    }
}

#[test]
fn find_grep_recent_and_lists_are_those_of_one_server() {
    let Federation { hq, whole, .. } = &federation();
    for arguments in [
        json!({ "name": "*.md", "sort": "name", "limit": 30 }),
        json!({ "name": "pump", "sort": "oldest", "limit": 4 }),
        json!({ "name": "rare", "source": "south,north" }),
        json!({ "name": "copy", "sort": "largest" }),
        json!({ "name": "south copy" }),
        json!({ "name": "no such name" }),
    ] {
        let [found, wanted] =
            [hq, whole].map(|server| pages(server, "find", arguments.clone(), ("next_offset", "offset")));
        assert_eq!(found, wanted, "{arguments}");
    }
    for arguments in [
        json!({ "pattern": "walrus narwhal", "limit": 7 }),
        json!({ "pattern": "tusk", "count_only": true, "limit": 25 }),
        json!({ "pattern": "zep+elin", "regex": true }),
    ] {
        let [found, wanted] =
            [hq, whole].map(|server| pages(server, "grep", arguments.clone(), ("next_cursor", "cursor")));
        assert!(found[0]["total_lines"] != 0 && found == wanted, "{arguments}: {found:?}\n{wanted:?}");
    }
    assert_eq!(hq.call("recent", json!({ "limit": 15 })), whole.call("recent", json!({ "limit": 15 })));
    let folder = json!({ "source": "north", "path": "f2" });
    assert_eq!(hq.call("list-sources", folder.clone())["files"], whole.call("list-sources", folder)["files"]);
    assert_eq!(each(&hq.call("list-sources", json!({}))["sources"], "name"), ["own", "north", "south"]);
    assert_eq!(hq.document("south", "rare"), whole.document("south", "rare"));
    let page = [("source", "south"), ("path", "rare.md")];
    assert_eq!(hq.ok("/view", &page), whole.ok("/view", &page));
    assert_eq!(hq.health()["doc_count"], whole.health()["doc_count"]);
}

/// Passes requests on to `server`. `leaf` sees each call to `/leaf`, and returns false to have it not found.
fn relay(server: &Server, leaf: impl Fn() -> bool + Send + Sync + 'static) -> String {
    let (url, agent) = (server.url.clone(), server.agent.clone());
    mock(move |_, asked| {
        if asked.path == "/leaf" && !leaf() {
            return ("404 Not Found".to_owned(), br#"{"code":"not_found","error":"there is no such route"}"#.to_vec());
        }
        let request = agent.post(format!("{url}{}", asked.path)).content_type("application/json");
        ("200 OK".to_owned(), request.send(&asked.body).unwrap().body_mut().read_to_vec().unwrap())
    })
}

#[test]
fn a_search_for_known_words_takes_one_round_trip_and_one_for_new_words_takes_two() {
    let files = three_folders();
    let north = branch(&files, "north");
    let north = north.configure(json!({ "chunk_size": 300 })).serve();
    let calls = Arc::new(AtomicUsize::new(0));
    let counted = calls.clone();
    let url = relay(&north, move || counted.fetch_add(1, Ordering::SeqCst) < usize::MAX);
    let hq = files.configure(json!({ "sources": [files.source("own"), remote("north", &url, json!({}))] })).serve();
    let trips = |query: &str| {
        assert!(each(&hq.search(query)["results"], "source").contains(&"north".to_owned()));
        calls.swap(0, Ordering::SeqCst)
    };
    let queries = ["harbour 差旅", "harbour 差旅", "kubernetes", "kubernetes harbour", "harbour xyzzyq"];
    assert_eq!(queries.map(trips), [2, 1, 2, 1, 2]);
    let explained = hq.call("search", json!({ "query": "harbour", "source": "north", "explain": true }));
    assert_eq!(
        explained["results"][0]["explain"]["site"],
        json!({ "statistics": "shared", "differs": ["chunk_size"] })
    );
}

/// `YMEM_TEST_RELEASED` names the `ymem` of an earlier release, to take the place of the relay.
#[test]
fn a_small_site_that_cannot_share_statistics_still_wins_with_the_best_file() {
    let files = three_folders();
    files.write("tiny/best.md", "The zeppelin hangar is by the harbour.");
    files.write("tiny/weak.md", "A pump.");
    files.write("own/half.md", "A zeppelin.");
    let site = branch(&files, "tiny");
    let released = std::env::var_os("YMEM_TEST_RELEASED");
    let tiny = match &released {
        Some(program) => Server::start(site.command(program).arg("serve"), &site.path("server.log")).settled(),
        None => site.serve(),
    };
    let url = if released.is_some() { tiny.url.clone() } else { relay(&tiny, || false) };
    let hq = files.configure(json!({ "sources": [files.source("own"), remote("old", &url, json!({}))] })).serve();

    let found = hq.call("search", json!({ "query": "zeppelin hangar pump", "explain": true, "per_document": 1 }));
    assert_eq!(each(&found["results"], "path")[..2], ["best.md", "half.md"], "{found}");
    let hit = &found["results"][0];
    assert_eq!((&hit["source"], &hit["explain"]["site"]["statistics"]), (&json!("old"), &json!("rescaled")));
    assert_eq!((codes(&found), &found["total_exact"]), (vec![], &json!(true)));
    assert_eq!(hq.find("\"zeppelin hangar\""), ["best.md"]);
    assert_eq!(hq.document("old", "best")["content"], "The zeppelin hangar is by the harbour.");
    assert_eq!(hq.save("old", "new", "x")["source"], "old");
    assert_eq!(codes(&hq.call("search", json!({ "query": "pump", "facets": true }))), ["site_too_old"]);
    let grepped = hq.call("grep", json!({ "pattern": "hangar" }));
    assert_eq!(grepped["complete"], released.is_none(), "{grepped}");
}
