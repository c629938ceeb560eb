//! Turns text into vectors with a local model or a remote service, and stores and searches those vectors.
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
pub use hub::{Progress, model_files};
pub use pieces::{Piece, Section};
pub use reranker::Reranker;
pub use scan::Probe;
pub use vectors::{Link, Space, Vectors, key_of};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The model cannot be used as it is.
    #[error("{0}")]
    Model(String),
    /// A failure that may be temporary. The duration is set if the service asked us to back off, and is zero if it did
    /// not say for how long.
    #[error("{0}")]
    Unavailable(String, Option<Duration>),
    /// The service will not take this input.
    #[error("{0}")]
    Rejected(String),
    #[error("cannot use the vector files: {0}; check the disk that holds the data folder")]
    Io(#[from] std::io::Error),
}

pub type Result<T> = std::result::Result<T, Error>;
