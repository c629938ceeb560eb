//! A source's stored data under faults that no share can cause.

use std::sync::Arc;
use std::time::Duration;

use ymem_backend::fake::Injection;
use ymem_index::IndexError;
use ymem_source::Marker;

use super::building::POISON;
use super::{Applied, Fetched, MAX_CRASHES, ScanRequest};
use crate::rig::Rig;
use crate::source::indexing::{rebuild, replay};
use crate::source::repair::repair;
use crate::source::store_document;

fn rig_with(files: &[(&str, &str)]) -> Rig {
    let rig = Rig::new();
    files.iter().for_each(|(path, text)| rig.world().write(path, text));
    rig.refresh(ScanRequest::default());
    rig
}

#[test]
fn a_panic_in_a_search_leaves_a_sound_shard_in_service() {
    let rig = rig_with(&[("a.md", "text")]);
    assert!(rig.source.report::<()>(Err(IndexError::Panicked.into())).is_err());
    let data = repair(&rig.source).unwrap();
    assert!(rig.indexed().contains_key("a.md") && data.warnings.lock().is_empty());
}

fn crashed(rig: &Rig) -> Vec<String> {
    rig.source.data().unwrap().store.reader().unwrap().crashed(MAX_CRASHES).unwrap()
}

#[test]
fn a_file_that_makes_indexing_panic_costs_only_itself() {
    let rig = rig_with(&[("a.md", "text"), ("b.md", POISON), ("c.md", "more")]);
    assert_eq!(Vec::from_iter(rig.indexed().into_keys()), ["a.md", "c.md"]);
    assert_eq!(crashed(&rig), ["b.md"]);
    rig.world().write("b.md", "mended");
    rig.refresh(ScanRequest::default());
    assert_eq!((rig.indexed().len(), crashed(&rig).len()), (3, 0));
}

#[test]
fn a_file_that_ends_the_process_three_times_is_left_out_until_a_full_reindex() {
    let mut rig = rig_with(&[("a.md", "text"), ("b.md", "fatal")]);
    for _ in 0..MAX_CRASHES {
        assert!(crashed(&rig).is_empty());
        let data = rig.source.data().unwrap();
        let mut marker = Marker::new(data.dir());
        marker.set(data.store.reader().unwrap().document("b.md").unwrap().map(|document| document.text));
        std::mem::forget(marker);
        drop(data);
        rig = rig.restart();
    }
    rebuild(&rig.source, &rig.source.data().unwrap()).unwrap();
    assert_eq!(Vec::from_iter(rig.indexed().into_keys()), ["a.md"]);
    assert_eq!(crashed(&rig), ["b.md"]);
    rig.refresh(ScanRequest { full: true, confirm: false });
    assert_eq!((rig.indexed().len(), crashed(&rig).len()), (2, 0));
}

/// Stores a note as a scan does, and leaves it to be indexed.
fn store(rig: &Rig, path: &str, text: &str) {
    rig.world().write(path, text);
    let content = rig.source.backend.open(Duration::ZERO).unwrap().read(path, u64::MAX).unwrap();
    let applied =
        store_document(&rig.source, &Fetched::new(path.to_owned(), content, &rig.source.settings().rules), None);
    assert_eq!(applied, Some(Applied::New));
}

#[test]
fn a_write_is_searchable_without_the_bulk_before_it_and_is_indexed_once_in_the_end() {
    for restarts in [false, true] {
        let mut rig = rig_with(&[("edited.md", "old"), ("gone.md", "text")]);
        store(&rig, "large.md", &"word ".repeat(40_000));
        assert_eq!([rig.append("edited.md", " new"), rig.append("new.md", "text"), rig.delete("gone.md")], [Ok(()); 3]);
        let files = Vec::from_iter(rig.indexed());
        assert_eq!(files, [("edited.md".into(), "old new".into()), ("new.md".into(), "text".into())]);

        if restarts {
            rig = rig.restart();
        }
        rig.refresh(ScanRequest::default());
        assert_eq!(rig.source.data().unwrap().shard().snapshot().files().unwrap(), 3);
    }
}

#[test]
fn a_batch_that_ends_after_a_later_write_does_not_undo_it() {
    let rig = rig_with(&[("other.md", "text")]);
    store(&rig, "edited.md", "old");
    store(&rig, "gone.md", "text");
    let data = rig.source.data().unwrap();
    let _indexing = data.indexing.lock();
    let batch = data.store.reader().unwrap().changes_after(data.shard().snapshot().seq, 10).unwrap();

    assert_eq!([rig.append("edited.md", " new"), rig.delete("gone.md")], [Ok(()); 2]);
    replay(&rig.source, &data, &data.shard(), &[&batch], 0).unwrap();
    assert_eq!(Vec::from_iter(rig.indexed().into_values()), ["old new", "text"]);
    assert_eq!(data.shard().snapshot().files().unwrap(), 2);
}

#[test]
fn a_document_that_was_read_before_its_deletion_is_not_stored_after_it() {
    let rig = rig_with(&[("a.md", "text"), ("b.md", "other")]);
    let watch = rig.source.path_locks.watch("a.md");
    let content = rig.source.backend.open(Duration::ZERO).unwrap().read("a.md", u64::MAX).unwrap();
    assert_eq!(rig.delete("a.md"), Ok(()));
    store_document(&rig.source, &Fetched::new("a.md".to_owned(), content, &rig.source.settings().rules), Some(&watch));
    assert_eq!(rig.source.data().unwrap().store.counts().documents, 1);
}

#[test]
fn a_large_file_that_keeps_growing_is_marked_stale_and_not_read_at_each_change() {
    let rig = rig_with(&[("a.md", "text"), ("log.md", "start")]);
    let grow = |lines: usize| {
        rig.world().write("log.md", &format!("{:99}\n", "x").repeat(lines));
        rig.world().write("a.md", &lines.to_string());
        rig.look_at(["log.md", "a.md"]).files_read
    };
    assert_eq!([grow(60_000), grow(60_001), grow(60_002)], [2, 1, 1]);
    assert!(rig.source.state_snapshot().is_stale("log.md") && !rig.source.state_snapshot().is_stale("a.md"));
    assert_eq!(rig.refresh(ScanRequest::default()).changed, 1);
    assert!(!rig.source.state_snapshot().is_stale("log.md"));
}

#[test]
fn a_write_that_could_not_be_stored_stays_stale_through_a_scan_that_began_before_it() {
    let rig = rig_with(&[("a.md", "old")]);
    let source = Arc::downgrade(&rig.source);
    rig.world().injector = Some(Box::new(move |_, _| {
        let source = source.upgrade().unwrap();
        let _write = source.path_locks.lock_for_write(&["a.md"], Duration::ZERO);
        source.mark_unstored(&["a.md".to_owned()]);
        Injection::Runs
    }));
    rig.refresh(ScanRequest::default());
    assert!(rig.source.state_snapshot().is_stale("a.md"));

    rig.world().injector = None;
    rig.refresh(ScanRequest::default());
    assert!(!rig.source.state_snapshot().is_stale("a.md"));
}
