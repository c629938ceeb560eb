//! `ymem-config tls init`: a self-signed certificate, for a team that has none.

use std::collections::BTreeSet;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, ensure};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use rcgen::{CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair, date_time_ymd};
use serde_json::json;
use ymem_config::{Config, Draft};

use crate::address::absolute;
use crate::args::TlsOptions;
use crate::change::{self, SideFile};

/// Apple's systems refuse a certificate that lasts over 825 days.
const DAYS: i64 = 820;

pub async fn init(file: &Path, options: TlsOptions) -> anyhow::Result<()> {
    let config = crate::config_or_defaults(file)?;
    ensure!(config.tls.is_none() || options.force, "tls is set already; pass --force to replace its certificate");
    let names = names(&config, &options)?;
    let (certificate, key) = self_signed(&names)?;
    let cert_file = file.with_file_name("ymem-cert.pem");
    let key_file = file.with_file_name("ymem-key.pem");
    let paths = json!({ "cert": absolute(&cert_file)?, "key": absolute(&key_file)? });
    let pair = [
        SideFile { path: key_file, text: key, is_secret: true },
        SideFile { path: cert_file.clone(), text: certificate, is_secret: false },
    ];
    let edit = |draft: &Draft| {
        draft.set(None, &["tls"], Some(&paths))?;
        if let Some(host) = &options.host {
            draft.set(None, &["host"], Some(&host.as_str().into()))?;
        }
        Ok(())
    };
    let covered: Vec<&str> = names.iter().map(String::as_str).collect();
    let done = format!("Made a certificate for {}. It lasts {DAYS} days.", covered.join(", "));
    change::apply_with(file, &done, &pair, edit).await?;

    let name = options.name.first().or(ymem_api::OWN_NAMES.last()).cloned().unwrap_or_default();
    let is_local = ymem_config::is_loopback(options.host.as_ref().unwrap_or(&config.host));
    let reach = if is_local { "Other machines can connect after `ymem-config config set host 0.0.0.0`.\n" } else { "" };
    Ok(write!(
        std::io::stdout(),
        "The console will be at https://{name}:{port}/, and MCP at https://{name}:{port}/mcp.\n{reach}\n\
         Copy {cert} to each client, and have it trusted there:\n  \
         Node.js clients   set NODE_EXTRA_CA_CERTS to the file\n  \
         ymem, Python      set SSL_CERT_FILE to the file\n  \
         curl              --cacert ymem-cert.pem\n  \
         Windows           certutil -user -addstore Root ymem-cert.pem\n  \
         macOS             security add-trusted-cert ymem-cert.pem\n  \
         Debian, Ubuntu    sudo cp ymem-cert.pem /usr/local/share/ca-certificates/ymem.crt && sudo update-ca-certificates\n",
        port = config.port,
        cert = cert_file.display(),
    )?)
}

/// The names and addresses by which clients may reach this machine.
fn names(config: &Config, options: &TlsOptions) -> anyhow::Result<BTreeSet<String>> {
    let is_name =
        |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:*".contains(c));
    for name in &options.name {
        ensure!(is_name(name), "{name:?} is no host name or address; give one such as nas.example.com");
    }
    let interfaces = if_addrs::get_if_addrs().context("cannot list this machine's addresses")?;
    let addresses = interfaces.iter().filter(|own| !own.is_link_local()).map(|own| own.ip().to_string());
    let public = config.public_url.as_deref().and_then(ymem_config::host_of).map(str::to_owned);
    let names = ymem_api::OWN_NAMES.iter().chain(&options.name).cloned().chain(public).chain(["localhost".to_owned()]);
    Ok(names.chain(addresses).map(|name| name.to_lowercase()).filter(|name| is_name(name)).collect())
}

/// The certificate and its key, as PEM. It is no authority, so trusting it trusts this server alone.
fn self_signed(names: &BTreeSet<String>) -> anyhow::Result<(String, String)> {
    let in_days = |days: i64| {
        let date = TimeZone::UTC.to_datetime(Timestamp::now() + SignedDuration::from_hours(24 * days));
        date_time_ymd(date.year().into(), date.month().cast_unsigned(), date.day().cast_unsigned())
    };
    let mut params = CertificateParams::new(names.iter().cloned().collect::<Vec<_>>())?;
    params.distinguished_name = DistinguishedName::new();
    let own_name = ymem_api::OWN_NAMES.last().cloned().unwrap_or_default();
    params.distinguished_name.push(DnType::CommonName, format!("ymem on {own_name}"));
    params.not_before = in_days(-2);
    params.not_after = in_days(DAYS);
    params.is_ca = IsCa::ExplicitNoCa;
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let key = KeyPair::generate()?;
    Ok((params.self_signed(&key)?.pem(), key.serialize_pem()))
}
