//! Decodes picture files into pages.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, RgbImage};
use ymem_markdown::Result;
use ymem_model::Problem;
use ymem_pdf::Bitmap;

/// The chain of pages in a TIFF file may be a loop.
const MAX_PAGES: usize = 10_000;

/// The offsets at which the pages of a TIFF file are described, each as the four bytes that the file has for it.
/// The list is empty for any other file.
fn tiff_pages(bytes: &[u8]) -> Vec<[u8; 4]> {
    let is_little_endian = bytes.starts_with(b"II*\0");
    if !is_little_endian && !bytes.starts_with(b"MM\0*") {
        return Vec::new();
    }
    let number = |digits: &[u8]| {
        let push = |number: usize, digit: &u8| number << 8 | usize::from(*digit);
        if is_little_endian { digits.iter().rev().fold(0, push) } else { digits.iter().fold(0, push) }
    };
    let link_at = |at: usize| bytes.get(at..)?.first_chunk::<4>().copied().filter(|link| *link != [0; 4]);
    // A page has a count of entries, 12 bytes for each, and the link to the next page.
    let next = |link: &[u8; 4]| link_at(number(link) + 2 + 12 * number(bytes.get(number(link)..)?.get(..2)?));
    std::iter::successors(link_at(4), next).take(MAX_PAGES).collect()
}

pub fn count(bytes: &[u8]) -> usize {
    tiff_pages(bytes).len().max(1)
}

/// The page with this index, and how its camera says to turn it.
pub fn decode(bytes: &[u8], index: usize) -> Result<(DynamicImage, Orientation)> {
    // The image crate reads only the first page of a TIFF file, so the header is pointed at the one that is wanted.
    let mut bytes = bytes.to_vec();
    if let Some(link) = tiff_pages(&bytes).get(index) {
        bytes[4..8].copy_from_slice(link);
    }
    let reader = image::ImageReader::new(Cursor::new(bytes)).with_guessed_format().map_err(Problem::damaged)?;
    let mut decoder = reader.into_decoder().map_err(Problem::damaged)?;
    image::Limits::default().reserve(decoder.total_bytes()).map_err(Problem::damaged)?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((DynamicImage::from_decoder(decoder).map_err(Problem::damaged)?, orientation))
}

/// The page with this index, grey and on white.
pub fn page(bytes: &[u8], index: usize) -> Result<Bitmap> {
    let (picture, _) = decode(bytes, index)?;
    let on_white = |&[grey, alpha]: &[u8; 2]| over_white(grey, alpha);
    let (width, height) = (picture.width(), picture.height());
    let pixels = picture.into_luma_alpha8().as_raw().as_chunks().0.iter().map(on_white).collect();
    Ok(Bitmap { width, height, pixels })
}

/// What is see-through in the picture becomes white.
pub fn on_white(picture: DynamicImage) -> RgbImage {
    let picture = picture.into_rgba8();
    RgbImage::from_fn(picture.width(), picture.height(), |x, y| {
        let [red, green, blue, alpha] = picture.get_pixel(x, y).0;
        [red, green, blue].map(|colour| over_white(colour, alpha)).into()
    })
}

fn over_white(colour: u8, alpha: u8) -> u8 {
    255 - (u16::from(255 - colour) * u16::from(alpha) / 255) as u8
}
