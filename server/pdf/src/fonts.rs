//! The machine's own fonts, which draw Chinese, Japanese and Korean text where a PDF does not embed its font.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use fontdb::{Database, FaceInfo, Style, Weight};
use hayro::hayro_interpret::InterpreterSettings;
use hayro::hayro_interpret::font::{FontData, FontQuery};
use hayro::hayro_interpret::hayro_cmap::CidFamily;
use skrifa::{FontRef, MetadataProvider};

/// A font file, and the index of a face in it.
type Face = (FontData, u32);

static SIMPLIFIED: LazyLock<Option<Face>> = LazyLock::new(|| installed_face('这', "SC"));
static TRADITIONAL: LazyLock<Option<Face>> = LazyLock::new(|| installed_face('這', "TC"));
static JAPANESE: LazyLock<Option<Face>> = LazyLock::new(|| installed_face('あ', "JP"));
static KOREAN: LazyLock<Option<Face>> = LazyLock::new(|| installed_face('한', "KR"));

/// Gives the renderer fonts to use in place of those that a PDF only names.
#[derive(Default)]
pub struct Substitutes {
    has_failed: Arc<AtomicBool>,
}

impl Substitutes {
    pub fn settings(&self) -> InterpreterSettings {
        let defaults = InterpreterSettings::default();
        let built_in = defaults.font_resolver.clone();
        let has_failed = self.has_failed.clone();
        let resolve = move |query: &FontQuery| match face_for(query) {
            Some(Some(face)) => Some(face.clone()),
            Some(None) => {
                has_failed.store(true, Ordering::Relaxed);
                built_in(query)
            }
            None => built_in(query),
        };
        InterpreterSettings { font_resolver: Arc::new(resolve), ..defaults }
    }

    /// Whether a font was needed that the machine lacks.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }
}

/// The result of looking for a font for the query's script. `None` if the renderer's own fonts have that script.
fn face_for(query: &FontQuery) -> Option<&'static Option<Face>> {
    let FontQuery::Fallback(wanted) = query else { return None };
    match wanted.character_collection.as_ref()?.family {
        CidFamily::AdobeGB1 => Some(&SIMPLIFIED),
        CidFamily::AdobeCNS1 => Some(&TRADITIONAL),
        CidFamily::AdobeJapan1 => Some(&JAPANESE),
        CidFamily::AdobeKorea1 => Some(&KOREAN),
        CidFamily::AdobeIdentity | CidFamily::Custom { .. } => None,
    }
}

/// A face that has the `sample` character. The same character has other forms in other regions, so a face that is named
/// for the `region` comes first, and then an upright one of regular weight.
fn installed_face(sample: char, region: &str) -> Option<Face> {
    let mut fonts = Database::new();
    fonts.load_system_fonts();
    let mut faces: Vec<&FaceInfo> = fonts.faces().collect();
    faces.sort_by_key(|face| {
        let is_for_region = face.families.iter().any(|(family, _)| family.ends_with(region));
        let is_regular = face.style == Style::Normal && face.weight == Weight::NORMAL;
        (!is_for_region, !is_regular, face.post_script_name.contains("Mono"), &face.post_script_name)
    });
    let load_if_it_fits = |data: &[u8], index: u32| {
        FontRef::from_index(data, index).ok()?.charmap().map(sample)?;
        Some((Arc::new(data.to_vec()) as FontData, index))
    };
    faces.into_iter().find_map(|face| fonts.with_face_data(face.id, load_if_it_fits).flatten())
}
