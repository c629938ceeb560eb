//! Records that conflict are given together, the newer first, so that an old fact never stands alone.

use std::cmp::Reverse;

use ymem_model::{Notice, Result};
use ymem_record::Record;
use ymem_record::facets::type_name;
use ymem_text::fold;

use super::lookup::Lookup;
use super::ranking::Ranked;
use crate::conflicts::{self, Compared};

/// The most records that are given together with one result.
const MAX_PARTNERS: usize = 4;
/// A result is compared with this many of the best candidates, and with the records that it is linked to.
const COMPARED: usize = 40;

/// `results` with each one's conflicting records next to it. These come from `results` themselves, from `spare`
/// candidates, or from the links that `remember` has left. They take places within `limit`, but the best result's are
/// given even beyond it.
pub(super) fn group(
    lookup: &mut Lookup<'_>,
    results: Vec<Ranked>,
    spare: Vec<Ranked>,
    limit: usize,
) -> Result<Vec<Ranked>> {
    let result_count = results.len();
    let mut all: Vec<Ranked> = results.into_iter().chain(spare).take(result_count.max(COMPARED)).collect();
    let candidate_count = all.len();
    // For each result, these are the indexes into `all` of the records that it is compared with.
    let mut pairs: Vec<Vec<usize>> = vec![(0..candidate_count.min(COMPARED)).collect(); result_count];
    for index in (0..result_count).filter(|_| lookup.when.as_of.is_none()) {
        for record in conflicts::linked(lookup.memory, &all[index].record)? {
            let known = all.iter().position(|other| other.record.path == record.path);
            pairs[index].push(known.unwrap_or(all.len()));
            if known.is_none() {
                all.push(Ranked::unmatched(record, 0.0));
            }
        }
    }
    let groups = groups_of(&all, &pairs, |record| applies(lookup, record));

    let mut all: Vec<Option<Ranked>> = all.into_iter().map(Some).collect();
    let mut given = Vec::new();
    for group in groups {
        if given.len() >= limit {
            break;
        }
        let mut members: Vec<(usize, Ranked)> = group.iter().filter_map(|&at| Some((at, all[at].take()?))).collect();
        if members.len() > 1 {
            mark(&mut members, &mut lookup.notices);
        }
        // One that the filters rule out is only named.
        members.retain(|(at, other)| *at < candidate_count || passes_filters(lookup, &other.record));
        let room = if given.is_empty() { members.len() } else { limit - given.len() };
        given.extend(members.into_iter().map(|(_, ranked)| ranked).take(room));
    }
    Ok(given)
}

/// For each result that is in no earlier group, its index and those of the records that conflict with it.
fn groups_of(all: &[Ranked], pairs: &[Vec<usize>], applies: impl Fn(&Record) -> bool) -> Vec<Vec<usize>> {
    let compared: Vec<Compared<'_>> = all.iter().map(|ranked| Compared::new(&ranked.record)).collect();
    let mut is_placed = vec![false; all.len()];
    let mut groups = Vec::new();
    for (index, others) in pairs.iter().enumerate() {
        if std::mem::replace(&mut is_placed[index], true) {
            continue;
        }
        let mut group = vec![index];
        for &other in others {
            let is_free = !is_placed[other] && group.len() <= MAX_PARTNERS && applies(&all[other].record);
            let (own, other_one) = (&compared[index], &compared[other]);
            if is_free && own.is_worth_comparing(other_one) && own.is_unresolved_with(other_one) {
                is_placed[other] = true;
                group.push(other);
            }
        }
        groups.push(group);
    }
    groups
}

/// Orders a group, whose first record conflicts with each of the others, and says so in the records and a notice.
fn mark(members: &mut [(usize, Ranked)], notices: &mut Vec<Notice>) {
    let ids: Vec<String> = members.iter().map(|(_, ranked)| ranked.record.id.clone()).collect();
    for (place, (_, ranked)) in members.iter_mut().enumerate() {
        let opponents = if place == 0 { &ids[1..] } else { &ids[..1] };
        ranked.record.conflicts_with = opponents.to_vec();
    }
    // Within one second, the record that names another in its header is the later one.
    members.sort_by_key(|(_, Ranked { record, .. })| {
        let (since, modified_ns) = record.age_key();
        Reverse((since, record.facts.conflicts_with.len(), modified_ns))
    });
    let ids = members.iter().map(|(_, ranked)| ranked.record.id.clone()).collect();
    notices.push(Notice::UnresolvedConflict { ids });
}

/// Whether the record is one for this owner and these scopes.
fn applies(lookup: &Lookup<'_>, record: &Record) -> bool {
    let is_in_scope = |scopes: &Vec<String>| scopes.is_empty() || scopes.contains(&record.scope);
    (record.owner.is_none() || record.owner == lookup.owner) && lookup.layers.iter().any(is_in_scope)
}

fn passes_filters(lookup: &Lookup<'_>, record: &Record) -> bool {
    let args = lookup.args;
    let has_type = args.kinds.is_empty() || args.kinds.iter().any(|kind| type_name(kind) == record.kind);
    let has_tag = |tag: &String| record.tags.iter().any(|own| fold(own) == fold(tag));
    let has_owner = args.owner.is_none() || record.private;
    args.id.is_none() && lookup.when.is_now() && has_type && has_owner && args.tags.iter().all(has_tag)
}
