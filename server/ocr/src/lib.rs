//! Reads the text in scans and pictures, with PP-OCR's models or with the program tesseract. Internal to ymem: no
//! stable API.

mod detect;
mod marks;
mod network;
mod pictures;
mod pp_ocr;
mod preview;
mod recognise;
mod tesseract;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ymem_markdown::{Result, Writer};
use ymem_model::{Problem, Unread};
use ymem_pdf::layout::{Laid, Page};
use ymem_pdf::{Bitmap, MAX_OCR_PAGES, Pages};

use crate::pp_ocr::PpOcr;

pub use preview::{Preview, PreviewRequest};
pub use tesseract::is_installed as tesseract_is_installed;

#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub enum Engine {
    /// ONNX files. The first finds lines of text, and the second reads each.
    Models {
        detector: PathBuf,
        recognizer: PathBuf,
    },
    Tesseract,
}

impl Engine {
    /// Gives the function that reads one page.
    fn start(&self) -> Result<Box<dyn FnMut(Bitmap) -> Option<Laid>>> {
        Ok(match self {
            Self::Tesseract => Box::new(|page| tesseract::read(&page)),
            Self::Models { detector, recognizer } => {
                let models = load(detector, recognizer)?;
                Box::new(move |page| models.read(page))
            }
        })
    }

    /// The text of an upright page, where it stands in the picture.
    fn place(&self, page: Bitmap) -> Result<Option<Page>> {
        Ok(match self {
            Self::Tesseract => tesseract::place(&page),
            Self::Models { detector, recognizer } => load(detector, recognizer)?.place(page),
        })
    }
}

fn load(detector: &Path, recognizer: &Path) -> Result<PpOcr> {
    PpOcr::load(detector, recognizer).map_err(|cause| Problem::OcrModelFailed { cause })
}

/// Reads a PDF, with OCR for the pages that are scans or have a garbled text layer.
pub fn read_pdf(bytes: &[u8], engine: &Engine, out: &mut Writer) -> Result<()> {
    ymem_pdf::read(bytes, Some(&mut engine.start()?), out)
}

/// Gives a function that reads a picture of one page, from the bytes of its file.
pub fn page_reader(engine: &Engine) -> Result<impl FnMut(&[u8]) -> Option<Laid> + use<>> {
    let mut recognise = engine.start()?;
    Ok(move |file: &[u8]| recognise(pictures::page(file, 0).ok()?))
}

/// Reads a picture, or each page of a TIFF file.
pub fn read_image(bytes: &[u8], engine: &Engine, out: &mut Writer) -> Result<()> {
    let mut recognise = engine.start()?;
    let count = pictures::count(bytes);
    let mut pages = Pages::default();
    let mut broken = Vec::new();
    for number in 1..=count.min(MAX_OCR_PAGES) {
        let page = match pictures::page(bytes, number - 1) {
            Ok(picture) => recognise(picture).ok_or(Problem::OcrFailed { page: number })?,
            Err(problem) if count == 1 => return Err(problem),
            Err(_) => {
                broken.push(number);
                Laid::default()
            }
        };
        pages.push(page, Vec::new());
    }
    if count == 1 {
        pages.write_unnumbered(out);
    } else {
        pages.write(out);
    }
    if !broken.is_empty() {
        out.leave_out(Unread::BrokenPages { pages: broken });
    }
    if count > MAX_OCR_PAGES {
        out.leave_out(Unread::PastOcrLimit { pages: (MAX_OCR_PAGES + 1..=count).collect(), limit: MAX_OCR_PAGES });
    }
    if out.is_empty() { Err(Problem::OcrFoundNothing) } else { Ok(()) }
}
