//! A source's stored data under faults that no share can cause.

use ymem_index::IndexError;

use super::Order;
use crate::fake::Rig;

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
