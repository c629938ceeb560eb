//! TLS, with a certificate that may be renewed while the server runs.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::anyhow;
use parking_lot::Mutex;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;
use ymem_config::{Certificate, MAKE_CERTIFICATE, Tls};

use crate::origin::OWN_NAMES;

type Stamps = [Option<SystemTime>; 2];

#[derive(Debug)]
pub(crate) struct Identity {
    files: Tls,
    loaded: Mutex<Loaded>,
}

#[derive(Debug)]
struct Loaded {
    stamps: Stamps,
    key: Arc<CertifiedKey>,
    certificate: Certificate,
}

fn stamps(files: &Tls) -> Stamps {
    [&files.cert, &files.key].map(|file| std::fs::metadata(file).and_then(|meta| meta.modified()).ok())
}

fn load(files: &Tls) -> Result<Loaded, String> {
    let stamps = stamps(files);
    let (key, certificate) = files.load()?;
    if let Some(fault) = certificate.fault() {
        tracing::warn!("{fault}; get another, or make one with `{MAKE_CERTIFICATE}`");
    }
    Ok(Loaded { stamps, key: Arc::new(key), certificate })
}

impl Identity {
    pub fn load(files: &Tls) -> anyhow::Result<Arc<Self>> {
        let loaded = load(files).map_err(|error| anyhow!(error))?;
        Ok(Arc::new(Self { files: files.clone(), loaded: Mutex::new(loaded) }))
    }

    pub fn acceptor(self: Arc<Self>) -> anyhow::Result<TlsAcceptor> {
        let mut config = rustls::ServerConfig::builder_with_provider(Arc::new(ymem_config::crypto()))
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_cert_resolver(self);
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Ok(Arc::new(config).into())
    }

    /// Whether the certificate lists this very name. A wildcard does not count, since it covers other machines too.
    pub fn has_name(&self, host: &str) -> bool {
        self.loaded.lock().certificate.names.iter().any(|name| name == host)
    }

    /// The host to put in URLs: one that the certificate covers, and at best one that is sure to reach `address`.
    pub fn host_for(&self, configured: &str, address: IpAddr) -> Option<String> {
        let certificate = self.loaded.lock().certificate.clone();
        let mut hosts = vec![address.to_string(), configured.to_owned()];
        hosts.extend(address.is_loopback().then(|| "localhost".to_owned()));
        hosts.extend(OWN_NAMES.iter().chain(&certificate.names).cloned());
        let host = hosts.into_iter().find(|host| !host.starts_with('*') && certificate.covers(host))?;
        Some(if host.contains(':') { format!("[{host}]") } else { host })
    }
}

impl ResolvesServerCert for Identity {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let now = stamps(&self.files);
        let mut loaded = self.loaded.lock();
        if std::mem::replace(&mut loaded.stamps, now) != now {
            match load(&self.files) {
                Ok(renewed) => *loaded = renewed,
                // This happens when only one of the two files has been replaced so far.
                Err(error) => tracing::warn!(?error, "keeping the last good certificate"),
            }
        }
        Some(loaded.key.clone())
    }
}
