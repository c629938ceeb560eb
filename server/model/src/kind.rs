//! The kinds of file that people search by, and how much of a file the rules let ymem know.

/// What a source's rules make of a file.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Admission {
    Read,
    /// It is passed over only for its kind, so its name, size and date are known.
    NameOnly,
    LeftOut,
}

pub const FOLDER_KIND: &str = "folder";
const OTHER_KIND: &str = "other";

/// Each kind with its extensions.
const KINDS: &[(&str, &str)] = &[
    ("note", "md markdown mdx txt text rst org adoc canvas"),
    ("document", "doc docx docm dot dotx dotm wps wpt odt ott fodt rtf ofd epub html htm xhtml pages"),
    ("sheet", "xls xlsx xlsm xlsb xlt xltx xltm et ett ods ots fods csv tsv numbers"),
    ("slides", "ppt pptx pptm pps ppsx ppsm pot potx potm dps dpt odp otp fodp"),
    ("pdf", "pdf"),
    ("mail", "eml msg mht mhtml mbox pst ost"),
    ("image", "png jpg jpeg gif tif tiff bmp webp heic heif svg psd ico raw cr2 cr3 nef arw dng"),
    ("video", "mp4 mov avi mkv wmv flv webm m4v mpg mpeg mts 3gp rmvb"),
    ("audio", "mp3 wav m4a aac flac ogg opus wma amr aiff"),
    ("archive", "zip tar tgz gz 7z rar bz2 xz zst iso cab"),
    (
        "code",
        "c h cc cpp cxx hh hpp cs go rs java kt kts scala swift m mm py r jl rb php pl pm lua dart js jsx mjs cjs ts tsx \
         vue svelte css scss less sql proto graphql sh bash zsh ps1 bat cmd vb vbs bas pas f90 asm v sv vhd hs ml ex exs \
         erl clj groovy tex cmake ipynb json yaml yml toml xml",
    ),
];

/// The kind of a file with this extension, which is in lower case.
pub fn kind_of(extension: &str) -> &'static str {
    KINDS.iter().find(|(_, own)| own.split(' ').any(|own| own == extension)).map_or(OTHER_KIND, |(kind, _)| kind)
}

pub fn kinds() -> impl Iterator<Item = &'static str> {
    KINDS.iter().map(|(kind, _)| *kind).chain([FOLDER_KIND, OTHER_KIND])
}
