//! A model's files: in a folder, or downloaded into the cache that Hugging Face's own clients use.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::Value;
use ymem_config::{Provider, variable};

use crate::{Error, Result};

/// The time limit of one request. A longer download resumes in a new request, so a stalled one cannot hang for ever.
const REQUEST_TIME: Duration = Duration::from_secs(120);

/// The folder in the hub's cache that holds a model's downloaded files.
const FILES: &str = "snapshots";

/// A callback that gets the bytes downloaded so far and the total. Returning false stops the download.
pub type Progress<'a> = &'a dyn Fn(u64, u64) -> bool;

pub(crate) struct Files<'a> {
    /// The model's local folder or, for a model from the hub, its folder in the cache.
    dir: PathBuf,
    /// The repository's URL. `None` for a folder.
    remote: Option<String>,
    revision: String,
    /// A file that the model is sure to have. Asking for it shows that the hub has the model.
    main_file: &'a str,
    progress: Progress<'a>,
}

fn is_commit(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_alphanumeric())
}

/// The values that count as true are those of Hugging Face's own client.
fn is_offline() -> bool {
    variable("HF_HUB_OFFLINE").is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.trim().to_lowercase()))
}

fn is_there(path: &Path) -> bool {
    path.try_exists().unwrap_or(false)
}

/// The files called `names` of a model, in that order. `model` is the path of its folder, or its name on the hub.
pub fn model_files(model: &str, base: &Path, names: &[&str], progress: Progress<'_>) -> Result<Vec<PathBuf>> {
    let files = Files::open_with(model, &base.join(model), names.first().unwrap_or(&""), progress)?;
    names.iter().map(|name| files.get(name)?.ok_or_else(|| Error::Model(format!("it has no {name}")))).collect()
}

impl<'a> Files<'a> {
    pub fn open(provider: &Provider, progress: Progress<'a>) -> Result<Self> {
        Self::open_with(&provider.model, &provider.folder, "config.json", progress)
    }

    fn open_with(name: &str, folder: &Path, main_file: &'a str, progress: Progress<'a>) -> Result<Self> {
        if fs::metadata(folder).is_ok_and(|meta| meta.is_dir()) {
            return Ok(Self { dir: folder.to_owned(), remote: None, revision: String::new(), main_file, progress });
        }
        let is_part = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        if name.split('/').count() > 2 || !name.split('/').all(is_part) {
            return Err(Error::Model(format!(
                "there is no folder {}; give a model's folder, or its name on the hub",
                folder.display()
            )));
        }
        let cache =
            || variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cache")));
        let home = variable("HF_HOME").map(PathBuf::from).or_else(|| Some(cache()?.join("huggingface")));
        let hub = variable("HF_HUB_CACHE").map(PathBuf::from).or_else(|| Some(home?.join("hub")));
        let dir = hub
            .ok_or_else(|| Error::Model("there is no home folder to keep it in; set HF_HOME".to_owned()))?
            .join(format!("models--{}", name.replace('/', "--")));
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".to_owned());
        let revision = fs::read_to_string(dir.join("refs/main"))
            .map(|text| text.trim().to_owned())
            .ok()
            .filter(|text| is_commit(text));
        let mut files = Self {
            dir,
            remote: Some(format!("{}/{name}", endpoint.trim_end_matches('/'))),
            revision: "main".to_owned(),
            main_file,
            progress,
        };
        files.revision = revision.map_or_else(|| files.pin(), Ok)?;
        Ok(files)
    }

    /// Asks the hub for the model's newest commit and records it in the cache, so that all files come
    /// from the same commit.
    fn pin(&self) -> Result<String> {
        let response = self.request_main_file()?;
        let commit = response
            .headers()
            .get("x-repo-commit")
            .and_then(|value| value.to_str().ok())
            .filter(|text| is_commit(text))
            .unwrap_or("main");
        fs::create_dir_all(self.dir.join("refs"))
            .and_then(|()| fs::write(self.dir.join("refs/main"), commit))
            .map_err(|error| self.unwritable(&error))?;
        Ok(commit.to_owned())
    }

    fn request_main_file(&self) -> Result<ureq::http::Response<ureq::Body>> {
        self.request(self.main_file, 0)?
            .ok_or_else(|| Error::Model("the hub has no such model; check its name".to_owned()))
    }

    fn cached(&self, folder: &str, name: &str) -> PathBuf {
        self.dir.join(folder).join(&self.revision).join(name)
    }

    /// Opens a file in the cache, and creates it and its folder if needed.
    fn create(&self, path: &Path) -> Result<File> {
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        let opened = folder.and_then(|()| ymem_config::open_to_lock(path));
        opened.map_err(|error| self.unwritable(&error))
    }

    fn unwritable(&self, error: &std::io::Error) -> Error {
        Error::Model(format!("cannot write in {} ({error}); make room, or set HF_HOME", self.dir.display()))
    }

    /// Requests a file from the hub, starting at byte `from`. Returns `None` if the hub has no such file.
    fn request(&self, name: &str, from: u64) -> Result<Option<ureq::http::Response<ureq::Body>>> {
        let url = format!("{}/resolve/{}/{name}", self.remote.as_deref().unwrap_or_default(), self.revision);
        let failed = |cause: &dyn std::fmt::Display| {
            Error::Unavailable(
                format!(
                    "cannot download {url} ({cause}); check the name, set HF_ENDPOINT to a mirror, or give a folder"
                ),
                None,
            )
        };
        if is_offline() {
            return Err(failed(&"HF_HUB_OFFLINE is set"));
        }
        let mut request = ymem_config::web_client(&url, Some(REQUEST_TIME)).get(&url);
        if let Some(token) = variable("HF_TOKEN") {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        if from > 0 {
            request = request.header("range", format!("bytes={from}-"));
        }
        let response = request.call().map_err(|error| failed(&ymem_config::web_failure(&error)))?;
        match response.status().as_u16() {
            200 | 206 => Ok(Some(response)),
            404 => Ok(None),
            416 if from > 0 => self.request(name, 0),
            status => Err(failed(&format_args!("status {status}"))),
        }
    }

    pub fn require(&self, name: &str) -> Result<PathBuf> {
        self.get(name)?.ok_or_else(|| {
            Error::Model(format!(
                "it has no {name}; choose a model with config.json, tokenizer.json and model.safetensors"
            ))
        })
    }

    /// Reads one of the model's JSON files. Returns `Value::Null` if the model has no such file.
    pub fn json(&self, name: &str) -> Result<Value> {
        let Some(file) = self.optional(name)? else { return Ok(Value::Null) };
        let parsed = fs::read(&file).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
        parsed.map_err(|error| {
            Error::Model(format!("cannot read {} ({error}); delete it, and get it again", file.display()))
        })
    }

    /// Gets a file that the model may not have. A missing file changes how the model is run, so its absence is
    /// confirmed with the hub and recorded in the cache.
    fn optional(&self, name: &str) -> Result<Option<PathBuf>> {
        let absent = self.cached(".no_exist", name);
        if self.remote.is_some() && is_there(&absent) && !is_there(&self.cached(FILES, name)) {
            return Ok(None);
        }
        // Another program may have downloaded the whole model without recording which files it lacks. Such a cache is
        // accepted below when the hub cannot be reached.
        let has = |name| is_there(&self.cached(FILES, name));
        match self.get(name) {
            Ok(None) if self.remote.is_some() => {
                // A misconfigured mirror answers 404 for every file, so check that it has config.json before recording
                // this file as absent.
                self.request_main_file()?;
                self.create(&absent).map(|_| None)
            }
            Err(Error::Unavailable(..)) if has("model.safetensors") && (has("modules.json") || is_offline()) => {
                Ok(None)
            }
            file => file,
        }
    }

    fn get(&self, name: &str) -> Result<Option<PathBuf>> {
        let file = if self.remote.is_some() { self.cached(FILES, name) } else { self.dir.join(name) };
        if self.remote.is_none() || is_there(&file) {
            return Ok(is_there(&file).then_some(file));
        }
        let partial = file.with_added_extension("incomplete");
        let mut output = self.create(&partial)?;
        // Another server may be fetching the same file.
        output.lock().map_err(|error| self.unwritable(&error))?;
        while !is_there(&file) {
            let had = output.metadata().map_err(|error| self.unwritable(&error))?.len();
            let Some(response) = self.request(name, had)? else {
                let _ = fs::remove_file(&partial);
                return Ok(None);
            };
            if self.receive(response, had, &mut output)? {
                ymem_config::sync(&output)
                    .and_then(|()| fs::rename(&partial, &file))
                    .map_err(|error| self.unwritable(&error))?;
            }
        }
        Ok(Some(file))
    }

    /// Writes the response's body to `output`, which already has `had` bytes. Returns true if the file is complete, and
    /// false if the transfer broke off after some progress and should be resumed.
    fn receive(&self, response: ureq::http::Response<ureq::Body>, had: u64, output: &mut File) -> Result<bool> {
        let mut have = if response.status() == 206 { had } else { 0 };
        output.set_len(have).and_then(|()| output.seek(SeekFrom::End(0))).map_err(|error| self.unwritable(&error))?;
        let total = response.body().content_length().map_or(0, |length| have + length);
        let mut body = response.into_body().into_reader();
        let mut buffer = vec![0; 1 << 18];
        loop {
            match body.read(&mut buffer) {
                Ok(0) => return Ok(true),
                Ok(count) => {
                    output.write_all(&buffer[..count]).map_err(|error| self.unwritable(&error))?;
                    have += count as u64;
                }
                Err(_) if have > had => return Ok(false),
                Err(error) => {
                    return Err(Error::Unavailable(
                        format!("its download broke off ({error}), and will go on from there"),
                        None,
                    ));
                }
            }
            if !(self.progress)(have, total.max(have)) {
                return Err(Error::Unavailable("its download was stopped".to_owned(), None));
            }
        }
    }
}
