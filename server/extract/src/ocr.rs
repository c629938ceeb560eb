//! Scans and images, read by tesseract; poppler draws a PDF's pages for it.

use std::io::Write;
use std::process::{Command, Stdio};

use ymem_text::Location;

use crate::line_breaks::Lexicon;
use crate::markdown::Writer;
use crate::{Problem, Result};

const LANGUAGES: &[&str] = &["chi_sim", "chi_tra", "eng"];
const MAX_PAGES: usize = 500;

/// The installed languages that ymem reads, as tesseract takes them.
fn languages() -> Option<String> {
    let listed = String::from_utf8(run("tesseract", &["--list-langs"], &[])?).ok()?;
    let installed: Vec<&str> =
        LANGUAGES.iter().copied().filter(|language| listed.lines().any(|line| line == *language)).collect();
    (!installed.is_empty()).then(|| installed.join("+"))
}

pub fn ocr_is_installed() -> bool {
    languages().is_some() && run("pdftoppm", &["-v"], &[]).is_some()
}

/// Only for bytes that have been seen to be a PDF or an image: tesseract takes plain text as a list of files to open.
pub(crate) fn read(bytes: &[u8], is_pdf: bool, out: &mut Writer) -> Result<()> {
    let languages = languages().ok_or(Problem::Picture)?;
    let recognise = |image: &[u8], out: &mut Writer| {
        let text = run("tesseract", &["stdin", "stdout", "-l", &languages], image)
            .ok_or_else(|| Problem::damaged("tesseract cannot read it"))?;
        let text = String::from_utf8_lossy(&text);
        out.text(&Lexicon::of(&text).mend(&text));
        Ok(())
    };
    if !is_pdf {
        recognise(bytes, out)?;
    }
    for page in (1..=MAX_PAGES).filter(|_| is_pdf) {
        let number = page.to_string();
        // The long side of A4 at 300 dpi, whatever size the page claims to be.
        let Some(image) = run("pdftoppm", &["-f", &number, "-l", &number, "-scale-to", "3500", "-gray", "-"], bytes)
        else {
            break;
        };
        out.locate(Location::Page(page));
        recognise(&image, out)?;
    }
    if out.is_empty() { Err(Problem::NoText("OCR found none")) } else { Ok(()) }
}

/// The program's output, if it succeeded.
fn run(program: &str, arguments: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let mut command = Command::new(program);
    // One thread, since this is background work.
    command
        .args(arguments)
        .env("OMP_THREAD_LIMIT", "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().ok()?;
    let mut stdin = child.stdin.take()?;
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output()
    });
    output.ok().filter(|output| output.status.success()).map(|output| output.stdout)
}
