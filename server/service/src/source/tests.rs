//! A source's stored data under faults that no share can cause.

use ymem_index::IndexError;

use super::building::Marker;
use super::{MAX_CRASHES, Order};
use crate::fake::{POISON, Rig};

fn rig_with(files: &[(&str, &str)]) -> Rig {
    let rig = Rig::new();
    files.iter().for_each(|(path, text)| rig.world().write(path, text));
    rig.refresh(Order::default());
    rig
}

#[test]
fn a_panic_in_a_search_leaves_a_sound_shard_in_service() {
    let rig = rig_with(&[("a.md", "text")]);
    assert!(rig.source.local::<()>(Err(IndexError::Panicked.into())).is_err());
    let corpus = rig.source.mend().unwrap();
    assert!(rig.indexed().contains_key("a.md") && corpus.warnings.lock().is_empty());
}

fn crashed(rig: &Rig) -> Vec<String> {
    rig.source.corpus().unwrap().store.reader().unwrap().crashed(MAX_CRASHES).unwrap()
}

#[test]
fn a_file_that_makes_indexing_panic_costs_only_itself() {
    let rig = rig_with(&[("a.md", "text"), ("b.md", POISON), ("c.md", "more")]);
    assert_eq!(Vec::from_iter(rig.indexed().into_keys()), ["a.md", "c.md"]);
    assert_eq!(crashed(&rig), ["b.md"]);
    rig.world().write("b.md", "mended");
    rig.refresh(Order::default());
    assert_eq!((rig.indexed().len(), crashed(&rig).len()), (3, 0));
}

#[test]
fn a_file_that_ends_the_process_three_times_is_left_out_until_a_full_reindex() {
    let mut rig = rig_with(&[("a.md", "text"), ("b.md", "fatal")]);
    for _ in 0..MAX_CRASHES {
        assert!(crashed(&rig).is_empty());
        let corpus = rig.source.corpus().unwrap();
        let mut marker = Marker::new(corpus.dir());
        marker.set(corpus.store.reader().unwrap().document("b.md").unwrap().map(|document| document.text));
        std::mem::forget(marker);
        drop(corpus);
        rig = rig.restart();
    }
    rig.source.rebuild(&rig.source.corpus().unwrap()).unwrap();
    assert_eq!(Vec::from_iter(rig.indexed().into_keys()), ["a.md"]);
    assert_eq!(crashed(&rig), ["b.md"]);
    rig.refresh(Order { full: true, confirm: false });
    assert_eq!((rig.indexed().len(), crashed(&rig).len()), (2, 0));
}
