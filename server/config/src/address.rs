//! Where a source's files are: in a folder, on a share that is reached by its address, or with another server.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Serialize, Serializer};

use crate::fields::{Fields, Read};
use crate::{Remote, WindowsRoot, is_loopback, without_port};

const IN_URL: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

/// A path as it is written in a URL.
pub fn url_path(path: &str) -> String {
    utf8_percent_encode(path, IN_URL).to_string()
}

#[derive(Clone, PartialEq, Debug, Serialize)]
#[serde(untagged)]
pub enum Address {
    /// An absolute path.
    Folder {
        dir: PathBuf,
    },
    Share(Share),
    Server(Remote),
}

#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Share {
    pub url: ShareUrl,
    /// `None` signs in as a guest.
    pub user: Option<String>,
    pub password_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    /// Takes the place of `io_timeout`.
    pub timeout_ms: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Scheme {
    Smb,
    Dav,
    Davs,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct ShareUrl {
    pub scheme: Scheme,
    /// In lower case. An IPv6 address keeps its brackets.
    pub host: String,
    /// `None` for the scheme's usual one.
    port: Option<u16>,
    /// Decoded, with no `/` at either end. For SMB it starts with the share's name.
    pub path: String,
}

impl Address {
    pub fn dir(&self) -> Option<&Path> {
        match self {
            Self::Folder { dir } => Some(dir),
            Self::Share(_) | Self::Server(_) => None,
        }
    }

    pub fn remote(&self) -> Option<&Remote> {
        if let Self::Server(remote) = self { Some(remote) } else { None }
    }

    /// The folder, or the URL in the form of a path. A source finds its stored data by this.
    pub fn as_path(&self) -> PathBuf {
        match self {
            Self::Folder { dir } => dir.clone(),
            Self::Share(share) => share.url.to_string().into(),
            Self::Server(Remote { server, remote, .. }) => format!("{server}#{remote}").into(),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_path().display().fmt(f)
    }
}

impl Scheme {
    const ALL: [Self; 3] = [Self::Smb, Self::Dav, Self::Davs];

    fn name(self) -> &'static str {
        match self {
            Self::Smb => "smb",
            Self::Dav => "dav",
            Self::Davs => "davs",
        }
    }

    fn usual_port(self) -> u16 {
        match self {
            Self::Smb => 445,
            Self::Dav => 80,
            Self::Davs => 443,
        }
    }
}

impl ShareUrl {
    pub fn host_and_port(&self) -> String {
        format!("{}:{}", self.host, self.port.unwrap_or(self.scheme.usual_port()))
    }

    fn authority(&self) -> String {
        if self.port.is_some() { self.host_and_port() } else { self.host.clone() }
    }

    /// The address as people open it: a UNC path, or a URL for a browser. A UNC path cannot name a port.
    pub fn for_people(&self) -> String {
        let scheme = match self.scheme {
            Scheme::Smb if self.port.is_none() => return format!(r"\\{}\{}", self.host, self.path.replace('/', r"\")),
            Scheme::Smb => "smb",
            Scheme::Dav => "http",
            Scheme::Davs => "https",
        };
        format!("{scheme}://{}/{}", self.authority(), url_path(&self.path)).trim_end_matches('/').to_owned()
    }
}

impl FromStr for ShareUrl {
    type Err = &'static str;

    /// No error repeats the text, which may hold a password. A UNC path is taken for an SMB address.
    fn from_str(text: &str) -> Result<Self, &'static str> {
        const FORM: &str = "must be an address such as smb://nas/share/folder or davs://nas:5006/folder";
        let text = text.trim();
        let (scheme, rest) = match (WindowsRoot::of(text), text.split_once("://")) {
            (Some(WindowsRoot::Share { .. }), _) => (Scheme::Smb, text[2..].replace('\\', "/")),
            (_, Some((name, rest))) => {
                let scheme = Scheme::ALL.into_iter().find(|scheme| scheme.name().eq_ignore_ascii_case(name));
                let rest = percent_decode_str(rest).decode_utf8().map_err(|_| FORM)?;
                (scheme.ok_or(FORM)?, rest.into_owned())
            }
            _ => return Err(FORM),
        };
        let (authority, path) = rest.split_once('/').unwrap_or((&rest, ""));
        if authority.contains('@') {
            return Err("must hold no user or password; give those as user and password_file");
        }
        let host = without_port(authority).to_lowercase();
        let port = authority.get(host.len() + 1..).map(str::parse).transpose().map_err(|_| FORM)?;
        let is_name = !host.is_empty() && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
        let is_ipv6 = host.starts_with('[') && host.trim_matches(['[', ']']).parse::<std::net::Ipv6Addr>().is_ok();
        let names: Vec<&str> = path.split('/').filter(|name| !name.is_empty()).collect();
        let is_plain =
            |name: &&str| !matches!(*name, "." | "..") && !name.contains(|c: char| c.is_control() || c == '\\');
        if !(is_name || is_ipv6) || !names.iter().all(is_plain) {
            return Err(FORM);
        }
        if scheme == Scheme::Smb && names.is_empty() {
            return Err("must name the share after the host, as in smb://nas/share");
        }
        Ok(Self { scheme, host, port: port.filter(|&port| port != scheme.usual_port()), path: names.join("/") })
    }
}

impl fmt::Display for ShareUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}://{}/{}", self.scheme.name(), self.authority(), self.path.replace('%', "%25"));
        f.write_str(text.trim_end_matches('/'))
    }
}

impl Serialize for ShareUrl {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// Reads a source's keys that say where it is. `None` if it has neither `dir` nor `url`.
pub(crate) fn parse(fields: &mut Fields<'_>, base: &Path, warnings: &mut Vec<String>) -> Read<Option<Address>> {
    const ONLY_WITH_URL: [&str; 4] = ["user", "password_file", "ca_file", "timeout_ms"];
    warnings.extend(fields.string("dir")?.as_deref().and_then(crate::unmounted_address));
    let dir = fields.path("dir", base)?;
    let url = fields.string("url")?.map(|url| url.parse::<ShareUrl>()).transpose();
    let url = url.map_err(|problem| fields.problem("url", problem))?;
    let user = fields.string("user")?.filter(|user| !user.is_empty());
    let password_file = fields.path("password_file", base)?;
    let ca_file = fields.path("ca_file", base)?;
    let timeout_ms = fields.integer("timeout_ms", 1..=3_600_000)?;
    if fields.peek("password").is_some() {
        return Err(fields.problem("password", "is never kept here; put it in a file, and name that as password_file"));
    }
    let url = match (dir, url) {
        (Some(_), Some(_)) => return Err(fields.problem("url", "cannot stand beside dir; keep one of them")),
        (dir, None) => {
            return match ONLY_WITH_URL.into_iter().find(|key| dir.is_some() && fields.peek(key).is_some()) {
                Some(key) => Err(fields.problem(key, "is for a source with a url; remove it")),
                None => Ok(dir.map(|dir| Address::Folder { dir })),
            };
        }
        (None, Some(url)) => url,
    };
    if user.is_none() && password_file.is_some() {
        return Err(fields.problem("user", "is missing; set user and password_file together"));
    }
    if password_file.is_none() && user.as_ref().is_some_and(|user| !user.eq_ignore_ascii_case("guest")) {
        return Err(fields.problem("password_file", "is missing; set user and password_file together"));
    }
    if url.scheme == Scheme::Dav && user.is_some() && !is_loopback(&url.host) {
        warnings.push(format!("{url} sends its password unencrypted; use davs://"));
    }
    Ok(Some(Address::Share(Share { url, user, password_file, ca_file, timeout_ms })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_has_one_form_however_it_was_typed() {
        for (typed, form, opened) in [
            ("SMB://NAS:445/docs//团队%20A/", "smb://nas/docs/团队 A", r"\\nas\docs\团队 A"),
            (r"\\nas\docs\100%", "smb://nas/docs/100%25", r"\\nas\docs\100%"),
            ("smb://[::1]:4450/d", "smb://[::1]:4450/d", "smb://[::1]:4450/d"),
            ("davs://nas:5006/a b", "davs://nas:5006/a b", "https://nas:5006/a%20b"),
            ("dav://nas", "dav://nas", "http://nas"),
        ] {
            let url: ShareUrl = typed.parse().unwrap();
            assert_eq!((url.to_string().as_str(), url.for_people().as_str()), (form, opened));
            assert_eq!(form.parse(), Ok(url));
        }
        for wrong in
            ["smb://nas", "smb://u:p@nas/d", "smb://u:p/w@nas/d", "nfs://nas/d", "smb://nas/d/../e", "dav://nas:x/"]
        {
            assert!(wrong.parse::<ShareUrl>().is_err(), "{wrong}");
        }
    }
}
