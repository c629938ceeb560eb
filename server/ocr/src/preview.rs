//! A page of a PDF or of a picture file, as an image that a browser can show.

use std::io::Cursor;

use image::{DynamicImage, ImageFormat, RgbImage};
use serde::{Deserialize, Serialize};
use ymem_markdown::Result;
use ymem_model::Problem;
use ymem_pdf::layout::Page;
use ymem_pdf::{Bitmap, DrawnPage};

use crate::marks::mark;
use crate::{Engine, pictures};

#[derive(Clone, Serialize, Deserialize)]
pub struct PreviewRequest {
    /// The page, from 0.
    pub index: usize,
    pub long_side_pixels: u32,
    /// The words to mark.
    pub words: Vec<String>,
    /// What finds them in a scan or a picture.
    pub ocr: Option<Engine>,
}

pub struct Preview {
    pub pages: usize,
    /// A PNG or a JPEG file. `None` if there is no such page.
    pub image: Option<Vec<u8>>,
}

impl Preview {
    pub fn of_pdf(bytes: &[u8], request: &PreviewRequest) -> Result<Self> {
        let (pages, drawn) = ymem_pdf::draw_in_colour(bytes, request.index, request.long_side_pixels)?;
        let Some(DrawnPage { bitmap, text, needs_ocr }) = drawn else { return Ok(Self { pages, image: None }) };
        let text = Some(text).filter(|_| !needs_ocr || request.ocr.is_none());
        let page = RgbImage::from_raw(bitmap.width, bitmap.height, bitmap.pixels);
        let page = page.map(|page| encode(request.marked(page, text)?, ImageFormat::Png));
        Ok(Self { pages, image: page.transpose()? })
    }

    /// A picture is made smaller if it must be, and never larger.
    pub fn of_picture(bytes: &[u8], request: &PreviewRequest) -> Result<Self> {
        let &PreviewRequest { index, long_side_pixels, .. } = request;
        let pages = pictures::count(bytes);
        if index >= pages {
            return Ok(Self { pages, image: None });
        }
        let (mut picture, orientation) = pictures::decode(bytes, index)?;
        if picture.width().max(picture.height()) > long_side_pixels {
            picture = picture.thumbnail(long_side_pixels, long_side_pixels);
        }
        picture.apply_orientation(orientation);
        let is_marked = request.ocr.is_some() && !request.words.is_empty();
        let image = match picture.color().has_alpha() && !is_marked {
            true => encode(picture.into_rgba8().into(), ImageFormat::Png),
            false => encode(request.marked(pictures::on_white(picture), None)?, ImageFormat::Jpeg),
        };
        Ok(Self { pages, image: Some(image?) })
    }
}

impl PreviewRequest {
    /// Without `text`, OCR reads the picture.
    fn marked(&self, mut picture: RgbImage, mut text: Option<Page>) -> Result<DynamicImage> {
        if let Some(engine) = self.ocr.as_ref().filter(|_| text.is_none() && !self.words.is_empty()) {
            let (width, height) = picture.dimensions();
            text = engine.place(Bitmap { width, height, pixels: image::imageops::grayscale(&picture).into_raw() })?;
        }
        text.iter().for_each(|text| mark(&mut picture, text, &self.words));
        Ok(picture.into())
    }
}

fn encode(picture: DynamicImage, format: ImageFormat) -> Result<Vec<u8>> {
    let mut file = Cursor::new(Vec::new());
    picture.write_to(&mut file, format).map_err(Problem::damaged)?;
    Ok(file.into_inner())
}
