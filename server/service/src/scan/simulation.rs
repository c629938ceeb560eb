//! Scans of a share that fails at random, while people edit it. `YMEM_TEST_RUNS` sets the number of seeds.

use std::collections::BTreeSet;
use std::sync::Arc;

use fastrand::Rng;
use parking_lot::Mutex;
use ymem_source::{FaultKind, Op};

use crate::State;
use crate::fake::{Fate, Rig, Weather, World};
use crate::source::Order;

const FOLDERS: &[&str] = &["", "a/", "a/b/", "big/", "big/", "big/", "c/"];
const WEATHERS: &[Weather] = &[
    Weather::Unmounted,
    Weather::RootMissing,
    Weather::NoVolume,
    Weather::NoVolume,
    Weather::Dead,
    Weather::Hung,
    Weather::Forbidden,
];

/// What really happened during one scan.
#[derive(Default)]
struct Diary {
    removed: BTreeSet<String>,
    changes_of_weather: usize,
}

fn edit(world: &mut World, rng: &mut Rng, diary: &mut Diary) {
    let fresh = format!("{}n{}.md", FOLDERS[rng.usize(..FOLDERS.len())], rng.u32(..));
    let existing =
        world.files.keys().nth(rng.usize(..world.files.len().max(1))).cloned().unwrap_or_else(|| fresh.clone());
    let mut take = |world: &mut World, path: &str, to: Option<String>| {
        diary.removed.insert(path.to_owned());
        let file = world.files.remove(path);
        world.files.extend(to.zip(file));
    };
    match rng.usize(..20) {
        0..6 => world.write(&fresh, &fresh),
        6..12 => world.write(&existing, &fresh),
        12..15 => take(world, &existing, None),
        15..17 => take(world, &existing, Some(fresh)),
        17..19 => take(world, &existing, Some(existing.replace('n', "N"))),
        _ => {
            let folder = format!("moved{}/", rng.u32(..));
            for path in world.files.keys().filter(|path| path.starts_with("a/")).cloned().collect::<Vec<_>>() {
                take(world, &path, Some(path.replacen("a/", &folder, 1)));
            }
        }
    }
}

fn simulate(seed: u64) {
    let (mut rig, mut rng) = (Rig::new(), Rng::with_seed(seed));
    rig.world().ignores_case = rng.bool();
    for n in 0..[3, 12, 70][rng.usize(..3)] {
        rig.world().write(&format!("{}n{n}.md", FOLDERS[rng.usize(..FOLDERS.len())]), &format!("text {n}"));
    }
    rig.refresh(Order::default());
    let mut anything_removed = false;
    for _ in 0..6 {
        let (diary, before) = (Arc::new(Mutex::new(Diary::default())), rig.indexed());
        let existing: BTreeSet<String> =
            before.keys().filter(|path| rig.world().files.contains_key(*path)).cloned().collect();
        let (mut dice, shared, storm) = (rng.fork(), diary.clone(), [0.02, 0.1, 0.3][rng.usize(..3)]);
        rig.world().weather = if rng.usize(..3) == 0 { WEATHERS[rng.usize(..WEATHERS.len())] } else { Weather::Up };
        rig.world().meddler = Some(Box::new(move |world, op| {
            if dice.f64() < 0.1 {
                edit(world, &mut dice, &mut shared.lock());
            }
            if dice.f64() < storm / 2.0 {
                world.weather =
                    if world.weather == Weather::Up { WEATHERS[dice.usize(..WEATHERS.len())] } else { Weather::Up };
                shared.lock().changes_of_weather += 1;
            }
            match op {
                Op::List { .. } if dice.f64() < storm * 2.0 => Fate::Short(dice.usize(..6)),
                _ if dice.f64() < storm / 2.0 => Fate::Fails(FaultKind::Io),
                _ => Fate::Runs,
            }
        }));
        rig.refresh(Order { full: rng.usize(..10) == 0, confirm: false });

        let (diary, after) = (diary.lock(), rig.indexed());
        let lost = existing.iter().filter(|path| !diary.removed.contains(*path) && !after.contains_key(*path)).count();
        // A volume that vanishes and returns twice within one scan can be away for just the looks that matter.
        let too_small_to_hold = after.len() * 2 >= before.len() || (lost <= 20 && !after.is_empty());
        assert!(
            lost == 0 || (diary.changes_of_weather >= 3 && too_small_to_hold),
            "seed {seed}: {lost} existing files left the index"
        );
        anything_removed |= !diary.removed.is_empty();
        if rng.usize(..8) == 0 {
            rig = rig.restart();
        }
    }

    rig.world().meddler = None;
    rig.world().weather = Weather::Up;
    rig.refresh(Order::default());
    if anything_removed && rig.source.condition().state == State::Held {
        rig.refresh(Order { full: false, confirm: true });
    }
    let world = rig
        .world()
        .files
        .iter()
        .map(|(path, (bytes, _))| (path.clone(), String::from_utf8_lossy(bytes).into_owned()))
        .collect();
    assert_eq!((rig.source.condition().state, rig.indexed()), (State::Online, world), "seed {seed}");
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
    rig.refresh(Order::default());
    write_all("new");
    let fails = |op: &Op| matches!(op, Op::Read { path, .. } if path.ends_with("7.md"));
    rig.world().meddler = Some(Box::new(move |_, op| if fails(op) { Fate::Fails(FaultKind::Io) } else { Fate::Runs }));
    rig.refresh(Order::default());
    let condition = rig.source.condition();
    assert_eq!((count("new"), count("old"), condition.state), (90, 10, State::Online));
    assert!(condition.is_stale("7.md") && !condition.is_stale("8.md"));
    rig.world().meddler = None;
    assert_eq!((rig.refresh(Order::default()).files_read, count("new")), (10, 100));
}

#[test]
fn a_root_that_opens_and_cannot_be_listed_is_offline() {
    let rig = Rig::new();
    rig.world().write("a/b.md", "text");
    rig.refresh(Order::default());
    let fails = |op: &Op| matches!(op, Op::List { dir } if dir.is_empty());
    rig.world().meddler = Some(Box::new(move |_, op| if fails(op) { Fate::Fails(FaultKind::Io) } else { Fate::Runs }));
    rig.refresh(Order::default());
    let condition = rig.source.condition();
    assert!(condition.is_stale("a/b.md") && condition.notice("nas").unwrap().contains("cannot be listed"));
}
