//! Three servers on hosts of their own, and what happens to the others when one is cut off, frozen or restarted.

use std::fs::File;
use std::os::fd::AsFd;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use fastrand::Rng;
use rustix::process::{Pid, Signal, kill_process};
use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};
use serde_json::json;

use super::{assert_same_search, branch, codes, query_settings, random_search, remote, three_folders, whole};
use crate::harness::{Server, Site, each, eventually};

/// Three network namespaces. The first has a cable to each of the others, and none leads anywhere else.
struct Hosts([String; 3]);

fn ip(line: &str) {
    Site::run(Command::new("ip").args(line.split(' '))).ok();
}

impl Hosts {
    fn new() -> Self {
        let hosts = Self(["hq", "north", "south"].map(|site| format!("ymem-{site}-{}", std::process::id())));
        hosts.0.iter().for_each(|host| ip(&format!("netns add {host}")));
        let hq = &hosts.0[0];
        ip(&format!("-n {hq} link set lo up"));
        for (number, host) in hosts.0.iter().enumerate().skip(1) {
            ip(&format!("link add cable{number} netns {hq} type veth peer name cable{number} netns {host}"));
            for (end, host) in [(1, hq), (2, host)] {
                ip(&format!("-n {host} address add 192.0.2.{}/30 dev cable{number}", 4 * number + end));
                ip(&format!("-n {host} link set cable{number} up"));
            }
        }
        hosts
    }

    /// Runs `work` on a thread in that host. The threads and the programs that it starts are there too.
    fn on<T: Send>(&self, host: usize, work: impl FnOnce() -> T + Send) -> T {
        let enter = || {
            let namespace = File::open(format!("/run/netns/{}", self.0[host])).unwrap();
            move_into_link_name_space(namespace.as_fd(), Some(LinkNameSpaceType::Network)).unwrap();
            work()
        };
        std::thread::scope(|scope| scope.spawn(enter).join().unwrap())
    }
}

impl Drop for Hosts {
    fn drop(&mut self) {
        self.0.iter().for_each(|host| drop(Command::new("ip").args(["netns", "delete", host]).status()));
    }
}

/// Ends the load when a check fails too.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

#[test]
#[ignore = "needs root and iproute2"]
fn three_hosts_rank_as_one_and_survive_a_partition_a_freeze_and_a_restart_under_load() {
    let (hosts, files, hq_site) = (Hosts::new(), three_folders(), Site::empty());
    let sites = [("north", 6), ("south", 10)].map(|(name, address)| {
        let site = branch(&files, name);
        site.configure(json!({ "host": format!("192.0.2.{address}"), "port": 7083 }))
            .admin(&["reindex", "--wait"])
            .ok();
        hq_site.write(&format!(".ymem/{name}.token"), site.token("hq"));
        let keys =
            json!({ "token_file": format!("{name}.token"), "timeout_ms": if name == "north" { 4000 } else { 60_000 } });
        (site, remote(name, &format!("http://192.0.2.{address}:7083"), keys))
    });
    let sources = json!([files.source("own"), sites[0].1, sites[1].1]);
    hq_site.configure(query_settings()).configure(json!({ "sources": sources }));
    let start = |host: usize| hosts.on(host, || sites[host - 1].0.start(&[]));
    let (north, _south) = (start(1), start(2));

    hosts.on(0, || {
        let hq =
            Server::start(hq_site.program().arg("serve").env("no_proxy", "*"), &hq_site.path("server.log")).settled();
        let whole = whole(&files);
        let mut rng = Rng::with_seed(4);
        let mut ranks_as_one = || (0..25).for_each(|_| assert_same_search(&hq, &whole, &random_search(&mut rng)));
        ranks_as_one();

        let lacks_north = || {
            eventually("north is missed", || codes(&hq.search("harbour")) == ["site_missing"]);
            let found = hq.search("zeppelin");
            assert_eq!(
                (&found["notice_details"][0]["source"], &found["total_exact"]),
                (&json!("north"), &json!(false))
            );
            assert_eq!(each(&found["results"], "source"), ["south"]);
            assert_eq!(hq.call("grep", json!({ "pattern": "zeppelin" }))["complete"], false);
            assert_eq!(
                (hq.source("north")["state"].take(), hq.health()["degraded"].take()),
                (json!("offline"), json!(true))
            );
            hq.refused("get-document", json!({ "source": "north", "path": "north copy" }), "source_unavailable");
            hq.refused("save", json!({ "source": "north", "filename": "a", "content": "x" }), "source_unavailable");
        };
        let is_back = || {
            eventually("north is back", || hq.health()["degraded"] == false && codes(&hq.search("harbour")).is_empty())
        };
        let stop = AtomicBool::new(false);
        let _north = std::thread::scope(|scope| {
            let _stop = StopOnDrop(&stop);
            for query in ["harbour pump", "差旅 invoice", "walrus"] {
                let (hq, stop) = (&hq, &stop);
                scope.spawn(move || {
                    while !stop.load(Ordering::SeqCst) {
                        let found = hq.search(query);
                        let is_whole = codes(&found).is_empty();
                        assert!(is_whole || codes(&found).iter().all(|code| code == "site_missing"), "{found}");
                        assert_eq!((&found["returned"], &found["total_exact"]), (&json!(10), &json!(is_whole)));
                    }
                });
            }
            // With the far end down, packets are lost and nothing refuses them.
            ip(&format!("-n {} link set cable1 down", hosts.0[1]));
            lacks_north();
            ip(&format!("-n {} link set cable1 up", hosts.0[1]));
            is_back();

            let signal = |signal| kill_process(Pid::from_raw(north.pid() as i32).unwrap(), signal).unwrap();
            signal(Signal::STOP);
            lacks_north();
            signal(Signal::CONT);
            is_back();

            drop(north);
            lacks_north();
            let north = start(1);
            is_back();
            north
        });
        ranks_as_one();
    });
}
