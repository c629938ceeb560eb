//! SMB's errors as [`Fault`]s.

use smb2::types::status::NtStatus;
use smb2::{Error, ErrorKind};
use ymem_backend::{Fault, FaultKind};

use crate::client::connection_lost;

pub(super) fn is_connection_lost(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::ConnectionLost | ErrorKind::TimedOut | ErrorKind::Io | ErrorKind::SessionExpired)
}

/// Any error but a server's answer leaves the connection in doubt.
pub(super) fn of_error(error: Error) -> Fault {
    error.status().map_or_else(|| connection_lost(error), of_status)
}

pub(super) fn malformed(_: impl Sized) -> Fault {
    Fault::new(FaultKind::Io, "the server's answer is malformed")
}

pub(super) fn of_status(status: NtStatus) -> Fault {
    let (kind, message) = match status {
        NtStatus::OBJECT_NAME_NOT_FOUND
        | NtStatus::OBJECT_PATH_NOT_FOUND
        | NtStatus::NO_SUCH_FILE
        | NtStatus::NOT_A_DIRECTORY => (FaultKind::NotFound, "there is no such file or folder"),
        NtStatus::ACCESS_DENIED | NtStatus::CANNOT_DELETE => (FaultKind::Denied, "access is denied"),
        NtStatus::OBJECT_NAME_COLLISION => (FaultKind::Changed, "the name is taken"),
        NtStatus::SHARING_VIOLATION | NtStatus::FILE_LOCK_CONFLICT => (FaultKind::InUse, "another program has it open"),
        NtStatus::DELETE_PENDING => (FaultKind::InUse, "it is being deleted"),
        NtStatus::OBJECT_NAME_INVALID => (FaultKind::Invalid, "the server does not allow that name"),
        NtStatus::NOT_SUPPORTED => (FaultKind::Invalid, "the server does not support that"),
        NtStatus::DISK_FULL => (FaultKind::Io, "the share is full"),
        NtStatus::FILE_IS_A_DIRECTORY => (FaultKind::Io, "not a regular file"),
        NtStatus::STOPPED_ON_SYMLINK => (FaultKind::BadLink, "a link that the server does not follow"),
        NtStatus::PATH_NOT_COVERED => (FaultKind::BadLink, "a DFS link; add its target as a source"),
        NtStatus::NETWORK_NAME_DELETED | NtStatus::USER_SESSION_DELETED | NtStatus::NETWORK_SESSION_EXPIRED => {
            return connection_lost("the server has ended the session");
        }
        _ => return Fault::new(FaultKind::Io, format!("the server answers {status}")),
    };
    Fault::new(kind, message)
}
