//! Signs in to a share, and says why that failed.

use std::time::Duration;

use smb2::client::Cipher;
use smb2::client::connection::Connection;
use smb2::types::status::NtStatus;
use smb2::{Error, ErrorKind, Session, Tree};

use super::negotiation;
use crate::client::{no_answer, unreachable};
use crate::sign_in::{Credentials, Failure, WRONG_PASSWORD};

pub(super) async fn to_share(
    addr: String,
    share: &str,
    Credentials { user, password }: Credentials,
    timeout: Duration,
) -> Result<(Connection, Tree), Failure> {
    // A name such as svc@corp.example goes to the server as it is.
    let (domain, username) = user.split_once('\\').unwrap_or(("", &user));
    // DFS referrals are not followed, since they would have the password sent to a host that the config does not name.
    let connecting = async {
        let mut connection = negotiation::connect(&addr, timeout).await.map_err(|error| otherwise(&error))?;
        let signed_in = Session::setup(&mut connection, username, &password, domain).await;
        let session = signed_in.map_err(|error| at_sign_in(&error))?;
        let tree = Tree::connect(&mut connection, share).await.map_err(|error| at_share(&error))?;
        if tree.encrypt_data && !connection.should_encrypt() {
            let keys = session.encryption_key.clone().zip(session.decryption_key.clone());
            let (outgoing, incoming) =
                keys.ok_or_else(|| unreachable("the share needs encryption, which a guest cannot have; set user"))?;
            let cipher = connection.params().and_then(|params| params.cipher).unwrap_or(Cipher::Aes128Ccm);
            connection.activate_encryption(outgoing, incoming, cipher);
        }
        // The library would end a connection that is silent for a few seconds, and leave open what became of a write.
        connection.set_keepalive(None);
        Ok((connection, tree))
    };
    tokio::time::timeout(timeout, connecting).await.map_err(|_| no_answer("timed out"))?
}

fn at_sign_in(error: &Error) -> Failure {
    Failure::Refused(match (error.status(), error.kind()) {
        (Some(NtStatus::PASSWORD_EXPIRED | NtStatus::PASSWORD_MUST_CHANGE), _) => {
            "the account's password has expired; set a new one on the server, and put it in password_file"
        }
        (Some(NtStatus::ACCOUNT_LOCKED_OUT), _) => "the account is locked; unlock it on the server",
        (Some(NtStatus::ACCOUNT_DISABLED | NtStatus::ACCOUNT_EXPIRED), _) => {
            "the account is disabled or has run out; enable it on the server"
        }
        (Some(NtStatus::ACCOUNT_RESTRICTION | NtStatus::INVALID_LOGON_HOURS | NtStatus::INVALID_WORKSTATION), _) => {
            "the account may not sign in now, or from this machine; allow that on the server"
        }
        (Some(NtStatus::LOGON_FAILURE), _) | (_, ErrorKind::GuestSessionRefused | ErrorKind::AuthRequired) => {
            WRONG_PASSWORD
        }
        _ => return otherwise(error),
    })
}

fn at_share(error: &Error) -> Failure {
    match error.status() {
        Some(NtStatus::BAD_NETWORK_NAME) => {
            unreachable("the server has no such share; check its name in the url, and that its volume is there").into()
        }
        Some(NtStatus::ACCESS_DENIED) => {
            unreachable("its user may not use the share; give that account access on the NAS, or set user").into()
        }
        _ => otherwise(error),
    }
}

fn otherwise(error: &Error) -> Failure {
    Failure::Other(match error {
        // Its own text names the host and each address that was tried.
        Error::ConnectFailed { .. } => no_answer("no connection could be made"),
        _ if super::faults::is_connection_lost(error) => no_answer(error),
        _ => unreachable(format!("the server does not accept an SMB 2 or 3 connection ({error}); check the port")),
    })
}
