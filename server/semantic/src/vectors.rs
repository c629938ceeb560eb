//! Stores one source's vectors in append-only, memory-mapped files. They can always be rebuilt from the stored text.
//!
//! The file `rows` has a vector for each distinct piece of text. `signs` has a copy of each vector at one bit a
//! dimension, and `links` says which rows belong to which passages of a document. Anything that a crash leaves half
//! written is truncated at the next start.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use arc_swap::ArcSwap;
use parking_lot::{Mutex, RwLock};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use ymem_config::numbered_folders;

use crate::machine::{dot, map};
use crate::scan::{self, EXACT_ROWS, Mapped, Probe, row_bytes};

/// The version of the file format. A folder with any other version is rebuilt.
const FORMAT: u32 = 1;
const FOLDER_PREFIX: &str = "vectors-";
const META: &str = "meta.json";

/// Identifies an embedding space: a model and its settings. Vectors from different spaces cannot be compared.
#[derive(Clone, Serialize, Deserialize)]
pub struct Space {
    pub model: String,
    /// The vector of a fixed sentence. It reveals when the model has changed although its name has not.
    pub witness: Vec<f32>,
}

impl Space {
    pub fn is_like(&self, other: &Self) -> bool {
        self.model == other.model
            && self.witness.len() == other.witness.len()
            && (self.witness == other.witness || dot(&self.witness, &other.witness) > 0.99)
    }
}

#[derive(Serialize, Deserialize)]
struct Meta {
    format: u32,
    space: Space,
}

/// Ties a vector to a passage: `[passage number in the document, row, start byte, end byte]`. The bytes are the range
/// of the text that the row embeds.
pub type Link = [u32; 4];

pub fn key_of(bytes: &[u8]) -> u64 {
    u64::from_le_bytes(bytemuck::pod_read_unaligned(&blake3::hash(bytes).as_bytes()[..8]))
}

pub struct Vectors {
    /// Identifies this opened instance. Row numbers stay valid for as long as the id is the same.
    pub id: u64,
    pub space: Space,
    dir: PathBuf,
    mapped: ArcSwap<Mapped>,
    documents: RwLock<FxHashMap<u64, Arc<[Link]>>>,
    link_count: AtomicUsize,
    /// Maps a text's key to its row, and is built on first use. This lock is also held while rows are appended.
    rows: Mutex<Option<FxHashMap<u64, u32>>>,
}

fn open(path: &Path) -> io::Result<File> {
    File::options().create(true).read(true).append(true).open(path)
}

/// Appends `bytes` durably. On failure the file is truncated to its old length, so that later records stay aligned.
fn append(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut file = open(path)?;
    let length = file.metadata()?.len();
    file.write_all(bytes).and_then(|()| file.sync_data()).inspect_err(|_| drop(shorten(path, length as usize)))
}

fn shorten(path: &Path, length: usize) -> io::Result<()> {
    let file = File::options().create(true).truncate(false).write(true).open(path)?;
    if file.metadata()?.len() > length as u64 { file.set_len(length as u64) } else { Ok(()) }
}

fn space_in(dir: &Path) -> Option<Space> {
    let meta: Meta = serde_json::from_slice(&fs::read(dir.join(META)).ok()?).ok()?;
    (meta.format == FORMAT).then_some(meta.space)
}

/// Encodes a document's entry in `links`: its 64-bit key, then as 32-bit words the link count, the links
/// and a checksum.
fn entry(key: u64, links: &[Link]) -> Vec<u8> {
    let mut bytes: Vec<u8> = key
        .to_le_bytes()
        .into_iter()
        .chain([links.len() as u32].iter().chain(links.as_flattened()).flat_map(|word| word.to_le_bytes()))
        .collect();
    bytes.extend(crc32fast::hash(&bytes).to_le_bytes());
    bytes
}

/// Reads the entry at the start of `bytes`: its key, its links and its length in bytes. `None` if it is cut short or
/// damaged, or names a row beyond the first `rows`.
fn read_entry(bytes: &[u8], rows: usize) -> Option<(u64, Arc<[Link]>, usize)> {
    let words = bytes.as_chunks::<4>().0;
    let count = u32::from_le_bytes(*words.get(2)?) as usize;
    let links: Arc<[Link]> =
        words.get(3..3 + 4 * count)?.as_chunks::<4>().0.iter().map(|link| link.map(u32::from_le_bytes)).collect();
    let key = u64::from_le_bytes(*bytes.first_chunk()?);
    // Encoding it again gives the checksum that it must have.
    let written = entry(key, &links);
    let is_whole = bytes.starts_with(&written);
    let has_its_rows = links.iter().all(|[_, row, ..]| (*row as usize) < rows);
    (is_whole && has_its_rows).then_some((key, links, written.len()))
}

impl Vectors {
    /// Opens or creates the vector folder for `space` in `parent`, and deletes all other vector folders there.
    pub fn open(parent: &Path, space: &Space) -> io::Result<Self> {
        let dir = numbered_folders(parent, FOLDER_PREFIX)?
            .into_iter()
            .map(|(_, dir)| dir)
            .rfind(|dir| space_in(dir).is_some_and(|own| own.is_like(space)));
        let vectors = dir.map_or_else(|| Self::create(parent, space), |dir| Self::load(dir, space))?;
        vectors.take_over()?;
        Ok(vectors)
    }

    /// Opens the newest readable vector folder in `parent`, whatever its model. If none is readable, all are deleted.
    pub fn open_any(parent: &Path) -> io::Result<Option<Self>> {
        match numbered_folders(parent, FOLDER_PREFIX)?.iter().rev().find_map(|(_, dir)| space_in(dir)) {
            Some(space) => Self::open(parent, &space).map(Some),
            None => numbered_folders(parent, FOLDER_PREFIX)?
                .into_iter()
                .try_for_each(|(_, dir)| fs::remove_dir_all(dir))
                .map(|()| None),
        }
    }

    fn create(parent: &Path, space: &Space) -> io::Result<Self> {
        let dir = parent.join(format!(
            "{FOLDER_PREFIX}{}",
            numbered_folders(parent, FOLDER_PREFIX)?.last().map_or(1, |(number, _)| number + 1)
        ));
        fs::create_dir(&dir)?;
        Self::load(dir, space)
    }

    /// Marks this folder as complete, and deletes the others.
    fn take_over(&self) -> io::Result<()> {
        if !self.dir.join(META).try_exists()? {
            append(&self.dir.join(META), &serde_json::to_vec(&Meta { format: FORMAT, space: self.space.clone() })?)?;
        }
        for (_, dir) in numbered_folders(self.dir.parent().unwrap_or(&self.dir), FOLDER_PREFIX)?
            .into_iter()
            .filter(|(_, dir)| *dir != self.dir)
        {
            // Windows cannot delete a file that is still mapped. Such a folder is deleted at the next start.
            let _ = fs::remove_file(dir.join(META));
            let _ = fs::remove_dir_all(&dir);
        }
        Ok(())
    }

    fn load(dir: PathBuf, space: &Space) -> io::Result<Self> {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let width = space.witness.len();
        let length =
            |name: &str| open(&dir.join(name)).and_then(|file| file.metadata()).map(|meta| meta.len() as usize);
        let rows = length("rows")? / row_bytes(width);
        shorten(&dir.join("rows"), rows * row_bytes(width))?;
        let start = scan::signs_start(width);
        let size = scan::signs_bytes(width);
        let signs = length("signs")?.checked_sub(start).filter(|_| rows >= EXACT_ROWS);
        shorten(&dir.join("signs"), signs.map_or(0, |bytes| start + (bytes / size).min(rows) * size))?;
        let log = length("links").and_then(|_| fs::read(dir.join("links")))?;
        let mut read = 0;
        let mut documents = FxHashMap::default();
        while let Some((key, links, length)) = read_entry(&log[read..], rows) {
            documents.insert(key, links);
            read += length;
        }
        shorten(&dir.join("links"), read)?;
        let mapped = ArcSwap::from_pointee(Self::map(&dir, width)?);
        Ok(Self {
            id: OPENED.fetch_add(1, Ordering::Relaxed),
            space: space.clone(),
            dir,
            mapped,
            link_count: documents.values().map(|links| links.len()).sum::<usize>().into(),
            documents: RwLock::new(documents),
            rows: Mutex::default(),
        })
    }

    /// Maps the files at their current length. If there are at least `EXACT_ROWS` rows, it first appends the sign bits
    /// of the rows that have none yet.
    fn map(dir: &Path, width: usize) -> io::Result<Mapped> {
        let mut mapped = Mapped { width, rows: map(&open(&dir.join("rows"))?)?, signs: None };
        if mapped.len() < EXACT_ROWS {
            return Ok(mapped);
        }
        let path = dir.join("signs");
        let start = scan::signs_start(width);
        if open(&path)?.metadata()?.len() == 0 {
            let mut centre = vec![0f32; start / size_of::<f32>()];
            for row in 0..mapped.len() as u32 {
                centre.iter_mut().zip(mapped.vector(row)).for_each(|(sum, value)| *sum += value / mapped.len() as f32);
            }
            append(&path, bytemuck::cast_slice(&centre))?;
        }
        let known = map(&open(&path)?)?;
        let centre: Arc<[f32]> = bytemuck::cast_slice(&known[..width * size_of::<f32>()]).into();
        let first = (known.len() - start) / scan::signs_bytes(width);
        let more: Vec<u64> =
            (first..mapped.len()).flat_map(|row| scan::signs(&mapped.vector(row as u32), &centre)).collect();
        append(&path, bytemuck::cast_slice(&more))?;
        mapped.signs = Some((centre, map(&open(&path)?)?));
        Ok(mapped)
    }

    pub fn row_count(&self) -> usize {
        self.mapped.load().len()
    }

    /// Returns the row of the text with this key, if that text has been embedded.
    pub fn row(&self, key: u64) -> Option<u32> {
        let all = || (0..self.row_count() as u32).map(|row| (self.mapped.load().key(row), row)).collect();
        self.rows.lock().get_or_insert_with(all).get(&key).copied()
    }

    pub fn add(&self, vectors: &[(u64, Vec<f32>)]) -> io::Result<()> {
        self.add_raw(&vectors.iter().flat_map(|(key, vector)| scan::quantized(*key, vector)).collect::<Vec<u8>>())
    }

    fn add_raw(&self, bytes: &[u8]) -> io::Result<()> {
        let mut rows = self.rows.lock();
        let first = self.row_count();
        append(&self.dir.join("rows"), bytes)?;
        let mapped = Self::map(&self.dir, self.space.witness.len())?;
        rows.iter_mut()
            .for_each(|rows| rows.extend((first as u32..mapped.len() as u32).map(|row| (mapped.key(row), row))));
        self.mapped.store(Arc::new(mapped));
        Ok(())
    }

    pub fn links(&self, document: u64) -> Option<Arc<[Link]>> {
        self.documents.read().get(&document).cloned()
    }

    /// Returns the number of linked documents, old versions included. It never decreases.
    pub fn document_count(&self) -> usize {
        self.documents.read().len()
    }

    /// Returns the number of links over all documents, old versions included.
    pub fn link_count(&self) -> usize {
        self.link_count.load(Ordering::Relaxed)
    }

    pub fn link(&self, documents: Vec<(u64, Vec<Link>)>) -> io::Result<()> {
        append(
            &self.dir.join("links"),
            &documents.iter().flat_map(|(key, links)| entry(*key, links)).collect::<Vec<u8>>(),
        )?;
        self.link_count.fetch_add(documents.iter().map(|(_, links)| links.len()).sum(), Ordering::Relaxed);
        self.documents.write().extend(documents.into_iter().map(|(key, links)| (key, links.into())));
        Ok(())
    }

    /// Compacts the vectors: writes a copy that holds only `documents` and their rows, and deletes this folder.
    pub fn keeping(&self, documents: impl Iterator<Item = u64>) -> io::Result<Self> {
        let copy = Self::create(self.dir.parent().unwrap_or(&self.dir), &self.space)?;
        let mapped = self.mapped.load_full();
        let mut renumbered = FxHashMap::default();
        let mut order = Vec::new();
        let mut kept = Vec::new();
        let mut seen = FxHashSet::default();
        for (key, links) in documents.filter(|key| seen.insert(*key)).filter_map(|key| Some((key, self.links(key)?))) {
            let mut renumber = |row: u32| {
                *renumbered.entry(row).or_insert_with(|| {
                    order.push(row);
                    order.len() as u32 - 1
                })
            };
            kept.push((
                key,
                links.iter().map(|&[passage, row, start, end]| [passage, renumber(row), start, end]).collect(),
            ));
        }
        order.chunks(4 * EXACT_ROWS).try_for_each(|rows| {
            copy.add_raw(&rows.iter().flat_map(|&row| mapped.raw(row)).copied().collect::<Vec<u8>>())
        })?;
        copy.link(kept)?;
        copy.take_over().map(|()| copy)
    }

    pub fn probe(&self, vector: &[f32]) -> Probe {
        Probe { mapped: self.mapped.load_full(), vector: vector.to_vec() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::normalised;

    fn random(rng: &mut fastrand::Rng) -> Vec<f32> {
        normalised((0..100).map(|_| rng.f32() - 0.3).collect())
    }

    #[test]
    fn a_scan_by_signs_finds_the_nearest_that_is_admitted_and_a_copy_keeps_only_what_is_linked() {
        let (dir, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let space = Space { model: "a".to_owned(), witness: random(&mut rng) };
        let all: Vec<(u64, Vec<f32>)> = (0..EXACT_ROWS as u64 + 500).map(|key| (key, random(&mut rng))).collect();
        let vectors = Vectors::open(dir.path(), &space).unwrap();
        all.chunks(EXACT_ROWS + 100).for_each(|part| vectors.add(part).unwrap());
        let (rows, last) = (Vec::from_iter(0..all.len() as u32), all.len() - 1);
        let probe = vectors.probe(&all[last].1);
        assert!(matches!(probe.nearest(&rows, &|_| true, 1)[..], [(at, cosine)] if at == last && cosine > 0.999));
        assert_eq!(probe.nearest(&rows, &|at| at == 7, 5).iter().map(|found| found.0).collect::<Vec<_>>(), [7]);
        let repeated: Vec<u32> = std::iter::repeat_n(0, 600_000).chain([last as u32]).collect();
        assert_eq!(probe.nearest(&repeated, &|_| true, 1)[0].0, 600_000, "a scan in several parts");
        vectors.link(vec![(1, vec![[0, 9, 0, 1]]), (2, vec![[3, 5, 0, 1]])]).unwrap();
        vectors.keeping([2].into_iter()).unwrap();
        let copy = Vectors::open(dir.path(), &space).unwrap();
        assert_eq!(
            (copy.row_count(), copy.row(5), copy.links(1), copy.links(2).unwrap()[0]),
            (1, Some(0), None, [3, 0, 0, 1])
        );
    }

    #[test]
    fn files_cut_anywhere_open_with_what_is_whole_and_another_model_starts_afresh() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..20 {
            let (dir, space) =
                (tempfile::tempdir().unwrap(), Space { model: "a".to_owned(), witness: random(&mut rng) });
            let vectors = Vectors::open(dir.path(), &space).unwrap();
            vectors.add(&(0..5).map(|key| (key, random(&mut rng))).collect::<Vec<_>>()).unwrap();
            vectors.link((0..5).map(|key| (key, vec![[0, key as u32, 0, 1]])).collect()).unwrap();
            drop(vectors);
            let (rows, links) = (rng.usize(..=5 * row_bytes(100)), rng.usize(..=5 * 32));
            [("rows", rows), ("links", links)]
                .iter()
                .for_each(|(name, length)| shorten(&dir.path().join("vectors-1").join(name), *length).unwrap());
            assert_eq!(
                Vectors::open(dir.path(), &space).unwrap().document_count(),
                (rows / row_bytes(100)).min(links / 32)
            );
            assert_eq!(
                Vectors::open(dir.path(), &Space { witness: random(&mut rng), ..space }).unwrap().row_count(),
                0
            );
        }
    }
}
