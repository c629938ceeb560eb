//! From the names that callers give to the paths that are written.

use ymem_backend::rules::{MAX_DEPTH, Reason, Rules};
use ymem_backend::{Fault, Kind, Session};
use ymem_model::{Code, DocPath, PRIVATE, RECORDS, Refusal, Result, ancestors, new_name_problem, split};
use ymem_text::name_key;

use crate::source::Source;
use crate::write::access::failed;

/// Adds `extension` unless `path` has a known one: `x.md` stays as it is, while `x` and `v1.2` get it.
pub fn with_extension(source: &Source, path: &str, extension: &str) -> String {
    let has_it = ymem_extract::extension(path).is_some_and(|own| own.eq_ignore_ascii_case(extension));
    if has_it || source.settings().rules.has_own_extension(path) {
        path.to_owned()
    } else {
        format!("{path}.{extension}")
    }
}

/// Whether `path` is inside an archive or a mail, and so cannot be written.
pub fn is_member(path: &str) -> bool {
    ymem_extract::split_member(path).is_some()
}

/// The path of a file that should exist, though no scan need have seen it yet.
pub fn existing_path(source: &Source, argument: &str, given: &str) -> Result<String> {
    let path = DocPath::parse(argument, given)?;
    let stored = source.read(|_, reader| match reader.document(&path)? {
        None => Ok(reader.document(&format!("{}.md", &*path))?),
        found => Ok(found),
    })?;
    Ok(stored.map_or_else(|| with_extension(source, &path, "md"), |document| document.path))
}

fn refuse(path: &str, problem: impl std::fmt::Display) -> Refusal {
    Refusal::new(Code::InvalidName, format!("{path:?} cannot be written: {problem}; choose another name"))
}

/// Refuses a path that the source would not index, or that is inside a container.
pub fn check_rules(rules: &Rules, path: &str) -> Result<()> {
    if let Some((container, _)) = ymem_extract::split_member(path) {
        let error =
            format!("{path:?} is inside {container:?}, so it cannot be written; save a Markdown note beside that");
        return Err(Refusal::new(Code::NotEditable, error));
    }
    let (dir, name) = split(path);
    match rules.path_exclusion(dir, name) {
        Some(reason) => Err(refuse(path, format_args!("the source would not index it ({})", reason.describe()))),
        None if path.matches('/').count() > MAX_DEPTH => {
            Err(refuse(path, format_args!("it is over {MAX_DEPTH} folders deep")))
        }
        None => Ok(()),
    }
}

/// Follows links, and checks the place they lead to.
pub fn resolve(session: &mut dyn Session, rules: &Rules, path: &str) -> Result<String> {
    let real = match session.resolve(path) {
        Err(fault) if fault.kind == ymem_backend::FaultKind::BadLink => {
            return Err(refuse(path, format_args!("it goes through {fault}")));
        }
        // The fault may be the system rejecting an invalid name. If so, the refusal says what is wrong with it.
        Err(fault) => {
            return Err(match path.split('/').find_map(new_name_problem) {
                Some(problem) => refuse(path, format_args!("a name {problem}")),
                None => failed(&fault),
            });
        }
        Ok(real) if rules.is_memory && real.path != path => {
            return Err(refuse(path, "it goes through a link, which a memory source does not follow"));
        }
        Ok(real) if real.meta.is_some_and(|meta| meta.kind != Kind::File) => {
            return Err(refuse(path, "it is a folder or a special file"));
        }
        Ok(real) => real.path,
    };
    check_rules(rules, &real)?;
    let is_hidden = |folder: &&str| rules.hides_private && split(folder).1.eq_ignore_ascii_case(PRIVATE);
    for folder in ancestors(split(&real).0).filter(is_hidden) {
        let siblings = session.list(split(folder).0).unwrap_or_default();
        if siblings.iter().any(|entry| entry.name.eq_ignore_ascii_case(RECORDS)) {
            return Err(refuse(path, format_args!("the source would not index it ({})", Reason::Private.describe())));
        }
    }
    Ok(real)
}

/// Checks each name of `path` that does not exist yet. `renaming` is a file that does not count as a sibling.
pub fn check_new(session: &mut dyn Session, path: &str, renaming: Option<&str>) -> Result<()> {
    let mut parent_exists = true;
    for place in ancestors(path) {
        let (dir, name) = split(place);
        let siblings = if parent_exists { session.list(dir).map_err(|fault| failed(&fault))? } else { Vec::new() };
        match siblings.iter().find(|entry| entry.name == name) {
            Some(entry) if place != path && entry.kind != Kind::Dir => {
                return Err(refuse(path, format_args!("{place:?} is not a folder")));
            }
            Some(_) => continue,
            None => parent_exists = false,
        }
        if let Some(problem) = new_name_problem(name) {
            return Err(refuse(path, format_args!("{name:?} {problem}")));
        }
        let key = name_key(name);
        if let Some(twin) = siblings
            .iter()
            .find(|entry| name_key(&entry.name) == key && renaming != Some(&ymem_model::join(dir, &entry.name)))
        {
            return Err(refuse(
                path,
                format_args!("{name:?} differs from the existing {:?} only in case or Unicode form", twin.name),
            ));
        }
    }
    Ok(())
}

/// Whether the folder lists the file under exactly this name.
pub fn is_listed(session: &mut dyn Session, path: &str) -> std::result::Result<bool, Fault> {
    let (dir, name) = split(path);
    Ok(session.list(dir)?.iter().any(|entry| entry.name == name))
}
