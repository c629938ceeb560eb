//! PDF extraction beside `pdftotext`: CPU time, and how much of a reference text each recovers.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::engines::Ymem;
use crate::harness::{Site, children, eventually};
use crate::measure::{MB, Times, timed};

/// Debian's debian-reference-en and debian-reference-zh-cn put their books here.
const DEFAULT_DATA: &str = "/usr/share/debian-reference";

/// `NAME.txt` or `NAME.txt.gz` beside `NAME.pdf` is its reference text, made without reading the PDF.
pub fn run(data: Option<&Path>) {
    let entries = fs::read_dir(data.unwrap_or(Path::new(DEFAULT_DATA)))
        .expect("give a folder of PDFs, or install debian-reference-en");
    let mut files: Vec<PathBuf> = entries
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.extension().is_some_and(|ext| ext == "pdf"))
        .collect();
    files.sort();
    println!(
        "| File | Pages | pdftotext CPU (s) | Extraction CPU (s) | Whole server CPU (s) | Pages a second, until searchable | ymem recall | pdftotext recall |"
    );
    println!("|---|---|---|---|---|---|---|---|");
    for file in &files {
        let runs = [(); 5].map(|()| (index(file), cpu(|| output(Command::new("pdftotext").arg(file).arg("-")))));
        let median =
            |pick: fn(&(Indexed, (String, f64))) -> f64| Times::from_seconds(runs.iter().map(pick)).p50() / 1000.0;
        let (own, theirs, seconds) = (median(|run| run.0.cpu), median(|run| run.1.1), median(|run| run.0.seconds));
        let extraction = median(|run| run.0.children_cpu);
        let (text, their_text) = (&runs[0].0.text, &runs[0].1.0);
        let reference = fs::read_to_string(file.with_extension("txt"))
            .unwrap_or_else(|_| output(Command::new("zcat").arg(file.with_extension("txt.gz"))));
        let (name, pages) = (file.file_name().unwrap().display(), their_text.matches('\u{c}').count());
        print!(
            "| {name}, {:.1} MB | {pages} | {theirs:.2} | {extraction:.2}, {:.2}x | {own:.2}, {:.2}x |",
            fs::metadata(file).unwrap().len() as f64 / MB,
            extraction / theirs,
            own / theirs
        );
        println!(
            " {:.0} | {:.4} | {:.4} |",
            pages as f64 / seconds,
            recall(text, &reference),
            recall(their_text, &reference)
        );
    }
    ten_times_the_pages(&files[0]);
}

fn ten_times_the_pages(file: &Path) {
    let folder = tempfile::tempdir().unwrap();
    let [once, ten_times] = [1, 10].map(|copies| {
        let joined = folder.path().join(format!("{copies}.pdf"));
        output(Command::new("pdfunite").args(vec![file; copies]).arg(&joined));
        index(&joined).children_cpu
    });
    println!("\nThe first file once, and ten times over: {once:.2} s, {ten_times:.2} s: {:.1}x", ten_times / once);
}

struct Indexed {
    text: String,
    /// Of the server and all its children, from start to stop: reading, extracting, storing and indexing.
    cpu: f64,
    /// Of the processes that read the file and turn it into text, which is what `pdftotext` does.
    children_cpu: f64,
    seconds: f64,
}

fn index(file: &Path) -> Indexed {
    let site = Site::with(&[("n/book.pdf", "")]);
    site.write("n/book.pdf", fs::read(file).unwrap());
    let ((text, seconds, children_cpu), cpu) = cpu(|| {
        let (ymem, seconds) = timed(|| Ymem::index(&site));
        let (mut text, mut offset) = (String::new(), Some(0));
        while let Some(from) = offset {
            let page =
                ymem.server.ok("/document", &[("source", "n"), ("path", "book.pdf"), ("offset", &from.to_string())]);
            text.extend(page["content"].as_str());
            offset = page["next_offset"].as_u64();
        }
        let pid = ymem.server.pid();
        eventually("the extractor and the worker have ended", || children(pid).len() <= 1);
        let children_cpu = ended_children_cpu(pid);
        ymem.server.stop();
        (text, seconds, children_cpu)
    });
    Indexed {
        text: text.lines().filter(|line| !line.starts_with("<!-- page ")).collect::<Vec<_>>().join("\n"),
        cpu,
        children_cpu,
        seconds,
    }
}

fn output(command: &mut Command) -> String {
    Site::run(command).ok().stdout
}

/// The CPU seconds of the child processes that ended during `work`.
fn cpu<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let before = ended_children_cpu(std::process::id());
    (work(), ended_children_cpu(std::process::id()) - before)
}

fn ended_children_cpu(pid: u32) -> f64 {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap();
    stat.rsplit_once(") ")
        .unwrap()
        .1
        .split(' ')
        .skip(13)
        .take(2)
        .map(|ticks| ticks.parse::<f64>().unwrap())
        .sum::<f64>()
        / 100.0
}

/// The share of the reference's words and Han characters, counted with repeats, that `text` has too.
fn recall(text: &str, reference: &str) -> f64 {
    let count = |text: &str| {
        let spaced: String = text
            .to_lowercase()
            .chars()
            .flat_map(|c| if c >= '\u{2e80}' { [' ', c, ' '].to_vec() } else { vec![c] })
            .collect();
        let mut counts = HashMap::<String, usize>::new();
        spaced
            .split(|c: char| !c.is_alphanumeric())
            .filter(|token| !token.is_empty())
            .for_each(|token| *counts.entry(token.to_owned()).or_default() += 1);
        counts
    };
    let (found, wanted) = (count(text), count(reference));
    wanted.iter().map(|(token, &times)| times.min(found.get(token).copied().unwrap_or(0))).sum::<usize>() as f64
        / wanted.values().sum::<usize>() as f64
}
