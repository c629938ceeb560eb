//! A model's tensors, mapped from its safetensors file.

use std::path::Path;

use memmap2::Mmap;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use crate::{Error, Result, machine};

pub(crate) struct Weights {
    file: Mmap,
    start: usize,
    table: Metadata,
    /// The prefix of the encoder's tensor names, such as `bert.`. It may be empty.
    prefix: &'static str,
}

impl Weights {
    pub fn open(path: &Path) -> Result<Self> {
        let unreadable = |error: &dyn std::fmt::Display| {
            Error::Model(format!("cannot read {} ({error}); delete it, and get it again", path.display()))
        };
        let file =
            std::fs::File::open(path).and_then(|file| machine::map(&file)).map_err(|error| unreadable(&error))?;
        let (header, table) = SafeTensors::read_metadata(&file).map_err(|error| unreadable(&error))?;
        let prefix = ["bert.", "roberta."]
            .into_iter()
            .find(|prefix| table.info(&format!("{prefix}embeddings.word_embeddings.weight")).is_some());
        Ok(Self { start: header + size_of::<u64>(), file, table, prefix: prefix.unwrap_or_default() })
    }

    fn find(&self, name: &str) -> Result<(Dtype, &[u8])> {
        let info = self.table.info(&[self.prefix, name].concat()).or_else(|| self.table.info(name));
        let info = info.filter(|info| matches!(info.dtype, Dtype::F32 | Dtype::F16 | Dtype::BF16));
        let info = info.ok_or_else(|| {
            Error::Model(format!("it has no float tensor {name}; choose a BERT or RoBERTa model made for this use"))
        })?;
        Ok((info.dtype, &self.file[self.start..][info.data_offsets.0..info.data_offsets.1]))
    }

    pub fn has(&self, name: &str) -> bool {
        self.find(name).is_ok()
    }

    /// Reads `count` values of the tensor `name` as `f32`, starting at index `first`.
    pub fn part(&self, name: &str, first: usize, count: usize) -> Result<Vec<f32>> {
        let (dtype, bytes) = self.find(name)?;
        let size = dtype.bitsize() / 8;
        let bytes = bytes.get(first * size..(first + count) * size);
        let bytes = bytes.ok_or_else(|| {
            Error::Model(format!("its tensor {name} is smaller than its config.json or its tokenizer says"))
        })?;
        Ok(match dtype {
            Dtype::F16 => bytes.as_chunks().0.iter().map(|value| half::f16::from_le_bytes(*value).to_f32()).collect(),
            Dtype::BF16 => bytes.as_chunks().0.iter().map(|value| half::bf16::from_le_bytes(*value).to_f32()).collect(),
            _ => bytes.as_chunks().0.iter().map(|value| f32::from_le_bytes(*value)).collect(),
        })
    }

    /// Hashes evenly spaced samples of the file. This tells two trainings of a model apart without
    /// reading all the weights.
    pub fn fingerprint(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        for chunk in self.file.chunks(self.file.len().div_ceil(256)) {
            hasher.update(&chunk[..chunk.len().min(1024)]);
        }
        format!("{:.16}", hasher.finalize().to_hex())
    }
}
