//! Where the server listens.

use std::net::{IpAddr, SocketAddr};

use ymem_config::Config;

/// How the server is reached, which only a restart changes.
#[derive(Clone, Copy, Default)]
pub struct Exposure {
    /// The address that was really bound is not loopback.
    pub networked: bool,
    /// The bound address, if a port is open. The command line may have overridden the config's.
    pub address: Option<SocketAddr>,
    /// `--no-auth`.
    pub no_auth: bool,
}

impl Exposure {
    /// The exposure of a server that is started from this config, with no command-line options.
    pub fn of(config: &Config) -> Self {
        Self { networked: !ymem_config::is_loopback(&config.host), address: None, no_auth: false }
    }

    /// The port that this server was started with, or else the config's.
    pub fn port(&self, config: &Config) -> u16 {
        self.address.map_or_else(|| config.port, |address| address.port())
    }

    /// The config's `host`, unless the server listens elsewhere.
    pub fn host(&self, config: &Config) -> String {
        let configured = config.host.clone();
        let is_configured = |ip: IpAddr| match configured.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(own) => own == ip,
            Err(_) => ymem_config::is_loopback(&configured) == ip.is_loopback() && !ip.is_unspecified(),
        };
        let other = self.address.map(|address| address.ip()).filter(|&ip| !is_configured(ip));
        other.map_or(configured, |ip| ip.to_string())
    }
}
