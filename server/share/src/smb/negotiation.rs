//! Opens a connection that says it can encrypt.
//!
//! `smb2` encrypts, but leaves that capability out of its first message, and Samba then refuses it wherever encryption
//! is required. So the capability is added on the way out. SMB 3.1.1 derives its keys from a hash of the first request
//! and its answer, which is therefore made again from what was really sent.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use smb2::Result;
use smb2::client::connection::Connection;
use smb2::crypto::kdf::PreauthHasher;
use smb2::transport::{TcpTransport, TransportReceive, TransportSend};
use smb2::types::flags::Capabilities;

/// Where a NEGOTIATE request has the lowest byte of its capabilities (MS-SMB2 2.2.3).
const CAPABILITIES_AT: usize = 64 + 8;

#[derive(Clone)]
struct Wire(Arc<Shared>);

struct Shared {
    tcp: TcpTransport,
    first_request: OnceLock<Vec<u8>>,
    first_answer: OnceLock<Vec<u8>>,
}

#[async_trait]
impl TransportSend for Wire {
    async fn send(&self, data: &[u8]) -> Result<()> {
        if self.0.first_request.get().is_some() {
            return self.0.tcp.send(data).await;
        }
        let mut request = data.to_vec();
        request[CAPABILITIES_AT] |= Capabilities::ENCRYPTION as u8;
        self.0.tcp.send(self.0.first_request.get_or_init(|| request)).await
    }
}

#[async_trait]
impl TransportReceive for Wire {
    async fn receive(&self) -> Result<Vec<u8>> {
        let answer = self.0.tcp.receive().await?;
        self.0.first_answer.get_or_init(|| answer.clone());
        Ok(answer)
    }
}

pub(super) async fn connect(host_and_port: &str, timeout: Duration) -> Result<Connection> {
    let tcp = TcpTransport::connect(host_and_port, timeout).await?;
    let wire = Wire(Arc::new(Shared { tcp, first_request: OnceLock::new(), first_answer: OnceLock::new() }));
    let host = ymem_config::without_port(host_and_port).trim_matches(['[', ']']);
    let mut connection = Connection::from_transport(Box::new(wire.clone()), Box::new(wire.clone()), host);
    connection.negotiate().await?;
    connection.with_preauth_hasher_mut(|hasher| {
        *hasher = PreauthHasher::new();
        for message in [&wire.0.first_request, &wire.0.first_answer].into_iter().filter_map(OnceLock::get) {
            hasher.update(message);
        }
    });
    Ok(connection)
}
