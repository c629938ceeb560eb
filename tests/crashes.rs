//! SIGKILL at random moments. `YMEM_TEST_KILLS` sets how many; the default keeps `cargo test` quick.

use std::collections::BTreeMap;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::harness::{Site, alive, children, eventually};
use crate::outages::fill;

fn content(stamp: usize) -> String {
    format!("stamp{stamp}x\n").repeat(2000)
}

#[test]
fn no_kill_loses_an_acknowledged_write_tears_a_file_or_leaves_a_worker() {
    let kills: usize = std::env::var("YMEM_TEST_KILLS").map_or(8, |count| count.parse().unwrap());
    let (site, mut rng) = (Site::with(&[("n/keep.md", "x")]), fastrand::Rng::with_seed(13));
    // For each note: the stamp last acknowledged, and the last one sent.
    let mut notes = BTreeMap::<String, (Option<usize>, usize)>::new();
    let mut stamp = 0;
    for round in 0..kills {
        fill(&site, &format!("n/bulk{}", round % 4), 150);
        let server = site.start(&[]);
        let (lifetime, full) = (Duration::from_millis(rng.u64(..600)), rng.bool());
        let workers = std::thread::scope(|scope| {
            let killer = scope.spawn(|| {
                let _ = server.agent.post(format!("{}/reindex?full={full}", server.url)).send_empty();
                std::thread::sleep(lifetime);
                let workers = children(server.pid());
                kill_process(Pid::from_raw(server.pid() as i32).unwrap(), Signal::KILL).unwrap();
                workers
            });
            loop {
                stamp += 1;
                let name = format!("note{}.md", rng.usize(..5));
                let arguments = json!({ "source": "n", "filename": name, "content": content(stamp) });
                let note = notes.entry(name).or_default();
                note.1 = stamp;
                let Some(reply) = server.try_rpc("tools/call", json!({ "name": "save", "arguments": arguments }), &[])
                else {
                    break;
                };
                assert_eq!(reply["result"]["isError"], false, "{reply}");
                note.0 = Some(stamp);
            }
            killer.join().unwrap()
        });
        drop(server);
        eventually("no worker is left", || !workers.iter().any(|&pid| alive(pid)));
        for (name, (acknowledged, sent)) in &mut notes {
            let on_disk = std::fs::read_to_string(site.path("n").join(name)).ok();
            assert!(
                on_disk == acknowledged.map(content) || on_disk == Some(content(*sent)),
                "{name} is torn or lost in round {round}"
            );
            *acknowledged = if on_disk == Some(content(*sent)) { Some(*sent) } else { *acknowledged };
        }
    }
    let server = site.serve();
    assert!(notes.values().any(|note| note.0.is_some()));
    for (name, stamp) in notes.iter().filter_map(|(name, note)| Some((name, note.0?))) {
        assert_eq!(server.find(&format!("\"stamp{stamp}x\"")), [name.as_str()]);
    }
    let health = server.health();
    assert_eq!(
        (&health["doc_count"], &health["warnings"]),
        (&json!(site.tree("n").len()), &json!([])),
        "{:?}",
        site.tree("n").first()
    );
    assert!(!site.admin(&["history", "n", "-n", "10000"]).ok().stdout.contains("unknown"));
}
