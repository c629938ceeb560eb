//! Search by meaning: the models, the thread that embeds in the background, and their part in a search.

mod embedding;
mod linking;
mod models;
mod reports;
mod reranking;
mod searching;

pub(crate) use self::linking::{Linking, erase_unused};
pub(crate) use self::models::Models;
pub(crate) use self::searching::VectorQuery;
