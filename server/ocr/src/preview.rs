//! A page of a PDF or of a picture file, as an image that a browser can show.

use std::io::Cursor;

use image::{DynamicImage, ImageFormat, RgbImage};
use ymem_markdown::Result;
use ymem_model::Problem;

use crate::pictures;

pub struct Preview {
    pub pages: usize,
    /// A PNG or a JPEG file. `None` if there is no such page.
    pub image: Option<Vec<u8>>,
}

impl Preview {
    pub fn of_pdf(bytes: &[u8], index: usize, long_side_pixels: u32) -> Result<Self> {
        let (pages, bitmap) = ymem_pdf::draw_in_colour(bytes, index, long_side_pixels)?;
        let page = bitmap.and_then(|bitmap| RgbImage::from_raw(bitmap.width, bitmap.height, bitmap.pixels));
        Ok(Self { pages, image: page.map(|page| encode(page.into(), ImageFormat::Png)).transpose()? })
    }

    /// A picture is made smaller if it must be, and never larger.
    pub fn of_picture(bytes: &[u8], index: usize, long_side_pixels: u32) -> Result<Self> {
        let pages = pictures::count(bytes);
        if index >= pages {
            return Ok(Self { pages, image: None });
        }
        let (mut picture, orientation) = pictures::decode(bytes, index)?;
        if picture.width().max(picture.height()) > long_side_pixels {
            picture = picture.thumbnail(long_side_pixels, long_side_pixels);
        }
        picture.apply_orientation(orientation);
        let image = match picture.color().has_alpha() {
            true => encode(picture.into_rgba8().into(), ImageFormat::Png),
            false => encode(picture.into_rgb8().into(), ImageFormat::Jpeg),
        };
        Ok(Self { pages, image: Some(image?) })
    }
}

fn encode(picture: DynamicImage, format: ImageFormat) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).map_err(Problem::damaged)?;
    Ok(file.into_inner())
}
