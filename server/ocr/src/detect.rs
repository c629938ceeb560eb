//! Finds the lines of text in a picture. The model marks the core of each line, and a box is grown around each core.

use image::GrayImage;
use image::imageops::{FilterType, resize};

use crate::network::Network;

/// A picture is scaled to at most this many pixels for the model. For A4 that is about 130 dpi.
const MAX_PIXELS: f32 = 1_700_000.0;
/// The model's sides are multiples of this.
const STRIDE: f32 = 32.0;
/// A pixel belongs to a core from this probability on, and a core counts from this mean probability on.
const PIXEL_THRESHOLD: f32 = 0.3;
const CORE_THRESHOLD: f32 = 0.5;
/// A box lies this many times its core's area, divided by its perimeter, outside the core.
const GROWTH: f32 = 1.6;

/// A box around a line of text, in the picture's pixels.
#[derive(Clone, Copy)]
pub struct LineBox {
    pub center: (f32, f32),
    pub width: f32,
    pub height: f32,
    /// How far it is turned clockwise, in radians. It is less than an eighth of a turn either way.
    pub angle: f32,
}

pub fn lines(detector: &Network, picture: &GrayImage) -> Option<Vec<LineBox>> {
    let (width, height) = (picture.width() as f32, picture.height() as f32);
    let scale = (MAX_PIXELS / (width * height)).sqrt().min(1.5);
    let side = |length: f32| ((length * scale / STRIDE).round().max(1.0) * STRIDE) as u32;
    let small = resize(picture, side(width), side(height), FilterType::Triangle);
    let (_, mut map) = detector.run(&small).filter(|(_, map)| map.len() == small.len())?;
    let map_width = small.width() as usize;
    let to_picture = |at: usize| {
        let (x, y) = ((at % map_width) as f32 + 0.5, (at / map_width) as f32 + 0.5);
        (x * width / small.width() as f32, y * height / small.height() as f32)
    };
    let mut boxes = Vec::new();
    for start in 0..map.len() {
        if map[start] >= PIXEL_THRESHOLD {
            let (core, probability) = take_core(&mut map, map_width, start);
            if core.len() >= 12 && probability >= CORE_THRESHOLD {
                boxes.push(box_around(&core.into_iter().map(to_picture).collect::<Vec<_>>(), 1.0 / scale));
            }
        }
    }
    Some(boxes)
}

/// Clears the pixels that are connected to `start`, and gives them with their mean probability.
fn take_core(map: &mut [f32], width: usize, start: usize) -> (Vec<usize>, f32) {
    let mut core = vec![start];
    let mut total = std::mem::take(&mut map[start]);
    let mut next = 0;
    while let Some(&at) = core.get(next) {
        next += 1;
        let sides = [(at % width > 0).then(|| at - 1), (at % width + 1 < width).then_some(at + 1)];
        for neighbour in sides.into_iter().chain([at.checked_sub(width), Some(at + width)]).flatten() {
            if map.get(neighbour).is_some_and(|probability| *probability >= PIXEL_THRESHOLD) {
                total += std::mem::take(&mut map[neighbour]);
                core.push(neighbour);
            }
        }
    }
    let mean = total / core.len() as f32;
    (core, mean)
}

/// `pixel` is the size of one of the model's pixels in the picture.
fn box_around(points: &[(f32, f32)], pixel: f32) -> LineBox {
    let mean =
        |value: &dyn Fn(f32, f32) -> f32| points.iter().map(|&(x, y)| value(x, y)).sum::<f32>() / points.len() as f32;
    let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
    let across = mean(&|x, _| (x - mean_x).powi(2));
    let down = mean(&|_, y| (y - mean_y).powi(2));
    let both = mean(&|x, y| (x - mean_x) * (y - mean_y));
    // The main axis of the points is the direction of the line, if the line is long enough to have one.
    let is_long = across.max(down) > across.min(down) * 16.0;
    let angle = if is_long { (2.0 * both / (across - down)).atan() / 2.0 } else { 0.0 };
    let (sin, cos) = angle.sin_cos();
    let extent = |value: &dyn Fn(f32, f32) -> f32| {
        let values = points.iter().map(|&(x, y)| value(x, y));
        let (least, most) =
            values.fold((f32::MAX, f32::MIN), |(least, most), value| (least.min(value), most.max(value)));
        ((least + most) / 2.0, most - least + pixel * 2.0)
    };
    let (along, width) = extent(&|x, y| x * cos + y * sin);
    let (below, height) = extent(&|x, y| y * cos - x * sin);
    let growth = width * height * GROWTH / (width + height);
    LineBox {
        center: (along * cos - below * sin, along * sin + below * cos),
        width: width + growth,
        height: height + growth,
        angle,
    }
}
