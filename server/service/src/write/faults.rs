//! Writes to a share that fails at the worst moment.

use ymem_source::{FaultKind, Op};
use ymem_store::Outcome;

use super::writing::{Hand, Writing};
use crate::fake::{Fate, Rig, World};
use crate::source::Order;
use crate::{Caller, Code};

fn rig_with(mut meddle: impl FnMut(&mut World, &Op) -> Option<Fate> + Send + 'static) -> Rig {
    let rig = Rig::new();
    rig.world().write("a.md", "old");
    rig.world().write("b.md", "other");
    rig.refresh(Order::default());
    let mut spent = false;
    rig.world().meddler = Some(Box::new(move |world, op| {
        let fate = if spent { None } else { meddle(world, op) };
        spent |= fate.is_some();
        fate.unwrap_or(Fate::Runs)
    }));
    rig
}

fn append(rig: &Rig, path: &str, text: &str) -> Result<(), Code> {
    let caller = Caller::default();
    let (mut writing, [path]) =
        Writing::begin(&rig.source, Hand::Tool(&caller), [path]).map_err(|refusal| refusal.code)?;
    let appended = |original: Option<&super::Original>| Ok([&original.unwrap().bytes, text.as_bytes()].concat());
    writing.edit("save", &path, appended).map_err(|refusal| refusal.code)?;
    assert_eq!(writing.finish(), "done");
    Ok(())
}

#[track_caller]
fn assert_settled(rig: &Rig, text: &str, outcome: Outcome) {
    assert_eq!((rig.world().text("a.md").as_deref(), &*rig.indexed()["a.md"]), (Some(text), text));
    assert_eq!(rig.world().files.len(), 2, "a temporary file was left");
    assert_eq!(
        rig.source.context.history.list(&rig.source.corpus().unwrap().id, Some("a.md"), 1).unwrap()[0].outcome,
        outcome
    );
}

#[test]
fn a_rename_that_lands_late_blocks_its_path_until_then_even_across_a_restart() {
    let mut rig = rig_with(|_, op| matches!(op, Op::Rename { .. }).then_some(Fate::Sticks));
    assert_eq!(append(&rig, "a.md", " first"), Err(Code::OutcomeUnknown));
    rig = rig.restart();
    rig.refresh(Order::default());
    assert_eq!((append(&rig, "a.md", " second"), append(&rig, "b.md", " fine")), (Err(Code::Busy), Ok(())));
    rig.world().unstick();
    rig.refresh(Order::default());
    assert_settled(&rig, "old first", Outcome::Done);
    assert_eq!(append(&rig, "a.md", " second"), Ok(()));
}

#[test]
fn a_write_that_stalls_before_its_rename_is_known_to_have_failed() {
    let rig = rig_with(|_, op| matches!(op, Op::Stage { .. }).then_some(Fate::Sticks));
    assert_eq!(append(&rig, "a.md", " new"), Err(Code::SourceUnavailable));
    rig.world().unstick();
    rig.refresh(Order::default());
    assert_settled(&rig, "old", Outcome::Failed);
}

#[test]
fn a_target_that_a_failed_rename_deleted_is_restored() {
    let rig = rig_with(|world, op| {
        matches!(op, Op::Rename { .. }).then(|| world.files.remove("a.md")).map(|_| Fate::Fails(FaultKind::Denied))
    });
    assert_eq!(append(&rig, "a.md", " new"), Err(Code::WriteFailed));
    assert_settled(&rig, "old", Outcome::Failed);
}

#[test]
fn an_edit_starts_over_when_a_person_saves_in_the_same_instant() {
    let rig = rig_with(|world, op| {
        matches!(op, Op::Rename { .. }).then(|| world.write("a.md", "the person's")).map(|()| Fate::Runs)
    });
    assert_eq!(append(&rig, "a.md", " and the agent's"), Ok(()));
    assert_settled(&rig, "the person's and the agent's", Outcome::Done);
}

#[test]
fn the_only_note_is_restored_and_not_held_when_a_stalled_rename_lost_it() {
    let rig = rig_with(|world, op| {
        matches!(op, Op::Rename { .. }).then(|| world.files.remove("a.md")).map(|_| Fate::Fails(FaultKind::Stalled))
    });
    rig.world().files.remove("b.md");
    rig.refresh(Order::default());
    assert_eq!(append(&rig, "a.md", " new"), Err(Code::OutcomeUnknown));
    rig.refresh(Order::default());
    assert_eq!(
        (rig.world().text("a.md").as_deref(), rig.source.condition().state),
        (Some("old"), crate::State::Online)
    );
}
