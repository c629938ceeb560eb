//! Users' text never passes for ymem's own words, and never drives a terminal.

use serde_json::json;

use crate::harness::Site;

const ACTIVE: [char; 4] = ['\u{1b}', '\u{9b}', '\u{2028}', '\u{202e}'];

#[test]
fn nothing_that_drives_a_terminal_reaches_one() {
    let site = Site::with_memory();
    let nasty: String = ACTIVE.iter().map(|c| format!("okapi{c}[31m ")).collect();
    site.write(&format!("mem/{nasty}.md"), format!("# {nasty}\n{nasty}"));
    let server = site.serve();
    server.remember(json!({ "statement": nasty, "subject": nasty, "tags": [nasty] }));
    server.call("task", json!({ "action": "append", "id": "t", "title": nasty, "role": nasty, "content": nasty }));
    server.call("timeline", json!({ "action": "append", "note": nasty }));

    let commands: [&[&str]; 6] = [
        &["search", "okapi"],
        &["recent"],
        &["recall"],
        &["task", "window", "t"],
        &["task", "list"],
        &["timeline", "read"],
    ];
    let mut outputs = vec![server.ask(&[], "GET /search?q=okapi", "").text];
    for form in [&[][..], &["--json"]] {
        let results = commands.iter().map(|command| site.ymem(&[*command, form].concat()));
        let admin = [&["history", "mem"][..], &["audit"]].map(|command| site.admin(&[command, form].concat()));
        outputs.extend(results.chain(admin).map(|output| output.stdout + &output.stderr));
    }
    for output in outputs {
        assert!(output.contains("okapi") && !output.contains(ACTIVE), "{output:?}");
    }
    let found = site.ymem(&["search", "okapi", "--json"]).ok().json();
    assert!(each(&found["results"], "snippet").iter().any(|snippet| snippet.contains(nasty.trim_end())));
}
