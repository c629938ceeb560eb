//! The facets of a search as callers get them.

use std::collections::BTreeMap;

use ymem_index::FacetCounts;
use ymem_model::{Facet, Facets, Notice, Notices};

use crate::filters::kind_of_entry;

const MAX_VALUES: usize = 20;

pub fn present(counts: FacetCounts, notices: &mut Notices) -> Facets {
    let mut kinds = BTreeMap::new();
    for (extension, files) in counts.extensions {
        ymem_ranking::facets::add(&mut kinds, kind_of_entry(&extension), files);
    }
    let mut commonest = |facet: &str, counts: BTreeMap<String, u64>| {
        let mut values: Vec<Facet> = counts.into_iter().map(|(value, count)| Facet { value, count }).collect();
        values.sort_by_key(|value| std::cmp::Reverse(value.count));
        if values.len() > MAX_VALUES {
            notices.push(Notice::FacetCut { facet: facet.to_owned(), shown: MAX_VALUES, total: values.len() });
            values.truncate(MAX_VALUES);
        }
        values
    };
    Facets {
        source: commonest("source", counts.sources),
        kind: commonest("type", kinds),
        folder: commonest("folder", counts.folders),
        year: commonest("year", counts.years),
        tag: commonest("tag", counts.tags),
    }
}
