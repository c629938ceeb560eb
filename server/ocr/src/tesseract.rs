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
    words: Vec<Word>,
}

/// A row of tesseract's table.
struct Word {
    text: String,
    /// The numbers of its block, of its paragraph in that block, and of its line in that paragraph.
    block: usize,
    paragraph: usize,
    line: usize,
    left: f32,
    top: f32,
    width: f32,
    height: f32,
    confidence: f32,
}

impl Word {
    /// `None` for a row with no text, such as that of a whole line.
    fn parse(row: &str) -> Option<Self> {
        let fields: Vec<&str> = row.split('\t').collect();
        let [_level, _page, block, paragraph, line, _word, left, top, width, height, confidence, text] = fields[..]
        else {
            return None;
        };
        if text.trim().is_empty() {
            return None;
        }
        Some(Self {
            text: text.to_owned(),
            block: block.parse().unwrap_or(0),
            paragraph: paragraph.parse().unwrap_or(0),
            line: line.parse().unwrap_or(0),
            left: left.parse().unwrap_or(0.0),
            top: top.parse().unwrap_or(0.0),
            width: width.parse().unwrap_or(0.0),
            height: height.parse().unwrap_or(0.0),
            confidence: confidence.parse().unwrap_or(0.0),
        })
    }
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
    for Word { text, left, top, width, height, .. } in best_reading(page)?.words {
        placed.add_text(&text, (left, top + height * 0.9), width, height * 1.1);
    }
    Some(placed)
}

fn best_reading(page: &Bitmap) -> Option<Reading> {
    let picture = [format!("P5 {} {} 255\n", page.width, page.height).as_bytes(), &page.pixels].concat();
    let mut best: Option<Reading> = None;
    for languages in language_sets() {
        // Mode 1 finds out which way the page is turned.
        let table = run(&["stdin", "stdout", "-l", &languages, "--psm", "1", "--dpi", "240", "tsv"], &picture)?;
        let reading = parse(&table);
        if best.as_ref().is_none_or(|best| reading.confidence > best.confidence) {
            best = Some(reading);
        }
        if best.as_ref().is_some_and(|best| best.confidence >= SURE) {
            break;
        }
    }
    best
}

/// The table has a header, and then a row for each word.
fn parse(table: &str) -> Reading {
    let words: Vec<Word> = table.lines().skip(1).filter_map(Word::parse).collect();
    let paragraphs = words.chunk_by(|word, next| word.block == next.block && word.paragraph == next.paragraph);
    let paragraphs: Vec<Vec<String>> = paragraphs.map(printed_lines).collect();
    let total: f32 = words.iter().map(|word| word.confidence).sum();
    let confidence = total / words.len().max(1) as f32;
    Reading { paragraphs, confidence, words }
}

fn printed_lines(paragraph: &[Word]) -> Vec<String> {
    let text_of = |line: &[Word]| {
        let texts: Vec<&str> = line.iter().map(|word| word.text.as_str()).collect();
        join_han(&texts.join(" "))
    };
    paragraph.chunk_by(|word, next| word.line == next.line).map(text_of).collect()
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
