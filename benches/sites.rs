//! A search over three sites that are far apart, against one server that holds the same files.

use std::time::Duration;

use serde_json::{Value, json};

use crate::corpus::Corpus;
use crate::delay;
use crate::engines::{Engine, Ymem};
use crate::harness::Site;
use crate::measure::{Times, await_idle, timed};

const ROUND_TRIP: Duration = Duration::from_millis(20);

pub fn run(corpus: &Corpus) {
    let dealt = corpus.copied(1, |_, number| format!("s{}", number % 3));
    let local = |name: &str| json!({ "name": name, "dir": dealt.scratch.path(name) });
    let serve = |sources: Value| {
        let site = Site::empty();
        let ymem = Ymem::index(site.configure(json!({ "sources": sources, "scoring": { "recency_bonus": 0 } })));
        await_idle(ymem.pid());
        (ymem, site)
    };
    let (whole, _whole) = serve(json!(["s0", "s1", "s2"].map(local)));
    let branches = ["s1", "s2"].map(|name| serve(json!([local(name)])));
    let far = |(branch, _): &(Ymem, Site)| {
        let port = branch.server.url.rsplit(':').next().unwrap().trim_end_matches('/').parse().unwrap();
        format!("http://127.0.0.1:{}", delay::relay(port, ROUND_TRIP))
    };
    let urls = branches.each_ref().map(far);
    let (hq, _hq) =
        serve(json!([local("s0"), { "name": "s1", "server": urls[0] }, { "name": "s2", "server": urls[1] }]));

    let ping =
        |_| drop(hq.server.agent.get(format!("{}/login/methods", urls[0])).call().unwrap().body_mut().read_to_vec());
    let round_trip = Times::of(0..50, ping).p50();
    let one = Times::of(&corpus.queries, |query| drop(whole.ask(query, None)));
    println!(
        "A round trip: {round_trip:.1} ms\n\n| | p50 (ms) | p99 (ms) | p50 over one server's, in round trips |\n|---|---|---|---|"
    );
    println!("| One server | {:.1} | {:.1} | |", one.p50(), one.p99());
    let mut same = 0;
    for title in ["Three sites, each query for the first time", "Three sites, the same queries again"] {
        let (replies, seconds): (Vec<_>, Vec<_>) =
            corpus.queries.iter().map(|query| timed(|| hq.ask(query, None))).unzip();
        let in_one_trip = seconds.iter().filter(|&&seconds| seconds * 1000.0 < 2.0 * round_trip).count();
        let times = Times::from_seconds(seconds);
        let trips = (times.p50() - one.p50()) / round_trip;
        println!("| {title} | {:.1} | {:.1} | {trips:.2}; {in_one_trip} took one |", times.p50(), times.p99());
        let is_same = |(query, reply): (&String, &Vec<u8>)| hq.paths(reply) == whole.paths(&whole.ask(query, None));
        same += corpus.queries.iter().zip(&replies).map(is_same).filter(|is_same| *is_same).count();
    }
    println!("\nThe top ten were one server's in {same} of {} searches", 2 * corpus.queries.len());
}
