//! Faults of the data folder.

use ymem_index::IndexError;
use ymem_model::{Code, Refusal};
use ymem_store::StoreError;

/// A fault of the data folder, as opposed to one of a source.
#[derive(Debug, thiserror::Error)]
pub enum DataError {
    #[error("cannot use the stored text: {0}")]
    Store(#[from] StoreError),
    #[error("{0}")]
    Index(#[from] IndexError),
    #[error("cannot write to the data folder: {0}; check its disk and its free space")]
    Io(#[from] std::io::Error),
}

impl From<DataError> for Refusal {
    fn from(fault: DataError) -> Self {
        Self::new(Code::Storage, fault.to_string())
    }
}

pub type DataResult<T> = Result<T, DataError>;
