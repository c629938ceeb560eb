//! Folders to index and queries to ask: real ones from a data folder, or seeded synthetic ones.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::harness::Site;

pub struct Corpus {
    /// Each source's name and folder.
    pub sources: Vec<(String, PathBuf)>,
    pub queries: Vec<String>,
    /// Holds generated files.
    pub scratch: Site,
}

impl Corpus {
    pub fn load(data: Option<&Path>) -> Self {
        let Some(data) = data else { return Self::synthetic(10_000, 8) };
        let data = data.canonicalize().expect("the data folder must exist");
        let queries = [data.join("queries.txt"), data.with_file_name("queries.txt")]
            .iter()
            .find_map(|file| fs::read_to_string(file).ok());
        let queries =
            queries.expect("queries.txt must be in the data folder or beside it").lines().map(str::to_owned).collect();
        Self { sources: folders_in(&data), queries, scratch: Site::empty() }
    }

    /// `files` notes of up to `sections` sections, in five sources. The queries are headings.
    pub fn synthetic(files: usize, sections: usize) -> Self {
        let (scratch, mut prose, mut queries) = (Site::empty(), Prose::new(), Vec::new());
        for n in 0..files {
            let (heading, text) = prose.note(n % 4 == 0, sections);
            scratch.write(&format!("s{}/{}/{}/{n}.md", n % 5, n / 25_000, n / 500), text);
            // An odd step, so that a quarter of the queries are Chinese, as of the notes.
            queries.extend((n % ((files / 500) | 1) == 0).then_some(heading));
        }
        Self { sources: folders_in(&scratch.path("")), queries, scratch }
    }

    /// Each file's source and path.
    pub fn files(&self) -> Vec<(&str, &Path, String)> {
        let of_source = self
            .sources
            .iter()
            .map(|(name, dir)| (name.as_str(), dir.as_path(), self.scratch.tree(dir.to_str().unwrap())));
        of_source.flat_map(|(name, dir, paths)| paths.into_iter().map(move |path| (name, dir, path))).collect()
    }

    pub fn bytes(&self) -> u64 {
        self.files().iter().map(|(_, dir, path)| fs::metadata(dir.join(path)).unwrap().len()).sum()
    }

    /// Up to `count` random headings that are not among the queries.
    pub fn other_headings(&self, count: usize) -> Vec<String> {
        let mut headings = BTreeSet::new();
        for (_, dir, path) in self.files() {
            let text = fs::read_to_string(dir.join(path)).unwrap_or_default();
            let own = text.lines().filter(|line| line.starts_with("##"));
            headings.extend(own.map(|line| line.trim_start_matches('#').trim().to_owned()));
        }
        headings.retain(|heading| !self.queries.contains(heading));
        let mut headings = Vec::from_iter(headings);
        Rng::with_seed(1).shuffle(&mut headings);
        headings.truncate(count);
        headings
    }

    /// `copies` of every file, which benchmarks may write to. `place` gives a copy's source from its own and its number in all.
    /// Each copy but the first lacks a random fifth of its lines and has one of its own, so copies neither tie nor fold.
    pub fn copied(&self, copies: usize, place: impl Fn(&str, usize) -> String) -> Self {
        let scratch = Site::empty();
        let mut rng = Rng::with_seed(1);
        for (number, (source, dir, path)) in self.files().into_iter().enumerate() {
            let bytes = fs::read(dir.join(&path)).unwrap();
            let path_of = |copy: usize| format!("{}/{source}{copy}/{path}", place(source, number));
            scratch.write(&path_of(0), &bytes);
            for copy in 1..copies {
                let lines = bytes.split_inclusive(|&byte| byte == b'\n').filter(|_| rng.usize(..5) > 0);
                let mut kept = lines.collect::<Vec<_>>().concat();
                kept.extend(format!("\ncopy{copy}\n").bytes());
                scratch.write(&path_of(copy), kept);
            }
        }
        Self { sources: folders_in(&scratch.path("")), queries: self.queries.clone(), scratch }
    }

    /// A new home whose config serves these sources with default settings.
    pub fn site(&self) -> Site {
        let site = Site::empty();
        let sources: Vec<Value> = self.sources.iter().map(|(name, dir)| json!({ "name": name, "dir": dir })).collect();
        site.configure(json!({ "sources": sources, "poll_interval": null }));
        // So that files just generated are not being flushed during the measurement.
        rustix::fs::sync();
        site
    }
}

pub fn folders_in(dir: &Path) -> Vec<(String, PathBuf)> {
    let entries = fs::read_dir(dir).unwrap().flatten().filter(|entry| entry.file_type().unwrap().is_dir());
    let mut folders: Vec<_> =
        entries.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path())).collect();
    folders.sort();
    folders
}

/// Made-up English and Chinese, with words as unevenly frequent as in real text.
pub struct Prose {
    rng: Rng,
    words: [Vec<String>; 2],
}

impl Prose {
    const WORDS: usize = 60_000;

    pub fn new() -> Self {
        let mut rng = Rng::with_seed(1);
        let mut syllable =
            || format!("{}{}", b"bcdfghklmnprstvz"[rng.usize(..16)] as char, b"aeiou"[rng.usize(..5)] as char);
        let english =
            (0..Self::WORDS).map(|rank| (0..2 + rank.max(1).ilog(40)).map(|_| syllable()).collect()).collect();
        let mut han = || char::from_u32(0x4e00 + 3000f64.powf(rng.f64().sqrt()) as u32).unwrap();
        let chinese = (0..Self::WORDS).map(|_| [han(), han()].into_iter().collect()).collect();
        Self { rng, words: [english, chinese] }
    }

    pub fn phrase(&mut self, chinese: bool, length: usize) -> String {
        let words = (0..length)
            .map(|_| self.words[usize::from(chinese)][(Self::WORDS as f64).powf(self.rng.f64()) as usize - 1].as_str());
        words.collect::<Vec<_>>().join(if chinese { "" } else { " " })
    }

    /// A title, and a note that starts with it.
    pub fn note(&mut self, chinese: bool, sections: usize) -> (String, String) {
        let title = self.phrase(chinese, 4);
        let mut text = format!("# {title}\n");
        for _ in 0..self.rng.usize(1..=sections) {
            let sentences: Vec<String> = (0..self.rng.usize(3..12)).map(|_| self.phrase(chinese, 14)).collect();
            text +=
                &format!("\n## {}\n\n{}\n", self.phrase(chinese, 3), sentences.join(if chinese { "。" } else { ". " }));
        }
        (title, text)
    }
}
