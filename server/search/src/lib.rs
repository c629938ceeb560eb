//! One query over many sources: statistics, the best hits, fusion with meaning, and the text of the hits.
//! It also has `find` and `grep` and the models, and embeds the sources' text in the background.
//!
//! [`run`] has the steps of a search. Internal to ymem: no stable API.

mod candidate;
mod clustered;
mod exclusions;
mod facets;
mod filters;
mod find;
mod fusion;
mod grep;
mod hit;
mod leaf;
mod local;
mod relatives;
mod request;
mod root;
mod run;
mod semantic;
mod sites;
mod source;

pub use request::SearchRequest;
pub use run::{Results, run};
pub use semantic::{Demand, Models, erase_unused};
pub use sites::{LeafCall, LeafReply, answer, find, grep};
