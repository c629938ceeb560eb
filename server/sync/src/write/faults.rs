//! Writes to a share that fails at the worst moment.

use ymem_backend::fake::{FakeShare, Injection};
use ymem_backend::{FaultKind, Op};
use ymem_model::{Code, State};
use ymem_store::Outcome;

use crate::rig::Rig;
use crate::source::ScanRequest;

/// `inject` is asked about each operation until it gives an injection.
fn rig_with(mut inject: impl FnMut(&mut FakeShare, &Op) -> Option<Injection> + Send + 'static) -> Rig {
    let rig = Rig::new();
    rig.world().write("a.md", "old");
    rig.world().write("b.md", "other");
    rig.refresh(ScanRequest::default());
    let mut spent = false;
    rig.world().injector = Some(Box::new(move |world, op| {
        let injection = if spent { None } else { inject(world, op) };
        spent |= injection.is_some();
        injection.unwrap_or(Injection::Runs)
    }));
    rig
}

/// The rename that gives the note its new content.
fn is_decisive(op: &Op) -> bool {
    matches!(op, Op::Rename { from, to, .. } if from.ends_with("/.new") && to == "a.md")
}

#[track_caller]
fn assert_settled(rig: &Rig, text: &str, outcome: Outcome) {
    assert_eq!((rig.world().text("a.md").as_deref(), &*rig.indexed()["a.md"]), (Some(text), text));
    assert!(rig.is_tidy(), "a lock or a temporary file was left");
    assert_eq!(rig.last_outcome(), outcome);
}

#[test]
fn a_rename_that_lands_late_blocks_its_path_until_then_even_across_a_restart() {
    let mut rig = rig_with(|_, op| is_decisive(op).then_some(Injection::Sticks));
    rig.world().write("c.md", "another");
    rig.refresh(ScanRequest::default());
    assert_eq!(rig.append("a.md", " first"), Err(Code::OutcomeUnknown));
    rig = rig.restart();
    rig.refresh(ScanRequest::default());
    assert_eq!((rig.append("a.md", " second"), rig.indexed()["a.md"].as_str()), (Err(Code::Busy), "old"));
    rig.world().unstick();
    rig.refresh(ScanRequest::default());
    assert_settled(&rig, "old first", Outcome::Done);
    assert_eq!((rig.append("a.md", " second"), rig.append("b.md", " fine")), (Ok(()), Ok(())));
}

#[test]
fn a_write_that_stalls_before_its_rename_is_known_to_have_failed() {
    let rig = rig_with(|_, op| matches!(op, Op::Stage { .. }).then_some(Injection::Sticks));
    assert_eq!(rig.append("a.md", " new"), Err(Code::SourceUnavailable));
    rig.world().unstick();
    rig.refresh(ScanRequest::default());
    assert_settled(&rig, "old", Outcome::Failed);
}

#[test]
fn a_note_that_a_program_holds_open_is_refused_and_left_as_it_is() {
    let rig = rig_with(|_, _| None);
    rig.world().open_file = Some("a.md".to_owned());
    assert_eq!((rig.append("a.md", " new"), rig.delete("a.md")), (Err(Code::Busy), Err(Code::Busy)));
    assert_settled(&rig, "old", Outcome::Failed);
    rig.world().open_file = None;
    assert_eq!(rig.append("a.md", " new"), Ok(()));
    assert_settled(&rig, "old new", Outcome::Done);
}

#[test]
fn an_edit_starts_over_when_a_person_saves_in_the_same_instant() {
    for is_the_instant in [|op: &Op| matches!(op, Op::Rename { .. }), is_decisive] {
        let rig = rig_with(move |world, op| {
            is_the_instant(op).then(|| world.write("a.md", "the person's")).map(|()| Injection::Runs)
        });
        assert_eq!(rig.append("a.md", " and the agent's"), Ok(()));
        assert_settled(&rig, "the person's and the agent's", Outcome::Done);
    }
}

#[test]
fn the_only_note_is_put_back_and_not_held_when_its_rename_never_ran() {
    let rig = rig_with(|_, op| is_decisive(op).then_some(Injection::Fails(FaultKind::Stalled)));
    rig.world().files.remove("b.md");
    rig.refresh(ScanRequest::default());
    assert_eq!(rig.append("a.md", " new"), Err(Code::OutcomeUnknown));
    rig.refresh(ScanRequest::default());
    assert_settled(&rig, "old", Outcome::Failed);
    assert_eq!(rig.source.state_snapshot().state, State::Online);
}

#[test]
fn recovery_does_not_bring_back_a_note_that_a_person_has_deleted() {
    let rig = rig_with(|_, op| is_decisive(op).then_some(Injection::Sticks));
    assert_eq!(rig.append("a.md", " new"), Err(Code::OutcomeUnknown));
    rig.world().unstick();
    rig.world().files.remove("a.md");
    rig.refresh(ScanRequest::default());
    rig.refresh(ScanRequest::default());
    assert_eq!(Vec::from_iter(rig.world().files.keys().cloned()), ["b.md"]);
    assert!(rig.is_tidy() && !rig.indexed().contains_key("a.md") && rig.last_outcome() != Outcome::Unsettled);
}

#[test]
fn recovery_changes_nothing_in_a_source_that_is_now_read_only() {
    let rig = rig_with(|_, op| is_decisive(op).then_some(Injection::Sticks));
    assert_eq!(rig.append("a.md", " new"), Err(Code::OutcomeUnknown));
    rig.world().unstick();
    rig.world().files.remove("a.md");
    let before = rig.world().files.clone();
    rig.configure(|source| source.writable = false);
    rig.refresh(ScanRequest::default());
    assert!(rig.world().files == before && rig.last_outcome() != Outcome::Unsettled);
}

#[test]
fn a_holder_that_resumes_after_its_lock_was_broken_changes_nothing() {
    let is_removal = |op: &Op| matches!(op, Op::Rename { to, .. } if to.ends_with("/.removed"));
    let is_first_rename = |op: &Op| matches!(op, Op::Rename { .. });
    let cases = [(is_decisive as fn(&Op) -> bool, false), (is_first_rename, false), (is_removal, true)];
    for (is_the_instant, deletes) in cases {
        let hung = rig_with(move |_, op| is_the_instant(op).then_some(Injection::Sticks));
        assert!(if deletes { hung.delete("a.md") } else { hung.append("a.md", " late") }.is_err());
        let other = hung.neighbour();
        other.refresh(ScanRequest::default());
        assert_eq!(other.append("a.md", " kept"), Ok(()));
        hung.world().unstick();
        hung.refresh(ScanRequest::default());
        assert_settled(&hung, "old kept", Outcome::Failed);
    }
}

#[test]
fn a_holder_whose_folder_nfs_calls_stale_starts_over() {
    let rig = rig_with(|_, op| is_decisive(op).then_some(Injection::Fails(FaultKind::Stale)));
    assert_eq!(rig.append("a.md", " new"), Ok(()));
    assert_settled(&rig, "old new", Outcome::Done);
}

#[test]
fn an_edit_of_text_that_an_smb_client_had_kept_starts_over() {
    let rig = rig_with(|world, op| {
        matches!(op, Op::Stage { .. }).then(|| {
            world.write("a.md", "another server's");
            Injection::Fails(FaultKind::Invalid)
        })
    });
    assert_eq!(rig.append("a.md", " and this one's"), Ok(()));
    assert_settled(&rig, "another server's and this one's", Outcome::Done);
}

#[test]
fn a_rename_may_change_only_the_case() {
    for ignores_case in [true, false] {
        let rig = rig_with(|_, _| None);
        rig.world().ignores_case = ignores_case;
        assert_eq!(rig.rename("a.md", "A.md"), Ok(()));
        assert_eq!(Vec::from_iter(rig.world().files.keys().cloned()), ["A.md", "b.md"]);
        assert_eq!(Vec::from_iter(rig.indexed().into_keys()), ["A.md", "b.md"]);
        assert_eq!(rig.rename("A.md", "B.md"), Err(Code::InvalidName));
    }
}

/// Injects a fault at each operation of each kind of write in turn.
#[test]
fn wherever_a_write_fails_the_note_ends_wholly_old_or_wholly_new() {
    type Write = fn(&Rig) -> Result<(), Code>;
    let writes: [(Write, &[(&str, &str)]); 3] = [
        (|rig| rig.append("a.md", " new"), &[("a.md", "old new"), ("b.md", "other")]),
        (|rig| rig.delete("a.md"), &[("b.md", "other")]),
        (|rig| rig.rename("a.md", "A.md"), &[("A.md", "old"), ("b.md", "other")]),
    ];
    let injections: [fn() -> Injection; 3] =
        [|| Injection::Sticks, || Injection::Fails(FaultKind::Stalled), || Injection::Fails(FaultKind::Io)];
    for (write, new) in writes {
        for (injection, step) in injections.into_iter().flat_map(|injection| (0..30).map(move |step| (injection, step)))
        {
            let mut steps = 0..;
            let rig = rig_with(move |_, _| (steps.next() == Some(step)).then(injection));
            rig.world().ignores_case = true;
            let answer = write(&rig);
            rig.world().injector = None;
            rig.world().unstick();
            rig.refresh(ScanRequest::default());
            rig.refresh(ScanRequest::default());

            let indexed = rig.indexed();
            let files: Vec<(&str, &str)> = indexed.iter().map(|(path, text)| (path.as_str(), text.as_str())).collect();
            let is_old = files == [("a.md", "old"), ("b.md", "other")];
            let is_as_answered = match answer {
                Ok(()) => files == new,
                Err(Code::OutcomeUnknown) => files == new || is_old,
                Err(_) => is_old,
            };
            assert!(is_as_answered, "step {step}: {answer:?} and {files:?}");
            assert_eq!(Vec::from_iter(rig.world().files.keys()), Vec::from_iter(indexed.keys()), "step {step}");
        }
    }
}

#[test]
fn a_note_that_another_server_has_moved_into_its_lock_still_shows_that_the_share_is_there() {
    let rig = rig_with(|_, _| None);
    rig.world().files.remove("b.md");
    rig.world().write(&format!("{}/.old", ymem_backend::lock_path("b.md")), "other");
    assert_eq!(rig.append("a.md", " new"), Ok(()));
}
