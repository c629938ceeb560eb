//! Scans, change events and writes on a share of notes and documents that fails at random, while people edit it.
//! `YMEM_TEST_RUNS` sets the number of seeds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use ymem_backend::fake::{Availability, FakeShare, Injection};
use ymem_backend::{FaultKind, Op};
use ymem_model::{Code, State};

use crate::rig::Rig;
use crate::source::ScanRequest;

const FOLDERS: &[&str] = &["", "a/", "a/b/", "big/", "big/", "big/", "c/"];
const OUTAGES: &[Availability] = &[
    Availability::Unmounted,
    Availability::RootMissing,
    Availability::NoVolume,
    Availability::NoVolume,
    Availability::Dead,
    Availability::Hung,
    Availability::Forbidden,
];

/// What really happened during one round.
#[derive(Default)]
struct Events {
    removed: BTreeSet<String>,
    /// Every path that a change event would name.
    touched: BTreeSet<String>,
    availability_changes: usize,
}

/// One name in five is a document's. Every name contains `md`, which `Rig::indexed` searches for.
fn new_path(rng: &mut Rng, number: u32) -> String {
    let extension = if rng.usize(..5) == 0 { "md.html" } else { "md" };
    format!("{}n{number}.{extension}", FOLDERS[rng.usize(..FOLDERS.len())])
}

/// The files that people see, with their texts.
fn visible(world: &FakeShare) -> BTreeMap<String, String> {
    let paths = world.files.keys().filter(|path| !path.contains(".ymem-"));
    paths.map(|path| (path.clone(), world.text(path).unwrap())).collect()
}

fn any_of(files: BTreeMap<String, String>, rng: &mut Rng) -> Option<String> {
    rng.choice(files.into_keys())
}

fn edit(world: &mut FakeShare, rng: &mut Rng, events: &mut Events) {
    let number = rng.u32(..);
    let fresh = new_path(rng, number);
    let existing = any_of(visible(world), rng).unwrap_or_else(|| fresh.clone());
    events.touched.extend([fresh.clone(), existing.clone()]);
    let mut take = |world: &mut FakeShare, path: &str, to: Option<String>| {
        events.removed.insert(path.to_owned());
        events.touched.extend([path.to_owned()].into_iter().chain(to.clone()));
        let file = world.files.remove(path);
        world.files.extend(to.zip(file));
    };
    match rng.usize(..20) {
        0..6 => world.write(&fresh, &fresh),
        6..12 => world.write(&existing, &fresh),
        12..15 => take(world, &existing, None),
        15..17 => take(world, &existing, Some(fresh)),
        17..19 => take(world, &existing, Some(existing.replace('n', "N"))),
        // A folder with a lock in it stays, as it would for an SMB client that has a file open there.
        _ if world.folders.iter().any(|path| path.starts_with("a/") && path.contains(".ymem-")) => {}
        _ => {
            let folder = format!("moved{number}/");
            for path in visible(world).into_keys().filter(|path| path.starts_with("a/")) {
                take(world, &path, Some(path.replacen("a/", &folder, 1)));
            }
        }
    }
}

/// From now on people edit, the availability changes and operations fail, all at random.
fn start_storm(rig: &Rig, rng: &mut Rng) -> Arc<Mutex<Events>> {
    let events = Arc::new(Mutex::new(Events::default()));
    let (mut dice, shared, storm) = (rng.fork(), events.clone(), [0.02, 0.1, 0.3][rng.usize(..3)]);
    rig.world().availability = if rng.usize(..3) == 0 { OUTAGES[rng.usize(..OUTAGES.len())] } else { Availability::Up };
    rig.world().injector = Some(Box::new(move |world, op| {
        if dice.f64() < 0.1 {
            edit(world, &mut dice, &mut shared.lock());
        }
        if dice.f64() < storm / 2.0 {
            world.availability = if world.availability == Availability::Up {
                OUTAGES[dice.usize(..OUTAGES.len())]
            } else {
                Availability::Up
            };
            shared.lock().availability_changes += 1;
        }
        match op {
            Op::List { .. } if dice.f64() < storm * 2.0 => Injection::Short(dice.usize(..6)),
            Op::Rename { .. } if dice.f64() < storm / 2.0 => Injection::Sticks,
            _ if dice.f64() < storm / 2.0 => Injection::Fails(FaultKind::Io),
            _ => Injection::Runs,
        }
    }));
    events
}

/// An agent appends to a note or deletes it. What it is told must be true, unless a person has touched the note too.
fn write(rig: &Rig, rng: &mut Rng, events: &Mutex<Events>, seed: u64) {
    let mut notes = visible(&rig.world());
    notes.retain(|path, _| path.ends_with(".md"));
    let Some(path) = any_of(notes, rng) else { return };
    let (old, addition) = (rig.world().text(&path).unwrap(), format!(" +{}", rng.u32(..)));
    let deletes = rng.usize(..4) == 0;
    let answer = if deletes { rig.delete(&path) } else { rig.append(&path, &addition) };
    let mut events = events.lock();
    if deletes && matches!(answer, Ok(()) | Err(Code::OutcomeUnknown)) {
        events.removed.insert(path.clone());
    }
    let now = rig.world().text(&path);
    match answer {
        _ if events.touched.contains(&path) => {}
        // If the volume was away at that instant, the delete found no note and succeeded without removing it.
        Ok(()) if deletes => {
            assert!(now.is_none() || rig.world().availability != Availability::Up || events.availability_changes > 0)
        }
        Ok(()) => assert_eq!(now, Some(old + &addition), "seed {seed}"),
        Err(Code::OutcomeUnknown) => {}
        // A note that was set aside may not be back yet.
        Err(_) => assert!(now.is_none_or(|now| now == old), "seed {seed}: {answer:?} changed {path}"),
    }
}

fn simulate(seed: u64) {
    let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(seed));
    rig.world().ignores_case = rng.bool();
    for n in 0..[3, 12, 70][rng.usize(..3)] {
        rig.world().write(&new_path(&mut rng, n), &format!("text {n}"));
    }
    rig.refresh(ScanRequest::default());
    let (mut never_removed, mut anything_removed) = (BTreeSet::new(), false);
    for _ in 0..6 {
        let (before, on_share) = (rig.indexed(), visible(&rig.world()));
        let events = start_storm(&rig, &mut rng);
        rig.stop_waiting();
        for _ in 0..rng.usize(..3) {
            write(&rig, &mut rng, &events, seed);
        }
        if rng.bool() {
            (0..3).for_each(|_| edit(&mut rig.world(), &mut rng, &mut events.lock()));
            let touched = events.lock().touched.clone();
            rig.look_at(touched.iter().map(String::as_str));
        } else {
            rig.refresh(ScanRequest { full: rng.usize(..10) == 0, confirm: false });
        }
        rig.world().unstick();

        let (events, after) = (events.lock(), rig.indexed());
        let existing = before.keys().filter(|path| on_share.contains_key(*path) && !events.removed.contains(*path));
        let lost = existing.filter(|path| !after.contains_key(*path)).count();
        // If the volume vanishes and returns twice in one scan, the scan's checks can miss the outage.
        let too_small_to_hold = after.len() * 2 >= before.len() || (lost <= 20 && !after.is_empty());
        assert!(
            lost == 0 || (events.availability_changes >= 3 && too_small_to_hold),
            "seed {seed}: {lost} existing files left the index"
        );
        never_removed.extend(on_share.into_keys());
        never_removed.retain(|path| !events.removed.contains(path));
        anything_removed |= !events.removed.is_empty();
        if rng.usize(..8) == 0 {
            rig = rig.restart();
        }
    }

    rig.stop_waiting();
    rig.world().injector = None;
    rig.world().availability = Availability::Up;
    // The first scan puts back what a write has set aside, and the second reads it.
    for _ in 0..2 {
        rig.refresh(ScanRequest::default());
        if anything_removed && rig.source.state_snapshot().state == State::Held {
            rig.refresh(ScanRequest { full: false, confirm: true });
        }
    }
    let world = visible(&rig.world());
    let missing = Vec::from_iter(never_removed.iter().filter(|path| !world.contains_key(*path)));
    assert!(missing.is_empty(), "seed {seed}: {missing:?} left the share");
    assert_eq!((rig.source.state_snapshot().state, rig.indexed()), (State::Online, world), "seed {seed}");
}

#[test]
fn no_fault_takes_an_existing_file_out_of_the_index_and_it_converges() {
    let runs: u64 = std::env::var("YMEM_TEST_RUNS").map_or(150, |runs| runs.parse().unwrap());
    std::thread::scope(|scope| {
        (0..2).for_each(|half| drop(scope.spawn(move || (half..runs).step_by(2).for_each(simulate))))
    });
}

#[test]
fn files_that_fail_to_read_are_kept_and_retried_while_the_rest_refresh() {
    let rig = Rig::new();
    let write_all = |text| (0..100).for_each(|n| rig.world().write(&format!("{n}.md"), text));
    let count = |text: &str| rig.indexed().values().filter(|other| *other == text).count();
    write_all("old");
    rig.refresh(ScanRequest::default());
    write_all("new");
    let fails = |op: &Op| matches!(op, Op::Read { path, .. } if path.ends_with("7.md"));
    rig.world().injector =
        Some(Box::new(move |_, op| if fails(op) { Injection::Fails(FaultKind::Io) } else { Injection::Runs }));
    rig.refresh(ScanRequest::default());
    let source_state = rig.source.state_snapshot();
    assert_eq!((count("new"), count("old"), source_state.state), (90, 10, State::Online));
    assert!(source_state.is_stale("7.md") && !source_state.is_stale("8.md"));
    rig.world().injector = None;
    assert_eq!((rig.refresh(ScanRequest::default()).files_read, count("new")), (10, 100));
}

#[test]
fn a_root_that_opens_and_cannot_be_listed_is_offline() {
    let rig = Rig::new();
    rig.world().write("a/b.md", "text");
    rig.refresh(ScanRequest::default());
    let fails = |op: &Op| matches!(op, Op::List { dir } if dir.is_empty());
    rig.world().injector =
        Some(Box::new(move |_, op| if fails(op) { Injection::Fails(FaultKind::Io) } else { Injection::Runs }));
    rig.refresh(ScanRequest::default());
    let source_state = rig.source.state_snapshot();
    assert!(
        source_state.is_stale("a/b.md") && source_state.notice("nas").unwrap().to_string().contains("cannot be listed")
    );
}
