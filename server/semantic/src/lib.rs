//! Text to vectors, by a local model or a service, and the files that hold and scan them.
//!
//! This crate knows nothing of sources, shards or callers. Internal to ymem: no stable API.

mod bert;
mod conventions;
mod embedder;
mod endpoint;
mod hub;
mod linear;
mod local;
mod machine;
mod pieces;
mod reranker;
mod scan;
mod vectors;
mod weights;

use std::time::Duration;

pub use embedder::Embedder;
pub use hub::Progress;
pub use pieces::{Piece, Section};
pub use reranker::Reranker;
pub use scan::Probe;
pub use vectors::{Link, Space, Vectors, key_of};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model cannot be used as it is.
    #[error("{0}")]
    Model(String),
    /// It may work later. A service that asks for time gives the wait, which is zero if it names none.
    #[error("{0}")]
    Unavailable(String, Option<Duration>),
    /// The service will not take this input.
    #[error("{0}")]
    Rejected(String),
    #[error("cannot use the vector files: {0}; check the disk that holds the data folder")]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
