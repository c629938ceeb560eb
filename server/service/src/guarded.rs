//! Begins a write only if the caller may make it.

use ymem_auth::{Caller, Change, Visibility, check_change, check_move};
use ymem_model::Result;
use ymem_sync::{Source, WriteOrigin, WriteTransaction};

use crate::Service;
use crate::read::not_found;

/// What a write tool does with a path.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Use {
    /// Makes a file, or changes the one that is there.
    Save,
    /// Changes a file that must be there.
    Edit,
    /// Takes a file away. With a second path, the file or its text goes there.
    Remove,
}

/// As [`WriteTransaction::begin`]. The caller's rights are checked first, so that no refusal tells of a hidden file.
/// They are checked again once links are resolved and the share's present permissions are known.
pub(crate) fn begin<'a, const N: usize>(
    service: &Service,
    caller: &'a Caller,
    source: &'a Source,
    given: [(&str, Use); N],
) -> Result<(WriteTransaction<'a>, [String; N])> {
    let check = |paths: [&str; N]| {
        if !source.settings().source.is_restricted() {
            return Ok(());
        }
        let visibility = Visibility::of(caller, source);
        for (path, (typed, used)) in paths.into_iter().zip(given) {
            if used != Use::Save && !visibility.shows(path) {
                return Err(not_found(service, caller, source, typed));
            }
            check_change(caller, source, path, if used == Use::Remove { Change::Remove } else { Change::Put })?;
        }
        if let [from, to] = paths[..] { check_move(source, from, to) } else { Ok(()) }
    };
    let paths = given.map(|(path, _)| path);
    check(paths)?;
    let (transaction, real) = WriteTransaction::begin(source, WriteOrigin::Tool(caller.agent.as_ref()), paths)?;
    check(real.each_ref().map(String::as_str))?;
    Ok((transaction, real))
}
