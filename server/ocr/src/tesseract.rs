//! OCR of scans and images with tesseract. For a PDF, poppler's pdftoppm first renders each page as an image.

use std::io::Write;
use std::process::{Command, Stdio};

use ymem_model::Problem;
use ymem_text::Location;

use crate::Result;
use crate::line_breaks::Lexicon;
use crate::markdown::Writer;

const LANGUAGES: &[&str] = &["chi_sim", "chi_tra", "eng"];
const MAX_PAGES: usize = 500;
/// The exit code of pdftoppm when the page number is past the end of the document.
const NO_SUCH_PAGE: i32 = 99;

/// Those of `LANGUAGES` that are installed, joined with `+` for tesseract's `-l` option.
fn languages() -> Option<String> {
    let listed = String::from_utf8(run("tesseract", &["--list-langs"], &[]).ok()?).ok()?;
    let installed: Vec<&str> =
        LANGUAGES.iter().copied().filter(|language| listed.lines().any(|line| line == *language)).collect();
    (!installed.is_empty()).then(|| installed.join("+"))
}

pub fn ocr_is_installed() -> bool {
    languages().is_some() && run("pdftoppm", &["-v"], &[]).is_ok()
}

/// Runs OCR. The bytes must be known to be a PDF or an image: tesseract treats plain text as a list of files to open.
pub(crate) fn read(bytes: &[u8], is_pdf: bool, out: &mut Writer) -> Result<()> {
    let languages = languages().ok_or(Problem::Picture)?;
    let recognise = |image: &[u8], out: &mut Writer| {
        let text = run("tesseract", &["stdin", "stdout", "-l", &languages], image).ok()?;
        let text = String::from_utf8_lossy(&text);
        out.text(&Lexicon::of(&text).mend(&text));
        Some(())
    };
    if !is_pdf {
        recognise(bytes, out).ok_or_else(|| Problem::damaged("tesseract cannot read it"))?;
    }
    for page in (1..=MAX_PAGES).filter(|_| is_pdf) {
        let number = page.to_string();
        // 3500 pixels is the long side of A4 at 300 dpi. Every page is scaled to that, whatever size it claims.
        let drawn = run("pdftoppm", &["-f", &number, "-l", &number, "-scale-to", "3500", "-gray", "-"], bytes);
        if drawn == Err(Some(NO_SUCH_PAGE)) {
            break;
        }
        out.locate(Location::Page(page));
        drawn.ok().and_then(|image| recognise(&image, out)).ok_or(Problem::OcrFailed { page })?;
    }
    if out.is_empty() { Err(Problem::OcrFoundNothing) } else { Ok(()) }
}

/// Runs a program and returns its standard output. On failure, the error is its exit code, if it has one.
fn run(program: &str, arguments: &[&str], input: &[u8]) -> std::result::Result<Vec<u8>, Option<i32>> {
    let mut command = Command::new(program);
    // Limit tesseract to one thread, since this is background work.
    command
        .args(arguments)
        .env("OMP_THREAD_LIMIT", "1")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().map_err(|_| None)?;
    let mut stdin = child.stdin.take().ok_or(None)?;
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output()
    });
    let output = output.map_err(|_| None)?;
    if output.status.success() { Ok(output.stdout) } else { Err(output.status.code()) }
}
