//! The zip container of Office, OpenDocument, EPUB and other files, and the links between its parts.

use std::cell::Cell;
use std::collections::{BTreeMap, HashMap};
use std::io::{Cursor, Read};

use ymem_markdown::Result;
use ymem_model::Problem;
use zip::ZipArchive;
use zip::result::ZipError;

use crate::xml::{self, attribute};

/// The most bytes that an archive may inflate to.
pub const MAX_INFLATED_BYTES: u64 = 512 << 20;
pub const INFLATES_TOO_FAR: Problem = Problem::InflatesTooFar { limit_mb: MAX_INFLATED_BYTES >> 20 };

pub struct Package<'a> {
    zip: ZipArchive<Cursor<&'a [u8]>>,
    /// Each entry's name, under its `key`.
    names: BTreeMap<String, String>,
    /// How many more bytes may be inflated. They are counted as they are read,
    /// since an archive can lie about its sizes.
    allowance: Cell<u64>,
}

/// The parts that one part refers to, by the ids that it uses for them.
#[derive(Default)]
pub struct Links {
    in_order: Vec<Link>,
    by_id: HashMap<String, usize>,
}

struct Link {
    /// The last word of the relationship's type, such as `styles`.
    kind: String,
    target: String,
}

/// Programs differ in the case and the slashes of a part's name.
fn key(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches('/').to_lowercase()
}

impl<'a> Package<'a> {
    pub fn open(bytes: &'a [u8]) -> Result<Self> {
        let zip = ZipArchive::new(Cursor::new(bytes)).map_err(Problem::damaged)?;
        if zip.decompressed_size().is_some_and(|size| size > MAX_INFLATED_BYTES.into()) {
            return Err(INFLATES_TOO_FAR);
        }
        let names = zip.file_names().flatten().map(|name| (key(&name), name.into())).collect();
        Ok(Self { zip, names, allowance: Cell::new(MAX_INFLATED_BYTES) })
    }

    /// The names that start with `prefix`, in lower case.
    pub fn names_from(&self, prefix: &str) -> impl Iterator<Item = &str> {
        let prefix = key(prefix);
        let names = self.names.range(prefix.clone()..).map(|(name, _)| name.as_str());
        names.take_while(move |name| name.starts_with(&prefix))
    }

    pub fn has(&self, prefix: &str) -> bool {
        self.names_from(prefix).next().is_some()
    }

    pub fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        let own_name = self.names.get(&key(name)).ok_or_else(|| Problem::damaged(format!("it lacks {name}")))?;
        // A clone shares the archive's directory, and has a position of its own.
        let mut zip = self.zip.clone();
        let entry = zip.by_name(own_name).map_err(|error| match error {
            ZipError::UnsupportedArchive(ZipError::PASSWORD_REQUIRED) => Problem::Encrypted,
            error => Problem::damaged(format!("{name}: {error}")),
        })?;
        let mut bytes = Vec::new();
        entry.take(self.allowance.get() + 1).read_to_end(&mut bytes).map_err(Problem::damaged)?;
        self.allowance.set(self.allowance.get().checked_sub(bytes.len() as u64).ok_or(INFLATES_TOO_FAR)?);
        Ok(bytes)
    }

    pub fn text(&self, name: &str) -> Result<String> {
        ymem_text::decode(&self.bytes(name)?).ok_or_else(|| Problem::damaged(format!("{name} is not text")))
    }

    /// Parses the part `name`, and gives its root element to `read`.
    pub fn read<T>(&self, name: &str, read: impl FnOnce(roxmltree::Node<'_, '_>) -> T) -> Result<T> {
        Ok(read(xml::parse(&self.text(name)?)?.root_element()))
    }

    /// The links from `part` to other parts. Those of the package itself are under the empty name.
    pub fn links(&self, part: &str) -> Links {
        let (folder, file) = ymem_model::split(part);
        let mut links = Links::default();
        // A part that links to nothing has no such file.
        let _ = self.read(&format!("{folder}/_rels/{file}.rels"), |root| {
            for link in root.children().filter(|link| attribute(*link, "TargetMode") != Some("External")) {
                let [Some(id), Some(kind), Some(target)] = ["Id", "Type", "Target"].map(|key| attribute(link, key))
                else {
                    continue;
                };
                links.by_id.insert(id.to_owned(), links.in_order.len());
                let kind = kind.rsplit('/').next().unwrap_or(kind).to_owned();
                links.in_order.push(Link { kind, target: beside(part, target) });
            }
        });
        links
    }

    /// The name of an Office file's main part.
    pub fn main_part(&self, usual: &str) -> String {
        let links = self.links("");
        links.of_kind("officeDocument").find(|name| self.has(name)).unwrap_or(usual).to_owned()
    }
}

impl Links {
    /// The part that `element` names in the attribute `key` of the relationships' namespace.
    pub fn target(&self, element: roxmltree::Node<'_, '_>, key: &str) -> Option<&str> {
        let is_link = |namespace: &str| namespace.ends_with("relationships");
        let id = element.attributes().find(|own| own.name() == key && own.namespace().is_some_and(is_link))?;
        Some(&self.in_order[*self.by_id.get(id.value())?].target)
    }

    pub fn of_kind<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = &'a str> {
        self.in_order.iter().filter(move |link| link.kind == kind).map(|link| link.target.as_str())
    }
}

/// Resolves the link `href` against the folder that holds `file`.
pub fn beside(file: &str, href: &str) -> String {
    let href = percent_encoding::percent_decode_str(href).decode_utf8_lossy();
    let mut parts: Vec<&str> = if href.starts_with('/') { Vec::new() } else { file.split('/').collect() };
    parts.pop();
    for part in href.split('/') {
        match part {
            ".." => drop(parts.pop()),
            "" | "." => {}
            name => parts.push(name),
        }
    }
    parts.join("/")
}
