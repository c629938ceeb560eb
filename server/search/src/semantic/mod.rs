//! Search by meaning: the models, the thread that embeds in the background, and their part in a search.

mod background;
mod embedding;
mod linking;
mod models;
mod reranking;
mod searching;
mod slot;
mod urgency;

pub use self::background::Demand;
pub use self::linking::{Linking, erase_unused};
pub use self::models::Models;
pub use self::reranking::rerank;
pub use self::searching::{VectorQuery, vector_queries};
