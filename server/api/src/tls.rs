//! TLS, with a certificate that may be renewed while the server runs.

use std::sync::Arc;
use std::time::SystemTime;

use anyhow::anyhow;
use parking_lot::Mutex;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use tokio_rustls::TlsAcceptor;
use ymem_config::Tls;

type Stamps = [Option<SystemTime>; 2];

#[derive(Debug)]
struct Renewable {
    files: Tls,
    loaded: Mutex<(Stamps, Arc<CertifiedKey>)>,
}

fn stamps(files: &Tls) -> Stamps {
    [&files.cert, &files.key].map(|file| std::fs::metadata(file).and_then(|meta| meta.modified()).ok())
}

impl ResolvesServerCert for Renewable {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        let now = stamps(&self.files);
        let mut loaded = self.loaded.lock();
        if std::mem::replace(&mut loaded.0, now) != now {
            match self.files.load() {
                Ok(key) => loaded.1 = Arc::new(key),
                // This happens when only one of the two files has been replaced so far.
                Err(error) => tracing::warn!(?error, "keeping the last good certificate"),
            }
        }
        Some(loaded.1.clone())
    }
}

pub(crate) fn acceptor(files: &Tls) -> anyhow::Result<TlsAcceptor> {
    let loaded = Mutex::new((stamps(files), Arc::new(files.load().map_err(|error| anyhow!(error))?)));
    let mut config = rustls::ServerConfig::builder_with_provider(Arc::new(ymem_config::crypto()))
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_cert_resolver(Arc::new(Renewable { files: files.clone(), loaded }));
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}
