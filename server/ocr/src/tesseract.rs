//! OCR with the program tesseract.

use std::io::Write;
use std::process::{Command, Stdio};

use ymem_markdown::join_han;
use ymem_pdf::Bitmap;
use ymem_pdf::layout::{Laid, Page};

/// A reading that tesseract is this sure of, in percent, is not tried again in Traditional Chinese.
const SURE: f32 = 88.0;

/// One try at a page.
struct Reading {
    paragraphs: Vec<Vec<String>>,
    confidence: f32,
    /// Each with its left, top, width and height.
    words: Vec<(String, [f32; 4])>,
}

/// The values of `-l` to try. Simplified and Traditional Chinese spoil each other, so each has a try of its own.
fn language_sets() -> Vec<String> {
    let listed = run(&["--list-langs"], &[]).unwrap_or_default();
    let has = |language: &&str| listed.lines().any(|line| line == *language);
    let english = if has(&"eng") { "+eng" } else { "" };
    let sets: Vec<String> =
        ["chi_sim", "chi_tra"].into_iter().filter(has).map(|own| format!("{own}{english}")).collect();
    if sets.is_empty() && has(&"eng") { vec!["eng".to_owned()] } else { sets }
}

pub fn is_installed() -> bool {
    !language_sets().is_empty()
}

pub fn read(page: &Bitmap) -> Option<Laid> {
    Some(Laid::of_paragraphs(best_reading(page)?.paragraphs))
}

pub fn place(page: &Bitmap) -> Option<Page> {
    let mut placed = Page::new(page.width as f32, page.height as f32);
    for (word, [left, top, width, height]) in best_reading(page)?.words {
        placed.add_text(&word, (left, top + height * 0.9), width, height * 1.1);
    }
    Some(placed)
}

fn best_reading(page: &Bitmap) -> Option<Reading> {
    let picture = [format!("P5 {} {} 255\n", page.width, page.height).as_bytes(), &page.pixels].concat();
    let mut best: Option<Reading> = None;
    for languages in language_sets() {
        // Mode 1 finds out which way the page is turned.
        let reading =
            parse(&run(&["stdin", "stdout", "-l", &languages, "--psm", "1", "--dpi", "240", "tsv"], &picture)?);
        if best.as_ref().is_none_or(|best| reading.confidence > best.confidence) {
            best = Some(reading);
        }
        if best.as_ref().is_some_and(|best| best.confidence >= SURE) {
            break;
        }
    }
    best
}

/// The table has a row for each word. Its fields 2 to 4 number the block, the paragraph and the line, 6 to 9 are its
/// box, and 10 and 11 are the confidence and the text.
fn parse(table: &str) -> Reading {
    let rows = table.lines().skip(1).map(|row| row.split('\t').collect::<Vec<_>>());
    let words: Vec<Vec<&str>> = rows.filter(|row| row.len() == 12 && !row[11].trim().is_empty()).collect();
    let line = |words: &[Vec<&str>]| join_han(&words.iter().map(|word| word[11]).collect::<Vec<_>>().join(" "));
    let paragraph = |words: &[Vec<&str>]| words.chunk_by(|word, next| word[4] == next[4]).map(line).collect();
    let total: f32 = words.iter().filter_map(|word| word[10].parse::<f32>().ok()).sum();
    let place = |word: &Vec<&str>| [6, 7, 8, 9].map(|field| word[field].parse().unwrap_or(0.0));
    Reading {
        words: words.iter().map(|word| (word[11].to_owned(), place(word))).collect(),
        paragraphs: words.chunk_by(|word, next| word[2..4] == next[2..4]).map(paragraph).collect(),
        confidence: total / words.len().max(1) as f32,
    }
}

/// Runs tesseract, and gives its standard output if it succeeds.
fn run(arguments: &[&str], input: &[u8]) -> Option<String> {
    let mut command = Command::new("tesseract");
    // One thread is enough for work in the background.
    command.args(arguments).env("OMP_THREAD_LIMIT", "1");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let mut stdin = child.stdin.take()?;
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output()
    });
    let output = output.ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}
