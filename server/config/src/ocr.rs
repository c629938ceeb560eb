//! The `ocr` section: what reads the scans of the sources that ask for it.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::fields::{Fields, Read};

const DEFAULT_DETECTOR: &str = "PaddlePaddle/PP-OCRv6_small_det_onnx";
const DEFAULT_RECOGNIZER: &str = "PaddlePaddle/PP-OCRv6_small_rec_onnx";

#[derive(Clone, Copy, PartialEq, Eq, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OcrChoice {
    /// The models, or tesseract if they cannot be had.
    Auto,
    Models,
    Tesseract,
}

#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Ocr {
    pub engine: OcrChoice,
    /// Each is a name on the hub, or the path of an ONNX file or of its folder.
    pub detector: String,
    pub recognizer: String,
    /// The folder that those paths start from.
    #[serde(skip)]
    pub base: PathBuf,
}

pub(crate) fn parse(parent: &mut Fields<'_>, base: &Path) -> Read<Ocr> {
    let mut ocr = Ocr {
        engine: OcrChoice::Auto,
        detector: DEFAULT_DETECTOR.to_owned(),
        recognizer: DEFAULT_RECOGNIZER.to_owned(),
        base: base.to_owned(),
    };
    if parent.peek("ocr").is_some_and(|value| value.as_boolean_lit().is_some()) {
        return Err(parent.problem("ocr", "this key holds the settings of OCR; set \"ocr\": true on each source"));
    }
    let Some(mut fields) = parent.object("ocr")? else { return Ok(ocr) };
    ocr.engine = match fields.string("engine")?.as_deref() {
        None | Some("auto") => OcrChoice::Auto,
        Some("models") => OcrChoice::Models,
        Some("tesseract") => OcrChoice::Tesseract,
        Some(_) => return Err(fields.problem("engine", "must be \"auto\", \"models\" or \"tesseract\"")),
    };
    ocr.detector = fields.string("detector")?.unwrap_or(ocr.detector);
    ocr.recognizer = fields.string("recognizer")?.unwrap_or(ocr.recognizer);
    fields.finish(&[])?;
    Ok(ocr)
}
