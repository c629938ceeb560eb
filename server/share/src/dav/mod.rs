//! WebDAV, with Basic authentication. It has no change notification and no access lists.

mod listing;

use std::io::Read;
use std::time::Duration;

use base64::Engine;
use ureq::http::{HeaderValue, Request, Response, StatusCode, header};
use ureq::{Agent, Body};
use ymem_acl::AccessList;
use ymem_backend::{Entry, Fault, FaultKind, Kind, Meta, OuterLists};
use ymem_config::{Connections, Share, is_untrusted, url_path, web_failure};
use ymem_model::split;

use self::listing::Resource;
use crate::client::{Client, Fetched, Heartbeat, connection_lost, entry, entry_without_meta, no_answer, unreachable};
use crate::operations::look_at;
use crate::sign_in::{Credentials, Failure, WRONG_PASSWORD};

const CHUNK_BYTES: u64 = 256 << 10;
/// Enough for a folder of about half a million files.
const MAX_LISTING_BYTES: u64 = 256 << 20;

pub(crate) struct Dav {
    connections: Connections,
    /// The root's URL, without a `/` at its end.
    base: String,
    authorization: Option<HeaderValue>,
}

impl Dav {
    pub fn connect(
        share: &Share,
        credentials: Credentials,
        timeout: Duration,
        give_up_after: Duration,
    ) -> Result<Self, Failure> {
        let base = share.url.for_people();
        let connections = |wait: Duration| {
            let settings = || {
                let config = ymem_config::web_client_trusting(&base, share.ca_file.as_deref())?;
                let config = config.allow_non_standard_methods(true);
                let config = config.timeout_connect(Some(timeout)).timeout_send_request(Some(wait));
                // A body has no limit on silence, but only one on its whole time.
                let config = config.timeout_send_body(Some(10 * wait)).timeout_recv_body(Some(10 * wait));
                Ok(config.timeout_recv_response(Some(wait)))
            };
            Connections::new(settings).map_err(unreachable)
        };
        let basic =
            base64::engine::general_purpose::STANDARD.encode(format!("{}:{}", credentials.user, credentials.password));
        let authorization = HeaderValue::try_from(format!("Basic {basic}")).ok().filter(|_| share.user.is_some());
        let first = Self { connections: connections(timeout)?, base: base.clone(), authorization };
        first.sign_in()?;
        Ok(Self { connections: connections(give_up_after)?, ..first })
    }

    fn sign_in(&self) -> Result<(), Failure> {
        let response =
            self.try_send("PROPFIND", &self.folder_url(""), &[("Depth", "0")], listing::QUERY).map_err(|error| {
                let cause = web_failure(&error);
                if is_untrusted(&error) {
                    unreachable(format!("the server is not trusted: {cause}; or set ca_file"))
                } else {
                    no_answer(cause)
                }
            })?;
        let challenges = response.headers().get_all(header::WWW_AUTHENTICATE);
        let offers_basic =
            challenges.iter().any(|own| String::from_utf8_lossy(own.as_bytes()).to_lowercase().contains("basic"));
        let problem = match response.status() {
            StatusCode::MULTI_STATUS => return Ok(()),
            StatusCode::UNAUTHORIZED if offers_basic || challenges.iter().next().is_none() => {
                return Err(Failure::Refused(WRONG_PASSWORD));
            }
            StatusCode::UNAUTHORIZED => {
                return Err(Failure::Refused(
                    "the server does not offer Basic authentication; switch that on, with TLS",
                ));
            }
            StatusCode::NOT_FOUND => "the server has no such share or folder; check the path in its url".to_owned(),
            StatusCode::FORBIDDEN => "its user may not open the folder; give that account access on the NAS".to_owned(),
            status => format!("the server answers {status}, and not with a WebDAV folder; check its url"),
        };
        Err(unreachable(problem).into())
    }

    fn url(&self, path: &str) -> String {
        format!("{}/{}", self.base, url_path(path))
    }

    /// Some servers redirect a request for a folder that lacks the last `/`.
    fn folder_url(&self, dir: &str) -> String {
        format!("{}/", self.url(dir).trim_end_matches('/'))
    }

    fn try_send(
        &self,
        method: &str,
        url: &str,
        headers: &[(&str, &str)],
        body: &[u8],
    ) -> Result<Response<Body>, ureq::Error> {
        let send_by = |agent: &Agent| {
            let mut request = Request::builder().method(method).uri(url);
            for (name, value) in headers {
                request = request.header(*name, *value);
            }
            if let Some(authorization) = &self.authorization {
                request = request.header(header::AUTHORIZATION, authorization);
            }
            if body.is_empty() && method != "PUT" {
                agent.run(request.body(())?)
            } else {
                agent.run(request.body(body)?)
            }
        };
        self.connections.send(matches!(method, "GET" | "PROPFIND"), send_by)
    }

    fn send(&self, method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<Response<Body>, Fault> {
        self.try_send(method, url, headers, body).map_err(|error| connection_lost(web_failure(&error)))
    }

    /// Sends a request that changes something, and makes sure that it did.
    fn change(&self, method: &str, url: &str, headers: &[(&str, &str)], body: &[u8]) -> Result<(), Fault> {
        let mut response = self.send(method, url, headers, body)?;
        // The connection is kept only if the body has been read.
        let _ = response.body_mut().read_to_vec();
        match response.status() {
            StatusCode::METHOD_NOT_ALLOWED if method == "MKCOL" => {
                Err(Fault::new(FaultKind::Changed, "the name is taken"))
            }
            // This lists what has failed.
            StatusCode::MULTI_STATUS => Err(fault_of(StatusCode::FORBIDDEN)),
            status if status.is_success() => Ok(()),
            status => Err(fault_of(status)),
        }
    }

    /// Servers answer in many ways if something that a change `needs` is missing, and a lock that was broken must be told.
    fn or_missing(&self, outcome: Result<(), Fault>, needs: &[&str]) -> Result<(), Fault> {
        if outcome.as_ref().is_err_and(|fault| matches!(fault.kind, FaultKind::Io | FaultKind::Denied)) {
            needs.iter().try_for_each(|path| self.stat(path).map(drop))?;
        }
        outcome
    }

    /// What is at `url`, and then with a `depth` of 1 what is in it.
    fn describe(&self, url: &str, depth: &str, heartbeat: Heartbeat<'_>) -> Result<Vec<Resource>, Fault> {
        let headers = [("Depth", depth), ("Content-Type", "application/xml")];
        let mut response = self.send("PROPFIND", url, &headers, listing::QUERY)?;
        let status = response.status();
        let text = read_body(&mut response, MAX_LISTING_BYTES, heartbeat)?;
        match status {
            StatusCode::MULTI_STATUS => {
                listing::parse(&text.ok_or_else(|| Fault::new(FaultKind::Io, "the folder is too large"))?)
            }
            _ if status.is_redirection() && !url.ends_with('/') => self.describe(&format!("{url}/"), depth, heartbeat),
            _ => Err(fault_of(status)),
        }
    }
}

/// `None` if the body is over `limit` bytes.
fn read_body(response: &mut Response<Body>, limit: u64, heartbeat: Heartbeat<'_>) -> Result<Option<Vec<u8>>, Fault> {
    let mut reader = response.body_mut().as_reader();
    let mut bytes = Vec::new();
    while (&mut reader).take(CHUNK_BYTES).read_to_end(&mut bytes).map_err(connection_lost)? > 0 {
        if bytes.len() as u64 > limit {
            return Ok(None);
        }
        heartbeat();
    }
    Ok(Some(bytes))
}

/// Takes the first resource of an answer, which is the one that was asked about.
fn own_meta(first: Option<Resource>) -> Result<Meta, Fault> {
    first.map_or(Err(StatusCode::NOT_FOUND), |resource| resource.meta).map_err(fault_of)
}

fn fault_of(status: StatusCode) -> Fault {
    let (kind, message) = match status {
        StatusCode::NOT_FOUND | StatusCode::GONE | StatusCode::CONFLICT => {
            (FaultKind::NotFound, "there is no such file or folder")
        }
        StatusCode::FORBIDDEN | StatusCode::METHOD_NOT_ALLOWED => (FaultKind::Denied, "access is denied"),
        StatusCode::PRECONDITION_FAILED => (FaultKind::Changed, "the name is taken"),
        StatusCode::LOCKED => (FaultKind::InUse, "another program has locked it"),
        StatusCode::INSUFFICIENT_STORAGE => (FaultKind::Io, "the share is full"),
        // The session ends, so that a password that has gone bad is not sent with every request.
        StatusCode::UNAUTHORIZED => (FaultKind::Stalled, WRONG_PASSWORD),
        StatusCode::BAD_GATEWAY | StatusCode::SERVICE_UNAVAILABLE | StatusCode::GATEWAY_TIMEOUT => {
            return connection_lost(status);
        }
        _ => return Fault::new(FaultKind::Io, format!("the server answers {status}")),
    };
    Fault::new(kind, message)
}

impl Client for Dav {
    fn list(&self, dir: &str, heartbeat: Heartbeat<'_>) -> Result<Vec<Entry>, Fault> {
        let mut found = self.describe(&self.folder_url(dir), "1", heartbeat)?.into_iter();
        if own_meta(found.next())?.kind != Kind::Dir {
            return Err(fault_of(StatusCode::NOT_FOUND));
        }
        // What the server withholds is listed all the same, so that the attempt to read it reports the cause.
        let listed = |Resource { name, ends_in_slash, meta }| match meta {
            Ok(meta) => entry(name, meta),
            Err(_) => entry_without_meta(name, if ends_in_slash { Kind::Dir } else { Kind::File }),
        };
        Ok(found.map(listed).collect())
    }

    fn stat(&self, path: &str) -> Result<Meta, Fault> {
        let found = self.describe(&self.url(path), "0", &|| ())?;
        own_meta(found.into_iter().next())
    }

    /// The headers of a download may differ from a listing, so the file is described first. If it changes in between,
    /// the next scan sees that.
    fn read(&self, path: &str, limit: u64, heartbeat: Heartbeat<'_>) -> Result<Fetched, Fault> {
        let meta = self.stat(path)?;
        if meta.kind != Kind::File {
            return Err(Fault::new(FaultKind::Io, "not a regular file"));
        }
        // With no bytes allowed, the caller wants to know whether the file opens.
        let method = if meta.size > limit { "HEAD" } else { "GET" };
        let mut response = self.send(method, &self.url(path), &[], &[])?;
        if response.status() != StatusCode::OK {
            return Err(fault_of(response.status()));
        }
        let bytes = if meta.size > limit { None } else { read_body(&mut response, limit, heartbeat)? };
        Ok(Fetched { meta, has_changed: bytes.as_ref().is_some_and(|bytes| bytes.len() as u64 != meta.size), bytes })
    }

    fn read_part(&self, path: &str, offset: u64, length: u64, heartbeat: Heartbeat<'_>) -> Result<Fetched, Fault> {
        let meta = self.stat(path)?;
        let end = meta.size.min(offset + length);
        if offset >= end {
            return Ok(Fetched { meta, bytes: Some(Vec::new()), has_changed: false });
        }
        let mut response =
            self.send("GET", &self.url(path), &[("Range", &format!("bytes={offset}-{}", end - 1))], &[])?;
        let bytes = match response.status() {
            StatusCode::PARTIAL_CONTENT => read_body(&mut response, length, heartbeat)?,
            // A server may pass over the range, and send the file from its start.
            StatusCode::OK => {
                let mut reader = response.body_mut().as_reader();
                let mut bytes = Vec::new();
                std::io::copy(&mut (&mut reader).take(offset), &mut std::io::sink()).map_err(connection_lost)?;
                reader.take(end - offset).read_to_end(&mut bytes).map_err(connection_lost)?;
                Some(bytes)
            }
            status => return Err(fault_of(status)),
        };
        Ok(Fetched { meta, bytes, has_changed: false })
    }

    fn access_list(&self, _path: &str) -> Result<AccessList, Fault> {
        Err(Fault::new(FaultKind::Invalid, "WebDAV does not show access lists"))
    }

    fn outer_lists(&self) -> Result<OuterLists, Fault> {
        Ok(OuterLists::default())
    }

    fn create_folder(&self, dir: &str) -> Result<(), Fault> {
        match self.change("MKCOL", &self.folder_url(dir), &[], &[]) {
            // Some servers answer so if two make the folder at once.
            Err(fault) if fault.kind == FaultKind::Denied && look_at(self, dir)?.is_some() => {
                Err(fault_of(StatusCode::PRECONDITION_FAILED))
            }
            outcome => self.or_missing(outcome, &[split(dir).0]),
        }
    }

    /// WebDAV deletes a folder with all that is in it, so this looks first. Only locks are removed, and one that is
    /// entered in between is broken, which its holder notices.
    fn remove_folder(&self, dir: &str) -> Result<(), Fault> {
        if !self.list(dir, &|| ())?.is_empty() {
            return Err(Fault::new(FaultKind::Io, "the folder is not empty"));
        }
        self.change("DELETE", &self.folder_url(dir), &[], &[])
    }

    fn create_file(&self, path: &str, bytes: &[u8], _like: Option<&str>, _: Heartbeat<'_>) -> Result<(), Fault> {
        self.or_missing(self.change("PUT", &self.url(path), &[], bytes), &[split(path).0])
    }

    fn rename(&self, from: &str, to: &str, replaces: bool) -> Result<(), Fault> {
        // Some servers delete the target before they look for the file that is to take its place.
        let is_folder = self.stat(from)?.kind == Kind::Dir;
        let url_of = |path| if is_folder { self.folder_url(path) } else { self.url(path) };
        let headers = [("Destination", &*url_of(to)), ("Overwrite", if replaces { "T" } else { "F" })];
        self.or_missing(self.change("MOVE", &url_of(from), &headers, &[]), &[from, split(to).0])
    }

    fn remove_file(&self, path: &str) -> Result<(), Fault> {
        self.change("DELETE", &self.url(path), &[], &[])
    }
}
