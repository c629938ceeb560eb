use super::*;

const DAY: i64 = 86_400;

fn open() -> (tempfile::TempDir, History) {
    // Use a RAM disk if there is one, since these tests make thousands of commits and each calls fsync.
    let dir = tempfile::tempdir_in("/dev/shm").or_else(|_| tempfile::tempdir()).unwrap();
    let history = History::open(&dir.path().join("history.db")).unwrap();
    (dir, history)
}

/// Bytes that do not compress.
fn noise(rng: &mut fastrand::Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}

fn begin(history: &History, (agent, path): (&str, &str), old: &[u8], new: Option<&[u8]>, now: i64) -> Write {
    let intent =
        Intent { source: "s", path, action: "save", agent: Some(agent), old: Some(old), new, via: None, fence: "" };
    history.begin(&intent, now).unwrap()
}

fn record(history: &History, by_and_to: (&str, &str), old: &[u8], new: Option<&[u8]>) {
    history.settle(&begin(history, by_and_to, old, new, 0), Outcome::Done, None).unwrap();
}

fn has(history: &History, bytes: &[u8]) -> bool {
    history.content(Version::of(bytes)).unwrap().inspect(|kept| assert!(kept == bytes)).is_some()
}

#[test]
fn pruning_obeys_age_and_size_but_spares_unsettled_and_newest_writes() {
    let (_dir, history) = open();
    let mut rng = fastrand::Rng::with_seed(6);
    let contents: Vec<Vec<u8>> = (0..10).map(|_| noise(&mut rng, 200_000)).collect();
    for (day, bytes) in (0..).zip(&contents) {
        let write = begin(&history, ("ann", "a.md"), bytes, None, day * DAY);
        if day > 0 {
            history.settle(&write, Outcome::Done, None).unwrap();
        }
    }
    let kept = |days, max_bytes| {
        history.prune(Retention { days, max_bytes }, 10 * DAY).unwrap();
        (0..10).filter(|&day| has(&history, &contents[day])).collect::<Vec<_>>()
    };
    assert_eq!(kept(6, u64::MAX), [0, 4, 5, 6, 7, 8, 9]);
    assert_eq!(kept(6, 1_000_000), [0, 7, 8, 9]);
    assert_eq!(kept(6, 1), [0, 9]);
}

#[test]
fn appends_cost_what_they_add() {
    let (_dir, history) = open();
    let log = noise(&mut fastrand::Rng::with_seed(1), 300_000);
    for end in (1000..log.len()).step_by(1000) {
        record(&history, ("ann", "log.md"), &log[..end], Some(&log[..end + 1000]));
    }
    // Whole copies would take 45 MB.
    history.prune(Retention { days: 1, max_bytes: 1_000_000 }, 0).unwrap();
    assert!((1000..=log.len()).step_by(1000).all(|end| has(&history, &log[..end])));
}

#[test]
fn erasing_one_path_leaves_every_version_of_the_others_and_none_of_its_own() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..30 {
        let (_dir, history) = open();
        // With only two letters, the two paths often have equal versions, or versions that are prefixes of each other.
        let mut versions: [Vec<Vec<u8>>; 2] = [vec![b"a".to_vec()], vec![b"a".to_vec()]];
        for _ in 0..20 {
            let index = rng.usize(..2);
            let old = versions[index].last().unwrap().clone();
            let new = [&old[..rng.usize(old.len() - 1..=old.len())], &b"ab"[rng.usize(..2)..]].concat();
            record(&history, ("ann", ["gone.md", "kept.md"][index]), &old, Some(&new));
            versions[index].push(new);
        }
        history.erase("s", &["gone.md".to_owned()]).unwrap();
        let [gone, kept] = versions;
        assert!(kept.iter().all(|bytes| has(&history, bytes)));
        assert!(gone.iter().all(|bytes| kept.contains(bytes) || !has(&history, bytes)));
    }
}

#[test]
fn neither_one_path_nor_one_agent_pushes_out_the_others() {
    let floods: [fn(usize) -> (String, String); 3] = [
        |_| ("ann".into(), "busy.md".into()),
        |n| (format!("agent{n}"), "busy.md".into()),
        |n| ("bob".into(), format!("note{n}.md")),
    ];
    for flood in floods {
        let (_dir, history) = open();
        let mut rng = fastrand::Rng::with_seed(3);
        let precious: Vec<Vec<u8>> = (0..5).map(|_| noise(&mut rng, 20_000)).collect();
        for (n, bytes) in precious.iter().enumerate() {
            record(&history, ("ann", &format!("precious{n}.md")), bytes, None);
        }
        for n in 0..200 {
            let (agent, path) = flood(n);
            record(&history, (&agent, &path), &noise(&mut rng, 20_000), None);
            history.prune(Retention { days: 1, max_bytes: 1_000_000 }, 0).unwrap();
        }
        assert!(precious.iter().all(|bytes| has(&history, bytes)));
        assert!((30..50).contains(&history.list("s", None, 1000).unwrap().len()));
    }
}
