//! Chooses what reads a source's scans, and fetches its models.

use std::path::PathBuf;

use ymem_config::{Ocr, OcrChoice};
use ymem_extract::OcrEngine;

use super::Source;

/// The first call may download the models. If nothing can read scans, the source's warnings say why.
pub fn engine(source: &Source) -> Option<OcrEngine> {
    let ocr = &source.settings().config.ocr;
    let tesseract = || ymem_extract::tesseract_is_installed().then_some(OcrEngine::Tesseract);
    let engine = match ocr.engine {
        OcrChoice::Auto => models(source, ocr).or_else(|cause| tesseract().ok_or(cause)),
        OcrChoice::Models => models(source, ocr),
        OcrChoice::Tesseract => tesseract().ok_or_else(|| "install tesseract-ocr and tesseract-ocr-chi-sim".to_owned()),
    };
    source.runtime.lock().ocr_fault = engine.as_ref().err().cloned();
    engine.ok()
}

fn models(source: &Source, ocr: &Ocr) -> Result<OcrEngine, String> {
    let file = |model: &str| -> Result<PathBuf, String> {
        let path = ocr.base.join(model);
        if std::fs::metadata(&path).is_ok_and(|meta| meta.is_file()) {
            return Ok(path);
        }
        // The second file lists the characters.
        let files = ["inference.onnx", "inference.yml"];
        let paths = ymem_semantic::model_files(model, &ocr.base, &files, &|_, _| !source.is_stopping());
        Ok(paths.map_err(|error| format!("the model {model:?} cannot be used: {error}"))?.remove(0))
    };
    Ok(OcrEngine::Models { detector: file(&ocr.detector)?, recognizer: file(&ocr.recognizer)? })
}
