//! Reads one line of text. The model gives the likeliest character for each narrow slice of the line.

use std::path::Path;

use image::imageops::{FilterType, interpolate_bilinear, resize, rotate270};
use image::{GrayImage, Luma};
use serde::Deserialize;

use crate::detect::LineBox;
use crate::network::Network;

const LINE_HEIGHT: u32 = 48;
const MAX_LINE_WIDTH: u32 = 4000;

pub struct Recognizer {
    network: Network,
    /// The text of each of the model's classes. The first is "no character", and the last is a space.
    classes: Vec<String>,
}

pub struct Reading {
    pub text: String,
    /// The mean probability of its characters.
    pub confidence: f32,
}

/// The part of a model's `inference.yml` that lists its characters.
#[derive(Deserialize)]
struct Settings {
    #[serde(rename = "PostProcess")]
    post_process: Characters,
}

#[derive(Deserialize)]
struct Characters {
    character_dict: Vec<String>,
}

impl Recognizer {
    /// The list of characters is inside the model, or else in the `.yml` file beside it.
    pub fn load(path: &Path) -> Result<Self, String> {
        let network = Network::load(path)?;
        let characters = match network.model.metadata().get("character") {
            Some(lines) => lines.lines().map(str::to_owned).collect(),
            None => {
                let text = std::fs::read_to_string(path.with_extension("yml"));
                let text = text.map_err(|error| format!("its .yml file of characters cannot be read: {error}"))?;
                serde_saphyr::from_str::<Settings>(&text)
                    .map_err(|error| error.to_string())?
                    .post_process
                    .character_dict
            }
        };
        Ok(Self { network, classes: [vec![String::new()], characters, vec![" ".to_owned()]].concat() })
    }

    pub fn read(&self, picture: &GrayImage, line: &LineBox) -> Option<Reading> {
        let (shape, probabilities) = self.network.run(&cut_out(picture, line))?;
        shape.last().filter(|classes| **classes == self.classes.len())?;
        let likeliest = |slice: &[f32]| {
            slice.iter().copied().enumerate().fold((0, 0.0), |best, own| if own.1 > best.1 { own } else { best })
        };
        let mut slices: Vec<(usize, f32)> = probabilities.chunks(self.classes.len()).map(likeliest).collect();
        // A character may span several slices. "No character" stands between two of the same.
        slices.dedup_by_key(|(class, _)| *class);
        slices.retain(|(class, _)| *class != 0);
        Some(Reading {
            text: slices.iter().map(|(class, _)| self.classes[*class].as_str()).collect(),
            confidence: slices.iter().map(|(_, probability)| probability).sum::<f32>() / slices.len().max(1) as f32,
        })
    }
}

/// The line, set straight and scaled to the model's height. A vertical line is laid on its side.
fn cut_out(picture: &GrayImage, line: &LineBox) -> GrayImage {
    let (sin, cos) = line.angle.sin_cos();
    let straight = GrayImage::from_fn(line.width.ceil() as u32, line.height.ceil() as u32, |x, y| {
        let (along, below) = (x as f32 - line.width / 2.0, y as f32 - line.height / 2.0);
        let (x, y) = (line.center.0 + along * cos - below * sin, line.center.1 + along * sin + below * cos);
        let inside = |at: f32, length: u32| at.clamp(0.0, (length - 1) as f32);
        interpolate_bilinear(picture, inside(x, picture.width()), inside(y, picture.height())).unwrap_or(Luma([255]))
    });
    let straight = if line.height > line.width * 1.8 { rotate270(&straight) } else { straight };
    let width = (straight.width() * LINE_HEIGHT / straight.height()).clamp(LINE_HEIGHT / 2, MAX_LINE_WIDTH);
    resize(&straight, width, LINE_HEIGHT, FilterType::CatmullRom)
}
