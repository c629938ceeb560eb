//! Which files of a source are indexed.

use std::collections::HashSet;

use ymem_config::{Config, Globs, SourceConfig};
use ymem_model::{Admission, PRIVATE, RECORDS, ancestors, is_within, join, split};

/// Folders deeper than this are not entered.
pub const MAX_DEPTH: usize = 64;

/// Raise this when the lists below change, so that each store applies them again.
const JUNK_VERSION: u32 = 2;
const JUNK_NAMES: &[&str] = &[
    "node_modules",
    "@eadir",
    "#recycle",
    "@recycle",
    "#snapshot",
    "~snapshot",
    "@tmp",
    "@recently-snapshot",
    "lost+found",
    "$recycle.bin",
    "system volume information",
    "thumbs.db",
    "desktop.ini",
    "__macosx",
];
const JUNK_ENDINGS: &[&str] = &["~", ".tmp", ".part", ".crdownload"];

/// Why a name is passed over on purpose.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Reason {
    Hidden,
    Junk,
    Excluded,
    NotIncluded,
    Extension,
    Image,
    DataFolder,
    Private,
}

impl Reason {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Hidden => "hidden",
            Self::Junk => "a temporary or system name",
            Self::Excluded => "matches the source's exclude",
            Self::NotIncluded => "does not match the source's include",
            Self::Extension => "its extension is not in extensions",
            Self::Image => "an image, which has no text without ocr",
            Self::DataFolder => "ymem's own data folder",
            Self::Private => "agents' private memory",
        }
    }
}

#[derive(Clone, PartialEq, Debug)]
pub struct Rules {
    extensions: Vec<String>,
    /// Those of them that the config names itself.
    named_extensions: Vec<String>,
    /// The name of the encoding that the source states.
    pub encoding: Option<String>,
    /// Whether images are indexed too. `None` if the config lists its own extensions.
    images: Option<bool>,
    /// Kept only so that changing `ocr` counts as a change of rules.
    ocr: bool,
    /// Whether folders, and the files that are passed over only for their kind, are known by name.
    pub catalog: bool,
    include: Globs,
    exclude: Globs,
    /// Where the data folder is, if it is inside the source.
    data_dir: Option<String>,
    pub max_file_bytes: u64,
    /// Skips a `private` folder that is next to a `records` folder. Set for sources served without a config file.
    pub hides_private: bool,
    /// A memory source follows no links, since one could lead into a private folder.
    pub is_memory: bool,
    /// Scans read access lists too.
    pub mirrors: bool,
    /// The paths of the source's rules for folders.
    pub ruled: Vec<String>,
}

impl Rules {
    pub fn new(config: &Config, source: &SourceConfig, data_dir: Option<String>, hides_private: bool) -> Self {
        let own = source.extra_extensions.iter().cloned().chain(source.memory.then(|| "md".to_owned()));
        let listed = source.extensions.as_ref().or(config.extensions.as_ref());
        let named = listed.into_iter().flatten().chain(&config.extra_extensions).cloned();
        Self {
            extensions: with_extras(listed, config).into_iter().chain(own.clone()).collect(),
            named_extensions: named.chain(own).collect(),
            encoding: source.encoding.clone(),
            images: listed.is_none().then_some(source.ocr),
            catalog: source.catalog.unwrap_or(listed.is_none()),
            ocr: source.ocr,
            include: source.include.clone(),
            exclude: source.exclude.clone(),
            data_dir,
            max_file_bytes: config.max_file_mb << 20,
            hides_private: hides_private && !source.memory,
            is_memory: source.memory,
            mirrors: source.mirrors(),
            ruled: source.rules.iter().map(|rule| rule.path.clone()).collect(),
        }
    }

    /// Differs whenever the rules admit other files.
    pub fn fingerprint(&self) -> String {
        serde_json::json!([
            JUNK_VERSION,
            self.extensions,
            self.images,
            self.include,
            self.exclude,
            self.data_dir,
            self.catalog
        ])
        .to_string()
    }

    /// Why the folder `name` in `dir` is left out, if it is. `dir` itself is assumed to be allowed.
    pub fn folder_exclusion(&self, dir: &str, name: &str) -> Option<Reason> {
        let ends_with = |ending: &&str| {
            name.len() >= ending.len()
                && name.as_bytes()[name.len() - ending.len()..].eq_ignore_ascii_case(ending.as_bytes())
        };
        if name.starts_with('.') {
            Some(Reason::Hidden)
        } else if name.starts_with("~$")
            || JUNK_NAMES.iter().any(|junk| junk.eq_ignore_ascii_case(name))
            || JUNK_ENDINGS.iter().any(ends_with)
        {
            Some(Reason::Junk)
        } else if !self.exclude.is_empty() && self.exclude.matches(&join(dir, name)) {
            Some(Reason::Excluded)
        } else if self.hides_private && ymem_model::is_owners_folder(dir, name) {
            Some(Reason::Private)
        } else {
            self.data_dir.as_ref().filter(|data_dir| is_within(&join(dir, name), data_dir)).map(|_| Reason::DataFolder)
        }
    }

    /// Why the file `name` in `dir` is left out, if it is. `dir` itself is assumed to be allowed.
    pub fn file_exclusion(&self, dir: &str, name: &str) -> Option<Reason> {
        self.folder_exclusion(dir, name).or_else(|| {
            if !self.has_indexed_extension(name) {
                Some(if self.images.is_some() && ymem_extract::is_image(name) {
                    Reason::Image
                } else {
                    Reason::Extension
                })
            } else {
                (!self.include.is_empty() && !self.include.matches(&join(dir, name))).then_some(Reason::NotIncluded)
            }
        })
    }

    pub fn folder_path_exclusion(&self, path: &str) -> Option<Reason> {
        ancestors(path).find_map(|folder| {
            let (dir, name) = ymem_model::split(folder);
            self.folder_exclusion(dir, name)
        })
    }

    /// Why a file is left out, if it is. It may be a member of a container.
    pub fn path_exclusion(&self, dir: &str, name: &str) -> Option<Reason> {
        let path = if dir.contains('!') { join(dir, name) } else { String::new() };
        let Some((container, inner)) = ymem_extract::split_member(&path) else {
            return self.folder_path_exclusion(dir).or_else(|| self.file_exclusion(dir, name));
        };
        let (outer_dir, outer_name) = split(container);
        let is_excluded = self.exclude.matches(&path) || self.exclude.matches(&path.replace("!/", "/"));
        let outer = self.path_exclusion(outer_dir, outer_name).or(is_excluded.then_some(Reason::Excluded));
        outer.or_else(|| inner.split("!/").find_map(|member| self.member_exclusion(member)))
    }

    /// How much is known of a file, which may be a member, or of a folder.
    pub fn admission(&self, dir: &str, name: &str, is_folder: bool) -> Admission {
        if is_folder {
            let is_known = self.catalog && self.folder_path_exclusion(&join(dir, name)).is_none();
            return if is_known { Admission::NameOnly } else { Admission::LeftOut };
        }
        match self.path_exclusion(dir, name) {
            None => Admission::Read,
            Some(reason) if self.keeps_name(dir, name, reason) => Admission::NameOnly,
            Some(_) => Admission::LeftOut,
        }
    }

    /// Whether a file that is left out for `reason` is still known by name.
    pub fn keeps_name(&self, dir: &str, name: &str, reason: Reason) -> bool {
        if !self.catalog || !matches!(reason, Reason::Extension | Reason::Image) {
            return false;
        }
        let path = join(dir, name);
        match path.rsplit_once("!/").filter(|_| ymem_extract::split_member(&path).is_some()) {
            Some((container, _)) => self.path_exclusion(split(container).0, split(container).1).is_none(),
            None => self.include.is_empty() || self.include.matches(&path),
        }
    }

    /// Applies the rules to a path in a container as if that were the source's root. `include` has admitted the
    /// container already. Private memory is hidden whatever kind of source this is.
    fn member_exclusion(&self, path: &str) -> Option<Reason> {
        let exclusion = |place: &str| {
            let (dir, name) = split(place);
            let is_private = ymem_model::is_owners_folder(&dir.to_lowercase(), &name.to_lowercase());
            self.folder_exclusion(dir, name).or(is_private.then_some(Reason::Private))
        };
        ancestors(path).find_map(exclusion).or((!self.has_indexed_extension(path)).then_some(Reason::Extension))
    }

    /// Whether `save` takes this name as it is, and adds no extension to it.
    pub fn has_own_extension(&self, name: &str) -> bool {
        let is_named = ymem_extract::extension(name).is_some_and(|own| self.named_extensions.contains(&own));
        is_named
            || ymem_extract::is_note_or_document(name)
            || (self.images == Some(true) && ymem_extract::is_image(name))
    }

    fn has_indexed_extension(&self, name: &str) -> bool {
        ymem_extract::extension(name).is_some_and(|extension| self.extensions.contains(&extension))
            || (self.images == Some(true) && ymem_extract::is_image(name))
    }
}

/// The file extensions that are indexed, in lower case and without the dot.
pub fn extensions(config: &Config) -> Vec<String> {
    with_extras(config.extensions.as_ref(), config)
}

fn with_extras(listed: Option<&Vec<String>>, config: &Config) -> Vec<String> {
    let defaults = || ymem_extract::default_extensions().map(str::to_owned).collect();
    [listed.cloned().unwrap_or_else(defaults), config.extra_extensions.clone()].concat()
}

/// The private folders among the `paths` of a container that holds a memory source or its export. Their owners may
/// keep any file there, and not only in the folders that the memory tools write.
pub fn private_folders<'a>(paths: impl Iterator<Item = &'a str>) -> HashSet<String> {
    let marks_memory = |place: &'a str| {
        let (dir, name) = split(place);
        match name {
            RECORDS | "ymem-export.json" => Some(join(dir, PRIVATE)),
            _ if ymem_model::is_owners_folder(dir, name) => {
                ancestors(dir).filter(|above| split(above).1 == PRIVATE).max_by_key(|own| own.len()).map(str::to_owned)
            }
            _ => None,
        }
    };
    paths.flat_map(ancestors).filter_map(marks_memory).collect()
}
