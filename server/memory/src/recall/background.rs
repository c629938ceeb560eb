//! What a `recall` puts around its results: the profile, boundaries, tasks, events and related records.

use ymem_model::{Notice, Result};
use ymem_record::facets::label;
use ymem_record::{DOCUMENTS, Record, breadth};

use super::lookup::{Lookup, MARGIN, any};
use super::ranking::Ranked;
use super::when::When;
use crate::context::Item;
use crate::{entities, task};

const RELATED: usize = 3;
const MAX_BOUNDARIES: usize = 30;

/// The sections that precede the results: profile, boundaries, current context and, with no query, experience.
pub(super) fn standing(lookup: &mut Lookup<'_>) -> Result<Vec<(&'static str, Vec<Record>)>> {
    let when = When { as_of: lookup.when.as_of, ..When::default() };
    let documents = match lookup.owner.clone() {
        Some(owner) => lookup.newest(&[any(label::OWNER, [owner]), any(label::TYPE, DOCUMENTS)], &[], &when, MARGIN)?,
        None => Vec::new(),
    };
    let of_type = |kind: &str| documents.iter().filter(|record| record.kind == kind).cloned().collect::<Vec<_>>();
    let mut labels = vec![any(label::TYPE, ["bound"]), lookup.applying(), any(label::SCOPE, lookup.layers.concat())];
    labels.retain(|list| !list.is_empty());
    let mut boundaries = lookup.newest(&labels, &[], &when, MAX_BOUNDARIES)?;
    boundaries.sort_by_key(|record| (!record.pinned, !record.stated_by_user, breadth(&record.scope)));
    let experience = if lookup.args.query.is_none() { of_type("experience") } else { Vec::new() };
    Ok(vec![
        ("Profile", of_type("profile")),
        ("Boundaries", boundaries),
        ("Current context", of_type("context")),
        ("Experience", experience),
    ])
}

#[derive(Default)]
pub(super) struct TaskSection {
    pub title: &'static str,
    /// Each task's id, and its item of the prompt text.
    pub items: Vec<(String, Item)>,
}

/// The task that was named, or else the open tasks: those that match the query, or with no query the newest.
pub(super) fn tasks(lookup: &mut Lookup<'_>, max_chars: usize) -> Result<TaskSection> {
    let Lookup { memory, args, owner, notices, when, .. } = lookup;
    if let Some(id) = &args.task {
        let item = task::item(memory, id, args.owner.as_deref(), max_chars, notices)?;
        if item.is_none() {
            notices.push(Notice::NoSuchTask { id: id.clone() });
        }
        return Ok(TaskSection { title: "Task", items: item.into_iter().collect() });
    }
    if when.as_of.is_some() {
        return Ok(TaskSection::default());
    }
    let items = task::open_items(memory, owner.as_deref(), args.query.as_deref(), RELATED, notices)?;
    Ok(TaskSection { title: "Open tasks", items })
}

/// Records that are not at the paths in `shown`, and share an entity with the best results.
pub(super) fn related(lookup: &mut Lookup<'_>, results: &[Ranked], shown: &[&str]) -> Result<Vec<Record>> {
    let about = any(label::ENTITY, entities::of_the_best(results.iter().map(|ranked| &ranked.record)));
    if about.is_empty() {
        return Ok(Vec::new());
    }
    let when = lookup.when.clone();
    let labels = [lookup.labels(&lookup.layers.concat())?, vec![about], when.labels()].concat();
    let (paths, _) = lookup.memory.newest(labels, &lookup.args.tags, 0..shown.len() + RELATED)?;
    lookup.load(paths.into_iter().filter(|path| !shown.contains(&path.as_str())).take(RELATED), &when)
}
