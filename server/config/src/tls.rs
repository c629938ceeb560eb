//! The config's `tls` key, and what the server's certificate says.

use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustls::pki_types::pem::{self, PemObject};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde::Serialize;
use x509_cert::certificate::{CertificateInner, Raw, Version};
use x509_cert::der::Decode;
use x509_cert::ext::pkix::name::GeneralName;
use x509_cert::ext::pkix::{BasicConstraints, SubjectAltName};

use crate::fields::{Fields, Read};

/// Makes a self-signed certificate that every client can be told to trust.
pub const MAKE_CERTIFICATE: &str = "ymem-config tls init --force";

/// PEM files.
#[derive(Clone, PartialEq, Debug, Serialize)]
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
}

#[derive(Clone, Debug)]
pub struct Certificate {
    /// The host names that it covers, in lower case and perhaps with `*.`, and the addresses.
    pub names: Vec<String>,
    pub is_self_signed: bool,
    pub expires_at: SystemTime,
    is_authority: bool,
}

impl Tls {
    pub fn load(&self) -> Result<(CertifiedKey, Certificate), String> {
        let unusable = |key: &str, file: &Path, what: &str, cause: &dyn std::fmt::Display| {
            format!("tls.{key}: cannot use {} ({cause}); give a readable PEM file with {what}", file.display())
        };
        let wrong_chain =
            |cause: &dyn std::fmt::Display| unusable("cert", &self.cert, "the certificate and its chain", cause);
        let wrong_key = |cause: &dyn std::fmt::Display| {
            unusable("key", &self.key, "the certificate's private key, not encrypted", cause)
        };
        let chain = CertificateDer::pem_file_iter(&self.cert)
            .and_then(Iterator::collect::<Result<Vec<_>, _>>)
            .map_err(|cause| wrong_chain(&cause))?;
        let own = chain.first().ok_or_else(|| wrong_chain(&pem::Error::NoItemsFound))?;
        let parsed = CertificateInner::<Raw>::from_der(own).map_err(|cause| wrong_chain(&cause))?;
        if parsed.tbs_certificate().version() != Version::V3 {
            return Err(format!(
                "tls.cert: {} is a version 1 certificate, which names no host, so clients refuse it; get one with a \
                 subjectAltName, or make one with `{MAKE_CERTIFICATE}`",
                self.cert.display()
            ));
        }
        let key = PrivateKeyDer::from_pem_file(&self.key).map_err(|cause| wrong_key(&cause))?;
        let key = CertifiedKey::from_der(chain, key, &crypto()).map_err(|cause| wrong_key(&cause))?;
        Ok((key, Certificate::of(&parsed)))
    }
}

impl Certificate {
    fn of(parsed: &CertificateInner<Raw>) -> Self {
        let fields = parsed.tbs_certificate();
        let names = fields.get_extension::<SubjectAltName>().ok().flatten();
        let constraints = fields.get_extension::<BasicConstraints>().ok().flatten();
        Self {
            names: names.iter().flat_map(|(_, names)| &names.0).filter_map(host_in).collect(),
            is_self_signed: fields.issuer() == fields.subject(),
            expires_at: SystemTime::UNIX_EPOCH + fields.validity().not_after.to_unix_duration(),
            is_authority: constraints.is_some_and(|(_, constraints)| constraints.ca),
        }
    }

    pub fn covers(&self, host: &str) -> bool {
        let wildcard = host.split_once('.').map(|(_, domain)| format!("*.{domain}"));
        self.names.iter().any(|name| name.eq_ignore_ascii_case(host) || Some(name) == wildcard.as_ref())
    }

    /// Why clients will refuse it even if they trust it.
    pub fn fault(&self) -> Option<&'static str> {
        if self.expires_at < SystemTime::now() {
            Some("the certificate has expired")
        } else if self.names.is_empty() {
            Some("the certificate has no subjectAltName, so it covers no host")
        } else if self.is_authority {
            Some("the certificate is marked as an authority's (CA:TRUE), which ymem's commands and some clients refuse")
        } else {
            None
        }
    }
}

fn host_in(name: &GeneralName) -> Option<String> {
    match name {
        GeneralName::DnsName(name) => Some(name.as_str().to_lowercase()),
        GeneralName::IpAddress(address) => {
            let bytes = address.as_bytes();
            let address =
                <[u8; 4]>::try_from(bytes).map(IpAddr::from).or(<[u8; 16]>::try_from(bytes).map(IpAddr::from));
            Some(address.ok()?.to_string())
        }
        _ => None,
    }
}

pub fn crypto() -> rustls::crypto::CryptoProvider {
    #[expect(deprecated, reason = "ring builds quickly with nothing but a C compiler")]
    rustls::crypto::ring::default_provider()
}

pub(crate) fn parse(parent: &mut Fields<'_>, base: &Path) -> Read<Option<Tls>> {
    if parent.is_off("tls") {
        return Ok(None);
    }
    let Some(mut fields) = parent.object("tls")? else { return Ok(None) };
    let files = (fields.path("cert", base)?, fields.path("key", base)?);
    fields.finish(&[])?;
    match files {
        (Some(cert), Some(key)) => Ok(Some(Tls { cert, key })),
        _ => Err(parent.problem("tls", "needs both files at once: {\"cert\": \"cert.pem\", \"key\": \"key.pem\"}")),
    }
}
