//! nDCG@10 with linear gain, through each engine's server with its default settings.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::cluster::site_of;
use crate::corpus::{Corpus, Prose, folders_in};
use crate::engines::{Engine, Peer, Ymem};
use crate::harness::{OpenSearch, Site, set_mtime};

const DAY: u64 = 86_400;

pub struct Question {
    text: String,
    scope: Option<String>,
    /// By the name of each relevant note.
    gains: HashMap<String, f64>,
}

pub struct Set {
    pub name: String,
    pub corpus: Corpus,
    pub questions: Vec<Question>,
}

/// Each set in `data`, or `data` itself if it is one.
pub fn sets(data: Option<&Path>) -> impl Iterator<Item = Set> {
    let folders: Vec<Option<(String, PathBuf)>> = match data {
        None => vec![None],
        Some(data) if data.join("qrels.tsv").try_exists().unwrap() => {
            vec![Some((data.file_name().unwrap().to_string_lossy().into_owned(), data.to_owned()))]
        }
        Some(data) => folders_in(data).into_iter().map(Some).collect(),
    };
    folders.into_iter().map(|folder| folder.map_or_else(Set::synthetic, |(name, dir)| Set::load(name, &dir)))
}

pub fn run(data: Option<&Path>, peers: &[Peer]) {
    let names: String = peers.iter().map(|peer| format!(" {} |", peer.name)).collect();
    println!(
        "| Set | Queries | ymem (odd, even) | Any-hit R@5 | With mtimes over 60 days |{names}\n|---|---|---|---|---|{}",
        "---|".repeat(peers.len())
    );
    for set in sets(data) {
        let ymem = || {
            let site = set.corpus.site();
            set.score(&Ymem { per_document: "1", ..Ymem::index(&site) })
        };
        set.date(|| 400 * DAY);
        let Scores { ndcg, recall } = ymem();
        let mut rng = fastrand::Rng::with_seed(1);
        set.date(|| rng.u64(10..60 * DAY));
        let spread = mean(&ymem().ndcg);
        let of_peer = |peer: &Peer| format!(" {:.3} |", mean(&set.score(&*(peer.index)(&set.corpus).engine).ndcg));
        let others: String = peers.iter().map(of_peer).collect();
        let figures = format!("{} | {:.4} | {spread:.4}", by_halves(&ndcg), mean(&recall));
        println!("| {} | {} | {figures} |{others}", set.name, set.questions.len());
    }
}

pub fn compare_engines(data: Option<&Path>, cluster: &OpenSearch) {
    println!("| Set | Queries | Embedded | OpenSearch as the engine |\n|---|---|---|---|");
    for set in sets(data) {
        set.date(|| 400 * DAY);
        let [embedded, clustered] = [None, Some(cluster)].map(|cluster| {
            let site = site_of(&set.corpus, cluster);
            mean(&set.score(&Ymem { per_document: "1", ..Ymem::index(&site) }).ndcg)
        });
        println!("| {} | {} | {embedded:.4} | {clustered:.4} |", set.name, set.questions.len());
    }
}

/// A name that tells an engine nothing.
fn meaningless(number: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(number as u64);
    (0..12).map(|_| rng.lowercase()).collect()
}

impl Set {
    fn load(name: String, dir: &Path) -> Self {
        let read = |file: &str| fs::read_to_string(dir.join(file)).unwrap();
        let records =
            |file: &str| read(file).lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let (scratch, mut notes) = (Site::empty(), HashMap::new());
        for (number, record) in records("corpus.jsonl").iter().enumerate() {
            let title =
                Some(text(&record["title"])).filter(|title| !title.is_empty()).map(|title| format!("# {title}\n\n"));
            let path = format!("{}/{}.md", record["scope"].as_str().unwrap_or("all"), meaningless(number));
            scratch.write(&path, title.unwrap_or_default() + &text(&record["text"]));
            notes.insert(text(&record["_id"]), meaningless(number));
        }
        let mut gains: HashMap<String, HashMap<String, f64>> = HashMap::new();
        for line in read("qrels.tsv").lines().skip(1) {
            let [query, document, gain] = line.split('\t').collect::<Vec<_>>()[..] else {
                panic!("not a label: {line}")
            };
            gains.entry(query.to_owned()).or_default().insert(notes[document].clone(), gain.parse().unwrap());
        }
        let labelled = |record: Value| {
            let gains = gains.remove(&text(&record["_id"])).filter(|gains| gains.values().any(|&gain| gain > 0.0))?;
            Some(Question { text: text(&record["text"]), scope: record["scope"].as_str().map(str::to_owned), gains })
        };
        Self::new(name, scratch, records("queries.jsonl").into_iter().filter_map(labelled).collect())
    }

    /// Each query is the title of one note.
    fn synthetic() -> Self {
        let (scratch, mut prose) = (Site::empty(), Prose::new());
        let note = |number: usize| {
            let (title, text) = prose.note(number.is_multiple_of(4), 4);
            scratch.write(&format!("all/{}.md", meaningless(number)), text);
            Question { text: title, scope: None, gains: HashMap::from([(meaningless(number), 1.0)]) }
        };
        let questions = (0..1000).map(note).collect();
        Self::new("synthetic".to_owned(), scratch, questions)
    }

    fn new(name: String, scratch: Site, questions: Vec<Question>) -> Self {
        Self {
            name,
            corpus: Corpus { sources: folders_in(&scratch.path("")), queries: Vec::new(), scratch },
            questions,
        }
    }

    /// Sets each file's age in seconds.
    fn date(&self, mut age: impl FnMut() -> u64) {
        let now = SystemTime::now();
        self.corpus
            .files()
            .iter()
            .for_each(|(_, dir, path)| set_mtime(&dir.join(path), now - Duration::from_secs(age())));
    }

    pub fn score(&self, engine: &dyn Engine) -> Scores {
        let discounted = |gains: &[f64]| {
            gains.iter().take(10).zip(2..).map(|(gain, rank)| gain / f64::from(rank).log2()).sum::<f64>()
        };
        let mut scores = Scores::default();
        for question in &self.questions {
            let paths = engine.paths(&engine.ask(&question.text, question.scope.as_deref()));
            let gain = |path: &String| {
                question.gains.get(path.rsplit('/').next().unwrap().trim_end_matches(".md")).copied().unwrap_or(0.0)
            };
            let found: Vec<f64> = paths.iter().map(gain).collect();
            let mut ideal: Vec<f64> = question.gains.values().copied().collect();
            ideal.sort_by(|a, b| b.total_cmp(a));
            scores.ndcg.push(discounted(&found) / discounted(&ideal));
            scores.recall.push(f64::from(found.iter().take(5).any(|&gain| gain > 0.0)));
        }
        scores
    }
}

/// For each question, its nDCG@10, and 1 if a relevant note is in the top 5.
#[derive(Default)]
pub struct Scores {
    pub ndcg: Vec<f64>,
    pub recall: Vec<f64>,
}

pub fn mean(figures: &[f64]) -> f64 {
    figures.iter().sum::<f64>() / figures.len() as f64
}

/// The mean over all questions, over the odd-numbered ones, and over the even-numbered ones. Tune on the odd ones only.
pub fn by_halves(figures: &[f64]) -> String {
    let [odd, even] = [0, 1].map(|first| mean(&figures.iter().copied().skip(first).step_by(2).collect::<Vec<_>>()));
    format!("{:.4} ({odd:.4}, {even:.4})", mean(figures))
}
